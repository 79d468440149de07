"""Frames and events between processes, as msgpack over ZeroMQ. docs/bus.md has the rules."""

from stream.bus.feed import FeedPublisher, Heartbeat
from stream.bus.publisher import publish
from stream.bus.subscriber import FrameSubscriber
from stream.bus.subscription import Stale, subscribe

__all__ = ["FeedPublisher", "FrameSubscriber", "Heartbeat", "Stale", "publish", "subscribe"]
