"""The live page: an observer that serves what it sees to browsers on this machine."""

from stream.viewer.viewer import Desk, Viewer

__all__ = ["Desk", "Viewer"]
