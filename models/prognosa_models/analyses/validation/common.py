"""What every design of validation has: the measures to take, and of whom."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from prognosa_models.analyses.base import Analysis, Context, Menu
from prognosa_models.analyses.using.horizons import usual_horizon
from prognosa_models.analyses.validation.facts import ValidationFacts
from prognosa_models.analyses.validation.setting import Setting, by_landmark, check_known, check_model, levels_of
from prognosa_models.data.dataset import Dataset
from prognosa_models.messages import InputError, Text, concerning, msg
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.dynamic.repeating import Landmarked
from prognosa_models.modelling.fitted import Baseline, FittedModel
from prognosa_models.modelling.forecast import Forecast
from prognosa_models.modelling.kinds import DYNAMIC, EVERY_KIND, AnyRecipe
from prognosa_models.modelling.outcome import check_horizon, own_time_unit
from prognosa_models.modelling.recipe import CoxRecipe
from prognosa_models.modelling.study import FEWEST, Study, large_enough
from prognosa_models.options import Positive, Share, Shown
from prognosa_models.stats.arrays import Indices
from prognosa_models.stats.measures.sample import Observed

PREDICTORS, TIMING, MEASURES = 1, 2, 3
"""Stages of a form."""
ValidatedModel = Annotated[str, Shown(msg("Model"), msg("The model to validate."), picks="model")]
_MOST_HORIZONS, _MOST_THRESHOLDS, _MOST_SUBGROUPS = 6, 10, 50


class Validation(Analysis):
    menu: ClassVar[Menu] = "validate"
    kinds = EVERY_KIND

    horizon: Annotated[
        Positive | None,
        Shown(
            msg("Horizon"),
            msg("Risks are judged at this time. Without one there are no calibration, ROC or decision curves."),
            stage=TIMING,
        ),
    ] = None
    other_horizons: Annotated[
        tuple[Positive, ...],
        Shown(msg("Other horizons"), msg("Up to five more, with commas between."), stage=TIMING),
    ] = ()
    landmarks: Annotated[
        tuple[float, ...],
        Shown(
            msg("Landmarks in detail"),
            msg("Up to six, for calibration and decision curves. Brier score, C and AUC are given at every landmark."),
            none=msg("Three, evenly spread"),
            stage=TIMING,
        ),
    ] = ()
    thresholds: Annotated[
        tuple[Share, ...],
        Shown(
            msg("Risk thresholds"),
            msg("The risks from which you would act, such as 10%, 20%. They also bound the risk categories."),
            none=msg("Three around the overall risk"),
            stage=MEASURES,
        ),
    ] = ()
    by: Annotated[
        str | None,
        Shown(
            msg("Subgroups"),
            msg("Also give the performance within each level of this column, such as sex or centre."),
            picks="column",
            of="data",
            kinds=("categorical",),
            stage=MEASURES,
        ),
    ] = None
    calibration_groups: Annotated[
        Annotated[int, Field(ge=2, le=20)] | None,
        Shown(
            msg("Grouped points"),
            msg(
                "Add so many groups to the calibration plot. There is no Hosmer-Lemeshow test: it depends on the "
                "grouping, and does not say how far off a model is."
            ),
            advanced=True,
            stage=MEASURES,
        ),
    ] = None
    curve_knots: Annotated[
        int,
        Field(ge=3, le=7),
        Shown(
            msg("Knots of the curve"),
            msg("More knots let the calibration curve bend more, and need more events."),
            advanced=True,
            stage=MEASURES,
        ),
    ] = 3

    @classmethod
    def inapplicable(cls, recipe: AnyRecipe) -> list[str]:
        return [
            *super().inapplicable(recipe),
            *["thresholds"] * (recipe.kind == "linear"),
            *["landmarks"] * (recipe.kind not in DYNAMIC),
        ]

    @classmethod
    def proposal(cls, context: Context) -> dict[str, Any]:
        """The horizon that the model was last judged at, or else a customary one."""
        values, recipe = {"model": context.model} if "model" in cls.model_fields else {}, context.recipe
        earlier = [dict(other) for other in context.analyses.values() if dict(other).get("model") == context.model]
        horizon = next((other["horizon"] for other in reversed(earlier) if other.get("horizon")), None)
        if horizon is None and isinstance(recipe, CoxRecipe) and (data := context.datasets.get(recipe.data)):
            time = data.find(recipe.time or "")
            if time and time.numeric and not time.undecided:
                horizon = usual_horizon(time.numbers(), recipe.time_unit or own_time_unit(time))
        return values | {"horizon": horizon}

    def steps(self) -> list[Text]:
        """What the design does, in order."""
        raise NotImplementedError

    def outline(self) -> list[Text]:
        """All that will run, for the wizard's last page."""
        lines = [*self.steps(), msg("Report discrimination, calibration and overall accuracy, each with its interval.")]
        if self.other_horizons:
            lines.append(msg("Do the same at the horizons {times}.", times=self.other_horizons))
        return lines + [msg("Do the same within each level of {name}.", name=self.by)] * bool(self.by)

    def setting(self, cohort: Cohort, data: Dataset, observed: Observed, *models: FittedModel) -> Setting:
        """Refuses what cannot be measured in these patients, or predicted by these models."""
        if isinstance(cohort, Landmarked) and self.horizon is not None:
            raise InputError("A dynamic model predicts over its own window. Leave the horizon out.").about("horizon")
        if self.landmarks and not isinstance(cohort, Landmarked):
            raise InputError("Only a dynamic model has landmarks. Leave them out.").about("landmarks")
        horizons = self._horizons(cohort, observed, models)
        main = observed.until(next(iter(horizons), None))
        if not large_enough(main):
            raise InputError(
                "There is too little to measure: at least {count} patients with the event and {count} without it are "
                "needed, or {twice} with a measurement.",
                count=FEWEST,
                twice=2 * FEWEST,
            )
        if len(self.thresholds) > _MOST_THRESHOLDS:
            raise InputError("Give ten thresholds at most.").about("thresholds")
        if self.thresholds and not main.has_risks and not isinstance(cohort, Landmarked):
            raise InputError("Thresholds need risks: a yes-or-no outcome, or a horizon.").about("thresholds")
        with concerning("by"):
            none: tuple[Indices, tuple[str, ...]] = np.full(len(cohort), -1), ()
            group, levels = levels_of(data, self.by, cohort.rows, _MOST_SUBGROUPS) if self.by else none
        groups = {level: np.flatnonzero(group == at) for at, level in enumerate(levels)}
        groups = {level: rows for level, rows in groups.items() if large_enough(main.take(rows))}
        facts = ValidationFacts(
            outcome=cohort.outcome,
            horizons=horizons,
            by=data[self.by].title if self.by else "",
            groups=tuple(groups),
            small_groups=tuple(level for level in levels if level not in groups),
            offset=bool(observed.offset.any()),
            filled=int(cohort.gaps.incomplete.sum()) if cohort.gaps else 0,
            ungrouped=int((group < 0).sum()) if self.by else 0,
        )
        if isinstance(cohort, Landmarked):
            return by_landmark(cohort, Setting(cohort, observed, (), group, groups, facts, np.inf), self.landmarks)
        ends = [model.baseline.longest.min() for model in models if isinstance(model.baseline, Baseline)]
        return Setting(cohort, observed, horizons, group, groups, facts, min(ends, default=np.inf))

    def _horizons(self, cohort: Cohort, observed: Observed, models: Sequence[FittedModel]) -> tuple[float, ...]:
        if self.horizon is None:
            if self.other_horizons:
                raise InputError("Give the main horizon first.").about("horizon")
            if cohort.outcome.competing and not isinstance(cohort, Landmarked):
                raise InputError("With a competing event, predictions are judged at a horizon. Give one.").about(
                    "horizon"
                )
            if any(model.design.varying for model in models) and self.kind != "bootstrap":
                raise InputError(
                    "Where effects change over time, predictions are judged at a horizon. Give one."
                ).about("horizon")
            return ()
        if observed.kind != "cox":
            raise InputError("Only a Cox model has a horizon. Leave it out.").about("horizon")
        horizons, follow_up = tuple(dict.fromkeys((self.horizon, *self.other_horizons))), observed.follow_up
        if len(horizons) > _MOST_HORIZONS:
            raise InputError("Give six horizons at most.").about("other_horizons")
        for horizon in horizons:
            try:
                check_horizon(
                    horizon, follow_up.time[follow_up.event].min(initial=np.inf), follow_up.time.max(), cohort.outcome
                )
                for model in models:
                    check_model(model, horizon)
                check_known(observed.until(horizon), cohort.outcome.duration(horizon))
            except InputError as error:
                error.field = "horizon" if horizon == self.horizon else "other_horizons"
                raise
        return horizons

    def study(self, setting: Setting, forecasts: Sequence[Forecast], brief: bool = False) -> Study:
        if setting.landmarks:
            shared = (setting.groups, self.thresholds, self.curve_knots, self.calibration_groups)
            return Study.of_landmarks(setting.observed, forecasts, setting.landmarks, setting.facts.landmarks, *shared)
        return Study.of(
            setting.observed,
            forecasts,
            setting.horizons,
            setting.groups,
            self.thresholds,
            self.curve_knots,
            self.calibration_groups,
            setting.longest,
            brief,
        )
