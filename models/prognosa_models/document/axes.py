"""Axes with round ticks, chosen here so that the screen and the exported file agree."""

import math
from dataclasses import replace

import numpy as np

from prognosa_models.document import formats
from prognosa_models.document.figures import Axis
from prognosa_models.messages import Text


def round_values(low: float, high: float, most: int = 6) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten within the range."""
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= most)
    return [float(f"{k * step:.12g}") for k in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]


def linear_axis(
    low: float, high: float, label: Text, style: formats.Format = formats.plain, margin: float = 0.02, most: int = 6
) -> Axis:
    if not high > low:
        low, high = low - 0.5, high + 0.5
    low, high = low - margin * (high - low), high + margin * (high - low)
    return Axis(low, high, label, tuple((value, style(value)) for value in round_values(low, high, most)), style=style)


def share_axis(low: float, high: float, label: Text, margin: float = 0.02) -> Axis:
    """For values from 0 to 1, shown as percentages."""
    return replace(linear_axis(low, high, label, lambda share: f"{formats.plain(100 * share)}%", margin), percent=True)


def ratio_axis(low: float, high: float, label: Text) -> Axis:
    """Logarithmic, and always taking in 1."""
    low, high = max(min(low, 0.95), 1e-6), min(max(high, 1.05), 1e6)
    margin = (high / low) ** 0.05
    return log_axis(low / margin, high * margin, label)


def log_axis(low: float, high: float, label: Text) -> Axis:
    powers = 10.0 ** np.arange(-7, 8)
    ladders = [np.outer(powers, rungs).ravel() for rungs in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))]
    options = [[v for v in ladder if low <= v <= high] for ladder in (*ladders, powers[1::2], powers[1::3])]
    values = (
        round_values(low, high, 5) if high / low < 3 else next((found for found in options if len(found) <= 7), [1.0])
    )
    return Axis(
        low, high, label, tuple((value, formats.plain(value)) for value in values), log=True, style=formats.plain
    )
