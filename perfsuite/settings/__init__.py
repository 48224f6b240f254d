"""TOML files that people write: `perfsuite.toml`, and the strict reader that manifests share."""
