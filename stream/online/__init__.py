"""Frames in, events out. Reads no clock and opens no socket."""
