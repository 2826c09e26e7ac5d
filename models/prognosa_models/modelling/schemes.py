"""Schemes of validation: where the predictions that a study measures come from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from prognosa_models.modelling.dynamic.repeating import DynamicRepeater
from prognosa_models.modelling.forecast import Forecast
from prognosa_models.modelling.resampled import Fault, Repeater
from prognosa_models.modelling.study import LEAST, Key, Study
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.follow_up import TIME_TOLERANCE
from prognosa_models.stats.inference import nagelkerke_r2
from prognosa_models.stats.measures.measure import Estimated, mean_of_most
from prognosa_models.stats.measures.sample import Predicted
from prognosa_models.stats.regression import NotEstimable
from prognosa_models.stats.resampling import in_batches

AnyRepeater = Repeater | DynamicRepeater
Values = dict[Key, Floats]
Judge = Callable[[Sequence[Floats], Floats | None, Progress], tuple[Values, Values]]
"""Measures each model's refits on the samples that they were fitted to (training), and on every row once (test).
Without counts, the models are those of the whole cohort."""
_VITAL = [Key(0, 0, name) for name in ("c", "r2", "calibration_slope")]


@dataclass(frozen=True, eq=False)
class Summary:
    """What a scheme found for one measure. Each array runs over the measure's parts."""

    value: Floats
    """The one to report."""
    columns: Mapping[str, Floats]
    covariance: Floats

    @staticmethod
    def of(found: Estimated) -> Summary:
        lower, upper = found.limits()
        columns = {"estimate": found.value, "se": found.se, "lower": lower, "upper": upper}
        return Summary(found.value, columns, found.covariance)


@np.errstate(all="ignore")
def as_they_stand(
    study: Study, forecasts: Sequence[Forecast], progress: Progress, counts: Floats | None = None
) -> dict[Key, Estimated]:
    """For predictions that are taken as given: only the patients are a sample."""
    return {
        key: Estimated.of(measure, study.views[key.view].observed.cluster, study.views[key.view].observed.robust)
        for key, measure in study.measures(forecasts, counts, progress)
    }


@dataclass(frozen=True, eq=False)
class Rival:
    """A model's repeater, and how its rows stand to the study's. None is the same order."""

    repeater: AnyRepeater
    order: Indices | None = None

    def counts(self, counts: Floats) -> Floats:
        return counts if self.order is None else counts.take(self.order, axis=1)

    def forecast(self, models: Floats, counts: Floats | None, progress: Progress) -> Forecast:
        counts = np.ones((1, len(self.repeater.candidates))) if counts is None else counts
        rows = None if self.order is None else np.argsort(self.order)
        return self.repeater.forecast(models, self.counts(counts), progress, rows)

    def in_study_order(self, values: Floats) -> Floats:
        return values if self.order is None else values[np.argsort(self.order)]

    def apparent(self, progress: Progress) -> Forecast:
        return self.forecast(self.repeater.own, None, progress)


def study_judge(study: Study, rivals: Sequence[Rival], extra: Callable[[Forecast], Values] | None = None) -> Judge:
    """`extra` is whatever else is to be kept of the first model's predictions."""

    def judge(models: Sequence[Floats], counts: Floats | None, progress: Progress) -> tuple[Values, Values]:
        forecasts = [rival.forecast(own, counts, progress) for rival, own in zip(rivals, models, strict=True)]

        def on(sample: Floats | None) -> Values:
            return {key: found.value for key, found in study.measures(forecasts, sample, progress, counts is None)}

        return {} if counts is None else on(counts), on(None) | (extra(forecasts[0]) if extra else {})

    return judge


def varying_judge(repeater: Repeater) -> Judge:
    """For effects that vary over time, over all of follow-up: each pair is ranked at the time of its event."""
    model, likelihood = repeater.full.varying, repeater.full.cohort.likelihood
    assert model

    def judge(models: Sequence[Floats], counts: Floats | None, progress: Progress) -> tuple[Values, Values]:
        counts = np.ones((1, len(model.z))) if counts is None else counts
        found = np.full((2, 3, len(counts), 1), np.nan)
        for at, (point, sample) in enumerate(zip(models[0], counts, strict=True)):
            both = np.stack([sample, np.ones(len(sample))])
            try:
                slopes, fitted = np.array([model.recalibrated(point, each, progress) for each in both]).T
            except NotEstimable:
                continue
            null = likelihood.log_likelihood(np.broadcast_to(model.offset, both.shape), both)
            c = model.concordance(point, both, progress)
            found[:, :, at, 0] = np.column_stack([c, slopes, nagelkerke_r2(fitted, null, both.sum(axis=1))])
        keys = [Key(0, 0, name) for name in ("c", "calibration_slope", "nagelkerke_r2")]
        return dict(zip(keys, found[0], strict=True)), dict(zip(keys, found[1], strict=True))

    return judge


