"""Reads a repository, at any commit, without touching its working tree, index or HEAD."""
