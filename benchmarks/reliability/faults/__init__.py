"""Faults on the real processes, on loopback: what was tried, and what was survived.

uv run python -m benchmarks.reliability.faults [GROUP]... [--every N]

A trial is survived if every start got one end or the subscriber was told, if the stream then went
on, and if there was no traceback, orphan or hang. `--every 5` runs each fifth trial. The webcam is
a stand-in.
"""
