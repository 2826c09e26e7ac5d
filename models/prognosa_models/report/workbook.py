"""Every table of a manuscript on a sheet of its own. Numbers are numbers, and all else is text."""

import io
from functools import cache
from typing import Any

from xlsxwriter import Workbook

from prognosa_models.document.lettering import text_width, wrap
from prognosa_models.export.tables import NUMBER
from prognosa_models.messages import tr
from prognosa_models.progress import Progress, watched
from prognosa_models.report.manuscript import Grid, Manuscript, label

_A4, _UPRIGHT_WIDTH, _LINE_HEIGHT, _TALLEST_ROW = 9, 110, 15, 409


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
        widths = [
            min(3 + 1.9 * max(text_width(part) for cell in cells for part in cell.split("\n")), 60)
            for cells in zip(*rows[:500], strict=True)
        ]
        for column, width in enumerate(widths):
            sheet.set_column(column, column, width)
        title = tr("{label}. {title}", label=name, title=grid.title)
        _across(sheet, 0, title, widths, look(bold=True, text_wrap=True))
        _across(sheet, len(rows) + 1, grid.footnote, widths, look(font_size=9, text_wrap=True))
        sheet.repeat_rows(1)
        if sum(widths) > _UPRIGHT_WIDTH:
            sheet.set_landscape()
    for sheet in book.worksheets():
        sheet.set_paper(_A4)
        sheet.fit_to_pages(1, 0)
    book.close()
    return content.getvalue()


def _across(sheet: Any, row: int, text: str, widths: list[float], look: Any) -> None:
    """Wrapped to the width of the table. Excel does not fit the height of merged cells by itself."""
    if len(widths) > 1:
        sheet.merge_range(row, 0, row, len(widths) - 1, "", look)
    sheet.write_string(row, 0, text, look)
    sheet.set_row(row, min(_LINE_HEIGHT * len(wrap(text, sum(widths) / 2.1)), _TALLEST_ROW))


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
