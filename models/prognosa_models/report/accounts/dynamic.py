"""How a landmark or time-dependent model was made."""

from collections.abc import Iterator

import numpy as np

from prognosa_models.analyses.base import Result
from prognosa_models.analyses.fit.facts import DynamicFacts, FitFacts
from prognosa_models.messages import Every, msg
from prognosa_models.modelling.dynamic.recipe import LandmarkRecipe
from prognosa_models.report.accounts.phrases import patients, rows
from prognosa_models.report.accounts.specification import follow_up, forms, of_model
from prognosa_models.report.sentences import Sentence

_BASELINES = {
    "smooth": msg(
        "One Cox supermodel was fitted to the stacked rows, with a baseline hazard that changed smoothly with the "
        "landmark."
    ),
    "stratified": msg("One Cox supermodel was fitted to the stacked rows, with a baseline hazard for each landmark."),
    "separate": msg("A separate Cox model was fitted at each landmark."),
}


def dynamic_development(name: str, result: Result[FitFacts], dynamic: DynamicFacts) -> Iterator[Sentence]:
    facts, summary = result.facts, result.tables["summary"].values()
    recipe, outcome = dynamic.recipe, facts.outcome
    if isinstance(recipe, LandmarkRecipe):
        landmarks, window = recipe.grid()
        text = msg(
            "The model “{name}” was a landmark model for {event} within the next {window}, at {count} landmarks from "
            "{first} to {last}.",
            name=name,
            event=outcome.name,
            window=outcome.duration(window),
            count=len(landmarks),
            first=landmarks[0],
            last=outcome.duration(landmarks[-1]),
        )
        yield of_model(text, "landmark", items="8a 12a 12c 15")
        if (filled := int(np.count_nonzero(result.tables["landmarks"].columns["n"]))) < len(landmarks):
            yield of_model(msg("Only {filled} of {count} landmarks had patients.", filled=filled, count=len(landmarks)))
        yield of_model(
            msg(
                "Each landmark took the patients still under follow-up, with their latest values at or before it, and "
                "censored them at the end of the window."
            ),
            items="9b",
        )
        if age := recipe.measurements.max_age:
            lasting = recipe.measurements.lasting
            yield of_model(
                msg(
                    "A patient whose latest value was more than {age} old was left out of that landmark.",
                    age=outcome.duration(age),
                ),
                items="11",
            )
            yield from [of_model(msg("That limit did not apply to {names}.", names=Every(lasting)))] * bool(lasting)
        yield of_model(_BASELINES[recipe.baseline])
        if recipe.bandwidth:
            yield of_model(
                msg(
                    "Rows were weighted by a Gaussian kernel of the age of their measurements, of width {width}.",
                    width=outcome.duration(recipe.bandwidth),
                )
            )
        yield of_model(msg("Standard errors were robust to clustering by patient."))
    elif recipe.baseline_only:
        yield of_model(
            msg(
                "The model “{name}” was a Cox model for the time to {event}, with each patient's first values only.",
                name=name,
                event=outcome.name,
            ),
            "cox",
            items="8a 12c",
        )
    else:
        yield of_model(
            msg(
                "The model “{name}” was a time-dependent Cox model for {event}, with each value carried forward to "
                "the next measurement.",
                name=name,
                event=outcome.name,
            ),
            "therneau",
            items="8a 12c",
        )
    yield from follow_up(recipe, outcome.event)
    yield from forms(facts.design)
    used = {term.variable for term in recipe.terms}
    for each in (each for each in recipe.summaries if each.name in used):
        span = (
            msg("the last {time}", time=outcome.duration(each.history))
            if each.history
            else msg("all earlier measurements")
        )
        yield of_model(msg("{name} summarised {span}.", name=each.name, span=span), items="9b")
    for shape in (shape for shape in dynamic.design.shapes if shape.term is not None):
        form = (
            msg("a spline with {count} knots", count=len(shape.knots))
            if shape.knots
            else msg("a polynomial of degree {count}", count=shape.degree)
        )
        yield of_model(
            msg(
                "The effect of {name} changed with the landmark as {form}.",
                name=facts.design.terms[shape.term or 0].title,
                form=form,
            )
        )
    sizes = {"patients": patients(summary["n"]), "rows": rows(summary["rows"])}
    text = (
        msg("The model used {patients} in {rows}; {count} could not be used.", **sizes, count=int(summary["dropped"]))
        if summary["dropped"]
        else msg("The model used {patients} in {rows}; none was excluded.", **sizes)
    )
    yield of_model(text, items="11")
