"""The model file, and a card that says what is in it."""

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np

from prognosa_models.analyses.base import Analysis, Inputs, Menu, Numbers, Result
from prognosa_models.analyses.effect_views import prediction_name, window_risk_name
from prognosa_models.analyses.using.common import PredictingModel
from prognosa_models.analyses.using.horizons import settled_horizons
from prognosa_models.data.steps.base import Context, Derivation
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Attachment, Block, Document, Paragraph, Table
from prognosa_models.document.plots import with_unit
from prognosa_models.messages import Every, Text, msg, plural
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe
from prognosa_models.modelling.kinds import EVERY_KIND
from prognosa_models.modelling.model_file import SUFFIX, ModelFile, parse_model
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.options import Options, Shown
from prognosa_models.progress import Progress, part

POPULATION = Shown(
    msg("Intended population"),
    msg("Whom the model is for, and when to use it, such as “women with node-positive breast cancer, after surgery”."),
)


class FileFacts(Options):
    text: str


class OfFile(Analysis):
    menu: ClassVar[Menu] = "share"
    travels = True

    model: PredictingModel
    name: Annotated[str, Shown(msg("Name"), msg("What others will see at the top."), none=msg("What it predicts"))] = ""
    population: Annotated[str, POPULATION] = ""

    def written(self, inputs: Inputs, times: Sequence[float], progress: Progress) -> ModelFile:
        portable = inputs.portable(self.model, part(progress, 0, 0.8))
        if portable.recipe.file:
            file = parse_model(portable.recipe.file)
        else:
            fixed = not isinstance(portable.recipe, DynamicRecipe)
            file = ModelFile.of(
                portable, settled_horizons(portable.fits[0], (*times,)) if fixed else (), part(progress, 0.8, 1)
            )
        return file.model_copy(
            update={"title": self.name or file.title, "population": self.population or file.population}
        )


class SharedModel(OfFile):
    title = msg("Model file")
    help = msg("A small file without patient rows, with which another hospital can predict, validate and update.")
    facts = FileFacts
    kinds = EVERY_KIND

    kind: Literal["model_file"] = "model_file"

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        return [built_from(self.written(inputs, (), progress))]

    def compute(self, inputs: Inputs, progress: Progress) -> Result[FileFacts]:
        text = self.written(inputs, (), progress).text()
        return Result(FileFacts(text=text), summary_of(text))

    @staticmethod
    def present(result: Result[FileFacts]) -> Document:
        file = parse_model(result.facts.text)
        contents = msg(
            "The file holds the terms, the steps that prepare them, the coefficients with their covariance, the "
            "baseline at each event time, and the variables' means, ranges, levels and covariance. It holds no patient "
            "rows and no identifiers."
        )
        save = Attachment(msg("Save the model file…"), SUFFIX, lambda: result.facts.text)
        return Document(
            file.title or predicted(file), (*card(file), Paragraph(contents, "muted"), save, *terms_of(file))
        )


def summary_of(text: str) -> dict[str, Numbers]:
    """From the text, which is then known to open, and has been read by the time that the window shows it."""
    file = parse_model(text)
    counts = {"n": file.development.patients, "events": file.development.events}
    return {"summary": Numbers.of_values(counts | {"parameters": len(file.columns) * len(file.fits)})}


def predicted(file: ModelFile) -> Text:
    if isinstance(file.recipe, DynamicRecipe):
        return window_risk_name(file.outcome, file.recipe.grid()[1])
    return prediction_name(file.outcome, None)


def built_from(file: ModelFile) -> Text:
    patients = plural("{n} patient", "{n} patients", file.development.patients)
    if file.outcome.kind == "linear":
        return msg("The model was built from {patients}.", patients=patients)
    events = plural("{n} event", "{n} events", file.development.events)
    return msg("The model was built from {patients}, with {events}.", patients=patients, events=events)


def allowing_for(file: ModelFile) -> list[Text]:
    return [msg("Its risks allow for a competing event, {competing}.", competing=file.outcome.competitor)] * bool(
        file.outcome.competing
    )


def card(file: ModelFile) -> Iterator[Paragraph]:
    if file.title:
        yield Paragraph(predicted(file))
    if file.population:
        yield Paragraph(msg("{name}: {detail}", name=POPULATION.label, detail=file.population))
    yield Paragraph(built_from(file))
    yield from map(Paragraph, allowing_for(file))
    if isinstance(file.recipe, DynamicRecipe):
        first, last = file.recipe.grid()[0][[0, -1]]
        yield Paragraph(
            msg("The model predicts only from {first} to {last}.", first=first, last=file.outcome.duration(last))
        )
    elif longest := max((own.longest_follow_up for own in file.fits[0].baseline), default=0):
        yield Paragraph(msg("It gives risks up to {time}.", time=file.outcome.duration(longest)))


def form_text(term: FixedTerm) -> Text:
    if term.knots:
        return msg("Spline, with knots at {knots}", knots=Every(term.knots))
    return msg("Linear") if term.form == "linear" else msg("Levels: {levels}", levels=Every(term.levels))


def derivations(file: ModelFile) -> list[Text]:
    steps = (step for step in file.steps if isinstance(step, Derivation))
    return [step.derive(file.development.catalogue, Context(replaying=True)).description for step in steps]


def terms_of(file: ModelFile) -> Iterator[Block]:
    def span(term: FixedTerm) -> Text:
        return f.limits(*((np.nan, np.nan) if term.form == "categorical" else term.observed), f.plain)

    rows = [
        (with_unit(t.title, t.unit), form_text(t), span(t))
        for t in (*file.terms, file.strata)
        if t and t.title != "landmark"
    ]
    notes = [msg("{text}.", text=each) for each in derivations(file)]
    notes += [msg("{name} is an offset.", name=file.offset)] * bool(file.offset)
    yield Table.of(
        "terms", msg("Predictors"), (msg("Predictor"), msg("Form"), msg("Range in development")), rows, 2, notes
    )
