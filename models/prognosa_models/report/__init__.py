"""The report that a user hands in."""
