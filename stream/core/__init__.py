"""What every other package builds on: values, their checks, kernels' tools and safe files."""
