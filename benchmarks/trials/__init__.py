"""The groups of `benchmarks.faults`. Each yields its trials, which raise AssertionError."""
