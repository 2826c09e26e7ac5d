"""What is kept of a Kaplan-Meier curve: exact values at chosen times, and just enough steps to draw it."""

from collections.abc import Mapping

import numpy as np

from prognosa_models.analyses.base import Numbers
from prognosa_models.data.dataset import number_text
from prognosa_models.document.axes import round_values
from prognosa_models.messages import InputError
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.follow_up import TIME_TOLERANCE
from prognosa_models.stats.survival_curves import Curve, Sample

_MOST_STEPS, _HEIGHTS = 1000, 500
_MOST_TICKS, _USUAL_TICKS = 16, 8
_CALENDAR_STEPS = {"months": (3, 6, 12, 24, 60), "days": (180, 365, 730, 1825), "hours": (6, 12, 24, 48)}


def time_ticks(end: float, step: float | None, unit: str) -> Floats:
    """From zero. Months and days go in years where follow-up is long enough."""
    if step is None:
        steps = (step for step in _CALENDAR_STEPS.get(unit, ()) if 3 <= end / step < _USUAL_TICKS)
        step = next(steps, None) or round_values(0, end, _USUAL_TICKS)[1]
    if not 1 <= (count := end / step * (1 + TIME_TOLERANCE)) < _MOST_TICKS:
        raise InputError(
            "The time axis ends at {end}, so the time between ticks must be from {least} to {end}.",
            end=float(end),
            least=float(end / (_MOST_TICKS - 1)),
        ).about("axis_step")
    return np.array([float(f"{at * step:.12g}") for at in range(int(count) + 1)])


def _at_risk(sample: Sample, times: Floats) -> Floats:
    # Nobody is at risk at the very moment of entry, but a table that starts at 0 means those who enter then.
    if sample.entry is not None:
        times = np.where(times == 0, np.finfo(float).tiny, times)
    return sample.at_risk(times * (1 - TIME_TOLERANCE)).astype(float)


def numbers_at_risk(samples: Mapping[str, Sample], ticks: Floats) -> Numbers:
    counts = {id: _at_risk(sample, ticks) for id, sample in samples.items()}
    return Numbers({"time": ticks, **counts}, [*map(number_text, ticks)])


def estimates_at(curve: Curve, times: Floats) -> Numbers:
    found = curve.at(times)
    return Numbers.of(
        [*map(number_text, times)],
        time=times,
        at_risk=_at_risk(curve.sample, times),
        events=curve.sample.events_by(times * (1 + TIME_TOLERANCE)),
        **found._asdict(),
        risk=1 - found.survival,
        risk_lower=1 - found.upper,
        risk_upper=1 - found.lower,
    )


def censoring_marks(curve: Curve, times: Floats) -> Numbers:
    return Numbers.of(time=times, survival=curve.at(times).survival)


def drawn_steps(curve: Curve, end: float) -> Numbers:
    """Each row holds from its time to the next row's. The last is where follow-up, or the axis, ends.

    Of a long curve only the steps that move it or its band by 1/500 of their range are kept.
    """
    sample, steps = curve.sample, curve.steps
    start, end = 0 if sample.entry is None else sample.entry[0], min(end, sample.time[-1])
    count = np.searchsorted(curve.time, end, side="right")
    columns = {"survival": steps.survival[:count], "lower": steps.lower[:count], "upper": steps.upper[:count]}
    kept = np.full(count, count <= _MOST_STEPS)
    if count > _MOST_STEPS:
        kept[-1] = True
        for values in columns.values():
            height = np.floor(np.nan_to_num(1 - values) / (1 - steps.survival[count - 1]) * _HEIGHTS)
            kept |= np.diff(height, prepend=-1) != 0
    padded = {name: np.append(1, values[kept]) for name, values in columns.items()}
    time = [min(start, end), *curve.time[:count][kept], end]
    return Numbers.of(time=time, **{name: np.append(values, values[-1]) for name, values in padded.items()})
