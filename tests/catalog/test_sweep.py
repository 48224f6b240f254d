"""Ranges, other people's shapes, and the manifests of library baselines."""

import pytest

from perfsuite.catalog.catalog import read_catalog
from perfsuite.catalog.sweep import Sweep
from perfsuite.git.repository import Repository
from perfsuite.git.trees import open_tree
from perfsuite.model.archs import Target
from perfsuite.model.case import Unsupported
from tests.device.stand_in import library_manifest
from tests.samples import NAIVE_MANIFEST, naive_files
from tests.scratch import PROJECT

TILED = f"""requires = ["K % TILE == 0"]
{NAIVE_MANIFEST.replace('grid = ["M"]', 'grid = ["M", "SPLITS"]')}
[variants]
small = {{ TILE = 8 }}
large = {{ TILE = 16 }}
[derived]
SPLITS = "K // TILE"
"""


def catalog_of(repo, files, sweep=None, arch="cpu"):
    repo.write(files)
    return read_catalog(open_tree(repo.repository, None), Target.typical(arch), sweep)


def test_only_a_sweep_expands_ranges_and_each_point_comes_once(repo):
    files = naive_files(TILED + "[ranges]\nTILE = [8, 16, 32, 64]")
    assert [case.variant for case in catalog_of(repo, files).cases] == ["small", "large"]
    swept = {case.variant: case.plan for case in catalog_of(repo, {}, Sweep()).cases}
    assert list(swept) == ["small", "large", "small+TILE=32", "small+TILE=64"]
    assert swept["small+TILE=32"].build.defines == (("TILE", "32"),)
    assert swept["small+TILE=64"] == Unsupported("requires K % TILE == 0")


def test_one_variants_range_over_a_derived_value_changes_launches_and_not_the_build(repo):
    files = naive_files(TILED + "[overrides.large]\nranges.SPLITS = [1]")
    small, large, swept = catalog_of(repo, files, Sweep()).cases
    assert (small.splits, large.splits, swept.splits) == (4, 2, 1)
    assert (swept.variant, swept.plan.launches[0].grid) == ("large+SPLITS=1", (8, 1, 1))
    assert swept.plan.build == large.plan.build


def test_given_shapes_replace_the_manifests_where_they_have_its_dimensions(repo):
    given = [{"m": 2, "n": 4, "k": 8, "note": 1}, {"M": 2, "N": 4}, {"M": 0, "N": 4, "K": 8}]
    (case,) = catalog_of(repo, naive_files(), Sweep(given)).cases
    assert case.name == "naive:default:M=2,N=4,K=8"


def test_a_command_gets_no_size_that_it_cannot_be_told(repo):
    command = (
        'archs = ["any"]\nshapes = [{ M = 1, N = 4 }]\n'
        '[command]\nrun = ["bench", "{M}"]\nlatency = "(1)"\nunit = "us"'
    )
    given = [{"M": 2, "N": 4}, {"M": 2, "N": 8}]
    (case,) = catalog_of(repo, {"kernels/c.toml": command}, Sweep(given)).cases
    assert case.shape == {"M": 2, "N": 4}


@pytest.mark.parametrize(
    ("manifest", "complaint"),
    [
        (TILED + "[ranges]\nTILES = [8]", "Did you mean 'TILE'?"),
        (TILED + "[ranges]\nTILE = []", "a list of the values"),
        (TILED + "[ranges]\nTILE = ['wide']", "only integers"),
        (TILED + "[ranges]\nTILE = ['a::b']", "separates the parts"),
        (TILED + f"[ranges]\nTILE = {[*range(65)]}\nSPLITS = {[*range(64)]}", "4,160 combinations"),
        (library_manifest("hipblast"), "Did you mean 'hipblaslt'?"),
        (library_manifest("hipblas", a="fp8"), "hipBLAS is called with bf16, f16, f32, not fp8"),
        (library_manifest("cublas", shapes=[]), "List at least one"),
        (library_manifest("cublas") + "[variants]\nfast = {}", "a library has none"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_bad_range_or_library_is_refused_with_its_cause(repo, manifest, complaint):
    assert complaint in str(catalog_of(repo, naive_files(manifest)).refused["naive"])


@pytest.mark.parametrize("arch", ["cpu", "sm_90"])
def test_a_library_for_any_arch_needs_its_vendors_gpu(repo, arch):
    files = {"kernels/blas.toml": library_manifest("hipblas", archs='["any"]')}
    (case,) = catalog_of(repo, files, arch=arch).cases
    assert case.plan == Unsupported("hipBLAS needs an AMD GPU")


@pytest.mark.parametrize("arch", ["gfx942", "gfx950", "sm_90"])
def test_each_shipped_gemm_has_a_baseline_at_its_shapes_and_types(arch):
    catalog = read_catalog(open_tree(Repository(PROJECT), None), Target.typical(arch))
    catalog.raise_if_refused()

    def problems(folder):
        cases = (c for c in catalog.select([f"{folder}/*"]) if not isinstance(c.plan, Unsupported))
        return {repr((c.shape, c.plan.problem.dtypes)) for c in cases if c.timed}

    assert problems(arch)
    assert problems(arch) <= problems("libraries")
