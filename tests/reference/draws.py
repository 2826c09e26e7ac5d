"""Write the program's own resamples of cohort.csv for bootstrap.R: `python -m tests.reference.draws`."""

import numpy as np

from prognosa_models.stats.resampling import bootstrap_counts
from tests.plans import REFERENCE, read_columns

SEED, RESAMPLES = 7, 20

if __name__ == "__main__":
    family = read_columns(REFERENCE / "cohort.csv")["family"]
    for name, unit in {"row": np.arange(len(family)), "family": np.unique(family, return_inverse=True)[1]}.items():
        np.savetxt(REFERENCE / f"draws_{name}.csv", bootstrap_counts(SEED, range(RESAMPLES), unit), "%d", ",")
