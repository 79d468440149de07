"""Defaults that the engine and the command line share."""

LAG = 0.4  # seconds
MIN_SCORE = 0.3
