"""From HIP source to a binary for an AMD GPU, an NVIDIA GPU or the CPU runtime."""
