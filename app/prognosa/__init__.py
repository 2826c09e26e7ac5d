"""The program: command line, main window, session and background jobs."""

import os

# Resamples are spread over threads here, so BLAS must not start its own. This has to precede the import of NumPy.
for _variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
    os.environ[_variable] = "1"
