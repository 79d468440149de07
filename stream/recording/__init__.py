"""Recordings of a run, as MCAP files. docs/recordings.md has the format."""

from stream.recording.reader import Recording, is_recording
from stream.recording.writer import RecordingWriter

__all__ = ["Recording", "RecordingWriter", "is_recording"]
