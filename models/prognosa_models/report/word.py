"""A manuscript as a Word file: native three-line tables, and captions whose numbers Word keeps up."""

import io
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from xml.sax.saxutils import escape

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Mm, Pt, RGBColor

from prognosa_models.document.lettering import text_width
from prognosa_models.messages import tr
from prognosa_models.progress import Progress
from prognosa_models.report.manuscript import Grid, Heading, Manuscript, Picture, Prose, label
from prognosa_models.report.pictures import Drawn

MOST_ROWS = 400
_PAGE, _MARGIN, _TALLEST = (210, 297), 22, 205
_ROOM = _PAGE[0] - 2 * _MARGIN
_TWIPS_PER_MM, _MM_PER_POINT, _PADDING = 56.7, 0.353, 3.2
_ROWS_KEPT_TOGETHER = 32
_W = nsdecls("w")
_CHINESE = re.compile("[\u2e80-\uffff]")
# The size, whether it is bold, and the points before and after.
_STYLES = {
    "Normal": (11, False, 0, 8),
    "Title": (16, True, 0, 12),
    "Heading 1": (13, True, 16, 6),
    "Heading 2": (11, True, 12, 4),
    "Caption": (10, True, 10, 4),
    "Note": (8.5, False, 4, 12),
    "Cell": (9, False, 1.5, 1.5),
    "Small cell": (7.5, False, 1.5, 1.5),
    "Formula": (8.5, False, 2, 8),
    "Reference": (10, False, 0, 3),
}


