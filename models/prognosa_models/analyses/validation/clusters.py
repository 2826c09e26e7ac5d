"""Internal-external cross-validation: each cluster is left out in turn, and the validations are pooled."""

from collections.abc import Collection
from typing import Annotated, Literal

import numpy as np

from prognosa_models.analyses.base import Inputs, Numbers, Result
from prognosa_models.analyses.validation.clusters_document import SCALES, ClusterFacts, present_clusters
from prognosa_models.analyses.validation.cross_validation import require_most
from prognosa_models.analyses.validation.facts import unusable
from prognosa_models.analyses.validation.names import MEASURES
from prognosa_models.analyses.validation.setting import Setting, levels_of
from prognosa_models.analyses.validation.subject import OfOwnData, Subject
from prognosa_models.analyses.validation.tables import of_part, tables_as_they_stand
from prognosa_models.messages import InputError, Text, concerning, msg
from prognosa_models.modelling.schemes import Summary, held_out
from prognosa_models.modelling.study import essentials, large_enough
from prognosa_models.options import Shown
from prognosa_models.progress import Progress, part
from prognosa_models.stats.arrays import Indices
from prognosa_models.stats.glm import expit
from prognosa_models.stats.measures.measure import Estimated
from prognosa_models.stats.measures.sample import Sample
from prognosa_models.stats.pooling import pool

_MOST_CLUSTERS = 200


class InternalExternal(OfOwnData):
    title = msg("Internal-external validation")
    help = msg(
        "Leaves out each centre in turn, tests on it a model built from the others, and pools the results. It shows "
        "how performance varies from place to place, and wastes no patients."
    )
    facts = ClusterFacts

    kind: Literal["internal_external"] = "internal_external"
    cluster: Annotated[
        str,
        Shown(
            msg("Centre"),
            msg("The column that names each patient's centre, region, study or period."),
            picks="column",
            of="data",
            kinds=("categorical", "identifier"),
        ),
    ]

    def steps(self) -> list[Text]:
        return [
            msg(
                "Leave out each level of {name} in turn, and build “{model}” again from the rest.",
                name=self.cluster,
                model=self.model,
            ),
            msg("Test each of these models in the centre that it has not seen."),
            msg("Pool the centres by random effects, and give the range to expect in a new one."),
        ]

    def _clusters(self, subject: Subject, setting: Setting) -> tuple[Indices, tuple[str, ...], list[str]]:
        """Each row's cluster, their names, and those that are too small."""
        data, cohort = subject.data, subject.cohort
        with concerning("cluster"):
            position, names = levels_of(data, self.cluster, cohort.rows, _MOST_CLUSTERS)
            coded = (term for term in (*cohort.terms, cohort.strata) if term and term.form == "categorical")
            if any(term.variable == data[self.cluster].name for term in coded):
                raise InputError(
                    "The model has a level for each “{name}”, so it cannot predict for one that is left out. Take it "
                    "out of the model.",
                    name=self.cluster,
                )
            main = setting.observed.until(self.horizon)
            small = [
                name for at, name in enumerate(names) if not large_enough(main.take(np.flatnonzero(position == at)))
            ]
            if len(names) - len(small) < 2:
                raise InputError(
                    "Fewer than two levels of “{name}” have enough patients and events to estimate.", name=self.cluster
                )
        return position, names, small

    def check(self, inputs: Inputs, progress: Progress) -> list[Text]:
        subject, setting = self.prepared(inputs, progress)
        _, names, small = self._clusters(subject, setting)
        lines = [*setting.described(), msg("Centres: {count}.", count=len(names))]
        return lines + [msg("Too small to estimate: {names}.", names=small)] * bool(small)

    def compute(self, inputs: Inputs, progress: Progress) -> Result[ClusterFacts]:
        subject, setting = self.prepared(inputs, part(progress, 0, 0.1))
        cohort = subject.cohort
        position, names, _ = self._clusters(subject, setting)
        held = held_out(subject.repeater, position, max(setting.horizons, default=0), part(progress, 0.1, 0.6))
        require_most([*held.faults.values()], len(names), cohort)
        tested, forecast = setting, held.forecast
        if held.counts is not None:
            some, forecast = cohort.take(held.counts[0] > 0), forecast.take(np.flatnonzero(held.counts))
            tested = self.setting(some, subject.data, some.observed, *subject.models)
        study = self.study(tested, [forecast])
        tables = tables_as_they_stand(study, forecast, part(progress, 0.6, 0.85))
        parts = {"": (np.arange(len(cohort)), setting.observed.until(self.horizon))}
        parts |= {
            f":horizon={time:.10g}": (parts[""][0], setting.observed.until(time)) for time in setting.horizons[1:]
        }
        parts |= {f":landmark={time:.10g}": setting.landmarks[time] for time in tested.facts.landmarks}
        for suffix, (rows, observed) in parts.items():
            sample = Sample(observed, held.forecast.at(observed.horizon).take(rows))
            clusters = _by_cluster(sample, position[rows], names, held.faults, part(progress, 0.85, 1))
            tables |= {f"clusters{suffix}": clusters, f"pooled{suffix}": _pooled(clusters)}
        facts = dict(tested.facts, unusable=unusable(held.faults.values(), cohort), recipe=cohort.recipe)
        facts |= {"cluster": subject.data[self.cluster].title}
        facts |= {"unfitted": [names[at] for at in held.faults], "unclustered": int((position < 0).sum())}
        return Result(ClusterFacts.model_validate(facts), tables)

    present = staticmethod(present_clusters)


@np.errstate(all="ignore")
def _by_cluster(
    sample: Sample, position: Indices, names: tuple[str, ...], faults: Collection[int], progress: Progress
) -> Numbers:
    table: list[tuple[str, dict[str, float]]] = []
    whole, predicted = sample.observed, sample.predicted
    for at, name in enumerate(names):
        progress(at / len(names))
        if not len(rows := np.flatnonzero(position == at)):
            table.append((name, {"n": 0.0}))
            continue
        observed = whole.take(rows)
        row = {"n": float(len(rows))} | ({} if observed.kind == "linear" else {"events": observed.counts[0]})
        usable = at not in faults and large_enough(observed)
        for id, measure in essentials(Sample(observed, predicted.take(rows))) if usable else ():
            found = of_part(Summary.of(Estimated.of(measure, observed.cluster, observed.robust)))
            row |= {id: found.pop("estimate")} | {f"{id}_{end}": value for end, value in found.items()}
        table.append((name, row))
    return Numbers.of_rows(table)


@np.errstate(all="ignore")
def _pooled(clusters: Numbers) -> Numbers:
    rows = []
    for measure in (name for name in MEASURES if name in clusters.columns):
        value, se, scale = clusters.columns[measure], clusters.columns[f"{measure}_se"], SCALES.get(measure)
        if scale:
            odds = 1 - value if scale == "logit" else 1
            value, se = np.log(value / odds), se / (value * odds)
        if (known := np.isfinite(value + se) & (se > 1e-12)).sum() >= 2:
            row = pool(value[known], se[known])._asdict()
            for end in (name for name in row if scale and name not in ("tau2", "i2")):
                row[end] = float((expit if scale == "logit" else np.exp)(np.array(row[end])))
            rows.append((measure, row | {"clusters": int(known.sum())}))
    return Numbers.of_rows(rows)
