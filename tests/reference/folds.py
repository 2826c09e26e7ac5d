"""Write the program's own folds of cohort.csv for penalised.R: `python -m tests.reference.folds`."""

import numpy as np

from prognosa_models.stats.resampling import fold_numbers
from tests.plans import REFERENCE, read_columns

if __name__ == "__main__":
    event = read_columns(REFERENCE / "cohort.csv")["status"] == 1
    folds = [fold_numbers(1, 10, np.arange(len(event)), flags) + 1 for flags in (event, event, event & False)]
    np.savetxt(REFERENCE / "folds.csv", np.transpose(folds), "%d", ",", header="cox,logistic,linear", comments="")
