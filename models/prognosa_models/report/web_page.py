"""A manuscript as one HTML file that needs nothing else."""

from base64 import b64encode
from collections.abc import Mapping
from html import escape
from string import Template

from prognosa_models.messages import tr
from prognosa_models.report.manuscript import Grid, Heading, Item, Manuscript, Picture, Prose, label
from prognosa_models.report.pictures import Drawn
from prognosa_resources import PAGES


def web_page(manuscript: Manuscript, pictures: Mapping[Picture, Drawn]) -> str:
    return Template((PAGES / "report.html").read_text(encoding="utf-8")).substitute(
        language="zh-CN" if manuscript.language == "zh" else "en",
        title=escape(manuscript.title),
        body="\n".join(_markup(item, pictures) for item in manuscript.items),
    )


def _markup(item: Item, pictures: Mapping[Picture, Drawn]) -> str:
    if isinstance(item, Heading):
        return f"<h{item.level + 1}{' class=page' * item.new_page}>{escape(item.text)}</h{item.level + 1}>"
    if isinstance(item, Prose):
        return f'<p class="{item.kind}">{escape(item.text)}</p>'
    caption = escape(tr("{label}. {title}", label=label(item), title=item.title))
    caption, note = (
        f"<figcaption>{caption}</figcaption>" * bool(item.number),
        f'<p class="note">{escape(item.footnote)}</p>',
    )
    if isinstance(item, Picture):
        source, width = b64encode(pictures[item].png).decode(), pictures[item].width
        image = f'<img alt="{escape(item.title)}" style="width:{width:g}mm" src="data:image/png;base64,{source}">'
        return f"<figure>{image}{caption}{note}</figure>"
    body = "\n".join(_row(item, row, "td") for row in item.rows)
    table = f"<table><thead>{_row(item, item.headings, 'th')}</thead><tbody>{body}</tbody></table>"
    return f"<figure>{caption}<div>{table}</div>{note}</figure>"


def _row(grid: Grid, cells: list[str], tag: str) -> str:
    each = (f"<{tag}{' class=n' * (at >= grid.text_columns)}>{escape(text)}</{tag}>" for at, text in enumerate(cells))
    return f"<tr>{''.join(each)}</tr>"
