"""Coarse jobs, such as a file or a fold, on every core or on a Dask cluster."""

from stream.jobs.clusters import cluster
from stream.jobs.spreading import spread

__all__ = ["cluster", "spread"]
