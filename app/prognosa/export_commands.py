"""What the user hands in or on: the report, and the plan that gives it again."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from prognosa.jobs import Job
from prognosa.session import Session
from prognosa_models.files import file_name
from prognosa_models.messages import Text, msg, tr
from prognosa_models.progress import Progress
from prognosa_models.project.plan import Plan
from prognosa_models.project.replay import export_plan
from prognosa_models.project.runner import Runner
from prognosa_models.report.contents import chosen_analyses
from prognosa_widgets.controls import announce, choose_to_save, show_dialog
from prognosa_widgets.exporting.combining import CombiningDialog
from prognosa_widgets.exporting.report import ReportDialog


class ExportCommands:
    def __init__(self, parent: Callable[[], QWidget], session: Session) -> None:
        self._parent, self._session = parent, session
        self._last: tuple[object, Path] | None = None

    @property
    def _stem(self) -> str:
        session = self._session
        return session.path.stem if session.path else file_name(next(iter(session.project.plan.data), "project"))

    def report(self) -> None:
        session, last = self._session, self._last
        usual = (session.path.parent if session.path else session.folder) / f"{self._stem}-report"
        folder = last[1] if last and last[0] is session.opening else usual
        show_dialog(ReportDialog(self._parent(), session, folder, self._write_report))

    def combine(self) -> None:
        show_dialog(CombiningDialog(self._parent(), self._session))

    def _write_report(self, folder: Path, replace: bool) -> None:
        session = self._session
        self._last = session.opening, folder

        def work(runner: Runner, progress: Progress) -> tuple[Plan, list[Text]]:
            from prognosa_models.report.writing import write_report

            return runner.project.plan, write_report(runner, folder, progress, replace=replace)

        def done(written: tuple[Plan, list[Text]]) -> None:
            lines = [msg("The report is in {folder}", folder=str(folder)), *written[1]]
            lines += [msg("You changed the project meanwhile, so write it again.")] * (
                written[0] is not session.project.plan
            )
            places = (tr("Open the report"), folder / "report.docx"), (tr("Open the folder"), folder)
            answers = ((text, partial(QDesktopServices.openUrl, QUrl.fromLocalFile(path))) for text, path in places)
            announce(self._parent(), "\n\n".join(map(str, lines)), *answers)

        session.run(*(name for name in chosen_analyses(session.project.plan) if name in session.due))
        session.after_analyses(tr("Report"), work, done)

    def plan(self) -> None:
        session, project = self._session, self._session.project

        def done(copy: Path | None) -> None:
            lines = [tr("The plan is saved. It gives these results again, here or by “prognosa run”.")]
            if copy:
                lines.append(
                    tr(
                        "Some data were pasted, or their file has moved or changed. They are in “{name}” beside it, "
                        "which holds patient data.",
                        name=copy.name,
                    )
                )
            announce(self._parent(), "\n\n".join(lines))

        def save(path: Path) -> None:
            title = msg("Saving {name}", name=path.name)
            session.jobs.add(Job("files", title, partial(export_plan, project, path), done, session.trouble.emit))

        choose_to_save(self._parent(), session.folder / f"{self._stem}.toml", {".toml": tr("Plan file")}, save)
