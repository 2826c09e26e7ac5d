"""The command line. `prognosa run` never loads Qt."""

import argparse
import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from prognosa_models import __version__
from prognosa_models.messages import LANGUAGES, InputError, Language, set_language, tr
from prognosa_models.progress import Progress

FAILED, BAD_INPUT = 1, 2


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    for stream in (sys.stdout, sys.stderr):
        # Windows would write to a file or a pipe in its own code page, which may have no Chinese.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    if arguments[:1] == ["run"]:
        return _run(arguments[1:])
    if arguments[:1] == ["self-test"]:
        return _self_test(arguments[1:])
    parser = argparse.ArgumentParser(
        prog="prognosa",
        description="Build and validate clinical prediction models. Opens the window.",
        epilog="Without the window: prognosa run PLAN_OR_PROJECT --out DIR [--report]. "
        "To check this installation: prognosa self-test",
    )
    parser.add_argument("file", nargs="?", type=Path, help="a project, plan, model file or data file to open")
    parser.add_argument("--language", choices=LANGUAGES, help="the default is the one last used")
    parser.add_argument("--version", action="version", version=f"Prognosa {__version__}")
    options = parser.parse_args(arguments)
    from prognosa.start import start

    return start(options.file, options.language)


def _run(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="prognosa run", description="Run every analysis of a plan or project.")
    parser.add_argument("file", type=Path, metavar="PLAN_OR_PROJECT")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for results.json")
    parser.add_argument(
        "--report", action="store_true", help="also write report.docx, report.html, tables.xlsx and figures"
    )
    parser.add_argument(
        "--language",
        choices=LANGUAGES,
        help="of messages, results and the report; the default is that of the plan's report, or en",
    )
    options = parser.parse_args(arguments)
    set_language(options.language or "en")
    return _exit_status(lambda: _run_all(options.file, options.out, options.report, options.language))


def _self_test(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="prognosa self-test", description="Check that this installation works, and gives the numbers that R gives."
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="for the report; the default is self-test.txt in the log folder"
    )
    parser.add_argument("--language", choices=LANGUAGES, default="en", help="of the report")
    options = parser.parse_args(arguments)
    from prognosa.home import home
    from prognosa.self_test.running import self_test

    set_language(options.language)
    return _exit_status(lambda: 0 if self_test(options.out or home() / "log" / "self-test.txt") else FAILED)


def _exit_status(work: Callable[[], int | None]) -> int:
    try:
        return work() or 0
    except InputError as error:
        print(f"prognosa: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return 130


def _run_all(file: Path, out: Path, report: bool, language: Language | None) -> None:
    from prognosa_models.document.blocks import Attachment
    from prognosa_models.export.results_file import write_results
    from prognosa_models.files import file_name, make_folder, write_file
    from prognosa_models.project.archive import SUFFIX, open_project
    from prognosa_models.project.runner import Runner, load_plan
    from prognosa_models.report.contents import unknown_ids

    with _progress_bar(tr("Reading {name}", name=file.name)) as progress:
        project = (open_project if file.suffix.lower() == SUFFIX else load_plan)(file, progress)
    if not project.plan.analysis:
        raise InputError("“{name}” has no analysis to run.", name=file.name)
    set_language(language := language or project.plan.report.language or "en")
    make_folder(out)
    for name, source in project.sources.items():
        for note in source.notes:
            print(f"{name}: {note}", file=sys.stderr)
    runner = Runner(project)
    for name in project.plan.analysis:
        try:
            with _progress_bar(name) as progress:
                project = project.with_result(runner.run(name, progress))
        except InputError as error:
            raise InputError("{place}: {cause}", place=name, cause=error.message) from None
    for text in unknown_ids(project):
        print(text, file=sys.stderr)
    results = {name: (analysis, project.results[name].result) for name, analysis in project.plan.analysis.items()}
    write_results(results, out / "results.json")
    print(out / "results.json")
    written = {"results.json", "report.html"}
    for name in (name for name, analysis in project.plan.analysis.items() if analysis.menu == "share"):
        for block in (block for block in project.document(name).blocks if isinstance(block, Attachment)):
            stem = file_name(name)
            while (stem + block.suffix).casefold() in written:
                stem += "_"
            written.add((stem + block.suffix).casefold())
            write_file(out / (stem + block.suffix), block.content())
            print(out / (stem + block.suffix))
    if report:
        from prognosa_models.report.writing import write_report

        with _progress_bar(tr("Report")) as progress:
            notes = write_report(runner.on(project), out, progress, language)
        for text in notes:
            print(text, file=sys.stderr)
        print(out / "report.docx")


@contextmanager
def _progress_bar(title: str) -> Iterator[Progress]:
    """Drawn only on a terminal."""
    from tqdm import tqdm

    with tqdm(
        desc=title, total=1.0, disable=None, bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    ) as bar:
        yield lambda share: bar.update(max(min(share, 1) - bar.n, 0))
        bar.update(1 - bar.n)
