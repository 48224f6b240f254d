"""A module for each page, whose `draw` takes a snapshot, and modules for their larger parts."""
