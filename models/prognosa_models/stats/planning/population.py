"""The patients that a validation will meet, as a grid over which every expectation is a sum."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from prognosa_models.stats.arrays import Floats
from prognosa_models.stats.glm import expit
from prognosa_models.stats.measures.curve import quantiles

Link = Literal["logistic", "cox"]
_NODES = 401
_Z = np.linspace(-6.5, 6.5, _NODES)
_NORMAL = np.exp(-(_Z**2) / 2) / np.exp(-(_Z**2) / 2).sum()


def royston_d_of(c: float) -> float:
    """Jinks, Royston and Parmar (BMC Med Res Methodol 2015)."""
    return 5.5 * (c - 0.5) + 10.26 * (c - 0.5) ** 3


def risk_of(link: Floats, kind: Link) -> Floats:
    return expit(link) if kind == "logistic" else -np.expm1(-np.exp(np.minimum(link, 6)))


def link_of(risk: Floats, kind: Link, complement: Floats | None = None) -> Floats:
    """`complement` is 1 − risk, where that is known more exactly."""
    risk, rest = np.maximum(risk, 1e-300), np.maximum(1 - risk if complement is None else complement, 1e-300)
    linked: Floats = np.log(risk / rest) if kind == "logistic" else np.log(np.where(risk < 1e-8, risk, -np.log(rest)))
    return linked


@dataclass(frozen=True, eq=False)
class Spread:
    """Of the predictions: increasing values of the link, and the share of patients at each."""

    link: Floats
    mass: Floats

    @staticmethod
    def normal(mean: float, sd: float, skewness: float = 0) -> Spread:
        """With skewness, Pearson's type III: a shifted gamma distribution."""
        from scipy.special import gammainccinv, ndtr

        if abs(skewness) < 1e-3:
            return Spread(mean + sd * _Z, _NORMAL)
        shape, sign = 4 / skewness**2, np.sign(skewness)
        return Spread(mean + sd * sign * (gammainccinv(shape, ndtr(-sign * _Z)) - shape) / np.sqrt(shape), _NORMAL)

    @staticmethod
    def beta(a: float, b: float, kind: Link) -> Spread:
        from scipy.special import betaincinv, ndtr

        return Spread(link_of(betaincinv(a, b, ndtr(_Z)), kind, betaincinv(b, a, ndtr(-_Z))), _NORMAL)

    @staticmethod
    def binormal(c: float, prevalence: float) -> Spread:
        """Calibrated log odds that are normal, with one variance, in those with the outcome and in those without."""
        from scipy.special import ndtri

        apart = np.sqrt(2) * ndtri(c)
        x = np.linspace(-6.5, 6.5 + apart, _NODES)
        mass = (1 - prevalence) * np.exp(-(x**2) / 2) + prevalence * np.exp(-((x - apart) ** 2) / 2)
        return Spread(np.log(prevalence / (1 - prevalence)) + apart * (x - apart / 2), mass / mass.sum())

    @staticmethod
    def of_values(link: Floats, weight: Floats) -> Spread:
        """Patients of like prediction go together, at their mean."""
        cuts = np.unique(quantiles(link, np.linspace(0, 1, _NODES)[1:-1], weight))
        node = np.searchsorted(cuts, link)
        mass, total = np.bincount(node, weight), np.bincount(node, weight * link)
        return Spread(total[mass > 0] / mass[mass > 0], mass[mass > 0] / mass.sum())

    def mean_risk(self, kind: Link) -> float:
        return float(risk_of(self.link, kind) @ self.mass)

    def shifted_to(self, risk: float, kind: Link) -> Spread:
        from scipy.optimize import brentq

        reach = 50 + np.abs(self.link).max()
        shift = brentq(lambda shift: risk_of(self.link + shift, kind) @ self.mass - risk, -reach, reach, xtol=1e-12)
        return replace(self, link=self.link + shift)

    @cached_property
    def _edges(self) -> tuple[Floats, Floats]:
        """The distribution function, straight between the midpoints of the nodes."""
        link = self.link
        return np.concatenate([link[:1], (link[1:] + link[:-1]) / 2, link[-1:]]), np.append(0, np.cumsum(self.mass))

    def quantiles(self, shares: Floats) -> Floats:
        return np.interp(shares, self._edges[1], self._edges[0])

    def below(self, link: Floats) -> Floats:
        return np.interp(link, *self._edges)

    def above(self, link: float) -> Floats:
        """The share of each node that lies above."""
        edges = self._edges[0]
        return (
            np.clip((edges[1:] - link) / np.maximum(np.diff(edges), 1e-300), 0, 1)
            if len(edges) > 40
            else (self.link >= link).astype(float)
        )


@dataclass(frozen=True, eq=False)
class Population:
    """Event times are exponential for each patient, and so is censoring."""

    kind: Link
    spread: Spread
    truth: Floats
    """The link of the true risk, by the horizon, at each node."""
    censoring: float = 0
    """Its rate times the horizon."""

    @cached_property
    def risk(self) -> Floats:
        return risk_of(self.truth, self.kind)

    @property
    def overall(self) -> float:
        return float(self.risk @ self.spread.mass)

    def survival(self, times: Floats) -> Floats:
        """Nodes × times, which are shares of the horizon."""
        return np.exp(-np.outer(np.exp(np.minimum(self.truth, 6)), times))
