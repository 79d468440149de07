"""Where each model's time goes, and how near its kernels come to what one core can do.

uv run python -m benchmarks.kernels MODEL FILE...

The files are pose files or videos, which are played at 640x480. Times are the thread's own, so
other programs matter little. They include calling each kernel from Python.
"""
