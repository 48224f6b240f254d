"""A repository's files, as they are on disk or as they were at a commit."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from perfsuite.errors import InputError
from perfsuite.git.repository import Commit, GitError, Repository

_SYMLINK_MODE = "120000"
_SUBMODULE_MODE = "160000"
_MOST_LINKS_FOLLOWED = 16


class Tree(Protocol):
    """Paths are normalised, and relative to the repository's root."""

    @property
    def commit(self) -> Commit | None: ...

    def read(self, path: str) -> bytes | None:
        """None if there is no such file."""

    def files(self, folder: str) -> list[str]:
        """Every file below `folder`, sorted."""

    def differs_from_commit(self, paths: Iterable[str]) -> bool: ...

    def folder_differs_from_commit(self, folder: str) -> bool: ...


def open_tree(repository: Repository, revision: str | None) -> Tree:
    if revision is None:
        return WorkingTree(repository)
    return CommitTree(repository, repository.commit(revision))


class WorkingTree:
    """Each file is read once, so an edit during a run cannot give one case two versions."""

    def __init__(self, repository: Repository) -> None:
        self.commit = repository.find("HEAD")
        self._repository = repository
        self._root = repository.root
        self._head = CommitTree(repository, self.commit) if self.commit else None
        self._contents: dict[str, bytes | None] = {}

    def read(self, path: str) -> bytes | None:
        if path not in self._contents:
            file = self._root / path
            self._contents[path] = file.read_bytes() if file.is_file() else None
        return self._contents[path]

    def files(self, folder: str) -> list[str]:
        found = []
        for parent, subfolders, names in os.walk(self._root / folder):
            subfolders[:] = [name for name in subfolders if name != ".git"]
            found += [Path(parent, name).relative_to(self._root).as_posix() for name in names]
        return sorted(found)

    def differs_from_commit(self, paths: Iterable[str]) -> bool:
        head = self._head
        try:
            return head is None or any(self.read(path) != head.read(path) for path in paths)
        except InputError:  # a submodule that lacks the recorded commit is not at that commit
            return True

    def folder_differs_from_commit(self, folder: str) -> bool:
        status = ("--no-optional-locks", "status", "--porcelain", "--untracked-files", "--", folder)
        return bool(self._repository.run(*status))


class _Entry(NamedTuple):
    mode: str
    object_id: str


class CommitTree:
    """Follows symbolic links, and enters each submodule at the commit recorded for it."""

    def __init__(self, repository: Repository, commit: Commit) -> None:
        self.commit = commit
        self._repository = repository
        self._blobs: dict[str, bytes] = {}
        self._submodules: dict[str, CommitTree] = {}

    def read(self, path: str) -> bytes | None:
        path = self._follow_links(path)
        if submodule := self._submodule_holding(path):
            return self._submodule(submodule).read(posixpath.relpath(path, submodule))
        entry = self._entries.get(path)
        return self._blob(entry) if entry else None

    def files(self, folder: str) -> list[str]:
        real = self._follow_links(folder)
        return sorted(posixpath.normpath(f"{folder}/{name}") for name in self._names_below(real))

    def differs_from_commit(self, paths: Iterable[str]) -> bool:
        return False

    def folder_differs_from_commit(self, folder: str) -> bool:
        return False

    def _names_below(self, folder: str) -> Iterator[str]:
        if submodule := self._submodule_holding(folder):
            yield from self._submodule(submodule)._names_below(posixpath.relpath(folder, submodule))
            return
        prefix = "" if folder == "." else f"{folder}/"
        for path, entry in self._entries.items():
            if not path.startswith(prefix):
                continue
            name = path.removeprefix(prefix)
            if entry.mode == _SUBMODULE_MODE:
                yield from (f"{name}/{inner}" for inner in self._submodule(path).files("."))
            else:
                yield name

    @cached_property
    def _entries(self) -> dict[str, _Entry]:
        listing = self._repository.run("ls-tree", "-r", "-z", "--full-tree", self.commit.hash)
        entries = {}
        for line in os.fsdecode(listing).split("\0")[:-1]:
            description, path = line.split("\t", 1)
            mode, _, object_id = description.split()
            entries[path] = _Entry(mode, object_id)
        return entries

    def _blob(self, entry: _Entry) -> bytes:
        if entry.object_id not in self._blobs:
            self._blobs[entry.object_id] = self._repository.run("cat-file", "blob", entry.object_id)
        return self._blobs[entry.object_id]

    def _leading_part(self, path: str, mode: str) -> str | None:
        parts = path.split("/")
        prefixes = ("/".join(parts[: count + 1]) for count in range(len(parts)))
        return next(
            (p for p in prefixes if p in self._entries and self._entries[p].mode == mode), None
        )

    def _submodule_holding(self, path: str) -> str | None:
        return self._leading_part(path, _SUBMODULE_MODE)

    def _follow_links(self, path: str) -> str:
        for _ in range(_MOST_LINKS_FOLLOWED):
            link = self._leading_part(path, _SYMLINK_MODE)
            if link is None:
                return path
            target = os.fsdecode(self._blob(self._entries[link]))
            linked = posixpath.join(posixpath.dirname(link), target)
            path = posixpath.normpath(linked + path.removeprefix(link))
        raise InputError(f"{path} is a loop of symbolic links at {self.commit.hash[:10]}")

    def _submodule(self, path: str) -> "CommitTree":
        if path not in self._submodules:
            self._submodules[path] = self._open_submodule(path)
        return self._submodules[path]

    def _open_submodule(self, path: str) -> "CommitTree":
        wanted = self._entries[path].object_id
        # git keeps a submodule's objects under modules/ after it is moved or removed.
        git_dir = self._repository.root / self._repository.text("rev-parse", "--git-common-dir")
        kept = [git_dir / "modules" / name for name in self._submodule_names(path)]
        for folder in (self._repository.root / path, *kept):
            # Named outright, or git would answer for the enclosing repository.
            clone = Repository(folder, git_dir=folder / ".git" if folder not in kept else folder)
            if commit := clone.find(wanted):
                return CommitTree(clone, commit)
        raise InputError(
            f"Commit {self.commit.hash[:10]} needs {wanted[:10]} of the submodule {path}, which is "
            f"not here. Run `git submodule update --init --recursive`, then `git fetch` in {path}."
        )

    def _submodule_names(self, path: str) -> list[str]:
        try:
            settings = self._repository.text(
                "config", "-z", "--blob", f"{self.commit.hash}:.gitmodules", "--list"
            )
        except GitError:
            return []
        suffix = f".path\n{path}"
        matching = (entry for entry in settings.split("\0") if entry.endswith(suffix))
        return [entry.removeprefix("submodule.").removesuffix(suffix) for entry in matching]
