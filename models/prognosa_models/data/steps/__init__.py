"""Preparation steps. Each is an options class that applies itself; adding one means a class and its name here."""

from typing import Annotated, get_args

from pydantic import Field

from prognosa_models.data.steps.base import BaseStep
from prognosa_models.data.steps.duration import Duration
from prognosa_models.data.steps.grouping import Cut, Recode
from prognosa_models.data.steps.joining import Join
from prognosa_models.data.steps.numeric import Arithmetic, Log, Scale, Winsorise
from prognosa_models.data.steps.rows import Deduplicate, Keep
from prognosa_models.data.steps.stacking import Append, WideToLong

Step = Annotated[
    Duration | Recode | Cut | Log | Scale | Winsorise | Arithmetic | Keep | Deduplicate | Join | Append | WideToLong,
    Field(discriminator="kind"),
]
STEPS: dict[str, type[BaseStep]] = {step.model_fields["kind"].default: step for step in get_args(get_args(Step)[0])}
"""In the order of a menu. Each class has a `title` and a `help`."""
