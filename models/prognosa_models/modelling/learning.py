"""Every step of a recipe that looks at the outcome, on any sample of the cohort, so that resampling can repeat it."""

from dataclasses import dataclass, field, replace

import numpy as np

from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.design import Design
from prognosa_models.modelling.faults import refusal
from prognosa_models.modelling.fitting import firth_problem
from prognosa_models.modelling.recipe import PENALISED
from prognosa_models.progress import Progress, part, silent
from prognosa_models.stats.arrays import Floats, weighted_gram
from prognosa_models.stats.glm import LinearLikelihood
from prognosa_models.stats.penalised import Path, Penalised
from prognosa_models.stats.regression import Collinear, Whitened, covariance_root, whiten
from prognosa_models.stats.resampling import fold_numbers
from prognosa_models.stats.selection import Removal, Selector, aic, block_slices


def whiten_by_block(cohort: Cohort, progress: Progress = silent) -> Whitened:
    """Each block on its own. An interaction first loses what its two terms explain, or a penalty on it would depend
    on where their zeros lie. Variances are weighted, so that a weight of 2 is penalised as two rows would be."""
    design, weight = cohort.design, cohort.follow_up.weight
    z, root = design.matrix(cohort.values, part(progress, 0, 0.5)), np.sqrt(weight)[:, None]
    centre, scale, transform = weight @ z / len(z), z.std(axis=0), np.zeros((design.size,) * 2)
    z -= centre
    for block in design.blocks:
        progress(0.5 + 0.5 * block.columns.start / design.size)
        columns, direction = z[:, block.columns].copy(), np.eye(design.size)[:, block.columns]
        if len(block.terms) == 2:
            parents = np.r_[tuple(design.blocks[at].columns for at in block.terms)]
            explained = np.linalg.lstsq(z[:, parents] * root, columns * root)[0]
            columns, direction = columns - z[:, parents] @ explained, direction - transform[:, parents] @ explained
        try:
            if (gone := columns.std(axis=0) <= 1e-9 * scale[block.columns]).any():
                raise Collinear(gone.astype(float))
            own = whiten(columns)
        except Collinear as fault:
            raise refusal(cohort, "collinear", direction @ fault.direction) from None
        centred = own.z - weight @ own.z / len(z)
        weighted = covariance_root(weighted_gram(centred, weight) / len(z))
        z[:, block.columns], transform[:, block.columns] = centred @ weighted, direction @ own.transform @ weighted
    return Whitened(z, centre, scale, transform)


@dataclass(frozen=True, eq=False)
class Learnt:
    forms: dict[int, int]
    """For each term with alternatives, the one chosen."""
    aics: dict[int, list[float]]
    """Of each alternative, up to a constant. NaN where it has no estimate."""
    kept: list[int]
    """Blocks."""
    coefficients: list[Floats]
    """Of each block kept, as `whiten_by_block` makes it."""
    predictor: Floats
    removals: list[Removal]
    path: Path | None = None
    penalty: float = np.nan
    shares: Floats | None = None
    """After imputation: of the imputations in which each block was kept."""


def chosen_forms(candidates: Cohort, learnt: Learnt) -> Cohort:
    design = candidates.design
    for at, form in learnt.forms.items():
        design = design.with_term(at, candidates.alternatives[at][form])
    return candidates.with_design(design)


@dataclass(frozen=True, eq=False)
class Learner:
    cohort: Cohort
    _whitened: dict[Design, list[Floats]] = field(default_factory=dict, init=False)

    def _blocks(self, cohort: Cohort, progress: Progress) -> list[Floats]:
        """Worked out once for all samples."""
        if cohort.design not in self._whitened:
            z = whiten_by_block(cohort, part(progress, 0, 0)).z
            self._whitened[cohort.design] = [z[:, block.columns] for block in cohort.design.blocks]
        return self._whitened[cohort.design]

    def learn(self, counts: Floats, progress: Progress) -> Learnt:
        """Raises `NotEstimable`. Each form is chosen with the others at their defaults, so their order is no matter."""
        cohort, recipe = self.cohort, self.cohort.recipe
        selector = Selector(cohort.likelihood, cohort.working_offset, counts, progress)
        defaults = self._blocks(cohort, progress)
        blocks, forms, aics = [*defaults], {}, {}
        for at, terms in cohort.alternatives.items():
            alone = (cohort.with_design(Design((term,)), [cohort.values[at]]) for term in terms)
            alternatives = [self._blocks(each, progress)[0] for each in alone]
            aics[at] = [aic(fit) if fit else np.nan for fit in selector.alternatives(defaults, at, alternatives)]
            forms[at] = int(np.argmin(np.nan_to_num(aics[at], nan=np.inf)))
            blocks[at] = alternatives[forms[at]]

        kept, path, penalty = [*range(len(blocks))], None, np.nan
        removals: list[Removal] = []
        forced = {at for at, term in enumerate(recipe.terms) if term.variable in recipe.forced}
        if recipe.method == "backward":
            held = {
                at: {index for index, block in enumerate(cohort.design.blocks) if at in block.terms and index != at}
                for at in range(len(cohort.terms))
            }
            kept, solution, removals = selector.eliminate(blocks, held, forced)
            coefficients = solution.coefficients
        elif recipe.method in PENALISED:
            coefficients, path, penalty = self._penalise(blocks, forced, counts, progress)
        elif recipe.method == "firth":
            coefficients = firth_problem(cohort, np.hstack(blocks), counts, progress).coefficients
        else:
            coefficients = selector.fit(blocks).coefficients
        parts = {
            at: coefficients[columns]
            for at, columns in zip(kept, block_slices([blocks[at] for at in kept]), strict=True)
        }
        # A term stays, if only with zeros, while an interaction of it does.
        active = {at for at, own in parts.items() if own.any()}
        kept = sorted(active.union(*(cohort.design.blocks[at].terms for at in active)))
        predictor = sum((blocks[at] @ parts[at] for at in kept), start=np.zeros(len(cohort)))
        return Learnt(forms, aics, kept, [parts[at] for at in kept], predictor, removals, path, penalty)

    def _penalise(
        self, blocks: list[Floats], forced: set[int], counts: Floats, progress: Progress
    ) -> tuple[Floats, Path | None, float]:
        """Penalties are given and reported in the outcome's unit, as in glmnet."""
        cohort, recipe, likelihood = self.cohort, self.cohort.recipe, self.cohort.likelihood
        problem = Penalised(
            replace(likelihood, variance=1) if isinstance(likelihood, LinearLikelihood) else likelihood,
            np.hstack(blocks),
            cohort.working_offset,
            cohort.follow_up.weight,
            block_slices(blocks),
            np.isin(range(len(blocks)), [*forced]),
            recipe.method == "lasso",
        )
        if recipe.penalty is not None:
            return problem.at(recipe.penalty / cohort.scale, counts, progress), None, recipe.penalty
        # The copies of a resampled patient share a fold, or each would be predicted from itself.
        fold = fold_numbers(recipe.seed, recipe.folds, cohort.units(), cohort.follow_up.event)
        path = problem.cross_validate(counts, fold, progress)
        chosen = path.best if recipe.penalty_rule == "best" else path.simplest
        path = replace(path, penalties=path.penalties * cohort.scale)
        return path.coefficients[chosen], path, float(path.penalties[chosen])
