"""Repeated, stratified k-fold cross-validation."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from prognosa_models.analyses.base import Inputs, Numbers, Result
from prognosa_models.analyses.validation import document
from prognosa_models.analyses.validation.curves import curve_blocks
from prognosa_models.analyses.validation.facts import ValidationFacts, unusable
from prognosa_models.analyses.validation.names import FAILURES
from prognosa_models.analyses.validation.reading import reading, repeated
from prognosa_models.analyses.validation.setting import Setting
from prognosa_models.analyses.validation.subgroups import subgroup_blocks
from prognosa_models.analyses.validation.subject import OfOwnData, Subject
from prognosa_models.analyses.validation.tables import tables_of
from prognosa_models.document.blocks import Block, Document, Paragraph
from prognosa_models.messages import InputError, Text, msg
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.recipe import Recipe
from prognosa_models.modelling.resampled import Fault
from prognosa_models.modelling.schemes import AnyRepeater, Summary, as_they_stand, held_out
from prognosa_models.modelling.study import Key, Study
from prognosa_models.options import Seed, Shown
from prognosa_models.progress import Progress, part
from prognosa_models.stats.measures.measure import Estimated
from prognosa_models.stats.resampling import fold_numbers

Folds = Annotated[
    int, Field(ge=2, le=50), Shown(msg("Folds"), msg("The parts into which cross-validation splits the patients."))
]
Repeats = Annotated[
    int,
    Field(ge=1, le=200),
    Shown(msg("Repeats"), msg("Each deals the patients out afresh. More make the result depend less on the seed.")),
]


class CrossValidationFacts(ValidationFacts):
    recipe: Recipe
    seed: int


def require_most(faults: list[Fault], total: int, *cohorts: Cohort) -> None:
    if 2 * len(faults) >= total:
        commonest = unusable(faults, *cohorts)[0]
        raise InputError(
            "The model could not be built without {count} of the {total} parts, mostly because of: {names}. Simplify "
            "the model.",
            count=len(faults),
            total=total,
            names=commonest.predictors or FAILURES[commonest.failure],
        )


def cross_validated(
    study: Study,
    repeaters: Sequence[AnyRepeater],
    setting: Setting,
    folds: int,
    repeats: int,
    seed: int,
    progress: Progress,
) -> tuple[dict[Key, Summary], list[Fault]]:
    """The models share their rows and their folds. A fold counts only if every model could be built without it."""
    response, units = study.views[0].observed.response, setting.units()
    balanced = response > (np.median(response) if setting.observed.kind == "linear" else 0)
    found = []
    faults: list[Fault] = []
    for at in range(repeats):
        stage = part(progress, at / repeats, (at + 1) / repeats)
        fold = fold_numbers((seed, at), folds, units, balanced)
        held = [held_out(each, fold, max(setting.horizons, default=0), part(stage, 0, 0.5)) for each in repeaters]
        failed = {number: fault for each in held for number, fault in each.faults.items()}
        faults += failed.values()
        counts = np.isin(fold, [*failed], invert=True)[None].astype(float) if failed else None
        found.append(as_they_stand(study, [each.forecast for each in held], part(stage, 0.5, 1), counts))
    require_most(faults, folds * repeats, *(each.candidates for each in repeaters))
    return {key: Summary.of(Estimated.averaged([each[key] for each in found])) for key in found[0]}, faults


class CrossValidation(OfOwnData):
    title = msg("Cross-validation")
    help = msg(
        "Predicts each part of the patients from a model built on the other parts, and does so several times over."
    )
    facts = CrossValidationFacts

    kind: Literal["cross_validation"] = "cross_validation"
    folds: Folds = 10
    repeats: Repeats = 10
    seed: Seed = 1

    def steps(self) -> list[Text]:
        return [
            msg(
                "Deal the patients of “{model}” into {folds} folds with equal shares of the events.",
                model=self.model,
                folds=self.folds,
            ),
            msg("Build the model again without each fold, with any selection or shrinkage, and predict that fold."),
            msg("Do so {count} times (seed {seed}), and average the results.", count=self.repeats, seed=str(self.seed)),
        ]

    def prepared(self, inputs: Inputs, progress: Progress) -> tuple[Subject, Setting]:
        subject, setting = super().prepared(inputs, progress)
        if min(subject.cohort.effective_size, int(subject.cohort.units().max()) + 1) < self.folds:
            raise InputError("There are too few events or patients for {folds} folds.", folds=self.folds).about("folds")
        return subject, setting

    def compute(self, inputs: Inputs, progress: Progress) -> Result[CrossValidationFacts]:
        subject, setting = self.prepared(inputs, part(progress, 0, 0.05))
        cohort, repeater = subject.cohort, subject.repeater
        apparent = subject.apparent(part(progress, 0.05, 0.05))
        study = self.study(setting, [apparent])
        found, faults = cross_validated(
            study, [repeater], setting, self.folds, self.repeats, self.seed, part(progress, 0.05, 1)
        )
        total = self.folds * self.repeats
        counted = {"folds": self.folds, "repeats": self.repeats, "usable": total - len(faults), "unusable": len(faults)}
        facts = dict(setting.facts, unusable=unusable(faults, cohort), recipe=cohort.recipe, seed=self.seed)
        tables = tables_of(study, found, [apparent]) | {"summary": Numbers.of_values(counted)}
        return Result(CrossValidationFacts.model_validate(facts), tables)

    @staticmethod
    def present(result: Result[CrossValidationFacts]) -> Document:
        facts, tables = result.facts, result.tables
        folds, repeats, failed = (int(tables["summary"][row]["value"]) for row in ("folds", "repeats", "unusable"))
        blocks: list[Block] = [*document.horizon_note(facts), *reading(facts, tables, msg("In the patients left out"))]
        if failed:
            text = msg(
                "The model could not be built without {count} of the {total} folds; the reasons are listed below. "
                "Their patients are left out of that repeat, which flatters the model.",
                count=failed,
                total=folds * repeats,
            )
            blocks.append(Paragraph(text, "warning"))
        note = msg(
            "{folds} folds, {repeats} times over, seed {seed}. Each repeat's predictions are measured together, and "
            "the repeats averaged. Intervals allow for the patients tested, and not for the variation of the model.",
            folds=folds,
            repeats=repeats,
            seed=str(facts.seed),
        )
        blocks += document.performance_tables(
            facts,
            tables,
            msg("Cross-validated performance"),
            [note, *repeated(facts.recipe, bool(facts.window), held_out=True)],
        )
        blocks += curve_blocks(facts, tables)
        blocks += document.unusable_blocks(facts, msg("Unusable folds"), msg("Folds"))
        blocks += subgroup_blocks(facts, tables)
        return Document(msg("Cross-validation of the model for {event}", event=facts.outcome.name), tuple(blocks))
