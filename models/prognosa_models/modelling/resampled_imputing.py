"""Repeat a recipe that imputes. Each sample is imputed from its own patients alone, and every patient is scored by the
rule for a new patient, in which the outcome has no part."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prognosa_models.messages import InputError
from prognosa_models.modelling.cohort import Cohort
from prognosa_models.modelling.fitting import Fitting
from prognosa_models.modelling.forecast import Forecast, forecast_of
from prognosa_models.modelling.imputing import Imputer
from prognosa_models.modelling.learning import Learner, chosen_forms
from prognosa_models.modelling.prediction import Patients
from prognosa_models.modelling.resampled import Fault, Repeater
from prognosa_models.progress import Progress
from prognosa_models.stats.arrays import Flags, Floats, Indices, weighted_gram
from prognosa_models.stats.imputation import with_expected
from prognosa_models.stats.regression import NotEstimable

# The noise of one imputation averages out over bootstrap resamples. A fold is used once, so it takes several.
IMPUTATIONS_PER_FOLD = 5


@dataclass(frozen=True, eq=False)
class ImputingRepeater(Repeater):
    """A model is, for each cause, the linear predictor in the sample as imputed, and then that of the scoring rule."""

    @cached_property
    def _imputer(self) -> Imputer:
        return Imputer.of(self.candidates)

    def _lacking(self, cohort: Cohort) -> Flags:
        assert self.candidates.gaps
        known = np.zeros(len(cohort), bool)
        return cohort.design.lacking([self.candidates.gaps.lacking.get(term.variable, known) for term in cohort.terms])

    def batch_size(self, shrunk: bool = True) -> int:
        return min(super().batch_size(shrunk), 25)

    @cached_property
    def own(self) -> Floats:
        return np.tile(super().own, 2)

    def predictors(self, models: Floats) -> tuple[Sequence[Floats], Sequence[Floats]]:
        fitted, scoring = (np.hsplit(half, 1 + bool(self.full.rival)) for half in np.hsplit(models, 2))
        return fitted, scoring

    def forecast(self, models: Floats, counts: Floats, progress: Progress, rows: Indices | None = None) -> Forecast:
        if models is not self.own:
            return super().forecast(models, counts, progress, rows)
        model, cohort = self.full.predictor, self.full.cohort
        patients = Patients.of(model, cohort.design.matrix(cohort.values), cohort.follow_up.stratum, cohort.offset)
        whole = forecast_of(model, patients.expecting(model, self._lacking(cohort)), progress)
        return whole if rows is None else whole.take(rows)

    def _unshrunk(self, counts: Floats, progress: Progress) -> tuple[Floats, dict[int, Fault]]:
        models, faults = np.zeros((len(counts), self.own.shape[1])), {}
        for at, sample in enumerate(counts):
            try:
                models[at] = self._fitted(sample, progress)
            except NotEstimable as failure:
                faults[at] = Fault(failure.failure, self._blamed(failure, plain=False))
            except LookupError, InputError:
                faults[at] = Fault("collinear", ())
        return models, faults

    def _fitted(self, counts: Floats, progress: Progress) -> Floats:
        imputer, draws = (
            self._imputer,
            min(self.candidates.recipe.imputations, IMPUTATIONS_PER_FOLD if counts.max() == 1 else 1),
        )
        draw, drawn = imputer.of_sample(counts), counts[imputer.order]
        completed = [draw((zlib.crc32(drawn[drawn > 0].tobytes()), at), progress) for at in range(draws)]
        found = np.zeros((2, 1 + bool(self.full.rival), len(counts)))
        for cohort in completed:
            for cause in range(found.shape[1]):
                learnt = Learner(cohort.other_cause if cause else cohort).learn(counts, progress)
                if not learnt.kept:
                    continue
                final, first = (chosen_forms(each, learnt).only(learnt.kept) for each in (cohort, completed[0]))
                x, lacking = final.design.matrix(final.values), self._lacking(final)
                x -= (centre := counts @ x / counts.sum())
                covariance = weighted_gram(x, counts / counts.sum())
                scale = np.where((sd := np.sqrt(np.diag(covariance))) > 0, sd, 1)
                coefficients = (
                    np.linalg.lstsq(x / scale, learnt.predictor - counts @ learnt.predictor / counts.sum())[0] / scale
                )
                found[0, cause] += (first.design.matrix(first.values) - centre) @ coefficients
                found[1, cause] += with_expected(x, lacking, covariance) @ coefficients
        return found.ravel() / draws


def repeater_of(candidates: Cohort, full: Fitting) -> Repeater:
    return (ImputingRepeater if candidates.gaps else Repeater)(candidates, full)
