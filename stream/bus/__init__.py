"""Frames and events between processes, as msgpack over ZeroMQ. docs/bus.md has the rules."""

from stream.bus.publisher import EventPublisher, publish
from stream.bus.subscriber import FrameSubscriber, subscribe

__all__ = ["EventPublisher", "FrameSubscriber", "publish", "subscribe"]
