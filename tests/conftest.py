import os

# Pins BLAS to one thread, which only works before NumPy is imported.
import prognosa  # noqa: F401

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
