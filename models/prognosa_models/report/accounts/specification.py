"""What goes into a model of any kind: its follow-up and the forms of its predictors."""

from collections.abc import Iterator

from prognosa_models.document import formats as f
from prognosa_models.messages import Every, Text, msg, plural
from prognosa_models.modelling.design import Design
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe
from prognosa_models.modelling.recipe import CoxRecipe
from prognosa_models.report.sentences import Sentence, method


def of_model(text: Text, *cites: str, items: str = "12c") -> Sentence:
    return method("model", text, *cites, items=items)


def follow_up(recipe: CoxRecipe | DynamicRecipe, event: str) -> Iterator[Sentence]:
    fine_gray = isinstance(recipe, CoxRecipe) and recipe.fine_gray
    ties = "breslow" if fine_gray else recipe.ties
    yield of_model(msg("Tied times were handled by {method}'s method.", method=ties.capitalize()), ties)
    if values := Every(recipe.competing_values):
        yield of_model(
            msg("These values of {name} counted as a competing event: {values}.", name=event, values=values), items="8a"
        )
        if not fine_gray:
            text = msg(
                "The same terms were fitted to the cause-specific hazard of each event, and the two models were "
                "combined into absolute risks."
            )
            yield of_model(text, "putter")
    if values := Every(recipe.censored_values):
        yield of_model(
            msg("These values of {name} counted as censoring: {values}.", name=event, values=values), items="8a"
        )


def forms(design: Design) -> Iterator[Sentence]:
    titles = Every(term.title for term in design.terms)
    text = plural("The predictor was {names}.", "The predictors were {names}.", len(titles), names=titles)
    yield of_model(text, items="9a")
    if curved := [term for term in design.terms if term.knots]:
        knots = Every(
            msg("{name} (knots at {knots})", name=term.title, knots=Every(f.positions(term.knots))) for term in curved
        )
        yield of_model(msg("Restricted cubic splines were used for {names}.", names=knots), "splines", items="12b")
    if linear := [term.title for term in design.terms if term.form == "linear"]:
        yield of_model(msg("A linear effect was assumed for {names}.", names=Every(linear)), items="12b")
    if cut := [
        msg("{name} (cut at {cuts})", name=term.title, cuts=Every(term.cuts)) for term in design.terms if term.cuts
    ]:
        yield of_model(msg("We grouped {names}.", names=Every(cut)), items="12b")
    if coded := [term for term in design.terms if term.form == "categorical"]:
        each = Every(
            msg("{name} (reference {level})", name=term.title, level=term.levels[int(term.reference)]) for term in coded
        )
        yield of_model(msg("We treated {names} as categorical.", names=each), items="12b")
    if pairs := [block.title for block in design.blocks if len(block.terms) == 2]:
        yield of_model(
            plural("The interaction was {names}.", "The interactions were {names}.", len(pairs), names=Every(pairs))
        )
    if design.varying:
        text = msg(
            "The log hazard ratio of {names} was a restricted cubic spline of time, with knots at {knots}.",
            names=Every(design.terms[at].title for at in design.varying),
            knots=Every(f.positions(design.time_knots)),
        )
        yield of_model(text, "therneau")
