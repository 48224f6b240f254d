"""What a binary's machine code says of it: resources, occupancy, loops, and why two differ."""
