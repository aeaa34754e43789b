"""Speed and quality beside the alternatives. `make bench` runs the speed benchmarks."""
