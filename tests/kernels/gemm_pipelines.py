"""Runs, breaks and reads the GEMMs of gfx950 and gfx1250."""

from perfsuite.catalog.catalog import read_catalog
from perfsuite.git.trees import open_tree
from perfsuite.inspection.code import read_kernel
from perfsuite.model.archs import Target
from tests.scratch import PROJECT, ScratchRepo
from tests.toolchain.harness import built


def files_of(folder, renamed=None):
    return {
        f"kernels/{renamed or folder}/{path.name}": path.read_text()
        for path in (PROJECT / "kernels" / folder).iterdir()
    }


def repo_with(root, arch, mutants):
    """The arch's kernel, and a copy for each mutant: (variant, file, old text, new text, ...)."""
    files = files_of("include") | files_of(arch)
    for name, (_, file, old, new, *_) in mutants.items():
        files |= files_of(arch, renamed=name)
        path = f"kernels/{name}/{file}"
        assert files[path].count(old) == 1, name
        files[path] = files[path].replace(old, new)
    repo = ScratchRepo(root)
    repo.commit(files)
    return repo


def run_mutants(repo, arch, mutants, shape):
    patterns = [f"-k{name}/*:{variant}:{shape}" for name, (variant, *_) in mutants.items()]
    done = repo.perfsuite("run", "--arch", arch, "--json", *patterns)
    assert done.code == 1, done.err
    return {record["kernel"].split("/")[0]: record for record in done.json["records"]}


def real_code(repo, arch, variant):
    cases = read_catalog(open_tree(repo.repository, None), Target.typical(arch)).cases
    plan = next(c.plan for c in cases if c.kernel.startswith(arch) and c.variant == variant)
    return read_kernel(built(plan.build, arch), plan.launches[0].entry)


def spelt(instructions, letters):
    """A letter for each instruction of a kind that has one."""
    return "".join(letters.get(instruction.kind, "") for instruction in instructions)
