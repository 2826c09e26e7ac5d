"""What a validation found, in plain words. A fault is claimed only where an interval leaves out the ideal."""

from collections.abc import Iterator

import numpy as np

from prognosa_models.analyses.validation.facts import ValidationFacts
from prognosa_models.analyses.validation.figures import Tables
from prognosa_models.analyses.validation.names import risk_text, style_of, with_limits
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Paragraph
from prognosa_models.messages import Text, msg
from prognosa_models.modelling.recipe import METHODS, Recipe
from prognosa_models.modelling.resampled import NESTED_RESAMPLES
from prognosa_models.modelling.resampled_imputing import IMPUTATIONS_PER_FOLD


def reading(facts: ValidationFacts, tables: Tables, where: Text) -> Iterator[Paragraph]:
    performance, kind = tables["performance"], facts.outcome.kind
    first, slope = performance["r2" if kind == "linear" else "c"], performance["calibration_slope"]
    yield Paragraph(
        msg(
            "{where}, {measure} = {value} and the calibration slope is {slope}.",
            where=where,
            measure="R²" if kind == "linear" else "C",
            value=with_limits(first),
            slope=with_limits(slope),
        )
    )
    if kind != "linear" and first["upper"] < 0.5:
        text = msg(
            "A C below 0.5 means that higher predictions go with fewer events. Check the event value, the coding of "
            "the predictors, and that the predictions are risks and not chances of survival."
        )
        yield Paragraph(text, "warning")
    elif not discriminates(tables):
        yield Paragraph(msg("The model does not clearly tell these patients apart."), "warning")
    elif slope["upper"] < 1:
        yield Paragraph(msg("The predictions are too extreme: patients differ less than the model says."), "warning")
    elif slope["lower"] > 1:
        yield Paragraph(msg("The predictions are too moderate: patients differ more than the model says."), "warning")
    yield from _on_average(facts, tables)
    yield from benefit_reading(tables)


def discriminates(tables: Tables) -> bool:
    performance = tables["performance"]
    return not (
        performance["calibration_slope"]["lower"] <= 0
        if "r2" in (performance.ids or ())
        else performance["c"]["lower"] <= 0.5
    )


def _on_average(facts: ValidationFacts, tables: Tables) -> Iterator[Paragraph]:
    performance, sample, kind = tables["performance"], tables["sample"], facts.outcome.kind
    if "observed" not in (sample.ids or ()):
        return
    measure, ideal, style = ("calibration_in_the_large", 0, f.significant) if kind == "linear" else ("oe", 1, f.percent)
    row = performance[measure]
    if row["lower"] > ideal:
        verdict = msg("On average the predictions are too low.")
    elif row["upper"] < ideal:
        verdict = msg("On average the predictions are too high.")
    else:
        verdict = msg("That is within chance.")
    values = {
        "expected": style(sample["expected"]["value"]),
        "observed": style(sample["observed"]["value"]),
        "value": with_limits(row, style_of(measure, kind)),
        "verdict": verdict,
    }
    text = (
        msg(
            "The mean prediction is {expected} and the observed mean {observed}, a difference of {value}. {verdict}",
            **values,
        )
        if kind == "linear"
        else msg(
            "The mean predicted risk is {expected} and the observed risk {observed}: observed / expected is {value}. "
            "{verdict}",
            **values,
        )
    )
    yield Paragraph(text, "warning" if row["lower"] > ideal or row["upper"] < ideal else "plain")


def benefit_reading(tables: Tables) -> Iterator[Paragraph]:
    """The longest run of thresholds over which the model gains more than a hundredth of the overall risk."""
    if "decision_curve" not in tables or not discriminates(tables):
        return
    curve = tables["decision_curve"].columns
    better = curve["model"] - np.maximum(curve["all"], 0) > 0.01 * curve["all"][0]
    starts, ends = np.flatnonzero(np.diff(better, prepend=False, append=False)).reshape(-1, 2).T
    if not len(starts) or (ends - starts).max() < 3:
        yield Paragraph(msg("The decision curve shows no range in which the model beats treating everyone or no one."))
        return
    longest = int(np.argmax(ends - starts))
    low, high = (risk_text(curve["threshold"][at]) for at in (starts[longest], ends[longest] - 1))
    text = msg(
        "The estimated net benefit is above that of treating everyone or no one at thresholds from {low} to {high}.",
        low=low,
        high=msg("{value}, the highest examined", value=high) if ends[longest] == len(better) else high,
    )
    yield Paragraph(text)


def repeated(recipe: Recipe, stacked: bool = False, held_out: bool = False) -> list[Text]:
    steps: list[Text] = [msg("the choice of forms")] * any(term.form == "auto" for term in recipe.terms)
    steps += [METHODS[recipe.method]] * (recipe.method != "likelihood")
    steps += [msg("the choice of the penalty")] * recipe.applies("folds")
    steps += [msg("shrinkage, from {count} resamples of its own", count=NESTED_RESAMPLES)] * recipe.shrinkage
    imputing = (
        msg(
            "Each time, missing values were imputed {count} times from the patients used to build the model.",
            count=IMPUTATIONS_PER_FOLD,
        )
        if held_out
        else msg("Missing values were imputed afresh, once, within each resample.")
    )
    notes: list[Text] = [imputing] * (recipe.missing == "impute")
    notes += [msg("Each time, these steps were repeated: {steps}.", steps=steps)] * bool(steps)
    if stacked:
        return [*notes, msg("Patients were resampled, each with all their rows.")]
    return notes + [msg("Whole clusters of {name} were resampled.", name=recipe.cluster)] * bool(recipe.cluster)
