"""The calibration curves of many simulated validations.

A study is a row of counts over the kinds of patient and outcome that there can be, so its size costs next to nothing.
"""

from dataclasses import dataclass

import numpy as np

from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Floats, spread
from prognosa_models.stats.follow_up import FollowUp
from prognosa_models.stats.measures.calibration import curve_columns, smooth_curve
from prognosa_models.stats.measures.sample import Kind, Observed, Predicted, Sample
from prognosa_models.stats.planning.population import Population, Spread
from prognosa_models.stats.resampling import in_batches

_STEPS, _BATCH = 12, 25


@dataclass(frozen=True, eq=False)
class Cells:
    """Every kind of patient, by prediction and outcome, with its chance."""

    observed: Observed
    prediction: Floats
    """On the scale of the link or, for a measurement, its own."""
    chance: Floats

    @staticmethod
    def of(kind: Kind, nodes: Spread, chance: Floats, response: Floats, time: Floats | float = 0) -> Cells:
        """The arrays broadcast to nodes × outcomes."""
        chance = nodes.mass[:, None] * chance
        kept = chance > 1e-9
        prediction, response, time = (
            np.broadcast_to(a, kept.shape)[kept] for a in (nodes.link[:, None], response, time)
        )
        follow_up = FollowUp.of(time, (response == 1) & (kind != "linear"))
        observed = Observed(kind, follow_up, response, np.zeros(len(time)), horizon=1.0 if kind == "cox" else None)
        return Cells(observed, prediction, chance[kept] / chance[kept].sum())


def measurements(predictions: Spread, slope: float, residual_sd: float) -> Cells:
    """The predictions have mean 0."""
    errors, chance = np.polynomial.hermite_e.hermegauss(9)
    return Cells.of("linear", predictions, chance, slope * predictions.link[:, None] + residual_sd * errors)


def events(population: Population) -> Cells:
    if population.kind == "logistic":
        chance = np.column_stack([population.risk, 1 - population.risk])
        return Cells.of("logistic", population.spread, chance, np.array([1.0, 0.0]))
    # Censoring is moved to the nearest end of a step, so that a patient is at risk for whole steps.
    ends = np.linspace(0, 1, _STEPS + 1)
    survival, seen = population.survival(ends), np.exp(-population.censoring * (ends[1:] + ends[:-1]) / 2)
    chance = np.hstack([-np.diff(survival) * seen, survival * -np.diff(seen, prepend=1, append=0)])
    return Cells.of(
        "cox", population.spread, chance, np.repeat([1.0, 0.0], [_STEPS, _STEPS + 1]), np.append(ends[1:], ends)
    )


@np.errstate(all="ignore")
def simulated_curves(
    cells: Cells, knots: Floats, places: Floats, patients: int, studies: int, seed: int, progress: Progress
) -> Floats:
    """Studies × places: what each would show as observed. Knots and places are on the scale of the predictions, and a
    study without an estimate is NaN."""
    observed = cells.observed
    origin, unit = observed.origin_and_unit
    placed = ((knots - origin) / unit).tolist()
    columns = np.vstack([curve_columns((places[None] - origin) / unit, placed)[0], np.ones(len(places))])

    @np.errstate(all="ignore")
    def batch(which: range, check: Progress) -> Floats:
        counts = np.array(
            [np.random.default_rng([seed, study]).multinomial(patients, cells.chance) for study in which], float
        )
        predictions = spread(cells.prediction, counts.shape)
        return smooth_curve(Sample(observed, Predicted(predictions, predictions), counts, check), placed).value

    return observed.value(np.vstack(in_batches(batch, studies, _BATCH, len(observed), progress)) @ columns)
