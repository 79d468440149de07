"""Frames and events between processes, as msgpack over ZeroMQ. docs/bus.md has the rules."""

from stream.bus.feed import EventPublisher, subscribe
from stream.bus.publisher import publish
from stream.bus.subscriber import FrameSubscriber

__all__ = ["EventPublisher", "FrameSubscriber", "publish", "subscribe"]
