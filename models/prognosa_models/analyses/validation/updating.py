"""Updating a model for the patients of an external validation: a little, more, or wholly."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np

from prognosa_models.analyses.base import Analysis, Context, Inputs, Numbers, Result
from prognosa_models.analyses.validation import document
from prognosa_models.analyses.validation.applied import Applied, Linear
from prognosa_models.analyses.validation.curves import overlaid
from prognosa_models.analyses.validation.facts import ValidationFacts
from prognosa_models.analyses.validation.figures import Series
from prognosa_models.analyses.validation.new_data import OnNewData
from prognosa_models.analyses.validation.setting import Setting
from prognosa_models.analyses.validation.tables import tables_of
from prognosa_models.analyses.validation.updating_landmarks import landmark_updates, update_landmarks, wald
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Block, Document, Paragraph, Table
from prognosa_models.messages import InputError, Message, Text, msg
from prognosa_models.modelling.dynamic.repeating import Landmarked
from prognosa_models.modelling.forecast import Forecast
from prognosa_models.modelling.schemes import Summary, as_they_stand
from prognosa_models.options import Shown
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.inference import LEVEL, ChiSquare, wald_test
from prognosa_models.stats.measures.calibration import Recalibration, with_offset, with_slope
from prognosa_models.stats.measures.measure import Estimated
from prognosa_models.stats.measures.sample import Predicted, Sample

EXTERNAL = ("external", "external_equation", "external_risks")
_METHODS: dict[str, Message] = {
    "original": msg("Original"),
    "intercept": msg("New baseline"),
    "recalibration": msg("Recalibrated"),
    "refit": msg("Refitted"),
}


class Update(Analysis):
    title = msg("Update the model")
    help = msg(
        "After an external validation, adapt the model to the new patients in three ways: a new intercept or baseline; "
        "that and one factor on all coefficients; or every coefficient estimated again."
    )
    facts = ValidationFacts
    menu = "validate"

    kind: Literal["update"] = "update"
    validation: Annotated[
        str,
        Shown(
            msg("Validation"),
            msg("The external validation whose model, patients and horizon are used."),
            picks="analysis",
            kinds=EXTERNAL,
        ),
    ]

    @classmethod
    def proposal(cls, context: Context) -> dict[str, Any]:
        names = [name for name, analysis in context.analyses.items() if analysis.kind in EXTERNAL]
        return {"validation": names[-1]} if names else {}

    @classmethod
    def available(cls, context: Context) -> bool:
        return bool(cls.proposal(context))

    def _prepared(self, inputs: Inputs, progress: Progress) -> tuple[OnNewData, Applied, Setting]:
        validation = inputs.analysis(self.validation)
        if not isinstance(validation, OnNewData):
            raise InputError("“{name}” is not an external validation.", name=self.validation).about("validation")
        validation = validation.changed(by=None, calibration_groups=None)
        applied = validation.applied(inputs, progress)
        # The whole prediction is updated, with any offset in it.
        applied = replace(applied, cohort=replace(applied.cohort, offset=np.zeros(len(applied.cohort))))
        if isinstance(cohort := applied.cohort, Landmarked):
            usable = np.isin(cohort.landmark, [*applied.setting(validation).landmarks])
            applied = replace(
                applied, cohort=cohort.take(usable), forecast=applied.forecast.take(np.flatnonzero(usable))
            )
        elif applied.observed.kind == "cox" and validation.horizon is None:
            raise InputError("A baseline is updated at a horizon. Give the validation one.").about("validation")
        return validation, applied, applied.setting(validation.changed(other_horizons=()))

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        return self._prepared(inputs, progress)[2].described()

    @np.errstate(all="ignore")
    def compute(self, inputs: Inputs, progress: Progress) -> Result[ValidationFacts]:
        validation, applied, setting = self._prepared(inputs, part(progress, 0, 0.2))
        if setting.landmarks:
            return Result(
                setting.facts, update_landmarks(validation, setting, applied.forecast, part(progress, 0.2, 1))
            )
        observed, linear = setting.observed.until(validation.horizon), applied.linear
        sample = Sample(observed, applied.forecast.at(validation.horizon), None, part(progress, 0.2, 0.2))
        fits = {"intercept": with_offset(sample, sample.link), "recalibration": with_slope(sample)}
        if linear and linear.x.shape[1] > 1:
            fits["refit"] = Recalibration(sample, linear.x.T[None], np.zeros(len(observed)))
        fits = {name: fit for name, fit in fits.items() if np.isfinite(fit.whole().value).all()}
        origin, unit = observed.origin_and_unit
        links = {name: fit.eta + fit.level[:, None] for name, fit in fits.items()}
        predicted = {"original": sample.predicted}
        predicted |= {name: Predicted(observed.value(link), origin + unit * link) for name, link in links.items()}

        forecasts = [Forecast.constant(each) for each in predicted.values()]
        study = replace(validation.study(setting, forecasts), times=(), contrasts=False)
        found = {key: Summary.of(each) for key, each in as_they_stand(study, forecasts, part(progress, 0.3, 1)).items()}
        tables = tables_of(study, found, forecasts, [f":{name}" for name in predicted])
        slopes = {"original": 1.0, "intercept": 1.0} | {
            name: fits[name].coefficients.item() for name in fits.keys() & {"recalibration"}
        }
        rows = {name: {"slope": slopes.get(name, np.nan)} for name in predicted}
        for name in slopes.keys() & predicted.keys():
            rows[name]["intercept"] = float((predicted[name].linear - slopes[name] * sample.predicted.linear).mean())
        for name, test in _tests(sample, fits, linear):
            rows[name] |= {"chi2": test.chi2, "df": test.df, "p": test.p}
        tables["updates"] = Numbers.of_rows([*rows.items()])
        if linear:
            columns = {}
            for name, each in predicted.items():
                coefficients: Floats = (
                    linear.coefficients * slopes[name] if name in slopes else fits[name].coefficients[0] * unit
                )
                constant = float((each.linear - linear.x @ coefficients).mean())
                columns[name] = [constant, *coefficients]
                if observed.kind == "cox":
                    centred = slopes[name] * linear.constant if name in slopes else -(linear.x @ coefficients).mean()
                    columns[name] = [centred, *coefficients, np.exp(-np.exp(constant - centred))]
            ids = ["constant", *linear.names, *["baseline_survival"] * (observed.kind == "cox")]
            tables["equation"] = Numbers.of(ids, **columns)
        return Result(setting.facts, tables)

    @staticmethod
    def present(result: Result[ValidationFacts]) -> Document:
        facts, tables, updates, kind = result.facts, result.tables, result.tables["updates"], result.facts.outcome.kind
        methods = [*(updates.ids or ())]
        needed = [name for name in methods[1:] if updates[name]["p"] < LEVEL]
        verdict = {
            "original": msg("None of the tests below gives evidence that the model needs updating for these patients."),
            "intercept": msg("The data call for a new intercept or baseline, and none of the tests below for more."),
            "recalibration": msg("The data call for recalibration: the slope differs from 1."),
            "refit": msg(
                "The predictors' effects differ here, so refitting fits better than recalibration. It also needs the "
                "most patients, and its own validation."
            ),
        }[["original", *needed][-1]]
        caution = msg(
            "An updated model is judged here on the patients it was updated from, so its values are too favourable, "
            "the more so the more is estimated. Report the external validation of the original as well."
        )
        blocks: list[Block] = [Paragraph(verdict), Paragraph(caution, "warning")]
        if facts.window:
            blocks.append(
                Paragraph(msg("To estimate every coefficient again, fit the model to the new data."), "muted")
            )
        elif "refit" not in methods:
            text = msg(
                "There is no refit: it needs an equation of several terms that can all be estimated in these "
                "patients, without strata, an offset, effects that change over time or cause-specific hazards."
            )
            blocks.append(Paragraph(text, "muted"))
        scale = {
            "cox": msg("the logarithm of the cumulative hazard, ln(−ln(1 − risk))"),
            "logistic": msg("the log odds"),
            "linear": msg("the prediction"),
        }[kind]
        notes = (
            msg("The new value is a + b × the old, on the scale of {scale}.", scale=scale),
            msg("Each test is against the line above. Those of a = 0 and of b = 1 are Wald tests."),
            *[msg("The refit has a likelihood-ratio test, or with weights, clusters or a competing event a Wald test.")]
            * ("refit" in methods),
        )
        rows = (
            (
                _METHODS[name],
                f.significant(row["intercept"]),
                f.significant(row["slope"]),
                f.two(row["chi2"]),
                f.count(row["df"]),
                f.p_value(row["p"]),
            )
            for name, row in zip(methods[1:], updates.rows()[1:], strict=True)
        )
        blocks.append(
            Table.of(
                "updates",
                document.about(msg("Updates"), facts),
                ("", "a", "b", "χ²", msg("df"), "P"),
                rows,
                notes=notes,
            )
        )
        if facts.window:
            blocks.append(landmark_updates(tables["landmark_updates"], _METHODS))
        if equation := tables.get("equation"):
            names: list[Text] = [msg("Constant"), *map(f.column_name, (equation.ids or ())[1:])]
            note = msg("Risk = 1 / (1 + exp(−LP))") if kind == "logistic" else msg("Prediction = LP")
            if kind == "cox":
                names[-1] = msg("S0 at {time}", time=facts.outcome.duration(facts.horizons[0]))
                note = msg("Risk by time t = 1 − S0(t) ^ exp(LP)")
            cells = (
                (name, *(f.significant(row[m], 6) for m in methods))
                for name, row in zip(names, equation.rows(), strict=True)
            )
            blocks.append(
                Table.of(
                    "equation", msg("Equations"), (msg("Column"), *(_METHODS[m] for m in methods)), cells, notes=[note]
                )
            )
        series = [Series(_METHODS[name], f":{name}") for name in methods]
        blocks += document.side_by_side(
            "performance",
            document.about(msg("Apparent performance"), facts),
            tables,
            series,
            kind,
            (),
            bool(facts.window),
        )
        for label, suffix in document.horizon_series(facts):
            each, notes_here = (
                [Series(name, suffix + own) for name, own in series],
                [msg("{text}.", text=label)] * bool(suffix),
            )
            blocks += overlaid(
                facts, tables, each, suffix and f"{suffix[1:]}:", ("calibration", "decision_curve"), notes_here
            )
        return Document(msg("Updating the model for {event}", event=facts.outcome.name), tuple(blocks))


def _tests(sample: Sample, fits: dict[str, Recalibration], linear: Linear | None) -> Iterator[tuple[str, ChiSquare]]:
    observed = sample.observed

    if "intercept" in fits:
        yield "intercept", wald(fits["intercept"].intercept(), 0, observed)
    if "recalibration" in fits:
        yield "recalibration", wald(fits["recalibration"].slope(), 1, observed)
    if linear and "refit" in fits and observed.robust:
        # That the refit's coefficients are a multiple of the original ones.
        across, whole = np.linalg.svd(linear.coefficients[None]).Vh[1:], fits["refit"].whole()
        found = Estimated.of(whole, observed.cluster, robust=True)
        values, vectors = np.linalg.eigh(across @ found.covariance[:-1, :-1] @ across.T)
        yield "refit", wald_test(across @ found.value[:-1], vectors * np.sqrt(np.maximum(values, 0)))
    elif fits.keys() >= {"recalibration", "refit"}:
        gain = (fits["refit"].log_likelihood - fits["recalibration"].log_likelihood).item()
        yield "refit", ChiSquare(max(2 * gain, 0), fits["refit"].coefficients.shape[1] - 1)
