"""Which measures a validation takes, of which patients and at which horizons. A scheme supplies the predictions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from prognosa_models.modelling.forecast import Forecast
from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.measures import accuracy, calibration, discrimination
from prognosa_models.stats.measures.accuracy import Named
from prognosa_models.stats.measures.censoring import states
from prognosa_models.stats.measures.curve import quantiles
from prognosa_models.stats.measures.decisions import SHARES, decisions
from prognosa_models.stats.measures.measure import Measure
from prognosa_models.stats.measures.sample import Observed, Predicted, Sample
from prognosa_models.stats.splines import FEWEST_KNOTS, default_knots

FEWEST = 5
"""Patients with the event and without it, or twice as many with a measurement, from which anything is estimated."""
CONTRASTED = ("c", "uno_c", "auc", "brier", "r2", "mse", "net_benefit")
LEAST = dict.fromkeys(("c", "uno_c", "auc", "gonen_heller_c", "c_over_time", "auc_over_time", "brier", *SHARES), 0)
LEAST |= {f"{name}_{who}": -1 for name in ("idi", "nri", "categorical_nri") for who in ("events", "non_events")}
"""The least value of each measure that is at most 1."""
_USUAL_THRESHOLDS = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])
_AVERAGED = ("auc", "brier", "scaled_brier", "oe")
_CURVE_ENDS = (0.05, 0.1, 0.25, 0.5, 0.75, 1.0)
_CURVE_POINTS, _TIMES = 50, 20


class Key(NamedTuple):
    view: int
    model: int
    measure: str


def large_enough(observed: Observed) -> bool:
    if observed.kind == "linear":
        return len(observed) >= 2 * FEWEST and bool(np.ptp(observed.response))
    events, others = observed.counts
    return events >= FEWEST and (others >= FEWEST or not observed.has_risks)


def _chosen(thresholds: Sequence[float], observed: Observed) -> Floats:
    """Those given, or three round ones about the overall risk."""
    if thresholds or not observed.has_risks:
        return np.unique(np.array(thresholds, float))
    risk = observed.everyone.at(observed.horizon or 0).risk.value.item()
    middle = int(np.abs(np.log(_USUAL_THRESHOLDS[1:-1] / risk)).argmin())
    return _USUAL_THRESHOLDS[middle : middle + 3]


@dataclass(frozen=True, eq=False)
class View:
    """Some of the patients at one horizon, with whatever must stay the same in every resample."""

    suffix: str
    """Of the ids of its tables."""
    rows: Indices | None
    observed: Observed
    thresholds: Floats = field(default_factory=lambda: np.empty(0))
    """Of the decision curve."""
    knots: Sequence[Sequence[float]] = ()
    """Of each model's calibration curve, on the scale of the link."""
    cuts: Sequence[Floats] = ()
    """Of each model's calibration groups."""
    landmark: float | None = None

    def predicted(self, forecast: Forecast) -> Predicted:
        whole = forecast.at(self.observed.horizon)
        return whole if self.rows is None else whole.once(self, lambda: whole.take(self.rows))

    def settled(self, forecasts: Sequence[Forecast], chosen: Floats, knots: int, groups: int | None) -> View:
        observed, samples = self.observed, [Sample(self.observed, self.predicted(each)) for each in forecasts]
        if observed.kind == "cox" and not observed.has_risks:
            return self
        values, weight = [sample.predicted.value[0] for sample in samples], observed.follow_up.weight
        placed = [default_knots(sample.link[0].round(10), knots) for sample in samples]
        cuts = [np.unique(quantiles(value, np.arange(1, groups) / groups, weight)) for value in values if groups]
        thresholds = chosen
        if observed.has_risks:
            highest = max(*chosen, *(np.quantile(value, 0.95) for value in values))
            end = next(end for end in _CURVE_ENDS if end >= highest)
            grid = np.linspace(0, end, _CURVE_POINTS + 1).round(10)
            thresholds = np.union1d(chosen, grid[grid < 0.95])
        return replace(self, thresholds=thresholds, knots=[k * (len(k) >= FEWEST_KNOTS) for k in placed], cuts=cuts)


