"""The project: an immutable value holding the plan, the data as read, and the results."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

from prognosa_models import __version__
from prognosa_models.analyses.base import Analysis, Numbers, Result
from prognosa_models.data.source import Source
from prognosa_models.document.blocks import Document
from prognosa_models.document.figures import Figure
from prognosa_models.document.styling import changed, identity
from prognosa_models.messages import InputError, speaking
from prognosa_models.options import Options
from prognosa_models.project.plan import SECTIONS, Item, Plan, relinked


@dataclass(frozen=True, eq=False)
class Stored:
    key: str
    """Of the analysis when it ran. The result is outdated once the project gives another."""
    result: Result[Any]
    version: str = __version__


@dataclass(frozen=True, eq=False)
class Project:
    plan: Plan = field(default_factory=Plan.model_construct)
    sources: Mapping[str, Source] = field(default_factory=dict)
    results: Mapping[str, Stored] = field(default_factory=dict)
    splits: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """For the digest of each source, every split of it that has had a result. Nothing is ever taken off."""
    _keys: dict[Item, str] = field(default_factory=dict, init=False, repr=False)

    def key(self, item: Item) -> str:
        """A hash of everything that the item's numbers depend on. Names and file locations are not part of it."""
        if item not in self._keys:
            options = relinked(self.plan[item], {needed: self.key(needed) for needed in self.plan.needs(item)})
            if item.section == "data":
                content = self.sources[item.name].digest + options.model_dump_json(include={"variables", "steps"})
            else:
                own = self.plan[item]
                content = options.model_dump_json()
                content += own.model_dump_json() if isinstance(own, Analysis) and own.names_inputs else ""
            self._keys[item] = hashlib.sha256(content.encode()).hexdigest()
        return self._keys[item]

    def is_current(self, analysis: str) -> bool:
        return analysis in self.results and self.results[analysis].key == self.key(Item("analysis", analysis))

    def with_item(self, item: Item, options: Options, source: Source | None = None) -> Project:
        plan = self.plan.changed(**{item.section: {**getattr(self.plan, item.section), item.name: options}})
        return replace(self, plan=plan, sources={**self.sources, item.name: source} if source else self.sources)

    def with_plan(self, **changes: Options) -> Project:
        return replace(self, plan=self.plan.changed(**changes))

    def document(self, analysis: str, edited: bool = True) -> Document:
        """Of its stored result, in the current language, with the user's changes to its figures."""
        document = self.plan.analysis[analysis].present(self.results[analysis].result)
        edits = {each.id: each for each in self.plan.figures.edits if each.analysis == analysis and edited}
        identities = self.identities(analysis) if edits else {}
        blocks = (
            changed(block, edits[block.id], identities[block.id])
            if isinstance(block, Figure) and block.id in edits
            else block
            for block in document.blocks
        )
        return replace(document, blocks=tuple(blocks))

    def identities(self, analysis: str) -> dict[str, list[str]]:
        """Of the panels of each of its figures."""
        with speaking("en"):
            figures = self.document(analysis, edited=False).figures
        return {figure.id: [*map(identity, figure.panels)] for figure in figures}

    def with_result(self, stored: Stored) -> Project:
        """Given to whichever analyses still ask for it. A late answer to a question since changed goes nowhere."""
        names = [name for name in self.plan.analysis if self.key(Item("analysis", name)) == stored.key]
        if not names:
            return self
        attempt = self.plan.analysis[names[0]].attempt(stored.result)
        tried = {self._origin(names[0]): frozenset([attempt])} if attempt else {}
        return replace(self, results={**self.results, **dict.fromkeys(names, stored)}).knowing(tried)

    def with_results_of(self, other: Project) -> Project:
        """With whichever of the other's results answer a question that is open here, and the splits that it tried."""
        due = {self.key(Item("analysis", name)) for name in self.plan.analysis if not self.is_current(name)}
        found = (stored for stored in other.results.values() if stored.key in due)
        return reduce(Project.with_result, found, self).knowing(other.splits)

    def _origin(self, analysis: str) -> str:
        item = Item("analysis", analysis)
        while item.section != "data":
            item = self.plan.needs(item)[0]
        return self.sources[item.name].digest

    def knowing(self, splits: Mapping[str, frozenset[str]]) -> Project:
        """With these splits tried as well. The result of every split says how many of its data there have been."""
        known = {id: splits.get(id, frozenset()) | self.splits.get(id, frozenset()) for id in (*self.splits, *splits)}
        results = dict(self.results)
        for name, stored in self.results.items():
            if self.plan.analysis[name].attempt(stored.result) and (count := len(known.get(self._origin(name), ()))):
                table = stored.result.tables.get("splits")
                if table is None or table["tried"]["value"] < count:
                    tables = {**stored.result.tables, "splits": Numbers.of_values({"tried": count})}
                    results[name] = replace(stored, result=replace(stored.result, tables=tables))
        return self if (known, results) == (self.splits, self.results) else replace(self, splits=known, results=results)

    def without(self, item: Item) -> Project:
        """Without the item and all that depends on it."""
        gone = {item, *self.plan.dependants(item)}
        return self._rebuilt({other: other.name for other in self.plan.items() if other not in gone})

    def renamed(self, item: Item, name: str) -> Project:
        if not name or (name != item.name and Item(item.section, name) in self.plan):
            raise InputError("The name “{name}” is empty or already in use.", name=name)
        return self._rebuilt({other: name if other == item else other.name for other in self.plan.items()})

    def _rebuilt(self, names: Mapping[Item, str]) -> Project:
        def kept(section: str, values: Mapping[str, Any]) -> dict[str, Any]:
            return {
                new: values[old.name] for old, new in names.items() if old.section == section and old.name in values
            }

        sections = {
            section: {
                name: relinked(options, names) for name, options in kept(section, getattr(self.plan, section)).items()
            }
            for section in SECTIONS
        }
        left = [item.name for item in names if item.section == "analysis"]
        shown = {name: relinked(getattr(self.plan, name).only(left), names) for name in ("figures", "report")}
        plan = Plan.model_validate(sections | shown)
        return Project(plan, kept("data", self.sources), kept("analysis", self.results), self.splits)
