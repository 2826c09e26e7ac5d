"""The user's own folder."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    return Path(os.environ.get("PROGNOSA_HOME") or user_data_path("Prognosa", appauthor=False)).absolute()
