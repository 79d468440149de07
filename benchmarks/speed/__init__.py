"""Every feature, timed through each interface, beside a baseline from the same run.

    uv run python -m benchmarks.speed [DATA] [--only GROUP...] [--quick]

The tables go to stdout as Markdown, and progress to stderr. It needs Linux and a quiet machine.
A job is run up to three times while that takes under two seconds, and its best time counts.
Commands include their start-up, and memory is the peak of a command's largest process.
"""
