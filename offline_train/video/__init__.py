"""Training and scoring the video detector."""
