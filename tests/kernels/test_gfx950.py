import re
from collections import Counter

import numpy as np
import pytest

from perfsuite.inspection.instructions import Kind
from perfsuite.toolchain.cpu_runtime import load_cpu_runtime
from tests.kernels.gemm_pipelines import real_code, repo_with, run_mutants, spelt
from tests.scratch import PROJECT
from tests.toolchain.harness import Kernel, for_cpu, spec_of

pytestmark = pytest.mark.xdist_group("gfx950")

ARCH = "gfx950"
VARIANTS = ("8wave", "8wave_chiplet", "4wave", "4wave_chiplet")
ROUND_THE_RING = "M=256,N=512,K=896"
LETTERS = {Kind.MATRIX: "M", Kind.LDS_READ: "r", Kind.DIRECT_LOAD: "l", Kind.BARRIER: "|"}

# name: (variant, file, old text, new text, the end of the schedule that shows it)
MUTANTS = {
    "no_barrier": ("4wave", "interleave.h", "    barrier();\n", "", "late"),
    "transposed": ("8wave", "tile.h", "mfma(b[j], a[i],", "mfma(a[i], b[j],", "late"),
    "weak_wait": (
        "8wave",
        "ping_pong.h",
        "? 3 * LOADS_PER_HALF",
        "? 3 * LOADS_PER_HALF + 1",
        "late",
    ),
    "refill_too_soon": (
        "8wave",
        "ping_pong.h",
        "    take_turn(c00, a, b0);\n\n    stages.read(b1, B1, t);\n"
        "    if (POSITION == STEADY) stages.load(A0, t + 2);\n",
        "    if (POSITION == STEADY) stages.load(A0, t + 2);\n"
        "    take_turn(c00, a, b0);\n\n    stages.read(b1, B1, t);\n",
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


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_main_loop_has_the_fp8_mfma_and_never_drains_its_loads(kernels, variant):
    loop = real_code(kernels, ARCH, variant).hottest_loop.instructions
    matrix = {each.mnemonic for each in loop if each.kind is Kind.MATRIX}
    assert matrix == {"v_mfma_f32_16x16x128_f8f6f4"}
    pending = re.findall(r"vmcnt\((\d+)\)", " ".join(map(str, loop)))
    assert pending == (["6"] if variant.startswith("8") else ["16", "16"])


def test_four_waves_spread_reads_and_loads_among_their_mfmas(kernels):
    loop = real_code(kernels, ARCH, "4wave").hottest_loop
    phase = "MrMlMrM" * 4
    assert spelt(loop.instructions, LETTERS) == f"|{phase}{phase}" * 2


def test_four_waves_store_each_block_before_multiplying_the_next(kernels):
    code = real_code(kernels, ARCH, "4wave")
    order = spelt(code.instructions, {Kind.MATRIX: "M", Kind.STORE: "s"})
    assert re.fullmatch(r"M+s+(M{16}s+){3}", order)


def test_eight_waves_either_move_data_or_multiply_at_high_priority(kernels):
    loop = real_code(kernels, ARCH, "8wave").hottest_loop.instructions
    assert re.fullmatch(r"([rl]+\|M{8}\|){4}", spelt(loop, LETTERS))
    assert [each.operands for each in loop if each.mnemonic == "s_setprio"] == ["1", "0"] * 4


@pytest.mark.parametrize("variant", ["8wave", "4wave"])
def test_no_lds_read_is_under_way_at_a_barrier(kernels, variant):
    """The emulator cannot show this, since its reads take no time."""
    reading = False
    for each in real_code(kernels, ARCH, variant).hottest_loop.instructions * 2:
        reading = each.kind is Kind.LDS_READ or (reading and "lgkmcnt(0)" not in each.operands)
        assert not (reading and each.kind is Kind.BARRIER)


class TestChipletSwizzle:
    """The check shapes have too few tiles for a whole round of chunks."""

    SOURCE = """
        #include "chiplet_swizzle.h"
        extern "C" __global__ void k(TilePlace* on, TilePlace* off, int rows, int columns) {
          on[blockIdx.x] = chiplet_swizzle<4, 8>(blockIdx.x, rows, columns);
          off[blockIdx.x] = chiplet_swizzle<1, 1>(blockIdx.x, rows, columns);
        }"""

    def places(self, rows, columns):
        load_cpu_runtime()
        header = (PROJECT / "kernels/include/chiplet_swizzle.h").read_text()
        kernel = Kernel(
            for_cpu(spec_of(self.SOURCE, headers=[("kernels/chiplet_swizzle.h", header)]))
        )
        on, off = np.full((2, rows * columns, 2), -1, np.int32)
        kernel.run(on, off, np.int32(rows), np.int32(columns), grid=(rows * columns,))
        return [list(map(tuple, each.tolist())) for each in (on, off)]

    @pytest.mark.parametrize(("rows", "columns"), [(1, 1), (4, 4), (9, 15), (13, 5), (64, 64)])
    def test_every_tile_is_taken_once(self, rows, columns):
        on, off = self.places(rows, columns)
        assert sorted(on) == off == list(np.ndindex(rows, columns))

    def test_an_xcd_works_on_patches(self):
        on, _ = self.places(16, 16)
        assert sorted(on[3:64:8]) == [(row, column) for row in range(4) for column in (6, 7)]
