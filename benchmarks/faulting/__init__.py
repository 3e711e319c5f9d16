"""What can go wrong with a robot or a running system, for the benchmarks and tests of safety."""
