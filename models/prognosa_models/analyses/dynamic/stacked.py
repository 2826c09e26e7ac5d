"""The rows that a dynamic model is fitted to, to look at or to take elsewhere."""

from typing import Literal

import numpy as np

from prognosa_models.analyses.base import Inputs, Numbers, Result
from prognosa_models.analyses.dynamic.common import OfDynamicModel, counts_table, landmark_counts
from prognosa_models.document.blocks import Block, Document, Paragraph, Table
from prognosa_models.messages import Text, msg, plural
from prognosa_models.modelling.dynamic.development import fitting_rows, kernel_weights
from prognosa_models.modelling.dynamic.recipe import LandmarkRecipe
from prognosa_models.options import Options
from prognosa_models.progress import Progress, part, watched


class StackedFacts(Options):
    id: str
    levels: dict[str, tuple[str, ...]]
    """Of each column of categories, whose numbers count along them from 1."""


class Stacked(OfDynamicModel):
    title = msg("Stacked data")
    help = msg(
        "The rows that the model is fitted to, and who was left out of each landmark. They can be saved as a file."
    )
    facts = StackedFacts
    menu = "examine"

    kind: Literal["stacked_data"] = "stacked_data"

    def compute(self, inputs: Inputs, progress: Progress) -> Result[StackedFacts]:
        recipe = self.recipe(inputs)
        history = inputs.history(recipe, part(progress, 0, 0.2))
        stack, landmark = fitting_rows(recipe, history, part(progress, 0.2, 0.8)), isinstance(recipe, LandmarkRecipe)
        columns = {
            "landmark" if landmark else "start": stack.start,
            "stop": stack.stop,
            "event": stack.event.astype(float),
        }
        columns |= {} if stack.competing is None else {"competing": stack.competing.astype(float)}
        levels: dict[str, tuple[str, ...]] = {}
        tables = {}
        if isinstance(recipe, LandmarkRecipe):
            tables["landmarks"], columns["oldest_value"] = landmark_counts(stack, recipe.grid()[0]), stack.age
            columns |= {"weight": kernel_weights(stack, recipe.bandwidth)} if recipe.bandwidth else {}
        for name, column in stack.predictors.columns.items():
            name = f"{name} (2)" if name in columns else name
            columns[name] = column.numbers() if column.numeric else column.values + 1.0
            levels |= {} if column.numeric else {name: column.levels}
        ids = history.patients[recipe.roles["id"]]
        names = np.array(
            [ids.cell_text(row) for row in watched(range(history.patients.rows), part(progress, 0.8, 1))], object
        )
        return Result(
            StackedFacts(id=ids.title, levels=levels),
            tables | {"rows": Numbers(columns, labels=names[stack.patient].tolist())},
        )

    @staticmethod
    def present(result: Result[StackedFacts]) -> Document:
        facts, rows = result.facts, result.tables["rows"]

        def table(digits: int, unrounded: Table | None = None) -> Table:
            def cells(position: int) -> list[Text]:
                values = rows.at(position).items()
                texts = (
                    facts.levels[name][int(v) - 1] if name in facts.levels else f"{v:.{digits}g}" for name, v in values
                )
                return [(rows.labels or ())[position], *texts]

            note = msg(
                "A row is at risk after its first time and up to “stop”, and holds nothing that was measured after "
                "that first time."
            )
            return Table("stacked", Stacked.title, (facts.id, *rows.columns), len(rows), cells, 1, (note,), unrounded)

        blocks: list[Block] = [
            Paragraph(
                msg("There are {rows}. Saving them keeps every digit.", rows=plural("{n} row", "{n} rows", len(rows)))
            )
        ]
        blocks += [counts_table(result.tables["landmarks"])] if "landmarks" in result.tables else []
        return Document(Stacked.title, (*blocks, table(5, table(15))))