def essentials(sample: Sample, with_r2: bool = False) -> Named:
    """The measures that are single numbers and take no grid."""
    observed, fitted = sample.observed, calibration.with_slope(sample)
    yield "calibration_slope", fitted.slope()
    if observed.kind == "linear":
        yield from accuracy.of_measurements(sample)
    elif observed.kind == "logistic":
        yield "c", discrimination.auc(sample.known, sample.predicted.ranks)
    else:
        concordance = discrimination.Concordance(sample)
        yield "c", concordance.harrell()
        if observed.horizon is not None:
            yield "uno_c", concordance.uno([observed.horizon])
            yield "auc", discrimination.auc(sample.known, sample.predicted.ranks)
    if observed.has_risks:
        yield from accuracy.of_risks(sample)
    if observed.has_risks or observed.kind == "linear":
        yield "calibration_in_the_large", calibration.in_the_large(sample)
    if with_r2 and observed.kind != "linear" and observed.follow_up.competing is None:
        yield "nagelkerke_r2", calibration.nagelkerke(sample, fitted)


@dataclass(frozen=True, eq=False)
class Study:
    """The first view is of everyone at the main horizon. Of several models, the first is the reference."""

    views: Sequence[View]
    chosen: Floats
    """Thresholds."""
    times: Sequence[float] = ()
    """Of discrimination over time."""
    until_last: Observed | None = None
    """The outcomes up to the last of the times."""
    brief: bool = False
    """Whether to leave out the rarer measures of discrimination."""
    contrasts: bool = True
    """Whether to set each later model against the first."""

    @staticmethod
    def of(
        whole: Observed,
        forecasts: Sequence[Forecast],
        horizons: Sequence[float],
        groups: Mapping[str, Indices],
        thresholds: Sequence[float],
        knots: int,
        calibration_groups: int | None,
        longest: float = np.inf,
        brief: bool = False,
    ) -> Study:
        """The forecasts are single ones, from which grids are laid out. They reach to `longest`."""
        main = whole.until(horizons[0] if horizons else None)
        views = [View("", None, main), *(View(f":horizon={h:.10g}", None, whole.until(h)) for h in horizons[1:])]
        views += [View(f":group={name}", rows, main.take(rows)) for name, rows in groups.items()]
        chosen = _chosen(thresholds, main)
        views = [view.settled(forecasts, chosen, knots, calibration_groups) for view in views]
        times = _times(whole, max(horizons), longest) if horizons else []
        return Study(views, chosen, times, whole.until(times[-1]) if times else None, brief or len(forecasts) > 1)

    @staticmethod
    def of_landmarks(
        whole: Observed,
        forecasts: Sequence[Forecast],
        landmarks: Mapping[float, tuple[Indices, Observed]],
        detailed: Sequence[float],
        groups: Mapping[str, Indices],
        thresholds: Sequence[float],
        knots: int,
        calibration_groups: int | None,
    ) -> Study:
        """The first view and the subgroups compare patients within landmarks. Only the `detailed` ones get curves."""
        views = [
            View("", None, whole),
            *(View(f":group={name}", rows, whole.take(rows)) for name, rows in groups.items()),
        ]
        chosen = _chosen(thresholds, landmarks[detailed[0]][1])
        for time, (rows, observed) in landmarks.items():
            view = View(f":landmark={time:.10g}", rows, observed, landmark=time)
            views.append(view.settled(forecasts, chosen, knots, calibration_groups) if time in detailed else view)
        return Study(views, chosen, brief=True)

    def measures(
        self, forecasts: Sequence[Forecast], counts: Floats | None, progress: Progress, pictures: bool = True
    ) -> Iterator[tuple[Key, Measure]]:
        """`pictures` are the ROC curve and the grouped points, which take a single sample."""
        steps = len(self.views) * len(forecasts) + bool(self.times)
        stacked = self.views[-1].landmark is not None
        by_landmark: dict[Key, list[tuple[Indices, Measure]]] = {}
        for at, view in enumerate(self.views):
            own = counts if counts is None or view.rows is None else counts.take(view.rows, axis=1)
            reference: dict[str, Measure] = {}
            for model, forecast in enumerate(forecasts):

                def check(_share: float, done: int = at * len(forecasts) + model) -> None:
                    progress(done / steps)

                sample = Sample(view.observed, view.predicted(forecast), own, check)
                for name, measure in self._of_model(view, model, sample, pictures, len(forecasts) == 1 and not stacked):
                    check(0)
                    yield Key(at, model, name), measure
                    if view.landmark is not None and view.rows is not None and name in _AVERAGED:
                        by_landmark.setdefault(Key(0, model, name), []).append((view.rows, measure.spent()))
                    if name in CONTRASTED and len(forecasts) > 1 and self.contrasts:
                        if model:
                            yield Key(at, model, f"difference:{name}"), measure - reference[name]
                        reference.setdefault(name, measure)
                if model and self.contrasts and len(view.thresholds):
                    first = view.predicted(forecasts[0])
                    for name, measure in accuracy.reclassification(sample, first, self.chosen):
                        yield Key(at, model, name), measure
                    if pictures:
                        yield Key(at, model, "moves"), accuracy.moves_between(sample, first, self.chosen)
        means = {key: Measure.mean_over(parts, len(self.views[0].observed)) for key, parts in by_landmark.items()}
        for key, mean in means.items():
            yield key, mean
            if key.model and key.measure in CONTRASTED:
                yield key._replace(measure=f"difference:{key.measure}"), mean - means[key._replace(model=0)]
        for model, forecast in enumerate(forecasts if self.times else ()):
            for name, measure in self._over_time(forecast, counts, lambda _: progress(1 - 1 / steps)):
                yield Key(0, model, name), measure

    def _of_model(self, view: View, model: int, sample: Sample, pictures: bool, alone: bool) -> Named:
        observed = view.observed
        if view.landmark is not None and not view.knots:
            yield "c", discrimination.Concordance(sample).harrell()
            yield "auc", discrimination.auc(sample.known, sample.predicted.ranks)
            yield from accuracy.of_risks(sample)
            return
        for name, measure in essentials(sample, with_r2=alone):
            yield name, measure
            if (
                name == "calibration_slope"
                and observed.kind == "cox"
                and not self.brief
                and observed.follow_up.competing is None
            ):
                yield "gonen_heller_c", discrimination.gonen_heller(sample, measure)
                yield "royston_d", discrimination.royston_d(sample)
        if view.knots:
            yield "curve", calibration.smooth_curve(sample, view.knots[model])
        if observed.has_risks:
            yield from decisions(sample, view.thresholds, self.chosen)
            if pictures:
                yield "roc", discrimination.roc(sample)
        if pictures and view.cuts:
            yield from _grouped(sample, view.cuts[model])

    def _over_time(self, forecast: Forecast, counts: Floats | None, progress: Progress) -> Named:
        assert self.until_last
        main = Sample(self.until_last, forecast.at(self.views[0].observed.horizon), counts, progress)
        c, auc = [discrimination.Concordance(main).uno(self.times)] if forecast.proportional else [], []
        for time in self.times:
            progress(0)
            if forecast.proportional:
                ranks = main.predicted.ranks
            else:
                sample = Sample(self.until_last, forecast.make(time), counts, progress)
                ranks = sample.predicted.ranks
                c.append(discrimination.Concordance(sample).uno([time]).spent())
            if not self.brief:
                auc.append(discrimination.auc(main.censoring.at(time), ranks).spent())
        yield "c_over_time", Measure.joined(c)
        if auc:
            yield "auc_over_time", Measure.joined(auc)


def _grouped(sample: Sample, cuts: Floats) -> Named:
    group, observed = np.searchsorted(cuts + 1e-12 * np.abs(cuts), sample.predicted.value), sample.observed
    parts = [sample.within(group == at) for at in range(len(cuts) + 1)]
    yield "group_size", Measure(np.array([[part.each_count.sum() for part in parts]]))
    yield "group_predicted", Measure(np.hstack([part.mean(sample.predicted.value).value for part in parts]))
    means = [part.known.risk if observed.has_risks else part.mean(observed.response) for part in parts]
    yield "group_observed", Measure.joined(means)


def _times(whole: Observed, horizon: float, longest: float) -> list[float]:
    """Evenly from when there are enough events to when most have happened, or to the horizon."""
    follow_up = whole.follow_up
    events = np.sort(follow_up.time[follow_up.event])
    first = events[min(max(2 * FEWEST, len(events) // 20), len(events) - 1)]
    last = max(horizon, min(float(np.quantile(events, 0.95)), longest))
    times = np.linspace(first, last, _TIMES).tolist() if first < last else []
    return [time for time in times if states(follow_up.any_cause, time)[1].sum() >= FEWEST]
