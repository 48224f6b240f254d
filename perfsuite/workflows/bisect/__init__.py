"""Finds the commits behind a change between two others. Start at `workflow.bisect`."""
