"""Real servers on loopback, for tests and benchmarks: one module for each."""
