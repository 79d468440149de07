"""Immutable values and their checks. Imports nothing else from the project."""
