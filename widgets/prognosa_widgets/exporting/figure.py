"""The export dialog of one figure: its size, words, ranges and colours."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtGui import QColor, QIcon, QPixmap
from PySide6.QtWidgets import QColorDialog, QPushButton, QWidget

from prognosa_models.document import formats
from prognosa_models.document.figures import Axis, Figure, Plate
from prognosa_models.document.plots import shortened
from prognosa_models.document.styling import Changes, PanelEdit, changed, identity, meant_as_fractions, takes
from prognosa_models.messages import InputError, tr
from prognosa_models.options import shown_fields
from prognosa_models.project.presentation import FigureEdit, Figures
from prognosa_widgets.controls import STRETCH, button, label, row, show_dialog
from prognosa_widgets.exporting.printing import PrintingDialog
from prognosa_widgets.forms.editors import ChoiceEditor, TextEditor
from prognosa_widgets.workspace import Workspace


class FigureDialog(PrintingDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, figure: Figure, analysis: str | None) -> None:
        """Without an analysis of the project there is nowhere to keep the changes, other than those of style."""
        super().__init__(parent, workspace, tr("Export a figure"), figure.id.partition(":")[0])
        project, self._analysis = workspace.project, analysis
        self._figure, self._identities = figure, [*map(identity, figure.panels)]
        if analysis:
            self._figure = next(
                each for each in project.document(analysis, edited=False).figures if each.id == figure.id
            )
            self._identities = project.identities(analysis)[figure.id]
        edit = project.plan.figures.edit_of(analysis or "", figure.id)
        self._colours, self._at = dict(edit.colours), 0
        self._panels = {at: dict(each) for each in edit.panels if (at := each.position(self._identities)) is not None}

        self.whole, self.panel, self.which = self.form(Changes), self.form(PanelEdit), ChoiceEditor()
        self.whole.load({name: getattr(edit, name) for name in shown_fields(Changes)})
        self.whole.hide_fields(["letters"] * (sum(panel.x.line for panel in figure.panels) < 2))
        self.whole.fields["title"].editor.setProperty("placeholderText", str(self._figure.title))
        names = (shortened(str(panel.x.label or panel.title or panel.y.label)) for panel in self._figure.panels)
        self.which.offer(
            [(at, tr("Panel {number}: {name}", number=at + 1, name=name)) for at, name in enumerate(names)]
        )
        self.which.put(0)
        self.which.edited.connect(self._turn)
        self.swatches: dict[int, QPushButton] = {at: button("", partial(self._pick, at)) for at in self._figure.colours}
        colours = row(label(tr("Colours"), wrap=False), *self.swatches.values(), STRETCH, spacing=3)
        reset = row(button(tr("Back to the original"), self._reset, "link", "undo"), STRETCH)
        self.page(
            tr("This figure"),
            self.whole,
            *[colours] * bool(self.swatches),
            label(tr("Axes"), "heading"),
            self.which,
            self.panel,
            reset,
        )
        self.which.setVisible(len(figure.panels) > 1)
        self._show_panel()
        self._show_colours()
        self.start()

    def _turn(self) -> None:
        self._panels[self._at], self._at = self.panel.values(), self.which.get()
        self._show_panel()

    def _show_panel(self) -> None:
        panel = self._figure.panels[self._at]
        own = {"title": panel.title, "x_label": panel.x.label, "y_label": panel.y.label}
        own |= {"x_range": _range(panel.x), "y_range": _range(panel.y)}
        self.panel.hide_fields([name for name in ("x_range", "y_range") if not own[name]])
        self.panel.load(self._panels.get(self._at, {}))
        for name, text in own.items():
            if isinstance(editor := self.panel.fields[name].editor, TextEditor):
                editor.setPlaceholderText(str(text))

    def _show_colours(self) -> None:
        for at, swatch in self.swatches.items():
            (patch := QPixmap(16, 16)).fill(self._colours.get(at + 1, self._figure.palette[at]))
            swatch.setIcon(QIcon(patch))
            swatch.setFixedWidth(34)
            swatch.setAccessibleName(tr("Colour {number}", number=at + 1))

    def _pick(self, at: int) -> None:
        picker = QColorDialog(QColor(self._colours.get(at + 1, self._figure.palette[at])), self)
        picker.colorSelected.connect(lambda colour: self._recolour({**self._colours, at + 1: colour.name()}))
        show_dialog(picker)

    def _recolour(self, colours: dict[int, str]) -> None:
        self._colours = colours
        self._show_colours()
        self.redraw()

    def _reset(self) -> None:
        self._panels = {}
        self.whole.load({})
        self._show_panel()
        self._recolour({})

    def chosen(self) -> tuple[Figures, Callable[[], Plate]]:
        own, panel = self.panel.validated(), self._figure.panels[self._at]
        for side in ("x", "y"):
            if not (ends := getattr(own, field := f"{side}_range")):
                continue
            if not takes(getattr(panel, side), ends):
                raise InputError("This axis is logarithmic, so it must start above 0.").about(field)
            if meant_as_fractions(panel, side, ends):
                raise InputError("This axis is in percent. For 20% to 80%, type 20, 80.").about(field)
        typed: dict[int, dict[str, Any]] = {**self._panels, self._at: dict(own)}
        panels = (
            values | {"number": at + 1, "of": self._identities[at]}
            for at, values in sorted(typed.items())
            if any(map(values.get, shown_fields(PanelEdit)))
        )
        values = {**dict(self.whole.validated()), "colours": self._colours, "panels": tuple(panels)}
        edit, figures = (
            FigureEdit.checked(values | {"analysis": self._analysis or "", "id": self._figure.id}),
            self._workspace.project.plan.figures,
        )
        plate = Plate((changed(self._figure, edit, self._identities),), 1, edit.millimetres, edit.height)
        return figures.with_edit(edit) if self._analysis else figures, lambda: plate


def _range(axis: Axis) -> str:
    ends = (100 * max(axis.low, 0), 100 * axis.high) if axis.percent else (axis.low, axis.high)
    text = ", ".join(formats.plain(float(f"{end:.2g}")) for end in ends)
    return "" if not axis.style else tr("{name} ({unit})", name=text, unit="%") if axis.percent else text
