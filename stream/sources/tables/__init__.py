"""CSV as people and programs really write it, for pose files, datasets and imports alike."""
