import re
from collections import Counter

import pytest

from perfsuite.inspection.instructions import Kind
from tests.kernels.gemm_pipelines import real_code, repo_with, run_mutants, spelt

pytestmark = pytest.mark.xdist_group("gfx1250")

ARCH = "gfx1250"
FORMS = ("", "_cluster", "_one_row")
VARIANTS = [pipeline + form for pipeline in ("baseline", "carry") for form in FORMS]
ROUND_THE_RING = "M=70,N=264,K=1160"

# name: (variant, file, old text, new text, the end of the schedule that shows it)
MUTANTS = {
    "no_barrier": ("carry", "tile.h", "      barrier();\n", "", "late"),
    "transposed": ("baseline", "tile.h", "step.b[j], step.a[i]", "step.a[i], step.b[j]", "late"),
    "weak_wait": ("carry", "tile.h", "<NEWER_TILES>", "<NEWER_TILES + 1>", "late"),
    "refill_too_soon": (
        "carry",
        "carry.h",
        "ring.wait_for(t);\n    ring.load(t + STAGES - 1);",
        "ring.load(t + STAGES - 1);\n    ring.wait_for(t);",
        "early",
    ),
}


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    return repo_with(tmp_path_factory.mktemp(ARCH), ARCH, MUTANTS)


@pytest.fixture(scope="module")
def mutant_records(kernels):
    return run_mutants(kernels, ARCH, MUTANTS, ROUND_THE_RING)


def test_every_variant_passes_its_check_shapes_without_spills(kernels):
    done = kernels.perfsuite("run", "--arch", ARCH, "-k", f"{ARCH}/", "--json")
    assert done.code == 0, done.out
    records = done.json["records"]
    assert Counter((r["variant"], r["status"], r["evidence"]) for r in records) == {
        **{(variant, "pass", "emulated"): 3 for variant in VARIANTS},
        **{(variant, "unchecked", "compiled"): 5 for variant in VARIANTS},
    }
    assert {(r["latency_us"], r["resources"]["spills"]) for r in records} == {(None, 0)}


@pytest.mark.parametrize("name", MUTANTS)
def test_a_broken_pipeline_is_wrong(mutant_records, name):
    record = mutant_records[name]
    assert record["status"] == "wrong"
    assert re.match(rf"with waves .* and copies landing {MUTANTS[name][-1]}, ", record["reason"])


def main_loop(kernels, variant):
    return real_code(kernels, ARCH, variant).hottest_loop.instructions


def with_reads_under_way(instructions):
    """Each instruction, with the numbers of the LDS reads that may be unfinished once it issues."""
    finished = started = 0
    for each in instructions:
        started += each.kind is Kind.LDS_READ
        if each.mnemonic == "s_wait_dscnt":
            finished = max(finished, started - int(each.operands, 0))
        yield each, range(finished, started)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_main_loop_has_the_wmma_and_the_tdm_load(kernels, variant):
    loop = main_loop(kernels, variant)
    counts = Counter(each.mnemonic for each in loop)
    assert counts["v_wmma_f32_16x16x32_bf16"] == (16 if "one_row" in variant else 64)
    assert counts["tensor_load_to_lds"] == 1
    assert ("s_barrier_wait -3" in map(str, loop)) == ("cluster" in variant)


@pytest.mark.parametrize("form", FORMS)
def test_only_the_carry_multiplies_between_a_tiles_first_reads_and_their_wait(kernels, form):
    def hidden_wmmas(variant):
        loop = with_reads_under_way(main_loop(kernels, variant))
        return sum(each.kind is Kind.MATRIX and 0 in reads for each, reads in loop)

    assert hidden_wmmas(f"baseline{form}") == 0
    assert hidden_wmmas(f"carry{form}") == (4 if form == "_one_row" else 16)


@pytest.mark.parametrize("variant", VARIANTS)
def test_no_lds_read_is_under_way_at_a_barrier(kernels, variant):
    """The emulator cannot show this, since its reads take no time."""
    twice_round = with_reads_under_way(main_loop(kernels, variant) * 2)
    assert {len(reads) for each, reads in twice_round if each.kind is Kind.BARRIER} == {0}


@pytest.mark.parametrize(
    ("variant", "wmmas_before"), [("baseline", 0), ("baseline_one_row", 4), ("carry_one_row", 0)]
)
def test_only_the_one_row_baseline_refills_after_its_first_step(kernels, variant, wmmas_before):
    order = spelt(main_loop(kernels, variant), {Kind.MATRIX: "M", Kind.DIRECT_LOAD: "l"})
    assert order.index("l") == wmmas_before
