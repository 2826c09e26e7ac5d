"""Which model an analysis is about, where only the plan can tell."""

from collections.abc import Iterator

from prognosa_models.analyses.base import Analysis
from prognosa_models.analyses.validation.compare import Compare
from prognosa_models.analyses.validation.new_data import OnNewData
from prognosa_models.analyses.validation.updating import Update
from prognosa_models.messages import msg
from prognosa_models.project.plan import Plan
from prognosa_models.report.accounts.new_data import validated
from prognosa_models.report.sentences import Sentence, finding, method


def introduction(options: Analysis, plan: Plan) -> Iterator[Sentence]:
    if isinstance(options, Update) and isinstance(validation := plan.analysis[options.validation], OnNewData):
        text = msg("{what} was updated for the patients of “{data}”.", what=validated(validation), data=validation.data)
        yield method("validation", text, items="12f")
        yield finding(text)
    elif len(plan.model) > 1 and not isinstance(options, Compare) and (name := getattr(options, "model", None)):
        yield finding(msg("These results are for the model “{name}”.", name=name))
