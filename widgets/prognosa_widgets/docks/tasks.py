"""The Tasks dock: what is running, how far it has come, and a way to stop it."""

from collections.abc import Sequence
from typing import Protocol

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QProgressBar

from prognosa_models.messages import Text, tr
from prognosa_widgets.controls import STRETCH, button, column, discard, framed, label, row, scrolling
from prognosa_widgets.theme import GAP


class Task(Protocol):
    title: Text
    share: float

    @property
    def seconds_left(self) -> float | None: ...

    @property
    def waiting(self) -> bool: ...

    def cancel(self) -> None: ...


class TaskRow(QFrame):
    def __init__(self, task: Task) -> None:
        super().__init__()
        self._task = task
        self.bar, self.left = QProgressBar(textVisible=False, maximum=1000), label(role="muted")
        self.cancel = button(tr("Cancel"), task.cancel, "link")
        foot = row(self.left, self.cancel)
        foot.setStretch(0, 1)
        self.setLayout(column(label(task.title), self.bar, foot, spacing=2))
        self.refresh()

    def refresh(self) -> None:
        self.bar.setValue(round(1000 * self._task.share))
        seconds = self._task.seconds_left
        if seconds is None:
            self.left.setText(tr("Waiting") if self._task.waiting else tr("Running…"))
        elif seconds < 90:
            self.left.setText(tr("About {n} s left", n=max(round(seconds), 1)))
        else:
            self.left.setText(tr("About {n} min left", n=round(seconds / 60)))


class TasksDock(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.rows: dict[Task, TaskRow] = {}
        self._idle, self._list = label(tr("Nothing is running."), "muted"), column()
        self.setLayout(column(scrolling(framed(column(self._idle, self._list, STRETCH, margin=GAP)))))
        self._timer = QTimer(self, interval=100)
        self._timer.timeout.connect(self._tick)

    def show_tasks(self, tasks: Sequence[Task]) -> None:
        for task in [task for task in self.rows if task not in tasks]:
            discard(self.rows.pop(task))
        for task in tasks:
            if task not in self.rows:
                self.rows[task] = TaskRow(task)
                self._list.addWidget(self.rows[task])
        self._idle.setVisible(not tasks)
        self._timer.start() if tasks else self._timer.stop()

    def _tick(self) -> None:
        for task_row in self.rows.values():
            task_row.refresh()
