"""The names and other fixed facts of the public benchmarks."""
