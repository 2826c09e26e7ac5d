"""The columns of a model: its terms, then their interactions, then their products with time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from prognosa_models.messages import Text, msg
from prognosa_models.modelling.terms import FixedTerm
from prognosa_models.progress import Progress, silent
from prognosa_models.stats.arrays import Flags, Floats, Indices, products
from prognosa_models.stats.splines import spline_basis

_ROWS_AT_ONCE = 16_384


@dataclass(frozen=True)
class Block:
    """Columns that enter or leave a model together."""

    id: str
    title: Text
    terms: tuple[int, ...]
    """The one or two terms that it is made from."""
    over_time: bool
    columns: slice
    names: tuple[str, ...]


@dataclass(frozen=True)
class Design:
    terms: tuple[FixedTerm, ...]
    interactions: tuple[tuple[int, int], ...] = ()
    varying: tuple[int, ...] = ()
    """The terms whose effect is a restricted cubic spline of time."""
    time_knots: tuple[float, ...] = ()

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        """The first are the terms themselves, so that `blocks[at]` belongs to `terms[at]`."""
        times = tuple("time" + "'" * column for column in range(len(self.time_knots) - 1))
        parts = [*(((at,), False) for at in range(len(self.terms))), *((pair, False) for pair in self.interactions)]
        blocks: list[Block] = []
        for members, over_time in (*parts, *(((at,), True) for at in self.varying)):
            terms = [self.terms[at] for at in members]
            names = tuple(map("*".join, product(*(term.column_names for term in terms), *[times] * over_time)))
            titles: list[Text] = [*(term.title for term in terms), *[msg("time")] * over_time]
            first, *second = titles
            title = msg("{first} × {second}", first=first, second=second[0]) if second else first
            id, start = (
                "*".join([*(term.variable for term in terms), *["time"] * over_time]),
                blocks[-1].columns.stop if blocks else 0,
            )
            blocks.append(Block(id, title, tuple(members), over_time, slice(start, start + len(names)), names))
        return tuple(blocks)

    @property
    def fixed_blocks(self) -> tuple[Block, ...]:
        """Those that do not change over time."""
        return self.blocks[: len(self.terms) + len(self.interactions)]

    @property
    def names(self) -> list[str]:
        return [name for block in self.blocks for name in block.names]

    @property
    def size(self) -> int:
        return self.blocks[-1].columns.stop if self.blocks else 0

    @property
    def varying_columns(self) -> Indices:
        return np.array(
            [column for at in self.varying for column in range(self.size)[self.blocks[at].columns]], np.intp
        )

    def position(self, variable: str) -> int | None:
        return next((at for at, term in enumerate(self.terms) if term.variable == variable), None)

    def partners(self, at: int) -> list[int]:
        return [first if second == at else second for first, second in self.interactions if at in (first, second)]

    def columns_of(self, at: int, nonlinear: bool = False) -> Indices:
        """Every column that a term takes part in, or only those with one of its non-linear columns."""
        found = []
        for block in self.blocks:
            if at in block.terms:
                shape = [len(self.terms[member].column_names) for member in block.terms]
                grid = np.arange(self.size)[block.columns].reshape(*shape, -1)
                found.append(np.moveaxis(grid, block.terms.index(at), 0)[int(nonlinear) :].ravel())
        return np.sort(np.concatenate(found))

    def matrix(self, values: Sequence[Floats], progress: Progress = silent) -> Floats:
        """Rows × the columns that do not change over time, from each term's encoded values."""
        x = np.empty((len(values[0]), self.fixed_blocks[-1].columns.stop))
        for start in range(0, len(x), _ROWS_AT_ONCE):
            progress(start / len(x))
            rows = slice(start, start + _ROWS_AT_ONCE)
            bases = [term.basis(encoded[rows]) for term, encoded in zip(self.terms, values, strict=True)]
            pairs = [products(bases[first], bases[second]) for first, second in self.interactions]
            x[rows] = np.concatenate([basis.T for basis in (*bases, *pairs)]).T
        return x

    def lacking(self, flags: Sequence[Flags]) -> Flags:
        """The cells of `matrix` that are unknown, from the rows that lack each term."""
        by_block = [np.logical_or.reduce([flags[at] for at in block.terms]) for block in self.fixed_blocks]
        return np.repeat(np.column_stack(by_block), [len(block.names) for block in self.fixed_blocks], axis=1)

    def typical(self, given: Mapping[int, ArrayLike]) -> Floats:
        """`matrix` for patients who have the given values of some terms, and are typical in the rest."""
        values = (np.array(given.get(at, term.typical), float, ndmin=1) for at, term in enumerate(self.terms))
        return self.matrix(np.broadcast_arrays(*values))

    def time_basis(self, times: ArrayLike) -> Floats:
        return spline_basis(np.array(times, float, ndmin=1), self.time_knots)

    def at_time(self, x: Floats, times: ArrayLike) -> Floats:
        """All columns, for rows of `matrix` at one time or each at its own. One row serves for many times too."""
        if not self.varying:
            return x
        g = self.time_basis(times)
        x, g = (np.broadcast_to(array, (max(len(x), len(g)), array.shape[1])) for array in (x, g))
        return np.hstack([x, products(x[:, self.varying_columns], g)])

    def with_term(self, at: int, term: FixedTerm) -> Design:
        return replace(self, terms=(*self.terms[:at], term, *self.terms[at + 1 :]))

    def only(self, blocks: Iterable[int]) -> tuple[Design, list[int]]:
        """These blocks and the terms that they are made from; and where those terms stand here."""
        chosen = [self.blocks[at] for at in sorted(blocks)]
        kept = sorted({at for block in chosen for at in block.terms})
        pairs = tuple((kept.index(b.terms[0]), kept.index(b.terms[1])) for b in chosen if len(b.terms) == 2)
        varying = tuple(kept.index(block.terms[0]) for block in chosen if block.over_time)
        return Design(tuple(self.terms[at] for at in kept), pairs, varying, self.time_knots * bool(varying)), kept
