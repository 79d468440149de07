"""Training the hierarchical pose model."""
