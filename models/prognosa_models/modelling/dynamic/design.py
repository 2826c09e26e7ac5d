"""The columns of a landmark supermodel: its terms, their products with the landmark, and the baseline's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from prognosa_models.messages import msg
from prognosa_models.modelling.design import Block, Design
from prognosa_models.modelling.forms import Term
from prognosa_models.progress import Progress, silent
from prognosa_models.stats.arrays import Floats, products
from prognosa_models.stats.splines import spline_basis


@dataclass(frozen=True)
class Shape:
    """How a term's effect, or without a term the baseline, changes with the landmark over the last landmark."""

    term: int | None
    degree: int = 0
    knots: tuple[float, ...] = ()

    @staticmethod
    def of(at: int, term: Term, landmarks: Floats) -> Shape:
        """A spline's knots are spread evenly from a tenth to nine tenths of the way."""
        knots = np.quantile(landmarks / landmarks[-1], np.linspace(0.1, 0.9, term.landmark_knots or 0))
        return Shape(at, term.landmark_degree, tuple(knots.tolist()))

    @property
    def names(self) -> list[str]:
        powers = ["landmark" + f"^{power}" * (power > 1) for power in range(1, self.degree + 1)]
        return powers or ["landmark" + "'" * column for column in range(len(self.knots) - 1)]

    def basis(self, share: Floats) -> Floats:
        return (
            spline_basis(share, self.knots) if self.knots else np.vander(share, self.degree + 1, increasing=True)[:, 1:]
        )


@dataclass(frozen=True)
class LandmarkDesign(Design):
    """Its values have the landmark after those of the terms."""

    shapes: tuple[Shape, ...] = ()
    last: float = 1.0

    @cached_property
    def plain(self) -> Design:
        return Design(self.terms, self.interactions)

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        blocks = [*self.plain.blocks]
        for shape in self.shapes:
            terms = [] if shape.term is None else [self.terms[shape.term]]
            names = tuple(map("*".join, product(*(term.column_names for term in terms), shape.names)))
            title = (
                msg("{first} × {second}", first=terms[0].title, second=msg("landmark"))
                if terms
                else msg("Baseline by landmark")
            )
            id, start = "*".join([*(term.variable for term in terms), "landmark"]), blocks[-1].columns.stop
            blocks.append(
                Block(
                    id,
                    title,
                    () if shape.term is None else (shape.term,),
                    False,
                    slice(start, start + len(names)),
                    names,
                )
            )
        return tuple(blocks)

    @property
    def fixed_blocks(self) -> tuple[Block, ...]:
        return self.blocks

    def matrix(self, values: Sequence[Floats], progress: Progress = silent) -> Floats:
        x, share = np.empty((len(values[0]), self.size)), values[-1] / self.last
        x[:, : self.plain.size] = self.plain.matrix(values[:-1], progress)
        for shape, block in zip(self.shapes, self.blocks[len(self.plain.blocks) :], strict=True):
            progress(1)
            basis = shape.basis(share)
            x[:, block.columns] = (
                basis if shape.term is None else products(x[:, self.blocks[shape.term].columns], basis)
            )
        return x

    def typical(self, given: Mapping[int, ArrayLike]) -> Floats:
        """The landmark is given as the term after the last."""
        usual = (*(term.typical for term in self.terms), 0)
        return self.matrix(
            np.broadcast_arrays(*(np.array(given.get(at, v), float, ndmin=1) for at, v in enumerate(usual)))
        )
