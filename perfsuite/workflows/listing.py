"""The catalogs that `list` and `inspect` work on. Neither needs the device that a kernel is for."""

from collections.abc import Sequence

from perfsuite.catalog.catalog import Catalog, read_catalog
from perfsuite.git.trees import Tree
from perfsuite.model.archs import Target


def read_catalogs(tree: Tree, archs: Sequence[str], present: Target) -> dict[str, Catalog]:
    """For the named archs; by default, for the present one and each that a manifest names."""

    def read(arch: str) -> Catalog:
        catalog = read_catalog(tree, present if arch == present.arch else Target.typical(arch))
        catalog.raise_if_refused()
        return catalog

    if archs:
        return {arch: read(arch) for arch in archs}
    own = read(present.arch)
    return {present.arch: own} | {arch: read(arch) for arch in sorted(own.archs - {present.arch})}
