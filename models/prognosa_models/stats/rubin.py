"""Rubin's rules: one estimate or test from those of several imputations."""

from collections.abc import Sequence

import numpy as np

from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.inference import ChiSquare


def square_root(root: Floats) -> Floats:
    """A root of the same variance, with no more columns than rows."""
    return np.asarray(np.linalg.qr(root.T, mode="r")).T


def between_root(estimates: Floats) -> Floats:
    """From estimates × imputations, a root of the variance that the missing values add."""
    count = estimates.shape[-1]
    root: Floats = (estimates - estimates.mean(axis=-1, keepdims=True)) * np.sqrt((1 + 1 / count) / (count - 1))
    return root


@np.errstate(divide="ignore")
def degrees_of_freedom(share: Floats, imputations: int, complete: float) -> Floats:
    """Barnard and Rubin (Biometrika 1999), from the share of the variance that is due to missing values."""
    return _limited((imputations - 1) / share**2, share, complete)


@np.errstate(divide="ignore")
def _limited(df: Floats, share: Floats, complete: float) -> Floats:
    if not np.isfinite(complete):
        return df
    return 1 / (1 / df + (complete + 3) / ((complete + 1) * complete * (1 - share)))


def pooled_wald(coefficients: Floats, root: Floats, between: Floats, complete: float) -> ChiSquare:
    """D1 of Li, Raghunathan and Rubin (JASA 1991). The roots are of the total variance, and of its part between."""
    (size, count), scale = between.shape, np.linalg.norm(root, axis=1)[:, None]
    # In these coordinates the total variance is the identity.
    square = square_root(root / scale)
    solved = np.linalg.solve(square, np.column_stack([coefficients, between]) / scale)
    estimate, added = solved[:, 0], solved[:, 1:] @ solved[:, 1:].T
    inverse = np.linalg.inv(np.eye(size) - added)
    ratio, t = max(np.trace(added @ inverse) / size, 1e-12), size * (count - 1)
    df = t * (1 + 1 / size) * (1 + 1 / ratio) ** 2 / 2
    if size > 1 and t > 4:
        df = 4 + (t - 4) * (1 + (1 - 2 / t) / ratio) ** 2
    df = _limited(np.array(df), np.array(ratio / (1 + ratio)), complete)
    return ChiSquare(float(estimate @ inverse @ estimate / (1 + ratio)), size, float(df))


def pooled_chi_squares(tests: Sequence[ChiSquare]) -> ChiSquare:
    """D2 of Li, Meng, Raghunathan and Rubin (Statistica Sinica 1991)."""
    values, size, count = np.array([test.chi2 for test in tests]), tests[0].df, len(tests)
    ratio = max((1 + 1 / count) * np.sqrt(values).var(ddof=1), 1e-12)
    f = (values.mean() / size - (count + 1) / (count - 1) * ratio) / (1 + ratio)
    return ChiSquare(float(size * np.maximum(f, 0)), size, size ** (-3 / count) * (count - 1) * (1 + 1 / ratio) ** 2)
