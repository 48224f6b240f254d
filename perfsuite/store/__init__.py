"""Results on disk. `docs/store.md` gives the format."""
