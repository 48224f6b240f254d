"""Exchanges the store's immutable files with a results branch of any git remote."""

DEFAULT_REMOTE = "origin"
DEFAULT_BRANCH = "perfsuite-results"
