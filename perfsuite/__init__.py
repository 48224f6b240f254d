"""Regression-tracking CI and a performance dashboard for HIP GPU kernels.

Only the names in `__all__` are public. Every module below this one may change.
"""

import os
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas

__version__ = "0.1.0"
__all__ = ["__version__", "load_results"]


def load_results(store: str | os.PathLike[str] | None = None) -> "pandas.DataFrame":
    """Every record of a store, one row each, with the columns that `perfsuite export` writes.

    `store` defaults as on the command line: `PERFSUITE_STORE`, else `.perfsuite/` in the
    repository, else in the current folder. Raises FileNotFoundError if there is no such folder,
    and warns of each damaged file that it has to leave out.
    """
    from perfsuite.git.repository import GitError, Repository
    from perfsuite.store.export import select
    from perfsuite.store.store import DEFAULT_FOLDER, Store

    folder = store or os.environ.get("PERFSUITE_STORE")
    if not folder:
        folder = Path(DEFAULT_FOLDER)
        with suppress(GitError):
            folder = Repository.containing(Path.cwd()).root / DEFAULT_FOLDER
    opened = Store(Path(folder).expanduser())
    if not opened.root.exists():
        raise FileNotFoundError(f"There is no perfsuite store at {opened.root}.")
    frame = select(opened).to_pandas()
    for path, problem in opened.damaged.items():
        warnings.warn(f"Left out the damaged file {path}: {problem}", stacklevel=2)
    return frame
