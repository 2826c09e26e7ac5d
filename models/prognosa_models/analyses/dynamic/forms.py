"""Forms of β(s), history windows and prediction windows, compared by cross-validation."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from prognosa_models.analyses.base import Inputs, Numbers, Result
from prognosa_models.analyses.dynamic.common import OfDynamicModel
from prognosa_models.analyses.validation.cross_validation import CrossValidation, Folds, Repeats, cross_validated
from prognosa_models.analyses.validation.names import column_with_limits
from prognosa_models.analyses.validation.rivals import as_rivals
from prognosa_models.analyses.validation.subject import Subject
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Document, Paragraph, Table
from prognosa_models.messages import InputError, Remedy, Text, msg
from prognosa_models.modelling.dynamic.development import develop_dynamic
from prognosa_models.modelling.dynamic.recipe import LandmarkRecipe
from prognosa_models.modelling.forms import SHAPES, Term
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.modelling.study import Key
from prognosa_models.options import Options, Positive, Seed, Shown
from prognosa_models.progress import Progress, part

_Times = Annotated[tuple[Positive, ...], Field(max_length=6)]
_SHAPE_IDS = dict(zip(("constant", "linear", "quadratic", "spline"), SHAPES, strict=True))


class FormsFacts(Options):
    outcome: Outcome
    varied: tuple[str, ...]
    best: tuple[Term, ...]
    """The terms under the best form, if that is not the model's own."""
    folds: int
    repeats: int
    seed: int


