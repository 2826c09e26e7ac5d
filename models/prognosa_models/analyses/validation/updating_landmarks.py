"""Updating a dynamic model: a new baseline at each landmark, alone or with one slope for them all."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from prognosa_models.analyses.base import Numbers
from prognosa_models.analyses.validation.common import Validation
from prognosa_models.analyses.validation.setting import Setting
from prognosa_models.analyses.validation.tables import tables_of
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Table
from prognosa_models.messages import Text, msg
from prognosa_models.modelling.forecast import Forecast
from prognosa_models.modelling.schemes import Summary, as_they_stand
from prognosa_models.progress import Progress
from prognosa_models.stats.inference import ChiSquare
from prognosa_models.stats.measures.calibration import with_offset, with_slope
from prognosa_models.stats.measures.measure import Estimated, Measure
from prognosa_models.stats.measures.sample import Observed, Predicted, Sample


def wald(measure: Measure, null: float, observed: Observed) -> ChiSquare:
    found = Estimated.of(measure, observed.cluster, observed.robust)
    return ChiSquare(((found.value - null) / found.se).item() ** 2, 1, found.df)


def update_landmarks(
    options: Validation, setting: Setting, forecast: Forecast, progress: Progress
) -> dict[str, Numbers]:
    observed, old = setting.observed, forecast.at(None)
    slope = with_slope(Sample(observed, old)).slope()
    forecasts, updates, levels = {"original": forecast}, {"original": {"slope": 1.0, "intercept": 0.0}}, {}
    for name, b in {"intercept": 1.0, "recalibration": slope.value.item()}.items():
        if np.isnan(b):
            continue
        link, parts = b * old.linear, []
        for rows, own in setting.landmarks.values():
            progress(0)
            parts.append((rows, with_offset(Sample(own, old.take(rows)), link[:, rows]).intercept()))
            link[:, rows] += parts[-1][1].value
        mean, levels[name] = Measure.mean_over(parts, len(observed)), [level.value.item() for _, level in parts]
        test = wald(mean, 0, observed) if name == "intercept" else wald(slope, 1, observed)
        updates[name] = {"slope": b, "intercept": mean.value.item(), "chi2": test.chi2, "df": test.df, "p": test.p}
        forecasts[name] = Forecast.constant(Predicted.of_hazards(np.exp(link)))
    each = [*forecasts.values()]
    study = replace(options.study(setting, each), contrasts=False)
    found = {key: Summary.of(measure) for key, measure in as_they_stand(study, each, progress).items()}
    return tables_of(study, found, each, [f":{name}" for name in forecasts]) | {
        "updates": Numbers.of_rows([*updates.items()]),
        "landmark_updates": Numbers.of(
            [f"{t:.10g}" for t in setting.landmarks], landmark=[*setting.landmarks], **levels
        ),
    }


def landmark_updates(table: Numbers, names: Mapping[str, Text]) -> Table:
    methods = [*table.columns][1:]
    rows = ([f.plain(row["landmark"]), *(f.significant(row[name]) for name in methods)] for row in table.rows())
    note = msg("These are the values for prediction. The table of updates tests their mean, weighted by the patients.")
    headings = (msg("Landmark"), *(names[name] for name in methods))
    return Table.of("landmark_updates", msg("The value of a at each landmark"), headings, rows, notes=[note])
