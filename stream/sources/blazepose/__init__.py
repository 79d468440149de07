"""2D poses from pictures, by Google's BlazePose (Bazarevsky et al. 2020, arXiv 2006.10204)."""
