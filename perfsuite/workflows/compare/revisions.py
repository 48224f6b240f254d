"""The two trees of a change, and what its commits accept."""

from dataclasses import dataclass

from perfsuite.errors import InputError
from perfsuite.git.repository import GitError, Repository
from perfsuite.git.trees import Tree, open_tree

ACCEPT_TRAILER = "Perfsuite-Accept"


@dataclass(frozen=True)
class Revisions:
    base: Tree
    head: Tree
    base_hash: str
    head_hash: str
    accepted_patterns: list[str]


def open_revisions(repository: Repository, base: str, head: str | None) -> Revisions:
    """`base` stands for its merge base with `head`, which is the working tree if None."""
    head_hash = repository.commit("HEAD" if head is None else head).hash
    try:
        base_hash = repository.text("merge-base", repository.commit(base).hash, head_hash)
    except GitError:
        remedy = (
            "This clone is shallow: run `git fetch --unshallow`, or check out with fetch-depth: 0."
            if repository.is_shallow()
            else "Name a base on the branch that the change started from."
        )
        raise InputError(f"{base} and {head or 'HEAD'} have no merge base. {remedy}") from None
    layout = f"--format=%(trailers:key={ACCEPT_TRAILER},valueonly,unfold)"
    trailers = repository.text(
        "log", "--no-show-signature", layout, f"{base_hash}..{head_hash}", "--"
    )
    return Revisions(
        base=open_tree(repository, base_hash),
        head=open_tree(repository, None if head is None else head_hash),
        base_hash=base_hash,
        head_hash=head_hash,
        accepted_patterns=[line.strip() for line in trailers.splitlines() if line.strip()],
    )
