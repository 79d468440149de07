"""The live runner: sources in, a worker for each recogniser, and observers who watch."""

from stream.live.observers import Observer
from stream.live.runner import Runner, run

__all__ = ["Observer", "Runner", "run"]
