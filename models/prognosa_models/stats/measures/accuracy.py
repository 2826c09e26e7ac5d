"""Overall accuracy, and how one model's predictions move patients against another's."""

from collections.abc import Iterator

import numpy as np

from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.measures import loops
from prognosa_models.stats.measures.measure import Measure
from prognosa_models.stats.measures.sample import Predicted, Sample

Named = Iterator[tuple[str, Measure]]


def of_measurements(sample: Sample) -> Named:
    """R² is that of the predictions as they stand, so it is negative where they do worse than the mean."""
    response = sample.observed.response
    error, own = sample.mean((response - sample.predicted.value) ** 2), response - sample.observed.offset
    yield "r2", (error / sample.mean((own - sample.mean(own).value) ** 2)).times(-1, 1)
    yield "mse", error.on("log")


def of_risks(sample: Sample) -> Named:
    """The scaled Brier score is the share of that of the observed risk alone which the predictions remove."""
    known, expected = sample.known, sample.mean(sample.predicted.value)
    brier = known.mean((known.had - sample.predicted.value) ** 2)
    yield "brier", brier.on("unit")
    risk = known.risk
    yield "scaled_brier", (brier / (risk * risk.times(-1, 1))).times(-1, 1)
    yield "oe", (risk / expected).on("log")


def reclassification(sample: Sample, reference: Predicted, thresholds: Floats) -> Named:
    """Pencina and others (Stat Med 2008), with censoring as in Uno and others (Stat Med 2013).

    Each has a part for the events, who should move up, and one for the non-events, who should move down.
    """
    known, change = sample.known, sample.predicted.value - reference.value
    moves = {
        "idi": change,
        "nri": np.sign(change) * (np.abs(change) > 1e-10),
        "categorical_nri": np.sign(sample.predicted.reach(thresholds) - reference.reach(thresholds).astype(float)),
    }
    for name, move in moves.items():
        events, others = known.mean(move, known.had), known.mean(move, known.free)
        yield name, events - others
        yield f"{name}_events", events.on("signed")
        yield f"{name}_non_events", others.times(-1).on("signed")
        if name == "nri":
            yield "nri_half", (events - others).times(0.5)


def moves_between(sample: Sample, reference: Predicted, thresholds: Floats) -> Measure:
    """Estimated patients: events and then non-events, by the reference's category and then the sample's."""
    known, size = sample.known, len(thresholds) + 1
    cell = (known.free * size + reference.reach(thresholds)) * size + sample.predicted.reach(thresholds)
    return Measure(loops.totals(cell, known.shares, 2 * size * size) * len(sample.observed))
