"""Several figures as the lettered panels of one."""

from collections.abc import Callable
from functools import partial
from string import ascii_uppercase

from PySide6.QtWidgets import QWidget

from prognosa_models.document.figures import Plate
from prognosa_models.messages import InputError, tr
from prognosa_models.project.presentation import Combined, Exhibit, Figures
from prognosa_models.report.contents import in_order, plate_of
from prognosa_widgets.controls import button, label, tip
from prognosa_widgets.exporting.printing import PrintingDialog
from prognosa_widgets.forms.editors import ChoiceEditor, TicksEditor
from prognosa_widgets.forms.form import OptionsForm
from prognosa_widgets.workspace import Workspace


class CombiningDialog(PrintingDialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, workspace, tr("Combine figures"), "combined")
        project, self._saved = workspace.project, workspace.project.plan.figures.combined
        kept = [part.key for each in self._saved for part in each.parts]
        self._names = {
            (name, figure.id): tr("{name}: {detail}", name=name, detail=figure.title)
            for name in in_order(project.plan)
            if project.is_current(name) or (name in project.results and name in {analysis for analysis, _ in kept})
            for figure in project.document(name).figures
        }
        self._names |= {
            key: tr("{name}: {detail}", name=key[0], detail=key[1]) for key in kept if key not in self._names
        }
        self._order: list[tuple[str, str]] = []
        self.which, self.parts = ChoiceEditor(tr("A new combined figure")), TicksEditor(rows=9)
        self.which.offer(
            [(at, each.title or tr("Combined figure {number}", number=at + 1)) for at, each in enumerate(self._saved)]
        )
        self.which.put(None)
        self.remove = button(tr("Remove"), self._remove, symbol="delete")
        self.buttons.insertWidget(0, self.remove)
        self.settings: OptionsForm = self.form(Combined)
        self.page(
            tr("Panels"),
            self.which,
            label(tr("Tick the figures in the order of their letters."), "muted"),
            self.parts,
            self.settings,
        )
        self.which.setVisible(bool(self._saved))
        self.which.edited.connect(self._load)
        self.which.edited.connect(self.redraw)
        self.parts.edited.connect(self._ticked)
        self._load()
        self.start()

    def _load(self) -> None:
        own = None if self.which.get() is None else self._saved[self.which.get()]
        self._order = [part.key for part in own.parts] if own else []
        self.settings.load(dict(own or {}))
        self.remove.setVisible(own is not None)
        self.parts.offer([*self._names.items()])
        self.parts.put(self._order)
        self._letter()

    def _letter(self) -> None:
        letters = dict(zip(self._order, ascii_uppercase, strict=False))
        self.parts.blockSignals(True)
        for at, (key, name) in enumerate(self._names.items()):
            self.parts.item(at).setText(f"({letters[key]}) {name}" if key in letters else name)
            self.parts.item(at).setToolTip(tip(name))
        self.parts.blockSignals(False)

    def _ticked(self) -> None:
        ticked = self.parts.get()
        self._order = [key for key in dict.fromkeys((*self._order, *ticked)) if key in ticked]
        self._letter()
        self.redraw()

    def _with(self, *own: Combined) -> Figures:
        at = len(self._saved) if self.which.get() is None else self.which.get()
        return self._workspace.project.plan.figures.changed(combined=(*self._saved[:at], *own, *self._saved[at + 1 :]))

    def _remove(self) -> None:
        self.keep_figures(self._with())

    def chosen(self) -> tuple[Figures, Callable[[], Plate]]:
        if not 2 <= len(self._order) <= 12:
            raise InputError("Tick two to twelve figures.")
        parts = tuple(Exhibit(analysis=name, id=id) for name, id in self._order)
        combined = Combined.checked(self.settings.values() | {"parts": parts})
        return self._with(combined), partial(plate_of, self._workspace.project, combined)
