"""Write a project's report into a folder."""

from pathlib import Path

from prognosa_models.export.figures import SUFFIXES, Printed
from prognosa_models.messages import Language, Text, current_language, msg, speaking
from prognosa_models.progress import Progress, part
from prognosa_models.project.runner import Runner
from prognosa_models.report.composing import Composer
from prognosa_models.report.contents import chosen_analyses
from prognosa_models.report.folder import fill
from prognosa_models.report.manuscript import Picture, label
from prognosa_models.report.pictures import draw_pictures
from prognosa_models.report.web_page import web_page
from prognosa_models.report.word import word_file
from prognosa_models.report.workbook import workbook


def write_report(
    runner: Runner, folder: Path, progress: Progress, language: Language | None = None, replace: bool = False
) -> list[Text]:
    """Whatever is outdated is computed first. Returns which files were kept, and how figures are not as asked."""
    plan, style = runner.project.plan, runner.project.plan.figures.style
    analyses = chosen_analyses(plan)
    runner = runner.on(runner.up_to_date(analyses, part(progress, 0, 0)))
    with speaking(language or plan.report.language or current_language()):
        manuscript = Composer(runner, analyses).manuscript(part(progress, 0, 0.1))
        figures = [item for item in manuscript.items if isinstance(item, Picture)]
        drawn = draw_pictures(figures, style, part(progress, 0.1, 0.85))
        files = {
            "report.docx": word_file(manuscript, drawn, part(progress, 0.85, 0.95)),
            "report.html": web_page(manuscript, drawn).encode(),
            "tables.xlsx": workbook(manuscript, part(progress, 0.95, 1)),
            **{f"figures/{each.file}{SUFFIXES[style.format]}": drawn[each].content for each in figures},
        }
    return fill(folder, files, replace) + [
        msg("{place}: {cause}", place=label(each), cause=text)
        for each in figures
        for text in Printed.of(each.plate, style).compromises
    ]
