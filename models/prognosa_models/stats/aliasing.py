"""Which combinations of a model's columns a sample can estimate, when some columns repeat others or do not vary."""

from dataclasses import dataclass

import numpy as np

from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Flags, Floats, Indices, row_blocks

_NEGLIGIBLE = 1e-9
_ALIASED = 1e-6


@dataclass(frozen=True, eq=False)
class Span:
    """The columns of x @ `basis` are independent, and carry all that x does."""

    basis: Floats
    scale: Floats
    null: Floats
    """Orthonormal directions in which x / `scale` does not vary."""

    @staticmethod
    def of(x: Floats, stratum: Indices, progress: Progress) -> Span:
        """Only variation within a stratum counts."""
        means = np.column_stack([np.bincount(stratum, column) for column in x.T]) / np.bincount(stratum)[:, None]
        root = np.zeros((x.shape[1],) * 2)
        for rows in row_blocks(len(x)):
            progress(rows.start / len(x))
            root = np.asarray(np.linalg.qr(np.vstack([root, x[rows] - means[stratum[rows]]]), mode="r"))
        spread, size = np.linalg.norm(root, axis=0) / np.sqrt(len(x)), np.abs(means).max(axis=0)
        varies = spread > _NEGLIGIBLE * size
        scale = np.where(varies, spread, np.where(size > 0, size, 1))
        _, values, vectors = np.linalg.svd(root * varies / scale / np.sqrt(len(x)))
        kept = values > _NEGLIGIBLE
        return Span(vectors[kept].T / values[kept] / scale[:, None], scale, vectors[~kept].T)

    def estimable(self, contrasts: Floats) -> Flags:
        scaled = contrasts / self.scale
        found: Flags = np.linalg.norm(scaled @ self.null, axis=1) <= _ALIASED * np.linalg.norm(scaled, axis=1)
        return found

    def testable(self, columns: Indices) -> Floats:
        """Rows × `basis`: as many independent combinations of these columns' coefficients as can be estimated."""
        mixes, values, _ = np.linalg.svd(self.null[columns])
        rows: Floats = mixes[:, int((values > _ALIASED).sum()) :].T @ (self.basis * self.scale[:, None])[columns]
        return rows
