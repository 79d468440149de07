"""The video detector: trajectories, their compositions, and a deformable model over them."""
