import os
import tempfile

import pytest
from hypothesis import HealthCheck, Phase, configuration, settings

from prognosa_models.progress import silent
from prognosa_models.project.archive import save_project
from prognosa_models.project.examples import load_example
from tests.gui.conftest import start, user  # noqa: F401

configuration.set_hypothesis_home_dir(os.path.join(tempfile.gettempdir(), "prognosa-hypothesis"))  # noqa: PTH118
# PROGNOSA_EXAMPLES=3000 is a thorough search.
settings.register_profile(
    "faults",
    max_examples=int(os.environ.get("PROGNOSA_EXAMPLES", 60)),
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("faults")


@pytest.fixture
def path(tmp_path):
    """A saved project without results."""
    save_project(load_example("spline-cox", silent), tmp_path / "study.prognosa")
    return tmp_path / "study.prognosa"


@pytest.fixture
def editing(user, path):  # noqa: F811
    """A user who has opened it, and added an eighth predictor."""
    user.program.files.open(path)
    user.settle()
    user.select("model", "spline")
    user.add_predictor("meno")
    return user
