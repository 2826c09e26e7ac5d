"""Several models of one data set, brought onto the same rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from prognosa_models.analyses.base import Inputs
from prognosa_models.analyses.validation.subject import Subject
from prognosa_models.messages import InputError
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.dynamic.repeating import DynamicRepeater, Landmarked
from prognosa_models.modelling.schemes import Rival
from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Indices


def as_rivals(subjects: Sequence[Subject], inputs: Inputs, progress: Progress) -> tuple[list[Rival], int]:
    """Each is built again without the patients that another cannot use, whose number is the second value. Dynamic
    models are then judged only where all of them can predict."""
    users = np.sum([np.bincount(each.cohort.rows, minlength=each.data.rows) > 0 for each in subjects], axis=0)
    if (lacking := users < len(subjects)).all():
        raise InputError("No patient can be used by every model.").about("reference")
    repeaters = [
        (each.without(lacking, inputs, progress) if lacking[each.cohort.rows].any() else each).repeater
        for each in subjects
    ]
    dynamic = [each for each in repeaters if isinstance(each, DynamicRepeater)]
    if dynamic:
        times = reduce(np.union1d, (each.candidates.landmark for each in dynamic))
        keys = [
            each.candidates.rows * len(times) + np.searchsorted(times, each.candidates.landmark) for each in dynamic
        ]
        common = reduce(np.intersect1d, keys)
        repeaters = [
            replace(each, candidates=each.candidates.take(np.isin(own, common)))
            for each, own in zip(dynamic, keys, strict=True)
        ]
    return [Rival(each, order_in(repeaters[0].candidates, each.candidates)) for each in repeaters], int(
        (lacking & (users > 0)).sum()
    )


def order_in(first: Cohort, other: Cohort) -> Indices | None:
    """Where each of the other's rows stands in the first, if they differ. Strata change the order."""
    order, same = np.arange(len(first)), np.array_equal(first.rows, other.rows)
    if not same and not isinstance(first, Landmarked):
        position = np.zeros(first.rows_in_data, np.intp)
        position[first.rows] = order
        order = position[other.rows]
    outcomes = (
        (c.response, c.follow_up.time, c.follow_up.entry, c.follow_up.weight, c.cluster, c.follow_up.competing)
        for c in (first, other)
    )
    for ours, theirs in zip(*outcomes, strict=True):
        if (ours is None) != (theirs is None) or not (
            ours is None or theirs is None or np.allclose(ours[order], theirs, 1e-9, 0)
        ):
            raise InputError("The models must have the same outcome, follow-up, weights and clusters.").about(
                "reference"
            )
    return None if same else order
