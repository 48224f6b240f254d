"""For each operation: its inputs, its reference, its tolerance and the work it takes."""