class LandmarkForms(OfDynamicModel):
    title = msg("Compare forms and windows")
    help = msg(
        "Cross-validates the model with effects that are unchanging, linear, quadratic or a spline in the landmark, "
        "and with other windows."
    )
    facts = FormsFacts
    menu = "examine"
    kinds = ("landmark",)

    kind: Literal["landmark_forms"] = "landmark_forms"
    predictors: Annotated[
        tuple[str, ...],
        Shown(
            msg("Predictors"),
            msg("Whose form is varied. Choose none for all that are measured over time."),
            picks="term",
            of="model",
        ),
    ] = ()
    histories: Annotated[
        _Times, Shown(msg("History windows"), msg("Others to try for the summaries, with commas between."))
    ] = ()
    windows: Annotated[_Times, Shown(msg("Prediction windows"), msg("Others to try, with commas between."))] = ()
    folds: Folds = 5
    repeats: Repeats = 2
    seed: Seed = 1

    def _candidates(self, inputs: Inputs, progress: Progress) -> tuple[dict[str, LandmarkRecipe], list[str]]:
        recipe, history = self.recipe(inputs), inputs.history(self.recipe(inputs), progress)
        assert isinstance(recipe, LandmarkRecipe)
        names = [term.variable for term in recipe.terms]
        if unknown := [name for name in self.predictors if name not in names]:
            raise InputError("“{name}” is not among the model's predictors.", name=unknown[0]).about("predictors")
        if self.histories and not any(summary.name in names for summary in recipe.summaries):
            raise InputError("The model uses no summary of a history.").about("histories")
        if recipe.baseline == "smooth" and (short := [w for w in self.windows if w <= (recipe.landmarks.step or 0)]):
            raise InputError(
                "A smooth baseline needs a window longer than the step between landmarks, and these are not: {times}.",
                times=short,
            ).about("windows")
        varied = [*self.predictors] or [name for name in names if name in history.changing or name not in history.fixed]
        found = {"current": recipe}
        for id, (degree, knots) in _SHAPE_IDS.items() if recipe.takes_shapes and varied else ():
            shape = {"landmark_degree": degree, "landmark_knots": knots}
            found[id] = recipe.changed(
                terms=tuple(t.changed(**shape) if t.variable in varied else t for t in recipe.terms)
            )
        for time in self.histories:
            summaries = (each if each.statistic == "had" else each.changed(history=time) for each in recipe.summaries)
            found[f"history={time:.10g}"] = recipe.changed(summaries=tuple(summaries))
        return found, varied

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        self._candidates(inputs, progress)
        return []

    def compute(self, inputs: Inputs, progress: Progress) -> Result[FormsFacts]:
        candidates, varied = self._candidates(inputs, part(progress, 0, 0))
        current, outcome = candidates["current"], inputs.dynamic(self.model, part(progress, 0, 0)).cohort.outcome
        share = len(candidates) / (len(candidates) + len(self.windows) + bool(self.windows))
        tables = {"forms": Numbers.of_rows([*self._judged(candidates, inputs, part(progress, 0, share))])}
        windows = sorted({*self.windows, current.grid()[1]}) if self.windows else []
        # The same landmarks for all, so far as the longest window allows.
        reach = np.nanmax(inputs.dynamic(self.model, part(progress, share, share)).stack.ends.time) - max(
            windows, default=0
        )
        grid = current.landmarks.changed(stop=max(min(current.grid()[0][-1], float(reach)), 0))
        rows: list[tuple[str, dict[str, float]]] = []
        for at, window in enumerate(windows):
            stage = part(progress, *(share + (1 - share) * (at + end) / len(windows) for end in (0, 1)))
            rows += self._judged({f"{window:.10g}": current.changed(window=window, landmarks=grid)}, inputs, stage)
        tables |= {"windows": Numbers.of_rows(rows)} if rows else {}
        briers = {
            id: tables["forms"][id].get("brier", np.nan) for id in candidates if id == "current" or id in _SHAPE_IDS
        }
        best = candidates[min(briers, key=lambda id: np.nan_to_num(briers[id], nan=np.inf))]
        settings = {"folds": self.folds, "repeats": self.repeats, "seed": self.seed}
        return Result(
            FormsFacts(outcome=outcome, varied=tuple(varied), best=best.terms * (best != current), **settings), tables
        )

    def _judged(
        self, candidates: dict[str, LandmarkRecipe], inputs: Inputs, progress: Progress
    ) -> Iterator[tuple[str, dict[str, float]]]:
        """On the same rows and folds. A candidate that cannot be fitted has no values, unless it is the first."""
        subjects, waiting = {}, part(progress, 0, 0)
        for recipe in dict.fromkeys(candidates.values()):
            try:
                subjects[recipe] = Subject.built(
                    inputs.dynamic(self.model, waiting)
                    if recipe == self.recipe(inputs)
                    else develop_dynamic(recipe, inputs.history(recipe, waiting), waiting),
                    inputs,
                    waiting,
                )
            except InputError:
                if not subjects:
                    raise
        rivals, options = as_rivals([*subjects.values()], inputs, waiting)[0], CrossValidation(model=self.model)
        cohort = rivals[0].repeater.candidates
        setting = options.setting(cohort, next(iter(subjects.values())).data, cohort.observed)
        study = options.study(setting, [rival.apparent(waiting) for rival in rivals])
        study = replace(study, views=[replace(view, knots=(), thresholds=view.thresholds[:0]) for view in study.views])
        found, faults = cross_validated(
            study, [rival.repeater for rival in rivals], setting, self.folds, self.repeats, self.seed, progress
        )
        for id, recipe in candidates.items():
            row: dict[str, float] = {"rows": len(cohort), "unusable": len(faults)}
            if recipe in subjects:
                at = [*subjects].index(recipe)
                row["parameters"] = subjects[recipe].cohort.design.size
                for name in ("brier", "scaled_brier", "c", "auc", *["difference:brier"] * bool(at)):
                    own, column = found[Key(0, at, name)].columns, name.replace(":", "_")
                    row |= {column: own["estimate"].item()} | {
                        f"{column}_{end}": own[end].item() for end in ("lower", "upper")
                    }
            yield id, row

    @staticmethod
    def present(result: Result[FormsFacts]) -> Document:
        facts, forms = result.facts, result.tables["forms"]
        names = {"current": msg("The model as it is")} | {id: SHAPES[shape] for id, shape in _SHAPE_IDS.items()}
        text = msg(
            "Each line changes one thing. Forms are those of the effects of {names} over the landmarks.",
            names=facts.varied,
        )
        blocks: list[Block] = [Paragraph(text)]
        if facts.best:
            blocks.append(
                Paragraph(
                    msg("Another form has a lower Brier score. Where its interval takes in 0, prefer the simpler form.")
                )
            )
            blocks.append(Remedy(msg("Use the form with the lowest Brier score"), {"terms": facts.best}))

        def difference(row: dict[str, float]) -> Text:
            if np.isnan(row.get("difference_brier", np.nan)):
                return msg("The model itself")
            return column_with_limits(row, "difference_brier", lambda value: f.decimals(value, 4))

        def line(id: str, row: dict[str, float]) -> list[Text]:
            name = names.get(id) or msg("History of {time}", time=facts.outcome.duration(float(id.partition("=")[2])))
            if np.isnan(row["parameters"]):
                return [name, "", msg("Not estimable"), "", "", ""]
            values = (f.decimals(row["brier"], 4), difference(row), f.three(row["c"]), f.three(row["auc"]))
            return [name, f.count(row["parameters"]), *values]

        rows = map(line, forms.ids or (), forms.rows(), strict=True)
        notes = [
            msg(
                "{folds} folds of patients, {repeats} times over, seed {seed}; means over the landmarks, on the same "
                "rows. Validation does not repeat a choice that you make from this table.",
                folds=facts.folds,
                repeats=facts.repeats,
                seed=str(facts.seed),
            )
        ]
        notes += [
            msg(
                "Folds in which a model could not be built, and which were left out: {count}.",
                count=int(forms.at(0)["unusable"]),
            )
        ] * bool(forms.at(0)["unusable"])
        headings = ("", msg("Parameters"), msg("Brier score"), msg("Difference (95% CI)"), "C", "AUC")
        blocks.append(Table.of("forms", msg("Cross-validated performance"), headings, rows, notes=notes))
        if windows := result.tables.get("windows"):
            cells = (
                [
                    facts.outcome.duration(float(id)),
                    *(column_with_limits(row, name, f.three) for name in ("scaled_brier", "c", "auc")),
                ]
                for id, row in zip(windows.ids or (), windows.rows(), strict=True)
            )
            note = msg(
                "Each window answers another question, so this shows how far ahead the model can see, and not which "
                "is right. All use the landmarks that the longest allows."
            )
            blocks.append(
                Table.of(
                    "windows",
                    msg("Prediction windows"),
                    (msg("Window"), msg("Scaled Brier score"), "C", "AUC"),
                    cells,
                    notes=[note],
                )
            )
        return Document(LandmarkForms.title, tuple(blocks))
