"""One narrow protocol, with HIP and CUDA behind it. Only a worker process opens a device."""
