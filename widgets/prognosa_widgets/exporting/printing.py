"""A figure's settings on the left, and on the right the figure exactly as it will be saved."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QDialog, QTabWidget, QWidget

from prognosa_models.document.figures import Plate
from prognosa_models.document.styling import FigureStyle
from prognosa_models.files import write_file
from prognosa_models.messages import InputError, Text, msg, tr
from prognosa_models.progress import Progress
from prognosa_models.project.presentation import Figures
from prognosa_widgets.controls import STRETCH, Part, button, choose_to_save, column, framed, label, row, say, scrolling
from prognosa_widgets.forms.form import OptionsForm
from prognosa_widgets.forms.offers import Scope
from prognosa_widgets.theme import GAP
from prognosa_widgets.workspace import Workspace

_PREVIEW_PIXELS = 1500


class Preview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.image.isNull():
            return
        place = QRect(self.rect().topLeft(), self.image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio))
        place.moveCenter(self.rect().center())
        fitted = self.image.scaled(
            place.size() * self.devicePixelRatio(), mode=Qt.TransformationMode.SmoothTransformation
        )
        with QPainter(self) as painter:
            painter.setOpacity(1 if self.isEnabled() else 0.4)
            painter.drawImage(place, fitted)


class PrintingDialog(QDialog):
    """A subclass adds its pages, and then calls `start`."""

    def __init__(self, parent: QWidget, workspace: Workspace, title: Text, file: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(str(title))
        self._workspace, self._scope, self._file = workspace, Scope(workspace), file
        self.forms: list[OptionsForm] = []
        self.style_form = self.form(FigureStyle, explained=True)
        self.style_form.load(dict(workspace.project.plan.figures.style))
        self.tabs, self.preview = QTabWidget(), Preview()
        self.tabs.setFixedWidth(390)
        self.facts, self.problem = label(role="muted"), label(role="error")
        self.keep = button(tr("Keep changes"), self._keep)
        self.save = button(tr("Save the figure…"), self._save, "primary", "download")
        right = column(self.preview, self.problem, self.facts)
        right.setStretch(0, 1)
        self.buttons = row(STRETCH, button(tr("Cancel"), self.reject), self.keep, self.save)
        self.setLayout(column(row(self.tabs, right), self.buttons, margin=GAP))
        self.resize(1120, 660)

    def form(self, options: type, explained: bool = False) -> OptionsForm:
        self.forms.append(form := OptionsForm(options, self._scope, explained))
        form.edited.connect(lambda: self.redraw())
        return form

    def page(self, title: Text, *parts: Part) -> None:
        self.tabs.addTab(scrolling(framed(column(*parts, STRETCH, margin=GAP))), str(title))

    def start(self) -> None:
        def fonts(*_: object) -> list[str]:
            from prognosa_models.export.figures import fonts

            return fonts()

        def offer(names: list[str]) -> None:
            self._scope.fonts = names
            self.style_form.refresh()

        self.page(
            tr("File and text"), label(tr("These hold for every figure of the project."), "muted"), self.style_form
        )
        self._workspace.ask(self.style_form, fonts, offer)
        self.redraw()

    def chosen(self) -> tuple[Figures, Callable[[], Plate]]:
        """The project's settings with what the forms say, and what then is printed. Raises `InputError`."""
        raise NotImplementedError

    def _whole(self) -> tuple[Figures, Callable[[], Plate]]:
        figures, plate = self.chosen()
        return figures.changed(style=self.style_form.validated()), plate

    def redraw(self) -> None:
        for widget in (self.preview, self.keep, self.save):
            widget.setEnabled(False)
        try:
            figures, plate = self._whole()
        except InputError as error:
            self._workspace.ask(self, lambda *_, refusal=error: refusal, self._show_problem)
        else:
            self._workspace.ask(self, lambda *_: _previewed(plate(), figures.style), self._show, self._show_problem)

    def _show_problem(self, error: InputError | None) -> None:
        placed = [form.show_problem(error) and form.isVisible() for form in self.forms]
        say(self.problem, error.message if error and not any(placed) else None)

    def _show(self, drawn: tuple[QImage, list[Text]]) -> None:
        self._show_problem(None)
        self.preview.image = drawn[0]
        self.facts.setText(" ".join(map(str, drawn[1])))
        for widget in (self.preview, self.keep, self.save):
            widget.setEnabled(True)
        self.preview.update()

    def keep_figures(self, figures: Figures) -> None:
        self.accept()
        if figures != (project := self._workspace.project).plan.figures:
            self._workspace.edit(project.with_plan(figures=figures), tr("Edit figure"))

    def _keep(self) -> None:
        self.keep_figures(self._whole()[0])

    def _save(self) -> None:
        from prognosa_models.export.figures import SUFFIXES, Printed

        (figures, plate), workspace = self._whole(), self._workspace
        # A name that is typed with another of these suffixes gets that format.
        kinds = (
            {SUFFIXES[figures.style.format]: figures.style.format}
            | {own: kind for kind, own in SUFFIXES.items()}
            | {".tiff": "tiff"}
        )

        def save(path: Path) -> None:
            def work(_runner: object, _progress: Progress) -> None:
                write_file(
                    path, Printed.of(plate(), figures.style.changed(format=kinds[path.suffix.lower()])).content()
                )

            workspace.ask(self, work, lambda _: None, title=tr("Saving {name}", name=path.name))
            self.keep_figures(figures)

        choose_to_save(
            self, workspace.folder / self._file, {suffix: kind.upper() for suffix, kind in kinds.items()}, save
        )


def _previewed(plate: Plate, style: FigureStyle) -> tuple[QImage, list[Text]]:
    from prognosa_models.export.figures import Printed, encoded

    printed = Printed.of(plate, style)
    size = printed.layout.width, printed.layout.height
    dpi = min(printed.dpi or 1200, round(25.4 * _PREVIEW_PIXELS / max(size)))
    facts: list[Text] = [msg("{width} × {height} mm.", width=round(size[0]), height=round(size[1]))]
    if printed.dpi:
        width, height = (int(side * printed.dpi / 25.4) for side in size)
        facts.append(msg("{width} × {height} pixels.", width=width, height=height))
    return QImage.fromData(encoded(printed.image(dpi), "png", dpi)), [*facts, *printed.compromises]
