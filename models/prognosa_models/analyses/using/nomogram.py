"""A nomogram: each predictor's value gives points, and the total gives the prediction."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import Literal

import numpy as np

from prognosa_models.analyses.base import Analysis, Inputs, Numbers, Result
from prognosa_models.analyses.using.common import PredictingModel
from prognosa_models.analyses.using.horizons import Horizons, settled_horizons, well_followed
from prognosa_models.analyses.using.nomogram_document import NomogramFacts, Scale, nomogram_document
from prognosa_models.document.axes import round_values
from prognosa_models.messages import InputError, Remedy, Text, msg
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.design import Design
from prognosa_models.modelling.effects import curve_values, plotted_range, telling_values
from prognosa_models.modelling.fitted import Baseline, FittedModel
from prognosa_models.modelling.fitting import Fitting
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Floats

_MOST_SCALES = 40
# By how round they are: the roundest are labelled first.
_RISKS = ((0.5, 0.1, 0.9), (0.3, 0.7, 0.01, 0.99), (0.2, 0.4, 0.6, 0.8, 0.05, 0.95), (0.001, 0.005, 0.02, 0.15, 0.999))


class Nomogram(Analysis):
    title = msg("Nomogram")
    help = msg("Draw the model as a chart of points, for working out a prediction on paper.")
    facts = NomogramFacts
    menu = "use"
    present = staticmethod(nomogram_document)

    kind: Literal["nomogram"] = "nomogram"
    model: PredictingModel
    horizons: Horizons = ()

    def _horizons(self, inputs: Inputs, progress: Progress) -> tuple[float, ...]:
        portable = inputs.portable(self.model, progress)
        return settled_horizons(portable.fixed[1], self.horizons, well_followed(portable))

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        fitting = inputs.development(self.model, progress).fitting
        model = fitting.model
        if model.outcome.cause_specific:
            error = InputError(
                "A cause-specific risk rests on two equations, which one nomogram cannot show. Use Fine-Gray."
            )
            error.remedy = Remedy(msg("Use Fine-Gray"), {"hazard": "subdistribution"})
            raise error.about("model")
        if model.design.varying or model.offset:
            raise InputError(
                "A nomogram cannot show an offset, or effects that change over time. Use the equation, or predict for "
                "one patient."
            ).about("model")
        outputs = len(self._horizons(inputs, part(progress, 1, 1))) * (len(model.strata.levels) if model.strata else 1)
        if (count := sum(1 for _ in _scales(fitting.cohort)) + outputs) > _MOST_SCALES:
            raise InputError(
                "This nomogram would need {count} scales, and {limit} at most can be read.",
                count=count,
                limit=_MOST_SCALES,
            ).about("model")
        return []

    def compute(self, inputs: Inputs, progress: Progress) -> Result[NomogramFacts]:
        self.check(inputs, part(progress, 0, 0.8))
        fitting = inputs.development(self.model, part(progress, 0.8, 0.8)).fitting
        model, scales = fitting.model, tuple(_scales(fitting.cohort))
        ticks = [_ticks(fitting, scale) for scale in scales]
        # Terms that interact share their zero, since the reader uses just one of their scales.
        effects = {
            at: np.concatenate([t["effect"] for s, t in zip(scales, ticks, strict=True) if s.term == at])
            for at in {s.term for s in scales}
        }
        per_unit = 100 / (max(np.ptp(effect) for effect in effects.values()) or 1)
        typical = (model.design.typical({})[0] - model.centre) @ model.coefficients + getattr(
            model.baseline, "value", 0
        )
        at_zero = typical + sum(effect.min() for effect in effects.values())
        tables = {"summary": Numbers.of(["points_per_unit", "linear_predictor_at_zero"], value=[per_unit, at_zero])}
        for scale, found in zip(scales, ticks, strict=True):
            points = (found.pop("effect") - effects[scale.term].min()) * per_unit
            tables[f"points:{scale.id(model.design)}"] = Numbers(found | {"points": points})

        predictors = fitting.eta * fitting.cohort.scale + getattr(model.baseline, "value", 0)
        low, high = (np.quantile(predictors, [0.005, 0.995]) - at_zero) * per_unit
        step = float(np.diff(round_values(low, max(high, low + 1), 10))[0])
        low, high = max(np.floor(low / step) * step, 0), np.ceil(high / step) * step
        tables["total"] = Numbers.of(points=[low, high])
        horizons = self._horizons(inputs, part(progress, 1, 1))
        for id, value, rank, linear in _outputs(model, horizons, at_zero + np.array([low, high]) / per_unit):
            total = (linear - at_zero) * per_unit
            within = (total >= low) & (total <= high)
            tables[id] = Numbers.of(value=value[within], rank=rank[within], points=total[within])
        strata = model.strata.levels if model.strata else ()
        return Result(
            NomogramFacts(outcome=model.outcome, design=model.design, scales=scales, horizons=horizons, strata=strata),
            tables,
        )


def _joined(design: Design, at: int) -> list[int]:
    """The terms linked to this one by interactions, itself among them."""
    found = {at}
    while more := {other for member in found for other in design.partners(member)} - found:
        found |= more
    return sorted(found)


def _scales(cohort: Cohort) -> Iterator[Scale]:
    """One for each term; for interacting terms, one of the most finely divided for each setting of the others."""
    design = cohort.design
    for at in range(len(design.terms)):
        if (members := _joined(design, at))[0] != at:
            continue
        settings = {member: telling_values(design.terms[member], cohort.values[member]) for member in members}
        running = max(
            members,
            key=lambda m: (not design.terms[m].levels and len(settings[m]) != 2, len(design.terms[m].column_names)),
        )
        others = [member for member in members if member != running]
        for values in product(*(settings[other] for other in others)):
            yield Scale(term=running, given=tuple(zip(others, map(float, values), strict=True)))


def _ranked_round_values(low: float, high: float, curved: bool) -> dict[float, int]:
    """Candidates for labels, each with how round it is. Powers of ten serve the steep end of a curve."""
    ladders = [round_values(low, high, most) for most in (3, 6, 12)]
    if curved:
        powers = np.outer(10.0 ** np.arange(-6, 10), (1, 2, 5)).ravel()
        ladders += [[v for v in powers if max(low, high / 1000) <= v <= high], round_values(low, high, 30)]
    else:
        # Twos beside fives would space the labels of a straight scale unevenly.
        ladders = [[v for v in ladder if np.isclose(v, ladders[-1]).any()] for ladder in ladders]
    return {float(f"{value:.12g}"): rank for rank, ladder in reversed([*enumerate(ladders)]) for value in ladder}


def _ticks(fitting: Fitting, scale: Scale) -> dict[str, Floats]:
    """Values with their effect against a typical patient, cut into pieces that each only rise or only fall. The ends
    of a piece have no rank: they give its length and are not labelled."""
    model, term, observed = fitting.model, fitting.model.terms[scale.term], fitting.cohort.values[scale.term]

    def effect(values: Floats) -> Floats:
        found: Floats = (
            model.design.typical({**dict(scale.given), scale.term: values}) - model.design.typical({})
        ) @ model.coefficients
        return found

    if term.levels or np.isin(observed, term.observed).all():
        rows = [(value, 0, 0.0) for value in telling_values(term, observed)]
    else:
        low, high = plotted_range(term, observed)
        step = float(np.diff(round_values(low, high, 20))[0])
        low, high = (
            max(np.floor(low / step) * step, term.observed[0]),
            min(np.ceil(high / step) * step, term.observed[1]),
        )
        grid = np.union1d(curve_values(term, low, high), np.linspace(low, high, 600))
        grid = grid[np.diff(grid, prepend=-np.inf) > 1e-9 * (high - low)]
        rising = np.diff(effect(grid)) > 0
        turns = np.flatnonzero(np.diff(rising) & bool(term.knots)) + 1
        whole, rows = (observed == observed.round()).all(), []
        for piece, (start, end) in enumerate(pairwise([low, *grid[turns], high])):
            ranked = _ranked_round_values(start, end, bool(term.knots)) | (
                {value: 0 for value in (start, end) if value in (low, high) and value == float(f"{value:.3g}")}
            )
            rows += [(start, piece, np.nan), (end, piece, np.nan)]
            rows += [
                (value, piece, rank) for value, rank in sorted(ranked.items()) if not whole or value == round(value)
            ]
    value, piece_of, rank_of = np.array(rows, float).T
    return {"value": value, "piece": piece_of + 1, "rank": rank_of, "effect": effect(value)}


def _outputs(
    model: FittedModel, horizons: tuple[float, ...], ends: Floats
) -> Iterator[tuple[str, Floats, Floats, Floats]]:
    """Each scale of predictions: its id, and round predictions with their ranks and linear predictors."""
    risk, rank = np.array([(risk, rank) for rank, risks in enumerate(_RISKS) for risk in risks]).T
    order = np.argsort(risk)
    risk, rank = risk[order], rank[order]
    if isinstance(baseline := model.baseline, Baseline):
        for horizon in horizons:
            for stratum, hazard in enumerate(baseline.cumulative_hazard[baseline.slots(horizon)]):
                if hazard and not baseline.ended_before(horizon)[stratum]:
                    id = f"risk:{horizon:.10g}" + (f"|{model.strata.levels[stratum]}" if model.strata else "")
                    yield id, risk, rank, np.log(-np.log1p(-risk) / hazard)
    elif model.outcome.kind == "logistic":
        yield "risk", risk, rank, np.log(risk / (1 - risk))
    else:
        ladders = {value: rank for rank, most in ((1, 14), (0, 6)) for value in round_values(ends[0], ends[1], most)}
        value, rank = np.array(sorted(ladders.items())).T
        yield "prediction", value, rank, value
