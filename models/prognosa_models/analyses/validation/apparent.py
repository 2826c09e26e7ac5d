"""A model's performance in the patients that it was built from."""

from typing import Literal

from prognosa_models.analyses.base import Inputs, Result
from prognosa_models.analyses.validation.curves import curve_blocks
from prognosa_models.analyses.validation.document import performance_tables
from prognosa_models.analyses.validation.facts import ValidationFacts
from prognosa_models.analyses.validation.subgroups import subgroup_blocks
from prognosa_models.analyses.validation.subject import OfOwnData
from prognosa_models.analyses.validation.tables import tables_as_they_stand
from prognosa_models.document.blocks import Document, Paragraph
from prognosa_models.messages import Text, msg
from prognosa_models.progress import Progress, part


class Apparent(OfOwnData):
    title = msg("Apparent performance")
    help = msg("Measures the model in the patients it was built from. It flatters the model, and is not a validation.")
    facts = ValidationFacts

    kind: Literal["apparent"] = "apparent"

    def steps(self) -> list[Text]:
        return [msg("Fit “{model}” to all its patients, and measure its apparent performance.", model=self.model)]

    def compute(self, inputs: Inputs, progress: Progress) -> Result[ValidationFacts]:
        subject, setting = self.prepared(inputs, part(progress, 0, 0.3))
        forecast = subject.apparent(part(progress, 0.3, 0.3))
        return Result(
            setting.facts, tables_as_they_stand(self.study(setting, [forecast]), forecast, part(progress, 0.3, 1))
        )

    @staticmethod
    def present(result: Result[ValidationFacts]) -> Document:
        facts, tables = result.facts, result.tables
        text = msg(
            "These are the patients that the model was built from, so every value here is too favourable, and "
            "calibration looks right by construction. Report the values of a bootstrap validation."
        )
        blocks = (
            Paragraph(text, "warning"),
            *performance_tables(facts, tables, Apparent.title),
            *curve_blocks(facts, tables),
            *subgroup_blocks(facts, tables),
        )
        return Document(msg("Apparent performance of the model for {event}", event=facts.outcome.name), blocks)
