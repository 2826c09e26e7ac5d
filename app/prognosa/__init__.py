"""The program: command line, main window, session and background jobs."""

import os

# Resamples are spread over threads here, so BLAS must not start its own. This has to precede the import of NumPy.
for _variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
    os.environ[_variable] = "1"

# Qt's classes are made ready at once, so that no worker does it and loading pyqtgraph is only a short pause.
os.environ.setdefault("PYSIDE6_OPTION_LAZY", "0")
