"""The panels around the centre of the window."""
