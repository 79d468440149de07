"""Feeds spoilt files to every reader, and counts how they end.

export NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(mktemp -d)
uv run python -m benchmarks.reliability.fuzz TRIALS [READER...]

A trial must end in a sound result, or in one InputError that names the file and a cure. Another
exception, a Python warning or 10 s of work is a fault. The reader and the seed repeat a trial.
"""
