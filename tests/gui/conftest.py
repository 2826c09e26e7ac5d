import gc
import os
import sys

# A relative path, because Qt splits this value at colons.
os.environ["QT_QPA_PLATFORM"] = os.environ.get("PROGNOSA_TEST_PLATFORM", "offscreen:configfile=tests/gui/screen.json")

import pytest
import shiboken6
from PySide6.QtWidgets import QFileDialog

from prognosa.program import Program
from prognosa_models.messages import set_language
from prognosa_resources import EXAMPLES
from tests.gui.driver import User


@pytest.fixture(scope="module", autouse=True)
def quick_collections():
    """Each test ends with a collection, which need not go through all that the libraries have loaded."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def start(qapp, tmp_path, monkeypatch):
    """Starts the program, as often as a test likes, with one home folder. An unexpected error fails the test."""
    for name in ("getOpenFileName", "getSaveFileName"):
        monkeypatch.setattr(QFileDialog, name, getattr(QFileDialog, name))
    users = []
    gc.disable()

    def start_program(language=None):
        user = User(Program(qapp, tmp_path / "home", language or (None if users else "en")))
        user.settle()
        users.append(user)
        return user

    yield start_program
    for user in users:
        user.session.jobs.stop()
        if shiboken6.isValid(user.window):
            user.program.quit()
    users[0].breathe()
    # The offscreen platform's clipboard outlives Python, and would crash at exit on what it holds.
    qapp.clipboard().clear()
    set_language("en")
    log = tmp_path / "home/log/prognosa.log"
    users.clear()
    gc.collect()
    gc.enable()
    if log.exists():
        print(log.read_text(), file=sys.stderr)
        pytest.fail("an unexpected error was logged")


@pytest.fixture
def user(start):
    return start()


@pytest.fixture
def example(user):
    """The worked example, opened from the welcome page and computed."""
    user.click(user.window.welcome.examples["spline-cox"])
    return user


@pytest.fixture
def gbsg(user):
    user.open_data(EXAMPLES / "gbsg.csv")
    return user
