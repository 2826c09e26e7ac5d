"""The pages under Help say what the window shows."""

import re

import pytest
from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtGui import QTextCursor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from build_scripts.translations import ROOT, translations
from prognosa_models.messages import LANGUAGES
from prognosa_resources import EXAMPLES
from prognosa_widgets.views.help import PAGES, Guide, anchor, page_path
from tests.gui.tutorials import TUTORIALS, Reader, follow

HELP = page_path("guide").parents[1]
LINK = re.compile(r"\]\(([^)#]*)#?([^)]*)\)")
NUMBER = re.compile(r"(?<![\w.])−?\d+(?:[.,]\d+)*%?", re.ASCII)


def read(language, page):
    return (HELP / language / f"{page}.md").read_text(encoding="utf-8")


def controls(text):
    """Bold is kept for words of the window."""
    return {name for bold in re.findall(r"\*\*(.+?)\*\*", text, re.S) for name in " ".join(bold.split()).split(" › ")}


def quoted(text):
    """The numbers, other than those of a list, those to be typed and those in a link."""
    return set(NUMBER.findall(re.sub(r"(?m)^\d+\. |`[^`]*`|\]\([^)]*\)", "", text)))


def plain(text):
    return " ".join(re.sub(r"\(&\w\)|&| \*$", "", text).split())


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("tutorial", TUTORIALS)
def test_each_section_of_a_tutorial_quotes_what_was_shown(start, tmp_path, monkeypatch, language, tutorial):
    monkeypatch.chdir(tmp_path)
    user, text, names, wrong = Reader(start(language).program), read(language, tutorial), set(), {}
    for section, seen in zip(text.split("\n## ")[1:], follow(user, tutorial), strict=True):
        names |= {*map(plain, seen)}
        if unseen := (controls(section) - names) | (quoted(section) - set(NUMBER.findall(" ".join(seen)))):
            wrong[section.partition("\n")[0]] = unseen
    assert not wrong, wrong
    assert {*re.findall(r"images/(.+?)\.png", text)} == user.pictures.keys() - {"window"}


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_guide_names_controls_as_the_window_does(language):
    words = translations().values() if language == "zh" else (m for m in translations() if isinstance(m, str))
    unknown = controls(read(language, "guide")) - {plain(word) + end for word in words for end in ("", "…")}
    assert not unknown


def test_links_lead_somewhere_and_the_pictures_are_used_and_small():
    linked = set()
    for page in (*HELP.rglob("*.md"), *(ROOT / "docs").glob("*.md"), ROOT / "README.md"):
        for file, section in LINK.findall(re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"))):
            linked.add(target := (page.parent / file).resolve() if file else page)
            assert target.exists(), (page, file)
            headings = re.findall(r"(?m)^#+ (.+)", target.read_text(encoding="utf-8")) if section else [""]
            assert section in map(anchor, headings), (page, file, section)
    pictures = {*HELP.resolve().rglob("*.png")}
    assert pictures <= linked and sum(path.stat().st_size for path in pictures) < 2_500_000


def opened(user):
    user.menu("help")
    return next(each for each in QApplication.topLevelWidgets() if isinstance(each, Guide) and each.isVisible())


def click_link(user, page, text):
    page.setTextCursor(cursor := page.document().find(text))
    cursor.setPosition(cursor.selectionStart() + 1)
    user.click(page.viewport(), page.cursorRect(cursor).center())


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_page_is_reached_from_the_contents_and_fits(start, language):
    user = start(language)
    guide = opened(user)
    for id in reversed(PAGES):
        text, page = read(language, id), guide.page
        user.choose(guide.contents, text.partition("\n")[0][2:])
        assert page.path == page_path(id) and "**" not in page.toPlainText()
        assert len(page.pictures) == text.count("![") and not any(each.isNull() for each in page.pictures.values())
        assert page.document().idealWidth() <= page.viewport().width()
        user.choose(guide.contents, f"      {(section := page.sections()[1]).text()}")
        assert 0 < page.cursorRect(QTextCursor(section)).top() < 40


def test_the_reader_gets_the_data_and_keeps_the_guide_beside_the_window(user, tmp_path):
    before, guide = user.window.geometry(), opened(user)
    assert not guide.geometry().intersects(user.window.geometry())
    click_link(user, guide.page, "A spline Cox model")
    user.will_choose(copy := tmp_path / "副本.csv")
    click_link(user, guide.page, "gbsg.csv")
    assert copy.read_bytes() == (EXAMPLES / "gbsg.csv").read_bytes() and str(copy) in guide.status.text()
    user.will_choose(tmp_path / "no such folder" / "a.csv")
    click_link(user, guide.page, "gbsg.csv")
    assert "could not be saved" in user.dialog.text()
    user.press(user.dialog, "OK")

    user.type(guide.search, "horizon")
    first = guide.page.textCursor().position()
    QTest.keyClick(guide.search, Qt.Key.Key_Return)
    assert guide.page.textCursor().selectedText().lower() == "horizon" and guide.page.textCursor().position() > first
    user.type(guide.search, "no such words")
    assert guide.status.text() == "It is not on this page."

    guide.follow(QUrl(f"picture:{next(iter(guide.page.pictures))}"))
    popup = QApplication.activePopupWidget()
    assert popup.width() > guide.width()
    user.click(popup, QPoint(5, 5))
    guide.close()
    user.settle()
    assert user.window.geometry() == before and opened(user).page.path.stem == "spline-cox"
    user.menu("zh")
    assert opened(user).page.path == HELP / "zh" / "guide.md"
