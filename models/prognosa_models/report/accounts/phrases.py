"""Counts and estimates, as they stand in a sentence."""

import numpy as np

from prognosa_models.document import formats as f
from prognosa_models.messages import Message, Text, msg, plural


def patients(count: float) -> Message:
    return plural("{n} patient", "{n} patients", int(count))


def events(count: float) -> Message:
    return plural("{n} event", "{n} events", int(count))


def rows(count: float) -> Message:
    return plural("{n} row", "{n} rows", int(count))


def with_p(name: Text, p: float) -> Text:
    return msg("{value} (P {p})", value=name, p=f.p_statement(p))


def with_ci(estimate: float, lower: float, upper: float, style: f.Format = f.three) -> Text:
    value = style(estimate).replace("-", "−")
    return (
        value
        if np.isnan(lower + upper)
        else msg("{estimate} (95% CI {limits})", estimate=value, limits=f.limits(lower, upper, style))
    )
