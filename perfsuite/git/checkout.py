"""A scratch checkout of a commit. It borrows the repository's objects and changes nothing there."""

import shutil
from pathlib import Path

from perfsuite.git.repository import Repository


def check_out(source: Repository, commit_hash: str, folder: Path) -> None:
    """A real repository, since builds ask git for their version. Submodules are left empty."""
    folder.mkdir(parents=True, exist_ok=True)
    scratch = Repository(folder)
    object_format = source.text("rev-parse", "--show-object-format")
    scratch.run("init", "--quiet", "--template=", f"--object-format={object_format}")
    (folder / ".git/objects/info/alternates").write_text(f"{source.common_dir / 'objects'}\n")
    if (source.common_dir / "shallow").exists():
        shutil.copy(source.common_dir / "shallow", folder / ".git")
    scratch.run("-c", "core.hooksPath=/dev/null", "checkout", "--quiet", "--detach", commit_hash)
