"""Pure functions of numbers. Nothing here knows git, a device or asv."""
