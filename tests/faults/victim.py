"""The real program, which prints a line at the moment when it is to be killed: victim.py FOLDER save|autosave|job"""

import os
import sys
import threading
from pathlib import Path

from PySide6.QtWidgets import QApplication

from prognosa.program import Program
from prognosa_models.analyses.validation.bootstrap import Bootstrap
from prognosa_models.project.plan import Item
from tests.gui.driver import User


def stand_still(_descriptor):
    print("now", flush=True)
    threading.Event().wait()


folder, moment = Path(sys.argv[1]), sys.argv[2]
user = User(Program(QApplication([]), folder / "home", "en"))
autosave = user.program.autosave
user.program.files.open(folder / "study.prognosa")
user.settle()
user.select("model", "spline")
user.add_predictor("meno")
autosave._timer.start(0)
user.wait(lambda: autosave._written is user.session.project)
if moment == "job":
    user.session.analyse(Bootstrap(model="spline", resamples=100_000), "long")
    user.wait(lambda: any(job.share > 0 for job in user.session.jobs.listed))
    print("now", flush=True)
else:
    os.fsync = stand_still
    if moment == "save":
        user.program.files.save()
    else:
        user.session.edit(user.session.project.renamed(Item("model", "spline"), "later"), "Rename")
        autosave._timer.start(0)
user.wait(lambda: False)
