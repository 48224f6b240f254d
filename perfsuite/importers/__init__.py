"""Other tools' results as records: one module for each format, and `reading` to choose one."""