def _legal(text: str) -> str:
    """XML has no place for control characters."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]", " ", text)


def _broken(formula: str) -> str:
    """A line that is too long for the page goes on, indented, before one of its terms."""
    room, lines = _ROOM / (0.6 * _STYLES["Formula"][0] * _MM_PER_POINT), []
    for line in formula.split("\n"):
        first, *terms = re.split(r"(?= [-+−] \S+ ×)", line)
        lines.append(first)
        for term in terms:
            if len(longer := lines[-1] + term) + 0.7 * len(_CHINESE.findall(longer)) > room:
                lines.append("   ")
            lines[-1] += term
    return "\n".join(lines)


def word_file(manuscript: Manuscript, pictures: Mapping[Picture, Drawn], progress: Progress) -> bytes:
    file: Any = docx.Document()
    _set_up(file, manuscript)
    file.add_paragraph(_legal(manuscript.title), "Title")
    for at, item in enumerate(manuscript.items):
        progress(at / len(manuscript.items))
        if isinstance(item, Heading):
            file.add_heading(_legal(item.text), item.level).paragraph_format.page_break_before = item.new_page or None
        elif isinstance(item, Prose):
            text = _broken(item.text) if item.kind == "formula" else item.text
            file.add_paragraph(_legal(text), "Normal" if item.kind == "body" else item.kind.capitalize())
        elif isinstance(item, Grid):
            _table(file, item)
        else:
            _picture(file, item, pictures[item])
    file.save(content := io.BytesIO())
    return content.getvalue()


def _set_up(file: Any, manuscript: Manuscript) -> None:
    section, about, chinese = file.sections[0], file.core_properties, manuscript.language == "zh"
    section.page_width, section.page_height = map(Mm, _PAGE)
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Mm(_MARGIN)
    about.title, about.author, about.last_modified_by, about.comments = _legal(manuscript.title)[:255], "", "", ""
    about.created = about.modified = datetime.now(UTC)
    for name, (size, bold, before, after) in _STYLES.items():
        style = file.styles[name] if name in file.styles else file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        for inherited in style.element.xpath("w:rPr | w:pPr/w:pBdr"):
            inherited.getparent().remove(inherited)
        latin, asian = (
            "Courier New" if name == "Formula" else "Times New Roman",
            "SimHei" if bold and chinese else "SimSun",
        )
        properties = style.element.get_or_add_rPr()
        properties.append(
            parse_xml(f'<w:rFonts {_W} w:ascii="{latin}" w:hAnsi="{latin}" w:cs="{latin}" w:eastAsia="{asian}"/>')
        )
        properties.append(parse_xml(f'<w:lang {_W} w:val="en-GB" w:eastAsia="zh-CN"/>'))
        style.font.size, style.font.bold, style.font.color.rgb = Pt(size), bold, RGBColor(0, 0, 0)
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = (
            Pt(before),
            Pt(after),
            1.3 if name == "Normal" else 1,
        )
    hanging = file.styles["Reference"].paragraph_format
    hanging.left_indent, hanging.first_line_indent = Mm(6), Mm(-6)
    footer = section.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    _field(footer, "PAGE", "1")


def _field(paragraph: Any, code: str, shown: str) -> None:
    paragraph._p.append(parse_xml(f'<w:fldSimple {_W} w:instr=" {code} "><w:r><w:t>{shown}</w:t></w:r></w:fldSimple>'))


def _caption(file: Any, item: Grid | Picture, keep: bool) -> None:
    caption = file.add_paragraph(item.series, "Caption")
    name = ("Table" if isinstance(item, Grid) else "Figure") + "S" * item.series.endswith("S")
    _field(caption, f"SEQ {name} \\* ARABIC", str(item.number))
    caption.add_run(_legal(tr("{label}. {title}", label="", title=item.title)))
    caption.paragraph_format.keep_with_next = keep


def _picture(file: Any, item: Picture, drawn: Drawn) -> None:
    place = file.add_paragraph(style="Cell")
    place.alignment, place.paragraph_format.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, True
    place.paragraph_format.space_before = Pt(8)
    shape = place.add_run().add_picture(
        io.BytesIO(drawn.png), Mm(drawn.width * min(1, _ROOM / drawn.width, _TALLEST / drawn.height))
    )
    shape._inline.docPr.set("descr", _legal(item.title))
    _caption(file, item, bool(item.footnote))
    if item.footnote:
        file.add_paragraph(_legal(item.footnote), "Note").paragraph_format.space_before = Pt(0)


def _widths(grid: Grid, size: float) -> tuple[list[float], bool]:
    """In millimetres, and whether they fit. Words and headings wrap before a number does."""

    def widest(texts: list[str], breaks: str) -> float:
        pieces = {piece for text in texts for piece in re.split(breaks, text)}
        # Times is narrower than the bundled font, and Chinese characters are not.
        widths = (0.88 * text_width(piece) + 0.17 * len(_CHINESE.findall(piece)) for piece in pieces)
        return max(widths, default=0) * size * _MM_PER_POINT + _PADDING

    least, best, anywhere = [], [], r"[ \n]|(?<=[\u2e80-\u9fff]{2})"
    for at, (heading, *cells) in enumerate(zip(grid.headings, *grid.rows, strict=True)):
        whole = widest(cells, "\n")
        body = max(widest(cells, anywhere), min(whole, 28)) if at < grid.text_columns else whole
        least.append(min(max(body, widest([heading], anywhere)), 0.5 * _ROOM))
        best.append(max(whole, widest([heading], "\n")))
    if sum(least) >= _ROOM or sum(best) <= _ROOM:
        own = least if sum(least) >= _ROOM else best
        return [width * _ROOM / sum(own) for width in own], sum(least) < _ROOM
    share = (_ROOM - sum(least)) / (sum(best) - sum(least))
    return [low + share * (high - low) for low, high in zip(least, best, strict=True)], True


def _table(file: Any, grid: Grid) -> None:
    if grid.number:
        _caption(file, grid, True)
    if len(grid.rows) > MOST_ROWS:
        file.add_paragraph(
            tr(
                "Its {count} rows are in the workbook of tables, under {label}.",
                count=len(grid.rows),
                label=label(grid),
            ),
            "Note",
        )
        return
    style = "Cell" if _widths(grid, _STYLES["Cell"][0])[1] else "Small cell"
    widths = [round(width * _TWIPS_PER_MM) for width in _widths(grid, _STYLES[style][0])[0]]
    style, lines = file.styles[style].style_id, []
    for at, row in enumerate([grid.headings, *grid.rows]):
        last, cells = at == len(grid.rows), []
        heads = bool(row[0]) and row[grid.text_columns : grid.text_columns + 1] == [""]
        keep = bool(grid.footnote) if last else len(grid.rows) <= _ROWS_KEPT_TOGETHER or at < 2 or heads
        for column, (text, width) in enumerate(zip(row, widths, strict=True)):
            words = '</w:t><w:br/><w:t xml:space="preserve">'.join(escape(_legal(text)).split("\n"))
            under = '<w:tcBorders><w:bottom w:val="single" w:sz="6"/></w:tcBorders><w:vAlign w:val="bottom"/>' * (
                not at
            )
            cells.append(
                f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{under}</w:tcPr>'
                f'<w:p><w:pPr><w:pStyle w:val="{style}"/>'
                f'{"<w:keepNext/>" * keep}<w:jc w:val="{"left" if column < grid.text_columns else "right"}"/></w:pPr>'
                f'<w:r>{"<w:rPr><w:b/></w:rPr>" * (not at)}<w:t xml:space="preserve">{words}</w:t></w:r></w:p></w:tc>'
            )
        lines.append(f"<w:tr><w:trPr><w:cantSplit/>{'<w:tblHeader/>' * (not at)}</w:trPr>{''.join(cells)}</w:tr>")
    rules = "".join(f'<w:{side} w:val="single" w:sz="12"/>' for side in ("top", "bottom"))
    margins = "".join(f'<w:{side} w:w="70" w:type="dxa"/>' for side in ("left", "right"))
    columns = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    table = (
        f'<w:tbl {_W}><w:tblPr><w:tblW w:w="{sum(widths)}" w:type="dxa"/><w:jc w:val="center"/>'
        f"<w:tblBorders>{rules}</w:tblBorders>"
        f'<w:tblLayout w:type="fixed"/><w:tblCellMar>{margins}</w:tblCellMar></w:tblPr>'
        f"<w:tblGrid>{columns}</w:tblGrid>{''.join(lines)}</w:tbl>"
    )
    file.add_paragraph(_legal(grid.footnote), "Note")._p.addprevious(parse_xml(table))
