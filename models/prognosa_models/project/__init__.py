"""The project value, its plan file, its archive and the runner that computes its results."""
