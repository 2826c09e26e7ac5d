"""Data, statistics, analyses and projects: everything that works without a window."""

__version__ = "0.3.0"
