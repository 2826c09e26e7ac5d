"""What widgets may know of the open project, and ask of it. The application's session provides it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Protocol

from PySide6.QtCore import QObject

from prognosa_models.analyses.base import Analysis, Context
from prognosa_models.messages import InputError, Message, Remedy, Text, msg
from prognosa_models.progress import Progress
from prognosa_models.project.plan import Item
from prognosa_models.project.project import Project
from prognosa_models.project.runner import Prepared, Runner

State = Literal["current", "outdated", "running", "failed", "idle"]
STATES: dict[State, Message] = {
    "current": msg("Up to date"),
    "outdated": msg("Outdated"),
    "running": msg("Running"),
    "failed": msg("Failed"),
    "idle": msg("Not run"),
}


class Workspace(Protocol):
    project: Project
    selection: Item | None
    folder: Path
    """Where file dialogs start."""
    drafts: dict[type[Analysis], dict[str, Any]]
    """What was typed into a form that was then left, by its kind."""

    def edit(self, project: Project, description: Text, select: Item | None = None, typing: object = None) -> None:
        """One undo step. Successive edits with the same `typing` share a step."""

    def select(self, item: Item | None) -> None: ...

    def selected(self, section: Literal["data", "model"]) -> str | None:
        """The data set or model that the selection belongs to."""

    def context(self) -> Context: ...

    def prepared(self, data: str) -> Prepared | None:
        """The latest that is ready, which may be one edit behind."""

    def state(self, analysis: str) -> State: ...

    def failure(self, analysis: str) -> InputError | None: ...

    def apply(self, remedy: Remedy) -> None:
        """Change the selected model, and run the selected analysis again."""

    def run(self, *analyses: str) -> None: ...

    def analyse(self, options: Analysis, name: str | None = None) -> None:
        """Add an analysis, or change the named one; then show it and run it."""

    def ask[T](
        self,
        owner: QObject,
        work: Callable[[Runner, Progress], T],
        done: Callable[[T], object],
        refused: Callable[[InputError], object] | None = None,
        title: Text = "",
    ) -> None:
        """Work in the background. An owner's new question cancels its last, and so does the owner's end.

        With a title the work is listed under Tasks, and runs to its end whatever becomes of the owner.
        """
