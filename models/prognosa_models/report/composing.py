"""From a project whose results are current to a manuscript."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from prognosa_models.analyses.fit.analysis import Fit
from prognosa_models.analyses.planning.validation import ValidationSize
from prognosa_models.analyses.validation.new_data import OnNewData
from prognosa_models.document.blocks import Document, Table
from prognosa_models.document.figures import Figure
from prognosa_models.messages import Every, Text, current_language, msg, tr
from prognosa_models.modelling.model_file import parse_model
from prognosa_models.modelling.outcome import Outcome
from prognosa_models.options import shown_fields
from prognosa_models.progress import Progress
from prognosa_models.project.plan import Item as PlanItem
from prognosa_models.project.runner import Runner
from prognosa_models.report import accounts
from prognosa_models.report.checklist import checklist
from prognosa_models.report.contents import exhibits
from prognosa_models.report.manuscript import Grid, Heading, Item, Manuscript, Picture, Prose
from prognosa_models.report.numbering import Citations, Exhibits, before_stop, in_ranges, joined
from prognosa_models.report.sentences import ACCOUNTS, TOPICS, Sentence, as_it_reads, method, reading, said_once

_HEADINGS = {
    "linearity": msg("Linearity"),
    "knots": msg("Number of knots"),
    "landmark_forms": msg("Forms and windows"),
    "patient": msg("An example"),
    "dynamic_patient": msg("An example"),
    "calculator": msg("Bedside calculator"),
    "model_file": msg("Model file"),
}
# In place of titles that are commands.
_KINDS = {
    "compare": msg("Comparison of models"),
    "update": msg("Updated models"),
    "external_equation": msg("Published equation"),
    "external_risks": msg("Existing predictions"),
}


def _called(id: str, blocks: Sequence[Table | Figure]) -> list[Table | Figure]:
    """The one of that id with its continuations, or else all those whose ids qualify it."""
    own = [block for block in blocks if re.fullmatch(rf"{re.escape(id)}(:\d+)?", block.id)]
    return own or [block for block in blocks if block.id.partition(":")[0] == id]


class Composer:
    def __init__(self, runner: Runner, analyses: Sequence[str]) -> None:
        self._runner, self._project, self._plan, self._analyses = runner, runner.project, runner.project.plan, analyses
        assert all(map(self._project.is_current, analyses))
        self._documents = {name: self._project.document(name) for name in analyses}
        self._citations, self._exhibits = Citations(), Exhibits(self._project, analyses)
        self._covered: defaultdict[str, list[str]] = defaultdict(list)
        self._owners: defaultdict[tuple[type, str], list[str]] = defaultdict(list)
        for name, document in self._documents.items():
            for block in exhibits(document):
                self._owners[type(block), str(block.title)].append(name)
        self._needed = [PlanItem("analysis", name) for name in analyses]
        for item in self._needed:
            self._needed += [needed for needed in self._plan.needs(item) if needed not in self._needed]

    def manuscript(self, progress: Progress) -> Manuscript:
        said = {name: self._account(name) for name in self._analyses}
        items: list[Item] = [Heading(tr("Methods"), 1), *self._methods([*self._background(progress), *said.values()])]
        items.append(Heading(tr("Results"), 1))
        supplement: list[Item] = []
        headings = self._headings()
        for name in self._analyses:
            progress(1)
            placed: dict[str, list[Grid | Picture]] = {"main": [], "supplement": []}
            prose = self._results(name, headings[name], [each for each in said[name] if each.topic is None], placed)
            items += [Heading(headings[name], 2), *prose, *placed["main"]]
            supplement += [Heading(headings[name], 2), *placed["supplement"]] if placed["supplement"] else []
        items += (
            [Heading(tr("References"), 1), *(Prose(text, "reference") for text in self._citations.references())]
            if self._citations.cited
            else []
        )
        items += [Heading(tr("Supplementary material"), 1, True), *supplement] if supplement else []
        if self._plan.report.checklist:
            items += [*checklist(self._covered), *self._cautions(headings, items)]
        return Manuscript(self._plan.report.title or str(self._title()), current_language(), items)

    def _account(self, name: str) -> list[Sentence]:
        options = self._plan.analysis[name]
        return [
            *accounts.subject.introduction(options, self._plan),
            *ACCOUNTS.get(type(options), as_it_reads)(
                options, self._project.results[name].result, self._documents[name]
            ),
        ]

    def _background(self, progress: Progress) -> Iterator[Iterable[Sentence]]:
        """Whatever the analyses rest on is described, whether or not its own result is in the report."""
        plan = self._plan
        for item in (item for item in plan.items() if item in self._needed):
            if item.section == "data":
                yield accounts.cohort.preparation(item.name, self._runner.dataset(item.name, progress))
            elif item.section == "model" and (text := plan.model[item.name].file):
                yield accounts.development.from_file(item.name, parse_model(text))
            elif item.section == "model" and self._is_fitted(item):
                fit = Fit(model=item.name)
                stored = (
                    self._project.results[name]
                    for name, each in plan.analysis.items()
                    if each == fit and self._project.is_current(name)
                )
                own = next(stored, None)
                yield accounts.development.development(
                    item.name, own.result if own else fit.compute(self._runner, progress)
                )
        versions = Every(sorted({self._project.results[name].version for name in self._analyses}))
        yield [
            method(
                "software",
                msg(
                    "Analyses were done in Prognosa {version}. We report 95% confidence intervals and two-sided P "
                    "values.",
                    version=versions,
                ),
            ),
            *[method("software", msg("A TRIPOD+AI checklist accompanies this report."), "tripod")]
            * plan.report.checklist,
        ]

    def _is_fitted(self, model: PlanItem) -> bool:
        """Some analyses take no more than a model's rows."""
        users = (item for item in self._needed if item.section == "analysis" and model in self._plan.needs(item))
        return any(
            self._plan.analysis[item.name].kind not in ("flow_chart", "trajectories", "stacked_data") for item in users
        )

    def _methods(self, sources: Sequence[Iterable[Sentence]]) -> Iterator[Item]:
        """A paragraph for each data set, model and validation. Under the other topics nothing is said twice."""
        listed = [[*each] for each in sources]
        for topic, title in TOPICS.items():
            paragraphs = [own for each in listed if (own := [s for s in each if s.topic == topic])]
            if topic not in ("data", "size", "model", "validation") and paragraphs:
                paragraphs = [said_once(s for each in paragraphs for s in each)]
            yield from [Heading(str(title), 2)] * bool(paragraphs)
            for sentences in paragraphs:
                for sentence in sentences:
                    self._cover(sentence, tr("{name}: {detail}", name=msg("Methods"), detail=title))
                yield Prose(joined(self._citations.added(str(each.text), each.cites) for each in sentences))

    def _results(
        self, name: str, heading: str, sentences: Sequence[Sentence], placed: dict[str, list[Grid | Picture]]
    ) -> list[Prose]:
        waiting, labels = exhibits(self._documents[name]), dict[int, str]()

        def mention(blocks: Iterable[Table | Figure]) -> Every:
            for block in (blocks := [*blocks]):
                if id(block) not in labels:
                    labels[id(block)] = self._exhibits.add(name, block, self._caption(name, block), placed)
            return Every(filter(None, (labels[id(block)] for block in blocks)))

        texts: list[tuple[bool, str]] = []
        for sentence in sentences:
            shown = mention(b for own in sentence.shows for b in _called(own, waiting))
            texts.append(
                (
                    sentence.formula,
                    before_stop(str(sentence.text), tr("{name} ({unit})", name="", unit=shown))
                    if shown
                    else str(sentence.text),
                )
            )
            for where in shown or [tr("{name}: {detail}", name=msg("Results"), detail=heading)]:
                self._cover(sentence, str(where))
        if rest := mention(block for block in waiting if id(block) not in labels):
            texts.append((False, tr("Further results are in {names}.", names=in_ranges(map(str, rest)))))
        runs = ((formula, [text for _, text in run]) for formula, run in groupby(texts, lambda each: each[0]))
        return [Prose("\n".join(run), "formula") if formula else Prose(joined(run)) for formula, run in runs]

    def _cover(self, sentence: Sentence, where: str) -> None:
        for item in sentence.items:
            self._covered[item] += [where] * (where not in self._covered[item])

    def _caption(self, name: str, block: Table | Figure) -> Text:
        """Where several analyses have one of this title, it says whose it is."""
        if len(self._owners[type(block), str(block.title)]) == 1:
            return block.title
        owners = self._owners[type(block), str(block.title)]
        return msg("{name} ({unit})", name=block.title, unit=self._apart(name, owners))

    def _apart(self, name: str, others: Sequence[str]) -> Text:
        """What tells an analysis from the others: its model or its kind, sooner than a name such as "Fit 2"."""
        own, rest = self._plan.analysis[name], [self._plan.analysis[each] for each in others if each != name]
        if all(each.kind != own.kind for each in rest):
            return _KINDS.get(own.kind) or _HEADINGS.get(own.kind, own.title)
        for field in ("model", "data"):
            if (value := getattr(own, field, None)) and all(getattr(each, field, None) != value for each in rest):
                return str(value)
        for field, shown in shown_fields(type(own)).items():
            if shown.choices and all(getattr(each, field, None) != getattr(own, field) for each in rest):
                return shown.choices.get(getattr(own, field), name)
        return name

    def _headings(self) -> dict[str, str]:
        own = {
            name: str(_HEADINGS.get(self._plan.analysis[name].kind, each.title))
            for name, each in self._documents.items()
        }
        alike = {text: [name for name in own if own[name] == text] for text in own.values()}
        return {
            name: tr("{name} ({unit})", name=text, unit=self._apart(name, alike[text])) if alike[text][1:] else text
            for name, text in own.items()
        }

    def _outcomes(self) -> list[Outcome]:
        found = (getattr(self._project.results[name].result.facts, "outcome", None) for name in self._analyses)
        return [each for each in found if isinstance(each, Outcome)]

    def _placeholders(self) -> Iterator[str]:
        for outcome in self._outcomes():
            if outcome.unnamed:
                yield tr(
                    "The outcome is called {name}. Give it a name in the Model panel, under Advanced, and write the "
                    "report again.",
                    name=outcome.name,
                )
            if outcome.kind == "cox" and not outcome.time_unit:
                yield tr("Times are in “time units”. Name the unit of time, and write the report again.")

    def _shortfalls(self) -> Iterator[str]:
        """Of each external validation, against the sample size that the same report says it needs."""
        results = [(self._plan.analysis[name], self._project.results[name].result) for name in self._analyses]
        planned = [
            found.tables["criteria"]["required"]["n"] for own, found in results if isinstance(own, ValidationSize)
        ]
        for own, found in results:
            if (
                planned
                and isinstance(own, OnNewData)
                and (used := found.tables["summary"]["n"]["value"]) < min(planned)
            ):
                yield tr(
                    "The validation in “{data}” used {used} patients, and the sample-size calculation called for "
                    "{needed}.",
                    data=own.data,
                    used=int(used),
                    needed=int(min(planned)),
                )

    def _title(self) -> Text:
        event = next((outcome.name for outcome in self._outcomes()), None)
        return msg("Statistical report on {event}", event=event) if event else msg("Statistical report")

    def _cautions(self, headings: dict[str, str], written: Sequence[Item]) -> Iterator[Item]:
        warned: dict[str, Document] = {name: each for name, each in self._documents.items() if reading(each, "warning")}
        unnamed = [*dict.fromkeys((*self._placeholders(), *self._shortfalls()))]
        prose = "".join(item.text for item in written if isinstance(item, Prose))
        if current_language() == "en" and re.search("[\u4e00-\u9fff]", prose):
            unnamed.append(
                tr("Some names are in Chinese. In the Data panel, give those variables labels and recode their levels.")
            )
        if warned or unnamed:
            yield Heading(tr("For the authors to check"), 1, True)
            yield Prose(
                tr(
                    "The program gave these warnings. Resolve them, or discuss them as limitations; then remove this "
                    "page."
                )
            )
        yield from map(Prose, unnamed)
        for name, document in warned.items():
            yield Heading(headings[name], 2)
            yield from (Prose(str(text)) for text in reading(document, "warning"))
