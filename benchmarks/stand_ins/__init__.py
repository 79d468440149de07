"""People and cameras that are not there, for the benchmarks and the tests."""
