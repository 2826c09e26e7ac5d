"""One variable's settings: its type, label and unit, its levels, its missing codes and its odd cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QDialog, QFormLayout, QWidget

from prognosa_models.data.dataset import Column, Findings, date_text
from prognosa_models.data.variables import DATE_ORDERS, KINDS, Distribution, Variable, distribution
from prognosa_models.messages import InputError, Text, tr
from prognosa_models.progress import Progress
from prognosa_models.project.plan import Item
from prognosa_models.project.project import Project
from prognosa_models.project.runner import Runner
from prognosa_widgets.controls import STRETCH, button, column, framed, label, row, say, tip
from prognosa_widgets.forms.editors import ChoiceEditor, TextEditor
from prognosa_widgets.forms.level_lists import LevelOrder, OddCells
from prognosa_widgets.theme import WIDE
from prognosa_widgets.views.variable_list import paint_distribution
from prognosa_widgets.workspace import Workspace


@dataclass(frozen=True, eq=False)
class _Trial:
    column: Column
    distribution: Distribution
    extent: Text


def with_variable(project: Project, data: str, name: str, variable: Variable) -> Project:
    spec = project.plan.data[data]
    variables = {
        other: settings for other, settings in {**spec.variables, name: variable}.items() if settings != Variable()
    }
    return project.with_item(Item("data", data), spec.changed(variables=variables))


def _trial(data: str, name: str, variable: Variable, runner: Runner, progress: Progress) -> _Trial:
    runner = runner.on(with_variable(runner.project, data, name, variable))
    dataset, problem = runner.as_far_as_possible(data, progress)
    if dataset is None or name not in dataset.columns:
        raise problem or InputError("The data have no column “{name}”. They have: {names}.", name=name, names=[])
    found, spread = dataset[name], distribution(dataset[name])
    extent = tr("{distinct} different values; {missing} missing.", distinct=spread.distinct, missing=spread.missing)
    if not found.coded and spread.distinct:
        present = found.values[~found.missing]
        low, high = (date_text(end) if found.kind == "date" else end for end in (present.min(), present.max()))
        extent = tr("From {low} to {high}; {missing} missing.", low=low, high=high, missing=spread.missing)
    return _Trial(found, spread, extent)


class _Plot(QWidget):
    distribution: Distribution | None = None

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.distribution:
            with QPainter(self) as painter:
                paint_distribution(painter, QRectF(self.rect()), self.distribution)


class VariableEditor(QDialog):
    def __init__(
        self, parent: QWidget, workspace: Workspace, data: str, name: str, then: Callable[[Variable], object]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Variable"))
        self._workspace, self._trial = workspace, partial(_trial, data, name)
        self.variable = workspace.project.plan.data[data].variables.get(name, Variable())
        self._loaded = False
        self.kind, self.reference, self.date_order = (
            ChoiceEditor(),
            ChoiceEditor(tr("The first level")),
            ChoiceEditor(tr("Automatic")),
        )
        self.title, self.unit, self.missing = TextEditor(empty=""), TextEditor(empty=""), TextEditor(many=True)
        self.kind.offer([(value, str(text)) for value, text in KINDS.items()])
        self.date_order.offer([(value, str(text)) for value, text in DATE_ORDERS.items()])
        self.levels, self.odd = LevelOrder(), OddCells()
        self._plot, self._extent, self._findings, self.problem = (
            _Plot(),
            label(role="muted"),
            label(role="muted"),
            label(role="error"),
        )
        self._plot.setFixedHeight(56)
        self.problem.hide()

        self._form = QFormLayout()
        self._form.setLabelAlignment(Qt.AlignmentFlag.AlignLeft)
        for setting, caption, editor, help in (
            (
                "kind",
                tr("Type"),
                self.kind,
                tr("How the cells are read. Identifiers are kept as text and never modelled."),
            ),
            ("label", tr("Label"), self.title, tr("The name used in tables and figures.")),
            ("unit", tr("Unit"), self.unit, tr("Shown on axes, and checked when the model meets new data.")),
            ("date_order", tr("Date order"), self.date_order, tr("How to read a date such as 03/04/2020.")),
            (
                "missing",
                tr("Missing codes"),
                self.missing,
                tr("Words or numbers that mean missing, such as 999, with commas between."),
            ),
            (
                "reference",
                tr("Reference"),
                self.reference,
                tr("The level that the others are compared with in a model."),
            ),
        ):
            editor.setToolTip(tip(help))
            editor.edited.connect(lambda setting=setting, editor=editor: self._change(**{setting: editor.get()}))
            self._form.addRow(label(caption, wrap=False), editor)
        self.levels.edited.connect(lambda levels: self._change(levels=tuple(levels)))
        self.odd.decided.connect(self._decided)
        self.odd.measure_wanted.connect(lambda: self._change(kind="continuous"))

        self.ok = button(tr("OK"), self.accept, "primary")
        self.ok.setDefault(True)
        settings = framed(column(self._plot, self._extent, self._form, self.levels, self._findings, STRETCH))
        settings.setMinimumWidth(380)
        self._odd_side = framed(column(self.odd))
        self._odd_side.hide()
        buttons = row(STRETCH, button(tr("Cancel"), self.reject), self.ok)
        self.setLayout(
            column(
                label(name, "heading"), row(settings, self._odd_side, spacing=WIDE), self.problem, buttons, margin=WIDE
            )
        )
        self.resize(460, 480)
        self.accepted.connect(lambda: then(self.variable))
        self._change()

    def _change(self, **settings: object) -> None:
        if "kind" in settings:
            settings |= {"levels": (), "reference": None}
        self.variable = self.variable.changed(**settings)
        self._workspace.ask(self, partial(self._trial, self.variable), self._show, self._refuse)

    def _decided(self, meanings: Sequence[tuple[str, str | None]]) -> None:
        cells = {**self.variable.cells, **dict(meanings)}
        self._change(cells={text: meaning for text, meaning in cells.items() if meaning is not None})

    def _refuse(self, error: InputError) -> None:
        say(self.problem, error.message)
        self.ok.setEnabled(False)

    def _show(self, trial: _Trial) -> None:
        found, findings = trial.column, trial.column.findings or Findings(trial.column.kind)
        say(self.problem, None)
        self.ok.setEnabled(True)
        self.kind.put(found.kind)
        self.date_order.put(self.variable.date_order)
        if not self._loaded:
            self._loaded = True
            self.title.put(found.label)
            self.unit.put(found.unit)
        if self.variable.missing is None or not self.missing.hasFocus():
            self.missing.put(findings.missing_words)
        self._plot.distribution = trial.distribution
        self._plot.setVisible(bool(trial.distribution.counts))
        self._plot.update()
        self._extent.setText(str(trial.extent))

        categorical = found.kind == "categorical"
        self.levels.show_levels(found.levels if categorical else (), trial.distribution.counts)
        self.reference.offer([(level, level) for level in self.levels.shown])
        self.reference.put(found.reference)
        self._form.setRowVisible(self.reference, categorical)
        self._form.setRowVisible(self.unit, found.kind == "continuous")
        self._form.setRowVisible(self.date_order, bool(findings.ambiguous_dates or findings.date_order))

        lines: list[Text] = [*findings.notes]
        if findings.ambiguous_dates:
            lines.append(
                tr(
                    "In dates such as {cells}, day and month could be either way round. Choose the date order.",
                    cells=[text for text, _ in found.undecided[:3]],
                )
            )
        if findings.missing_found:
            found_words = [
                tr("{level}  (n = {count})", level=word, count=count) for word, count in findings.missing_found
            ]
            lines.append(tr("Read as missing: {cells}.", cells=found_words))
        lines += [
            tr("One level, {level}: {spellings}.", level=level, spellings=spelt) for level, spelt in findings.merged[:4]
        ]
        say(self._findings, "\n".join(map(str, lines)))
        odd = () if findings.ambiguous_dates else findings.odd
        self.odd.show_cells(found, odd)
        self._odd_side.setVisible(bool(odd))
        if odd and self.width() < 860:
            self.resize(860, 520)
            self.move(self.screen().availableGeometry().center() - self.rect().center())
