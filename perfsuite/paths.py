"""Where perfsuite keeps and finds files, and how it writes one safely."""

import os
import uuid
from pathlib import Path


def cache_dir() -> Path:
    """Builds and references. Outside any workspace, since CI checkouts wipe those."""
    if chosen := os.environ.get("PERFSUITE_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "perfsuite"


def shipped(name: str) -> Path:
    """A top-level file or folder, such as `kernels`, in a wheel or in a checkout."""
    package = Path(__file__).parent
    in_wheel = package / name
    return in_wheel if in_wheel.exists() else package.parent / name


def write_atomically(path: Path, content: bytes, *, durable: bool = False) -> None:
    """Readers see all of `content` or no file. `durable` makes that hold across a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
