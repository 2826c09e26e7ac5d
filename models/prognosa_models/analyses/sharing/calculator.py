"""The bedside calculator: one HTML file that needs nothing else."""

import json
from html import escape
from string import Template
from typing import Annotated, Any, Literal

from pydantic import Field

from prognosa_models.analyses.base import Context, Inputs, Result
from prognosa_models.analyses.effect_views import prediction_name
from prognosa_models.analyses.sharing.model_file import (
    POPULATION,
    FileFacts,
    OfFile,
    allowing_for,
    built_from,
    predicted,
    summary_of,
)
from prognosa_models.analyses.using.horizons import Horizons, settled_horizons
from prognosa_models.document import formats as f
from prognosa_models.document.blocks import Attachment, Document, Paragraph, Table
from prognosa_models.document.plots import with_unit
from prognosa_models.messages import Every, Language, Text, current_language, msg, speaking, tr
from prognosa_models.modelling.formula import Formula
from prognosa_models.modelling.model_file import ModelFile, parse_model
from prognosa_models.modelling.profiles import Profile
from prognosa_models.options import Written
from prognosa_models.progress import Progress
from prognosa_resources import PAGES


class BedsideFacts(FileFacts):
    horizons: tuple[float, ...]
    language: Language | None


class Bedside(OfFile):
    title = msg("Bedside calculator")
    help = msg("One web page that works offline, on a phone too: enter a patient's values and read the prediction.")
    facts = BedsideFacts

    kind: Literal["calculator"] = "calculator"
    population: Annotated[str, Field(min_length=1), POPULATION]
    horizons: Horizons = ()
    language: Written = None

    @classmethod
    def proposal(cls, context: Context) -> dict[str, Any]:
        """What has already been said of this model."""
        said = [each for each in context.analyses.values() if isinstance(each, OfFile) and each.model == context.model]
        file = parse_model(context.recipe.file) if context.recipe and context.recipe.file else None
        own = {"name": said[-1].name, "population": said[-1].population} if said else {}
        return (
            {"model": context.model}
            | ({"population": file.population} if file else {})
            | {k: v for k, v in own.items() if v}
        )

    def _file(self, inputs: Inputs, progress: Progress) -> tuple[ModelFile, tuple[float, ...]]:
        horizons = settled_horizons(inputs.portable(self.model, progress).fixed[1], self.horizons)
        return self.written(inputs, horizons, progress), horizons

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        asked = Formula(self._file(inputs, progress)[0].portable()).asked
        return [msg("It will ask for: {names}.", names=[with_unit(each.title, each.unit) for each, _ in asked])]

    def compute(self, inputs: Inputs, progress: Progress) -> Result[BedsideFacts]:
        file, horizons = self._file(inputs, progress)
        text = file.text()
        return Result(BedsideFacts(text=text, horizons=horizons, language=self.language), summary_of(text))

    @staticmethod
    def present(result: Result[BedsideFacts]) -> Document:
        facts, file = result.facts, parse_model(result.facts.text)
        language, asked = facts.language or current_language(), Formula(file.portable()).asked
        rows = [
            (with_unit(each.title, each.unit), msg("{names}", names=Every(levels)) if levels else _range(each))
            for each, levels in asked
        ]
        blocks = (
            Paragraph(
                msg(
                    "It gives: {names}.",
                    names=[prediction_name(file.outcome, time) for time in facts.horizons or [None]],
                )
            ),
            Paragraph(msg("{name}: {detail}", name=POPULATION.label, detail=file.population)),
            Paragraph(
                msg("The page holds no patient rows, and sends nothing anywhere. Open it in any browser."), "muted"
            ),
            Attachment(msg("Save the calculator…"), ".html", lambda: page(file, facts.horizons, language)),
            Table.of(
                "inputs", msg("What the calculator asks for"), (msg("Variable"), msg("Range in development")), rows, 2
            ),
        )
        return Document(file.title or Bedside.title, blocks)


def _range(profile: Profile) -> Text:
    return f.limits(*profile.observed, f.plain) if profile.observed else ""


def page(file: ModelFile, horizons: tuple[float, ...], language: Language) -> str:
    with speaking(language):
        formula = Formula(file.portable())
        questions = [
            {
                "name": str(with_unit(each.title, each.unit)),
                "levels": levels,
                "range": each.observed,
                "hint": str(_range(each)),
                "outside": tr(
                    "Outside the range that the model has seen, {range}. Check the value and its unit.",
                    range=_range(each),
                ),
            }
            for each, levels in formula.asked
        ]
        words = {
            "answers": [str(prediction_name(file.outcome, time)) for time in horizons or [None]],
            "choose": tr("Choose…"),
            "incomplete": tr("The prediction appears once every value is filled in and can be read."),
            "unreadable": tr("This is not a number."),
            "impossible": tr("The model gives no prediction for these values."),
            "extrapolated": tr("Extrapolated: a value lies outside what the model has seen."),
            "limits": tr("95% CI {limits}", limits=msg("{lower} to {upper}", lower="{0}", upper="{1}")),
        }
        linear = [tr("Limits are for the mean of such patients. One patient's own value varies far more.")]
        texts = {
            "language": "zh-CN" if language == "zh" else "en",
            "title": file.title or str(predicted(file)),
            "population_label": str(POPULATION.label),
            "population": file.population,
            "clear": tr("Clear"),
            "origin": " ".join(
                [str(built_from(file)), *map(str, allowing_for(file)), *linear * (file.outcome.kind == "linear")]
            ),
            "caution": tr(
                "An aid to judgement, for the intended population only. Nothing that you enter is stored or sent. "
                "Made with Prognosa {version}.",
                version=file.program,
            ),
        }
        content = json.dumps({"questions": questions, "words": words, **formula.numbers(horizons)}, allow_nan=False)
    parts = {name: (PAGES / f"calculator.{name}").read_text(encoding="utf-8") for name in ("html", "css", "js")}
    return Template(parts.pop("html")).substitute(
        {name: escape(text) for name, text in texts.items()}, model=content.replace("<", "\\u003c"), **parts
    )
