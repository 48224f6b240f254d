"""Turns manifests and shape lists, in the working tree or at any commit, into cases."""
