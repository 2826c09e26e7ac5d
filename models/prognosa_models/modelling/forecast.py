"""A model's predictions for some patients at any horizon: all that validation needs of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from prognosa_models.modelling.competing import baselines, incidence_hazards
from prognosa_models.modelling.fitted import Baseline, FittedModel, Intercept
from prognosa_models.modelling.prediction import Patients
from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.cox import LARGEST_ETA
from prognosa_models.stats.measures.sample import Predicted
from prognosa_models.stats.survivors import relative, summed_steps


@dataclass(frozen=True, eq=False)
class Forecast:
    """Of one model, or of a batch of its refits."""

    make: Callable[[float | None], Predicted]
    proportional: bool = True
    """Whether patients rank the same at every horizon."""
    _made: dict[float | None, Predicted] = field(default_factory=dict, init=False)

    @staticmethod
    def constant(predicted: Predicted) -> Forecast:
        return Forecast(lambda _: predicted)

    def at(self, horizon: float | None) -> Predicted:
        if horizon not in self._made:
            self._made[horizon] = self.make(horizon)
        return self._made[horizon]

    def take(self, rows: Indices) -> Forecast:
        return Forecast(lambda horizon: self.make(horizon).take(rows), self.proportional)


def proportional_hazards(eta: Floats, baseline: Callable[[float], Floats], stratified: bool = False) -> Forecast:
    """`baseline` gives the cumulative hazard where eta is 0."""

    def make(horizon: float | None) -> Predicted:
        if horizon is None:
            return Predicted(eta, eta)
        return Predicted.of_hazards(baseline(horizon) * np.exp(np.clip(eta, -LARGEST_ETA, LARGEST_ETA)))

    return Forecast(make, not stratified)


def cause_specific(
    both: Sequence[Baseline], etas: Sequence[Floats], hazards: Sequence[Floats], stratum: Indices
) -> Forecast:
    """Its discrimination over time is that of the risks at the main horizon."""

    def make(horizon: float | None) -> Predicted:
        assert horizon is not None
        return Predicted.of_hazards(incidence_hazards(both, etas, hazards, stratum, -np.inf, horizon))

    return Forecast(make)


def forecast_of(model: FittedModel, patients: Patients, progress: Progress) -> Forecast:
    baseline, design = model.baseline, model.design
    if isinstance(baseline, Intercept):
        return Forecast.constant(Predicted.of_linear(model.outcome.kind, patients.linear_predictor(model)[None]))
    if model.rival:
        both, etas = baselines(model), [patients.linear_predictor(fit)[None] for fit in (model, model.rival)]
        return cause_specific(both, etas, [each.cumulative_hazard[None] for each in both], patients.stratum)
    if not design.varying:
        return proportional_hazards(
            patients.linear_predictor(model)[None],
            lambda horizon: baseline.cumulative_hazard[baseline.slots(horizon)][patients.stratum],
            model.strata is not None,
        )

    def make(horizon: float | None) -> Predicted:
        assert horizon is not None
        slots, u = baseline.steps_to(horizon), patients.x[:, design.varying_columns]
        fixed, over_time = np.split(model.coefficients, [len(model.centre)])
        effects = design.time_basis(baseline.time[slots]) @ over_time.reshape(u.shape[1], -1).T
        steps, constant = np.diff(baseline.cumulative_hazard)[slots - 1], patients.x @ fixed + patients.offset
        sums = summed_steps(u, patients.stratum, effects, steps[:, None], baseline.stratum[slots], progress)
        return Predicted.of_hazards(relative(constant) * sums.T)

    return Forecast(make, proportional=False)
