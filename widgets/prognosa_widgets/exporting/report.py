"""The report dialog: what goes in, in which order and language, and where it is written."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from prognosa_models.document.blocks import Table
from prognosa_models.files import free_path
from prognosa_models.messages import tr
from prognosa_models.project.presentation import Placement, Report
from prognosa_models.report.contents import exhibits, in_order, included, placement, usual_analyses, usual_placement
from prognosa_models.report.folder import DOCUMENTS, present
from prognosa_widgets.controls import STRETCH, button, column, label, row, say, tell, tip
from prognosa_widgets.forms.form import OptionsForm
from prognosa_widgets.forms.offers import Scope
from prognosa_widgets.theme import ROW, WIDE
from prognosa_widgets.workspace import Workspace

_ON, _OFF = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class ReportDialog(QDialog):
    def __init__(
        self, parent: QWidget, workspace: Workspace, folder: Path, write: Callable[[Path, bool], object]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Report"))
        self._workspace, self._folder, self._write, plan = workspace, folder, write, workspace.project.plan
        self.form = OptionsForm(Report, Scope(workspace), False, ("title", "language", "checklist"))
        self.form.load(dict(plan.report))
        self.tree = QTreeWidget()
        self.tree.setHeaderLabels([tr("Analyses, with their tables and figures"), tr("In the main text")])
        self.tree.headerItem().setToolTip(1, tip(tr("The others go into the supplementary material.")))
        self.tree.header().setStretchLastSection(False)
        self.tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.tree.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self._usual: dict[QTreeWidgetItem, Placement] = {}
        chosen = included(plan)
        self.nodes = {name: self._node(name, name in chosen) for name in dict.fromkeys((*chosen, *in_order(plan)))}
        self.tree.setCurrentItem(next(iter(self.nodes.values())))
        self.up, self.down = (
            button(text, partial(self._move, by)) for text, by in ((tr("Move up"), -1), (tr("Move down"), 1))
        )
        self.place, self.due = label(role="muted"), label()
        self.go = button(tr("Write the report"), self._begin, "primary", "report")
        self.go.setDefault(True)
        about = tr(
            "Methods and Results with numbered tables and figures, in Word and as a web page; the tables in a "
            "workbook; and each figure as a file. Tables of single patients are never included."
        )
        where = row(label(tr("Folder"), wrap=False), self.place, button(tr("Change…"), self._choose_folder))
        where.setStretch(1, 1)
        buttons = row(self.due, button(tr("Cancel"), self.reject), self.go)
        buttons.setStretch(0, 1)
        self.setLayout(
            column(
                label(tr("Report"), "heading"),
                label(about),
                self.form,
                row(self.tree, column(self.up, self.down, STRETCH)),
                where,
                buttons,
                margin=WIDE,
            )
        )
        self.tree.itemChanged.connect(self._update)
        self._update()
        self.resize(820, 640)

    def _node(self, name: str, chosen: bool) -> QTreeWidgetItem:
        project, node = self._workspace.project, QTreeWidgetItem(self.tree, [name])
        node.setCheckState(0, _ON if chosen else _OFF)
        node.setSizeHint(0, QSize(0, ROW))
        for block in exhibits(project.document(name)) if name in project.results else ():
            kind, place = (
                tr("Table") if isinstance(block, Table) else tr("Figure"),
                placement(project.plan, name, block).place,
            )
            child = QTreeWidgetItem(node, [tr("{name}: {detail}", name=kind, detail=block.title)])
            child.setToolTip(0, tip(block.title))
            child.setCheckState(0, _OFF if place == "omit" else _ON)
            child.setCheckState(1, _ON if place == "main" else _OFF)
            self._usual[child] = usual_placement(project.plan, name, block)
        return node

    @property
    def _chosen(self) -> list[str]:
        ticked = (name for name, node in self.nodes.items() if node.checkState(0) == _ON)
        return sorted(ticked, key=lambda name: self.tree.indexOfTopLevelItem(self.nodes[name]))

    @property
    def _left_out(self) -> list[str]:
        return [name for name, node in self.nodes.items() if node.checkState(0) == _OFF]

    def _update(self) -> None:
        due = [name for name in self._chosen if not self._workspace.project.is_current(name)]
        lines = [tr("These are not up to date, and will be run first: {names}.", names=due)] * bool(due)
        lines += [tr("Left out: {names}.", names=self._left_out)] * bool(self._left_out)
        say(self.due, "\n".join(lines) or " ")
        self.place.setText(str(self._folder))
        self.go.setEnabled(bool(self._chosen))

    def _move(self, by: int) -> None:
        node = self.tree.currentItem()
        if (
            node
            and (node := node.parent() or node)
            and 0 <= (at := self.tree.indexOfTopLevelItem(node) + by) < self.tree.topLevelItemCount()
        ):
            self.tree.takeTopLevelItem(at - by)
            self.tree.insertTopLevelItem(at, node)
            self.tree.setCurrentItem(node)

    def _choose_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, tr("Folder for the report"), str(self._folder.parent)):
            self._folder = Path(name)
            self._update()

    def _places(self) -> Iterator[Placement]:
        listed = {(each.key, each.kind) for each in self._usual.values()}
        yield from (each for each in self._workspace.project.plan.report.places if (each.key, each.kind) not in listed)
        for child, usual in self._usual.items():
            place = "omit" if child.checkState(0) == _OFF else "main" if child.checkState(1) == _ON else "supplement"
            yield from [usual.changed(place=place)] * (place != usual.place)

    def _begin(self) -> None:
        found = present(self._folder)
        theirs = [name for name, ours in found.items() if not ours and name not in DOCUMENTS]
        lines = [tr("This folder already has a report. Anything that you typed into it is lost if it is replaced.")]
        lines *= any(name in found for name in DOCUMENTS)
        lines += [
            tr("Your own files are lost if the report has figures of the same names: {names}.", names=theirs)
        ] * bool(theirs)
        if not lines:
            self._finish(self._folder)
            return
        tell(
            self,
            "\n\n".join(lines),
            (tr("Keep both"), lambda: self._finish(free_path(self._folder))),
            (tr("Replace it"), lambda: self._finish(self._folder, replace=True)),
        )

    def _finish(self, folder: Path, replace: bool = False) -> None:
        project = self._workspace.project
        usual = self._chosen == usual_analyses(project.plan)
        report = self.form.validated().changed(
            analyses=None if usual else tuple(self._chosen),
            left_out=None if usual else tuple(self._left_out),
            places=tuple(self._places()),
        )
        self.accept()
        if report != project.plan.report:
            self._workspace.edit(project.with_plan(report=report), tr("Report"))
        self._write(folder, replace)
