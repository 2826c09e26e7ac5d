"""Every table of a manuscript on a sheet of its own. Numbers are numbers, and all else is text."""

import io
from functools import cache
from typing import Any

from xlsxwriter import Workbook

from prognosa_models.document.lettering import text_width
from prognosa_models.export.tables import NUMBER
from prognosa_models.messages import tr
from prognosa_models.progress import Progress, watched
from prognosa_models.report.manuscript import Grid, Manuscript, label


def workbook(manuscript: Manuscript, progress: Progress) -> bytes:
    book = Workbook(content := io.BytesIO(), {"in_memory": True})

    @cache
    def look(**properties: Any) -> Any:
        return book.add_format({"valign": "top", "num_format": "@", **properties})

    contents = book.add_worksheet(tr("Contents"))
    contents.write_string(0, 0, manuscript.title, look(bold=True))
    contents.set_column(0, 0, 14)
    for line, grid in enumerate((item for item in manuscript.items if isinstance(item, Grid)), 2):
        sheet = book.add_worksheet(name := label(grid) or "TRIPOD+AI")
        contents.write_url(line, 0, f"internal:'{name}'!A1", string=name)
        contents.write_string(line, 1, grid.title, look())
        sheet.hide_gridlines(2)
        sheet.write_string(0, 0, tr("{label}. {title}", label=name, title=grid.title), look(bold=True))
        rows = [grid.headings, *grid.rows]
        for at in watched(range(len(rows)), lambda _: progress(1)):
            rules = {"bottom": 2 * (at == len(grid.rows))} if at else {"top": 2, "bottom": 1, "bold": True}
            for column, text in enumerate(rows[at]):
                words = column < grid.text_columns
                own = {**rules, "align": "left" if words else "right", "text_wrap": True}
                if at and not words and NUMBER.fullmatch(number := text.replace("−", "-")):
                    value = float(number.replace(",", "").rstrip("%")) / (100 if "%" in text else 1)
                    sheet.write_number(at + 1, column, value, look(**own, num_format=_pattern(text)))
                else:
                    sheet.write_string(at + 1, column, text, look(**own))
        for column, cells in enumerate(zip(*rows[:500], strict=True)):
            sheet.set_column(
                column, column, min(3 + 1.9 * max(text_width(part) for cell in cells for part in cell.split("\n")), 60)
            )
        sheet.write_string(len(rows) + 1, 0, grid.footnote, look(font_size=9))
    book.close()
    return content.getvalue()


def _pattern(number: str) -> str:
    """The format that shows a number as the report does."""
    decimals = len(number.rstrip("%").partition("e")[0].partition(".")[2])
    return (
        "#,##" * ("," in number)
        + "0"
        + "." * bool(decimals)
        + "0" * decimals
        + "E+00" * ("e" in number)
        + "%" * ("%" in number)
    )
