"""A model to be validated in its own data, of whichever kind."""

from collections.abc import Sequence
from dataclasses import dataclass

from prognosa_models.analyses.base import Inputs
from prognosa_models.analyses.fit.reading import size_ratio
from prognosa_models.analyses.validation.common import ValidatedModel, Validation
from prognosa_models.analyses.validation.setting import Setting
from prognosa_models.data.dataset import Dataset
from prognosa_models.messages import Text, msg
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.development import Development, develop
from prognosa_models.modelling.dynamic.development import DynamicDevelopment, develop_dynamic
from prognosa_models.modelling.dynamic.repeating import DynamicRepeater, own_landmarks
from prognosa_models.modelling.fitted import FittedModel
from prognosa_models.modelling.forecast import Forecast
from prognosa_models.modelling.kinds import DYNAMIC
from prognosa_models.modelling.schemes import AnyRepeater, Rival
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Flags


@dataclass(frozen=True, eq=False)
class Subject:
    """A model of any kind, as the designs that build it again need it."""

    data: Dataset
    repeater: AnyRepeater
    models: Sequence[FittedModel] = ()

    @staticmethod
    def of(inputs: Inputs, model: str, progress: Progress) -> Subject:
        if inputs.recipe(model).kind in DYNAMIC:
            return Subject.built(inputs.dynamic(model, progress), inputs, part(progress, 1, 1))
        return Subject.built(inputs.development(model, progress), inputs, part(progress, 1, 1))

    @staticmethod
    def built(found: Development | DynamicDevelopment, inputs: Inputs, progress: Progress) -> Subject:
        if isinstance(found, DynamicDevelopment):
            return Subject(found.history.patients, DynamicRepeater(found, own_landmarks(found, progress)))
        return Subject(inputs.dataset(found.recipe.data, progress), found.repeater, [found.model])

    @property
    def cohort(self) -> Cohort:
        return self.repeater.candidates

    def without(self, rows: Flags, inputs: Inputs, progress: Progress) -> Subject:
        """Built again, knots and all, from the other rows of its data."""
        if isinstance(self.repeater, DynamicRepeater):
            recipe, history = self.repeater.development.recipe, self.repeater.development.history
            return Subject.built(
                develop_dynamic(recipe, history.without(recipe, rows), progress), inputs, part(progress, 1, 1)
            )
        own = self.cohort.recipe
        return Subject.built(
            develop(own, self.data.blanked(own.outcome_column, rows), progress), inputs, part(progress, 1, 1)
        )

    def setting(self, options: Validation) -> Setting:
        return options.setting(self.cohort, self.data, self.cohort.observed, *self.models)

    def apparent(self, progress: Progress) -> Forecast:
        return Rival(self.repeater).apparent(progress)


class OfOwnData(Validation):
    """A design that needs nothing but the model's own patients."""

    model: ValidatedModel

    def prepared(self, inputs: Inputs, progress: Progress) -> tuple[Subject, Setting]:
        subject = Subject.of(inputs, self.model, progress)
        return subject, subject.setting(self)

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        subject, setting = self.prepared(inputs, progress)
        cohort, (first, *rest) = subject.cohort, setting.described()
        ratio = size_ratio(cohort.recipe.kind, cohort.effective_size, cohort.candidate_parameters)
        return [first, msg("The model has {ratio}.", ratio=ratio), *rest]
