"""Compute and show a project as the program would, but leave off work that is long and can be cancelled."""

from contextlib import suppress
from time import process_time

import numpy as np

from prognosa_models.document.blocks import Table
from prognosa_models.document.figures import Figure, Plate
from prognosa_models.export.drawing import Layout
from prognosa_models.messages import InputError
from prognosa_models.progress import Cancelled
from prognosa_models.project.runner import Runner


def show(project, name, computed=False):
    for block in project.document(name).blocks:
        if isinstance(block, Table):
            words = {
                word for row in range(min(block.rows, 50)) for cell in block.row(row) for word in str(cell).split()
            }
            assert not (computed and {"nan", "inf"} & words), block.id
        elif isinstance(block, Figure):
            Layout.of(Plate((block,)), project.plan.figures.style)
            ends = [(axis.low, axis.high) for panel in block.panels for axis in (panel.x, panel.y)]
            assert not computed or np.isfinite(ends).all(), block.id
        else:
            assert not (computed and " nan" in str(getattr(block, "text", "")))


def compute(project, seconds=0.4):
    runner = Runner(project)
    for name in project.plan.analysis:
        until = process_time() + seconds

        def progress(_share, until=until):
            if process_time() > until:
                raise Cancelled

        with suppress(InputError, Cancelled):
            show(project.with_result(runner.run(name, progress)), name, computed=True)
