"""The recipe for the bundled pose model, `stream/models/pose.model`.

Sixteen people before a Kinect are too few, so their moves are restaged: on other bodies, beside
invented movement, and before other cameras. The ordinary trainer then learns from those scenes.
"""