@dataclass(frozen=True, eq=False)
class Optimism:
    """Efron (1983); Harrell, Lee and Mark (1996). Training and test values have a row for each usable resample."""

    apparent: Values
    training: Values
    test: Values
    usable: int
    faults: list[Fault]

    def corrected(self, key: Key) -> Floats:
        """Resamples × parts."""
        return self.apparent[key] - (self.training[key] - self.test[key])

    @np.errstate(all="ignore")
    def summary(self, key: Key) -> Summary:
        apparent = self.apparent[key][0]
        if key not in self.training:
            return Summary(apparent, {"apparent": apparent}, np.full((len(apparent),) * 2, np.nan))
        known = np.isfinite(draws := self.corrected(key))
        count, value = known.sum(axis=0), mean_of_most(draws)
        training, test = (mean_of_most(np.where(known, each[key], np.nan)) for each in (self.training, self.test))
        ordered, apart = np.sort(np.where(known, draws, np.inf), axis=0), np.where(known, draws - value, 0)
        lower, upper = (
            np.array(
                [
                    np.interp(share * (n - 1), np.arange(len(ordered)), own)
                    for n, own in zip(count, ordered.T, strict=True)
                ]
            )
            + 0 * value
            for share in (0.025, 0.975)
        )
        covariance = apart.T @ apart / (count - 1)
        columns = {"apparent": apparent, "training": training, "test": test, "optimism": training - test}
        if key.measure in LEAST:
            value, lower, upper = np.clip([value, lower, upper], LEAST[key.measure], 1)
        columns |= {"corrected": value, "lower": lower, "upper": upper}
        return Summary(value, columns | {"simulation_se": np.sqrt(np.diag(covariance) / count)}, covariance)


def optimism(
    rivals: Sequence[Rival], judge: Judge, draw: Callable[[range], Floats], resamples: int, progress: Progress
) -> Optimism:
    """A resample is used only if every model could be fitted to it."""

    @np.errstate(all="ignore")
    def batch(which: range, check: Progress) -> tuple[Values, Values, list[Fault]]:
        counts = draw(which)
        refits = [rival.repeater.refit(rival.counts(counts), check) for rival in rivals]
        faults = {at: fault for _, found in refits for at, fault in found.items()}
        # A model without predictors is never reported, so it must not stand in for one that is. Counting it, with its
        # optimism of zero, would flatter a model that was lucky to keep any.
        empty = np.flatnonzero(~np.all([models.any(axis=1) for models, _ in refits], axis=0)).tolist()
        faults = dict.fromkeys(empty, Fault("empty", ())) | faults
        if len(faults) == len(counts):
            return {}, {}, [*faults.values()]
        *models, counts = (np.delete(rows, [*faults], axis=0) for rows in (*(m for m, _ in refits), counts))
        both = judge(models, counts, check)
        usable = np.all([np.isfinite(found[key][:, 0]) for found in both for key in _VITAL if key in found], axis=0)
        training, test = ({key: value[usable] for key, value in found.items()} for found in both)
        return training, test, [*faults.values(), *[Fault("separated", ())] * int((~usable).sum())]

    with np.errstate(all="ignore"):
        apparent = judge([rival.repeater.own for rival in rivals], None, part(progress, 0, 0))[1]
    size = min(rival.repeater.batch_size() for rival in rivals)
    rows = sum(len(rival.repeater.candidates) for rival in rivals)
    trainings, tests, faults = zip(*in_batches(batch, resamples, size, rows, progress), strict=True)
    training, test = (
        {key: np.vstack([found[key] for found in batches if found]) for key in max(batches, key=len)}
        for batches in (trainings, tests)
    )
    every_fault = [fault for some in faults for fault in some]
    return Optimism(apparent, training, test, resamples - len(every_fault), every_fault)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each patient's prediction by the model that was built without the patient's part."""

    forecast: Forecast
    counts: Floats | None
    """0 for a patient who has no such prediction, but only a stand-in. None if all have one."""
    faults: dict[int, Fault]
    """By part."""


def held_out(repeater: AnyRepeater, part_of: Indices, horizon: float, progress: Progress) -> HeldOut:
    """Parts are numbered from 0. A patient in part −1 only ever helps to build. `horizon` is the last one needed."""
    follow_up, apparent = repeater.candidates.follow_up, Rival(repeater).apparent(part(progress, 0, 0))
    followed = follow_up.time >= horizon * (1 - TIME_TOLERANCE)

    # The forecasts are worked out later, when the batches' own check has ended.
    later = part(progress, 1, 1)

    def batch(which: range, check: Progress) -> list[tuple[int, Fault | Forecast]]:
        counts = (part_of != np.array(which)[:, None]) * 1.0
        models, faults = repeater.refit(counts, check)
        found: list[tuple[int, Fault | Forecast]] = []
        for at, sample in enumerate(counts):
            rows = np.flatnonzero(sample == 0)
            if not np.bincount(follow_up.stratum, sample * followed)[follow_up.stratum[rows]].all():
                faults.setdefault(at, Fault("short", ()))
            found.append((which[at], faults.get(at) or repeater.forecast(models[[at]], counts[[at]], later, rows)))
        return found

    batches = in_batches(batch, int(part_of.max()) + 1, repeater.batch_size(), len(part_of), progress)
    parts = [each for some in batches for each in some]
    faults = {at: fault for at, fault in parts if isinstance(fault, Fault)}
    places = {at: np.flatnonzero(part_of == at) for at, _ in parts}

    def make(at: float | None) -> Predicted:
        stand_in = apparent.make(at)
        value, linear = stand_in.value.copy(), stand_in.linear.copy()
        for number, forecast in parts:
            if isinstance(forecast, Forecast):
                own = forecast.make(at)
                value[:, places[number]], linear[:, places[number]] = own.value, own.linear
        return Predicted(value, linear)

    tested = ~np.isin(part_of, [-1, *faults])
    return HeldOut(Forecast(make, apparent.proportional), None if tested.all() else tested[None].astype(float), faults)
