"""Faults, long runs and bad input, on the real processes. docs/reliability.md has the results."""
