"""What the window can be told to do, and where each command is found."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QKeySequence
from PySide6.QtWidgets import QMenu, QToolBar, QToolButton

from prognosa.actions import Actions, Command
from prognosa.self_test.dialog import SelfTestDialog
from prognosa_models import __version__
from prognosa_models.analyses.base import Analysis
from prognosa_models.analyses.registry import ANALYSES
from prognosa_models.messages import LANGUAGES, current_language, tr
from prognosa_models.modelling.nesting import CURVED
from prognosa_resources import ROOT
from prognosa_widgets.controls import literal, show_dialog, tell
from prognosa_widgets.docks.model_commands import add_model
from prognosa_widgets.theme import icon
from prognosa_widgets.views.help import show_help

if TYPE_CHECKING:
    from prognosa.window import MainWindow

Key = QKeySequence.StandardKey
LINE = None
# Only an installer brings the work of others, and so this file.
NOTICES = ROOT.parent / "THIRD-PARTY-NOTICES.txt"


def make_actions(window: MainWindow) -> Actions:
    program = window.program
    files, session = program.files, program.session

    def has_data() -> bool:
        return bool(session.project.plan.data)

    def has_anything() -> bool:
        return any(session.project.plan.items())

    def available(analysis: type[Analysis]) -> bool:
        return analysis.available(session.context())

    def has_splines() -> bool:
        recipe = session.context().recipe
        return bool(recipe and not recipe.file and any(term.form in CURVED for term in recipe.terms))

    about = tr("Prognosa {version}\n\nBuild and validate clinical prediction models, offline.", version=__version__)
    log_folder = QUrl.fromLocalFile(program.log.parent)
    commands = {
        "new": Command(tr("New project"), files.new, keys=Key.New),
        "data": Command(tr("Open data…"), files.choose_data, "data", "Ctrl+D", short=tr("Data")),
        "paste": Command(tr("Paste data"), files.paste_data, "paste", "Ctrl+Shift+V"),
        "open": Command(tr("Open project…"), files.choose_project, "open", Key.Open),
        "open_model": Command(tr("Open a model file…"), files.choose_model, "model"),
        "report": Command(
            tr("Write the report…"),
            program.exports.report,
            "report",
            "Ctrl+R",
            lambda: session.project.plan.analysis,
            tr("Methods, Results, tables and figures in Word, ready to hand in."),
        ),
        "combine": Command(
            tr("Combine figures…"),
            program.exports.combine,
            enabled=lambda: session.project.results,
            help=tr("Make several figures the lettered panels of one."),
        ),
        "plan": Command(
            tr("Export the plan…"),
            program.exports.plan,
            enabled=lambda: session.project.plan.analysis,
            help=tr("A text file with every step and option, from which the results can be computed again."),
        ),
        "save": Command(tr("Save"), files.save, "save", Key.Save, has_anything),
        "save_as": Command(tr("Save as…"), files.save_as, "", "Ctrl+Shift+S", has_anything),
        "quit": Command(tr("Quit"), window.close, keys="Ctrl+Q"),
        "undo": Command(tr("Undo"), session.undo, "undo", Key.Undo, lambda: session.undo_steps),
        "redo": Command(tr("Redo"), session.redo, "redo", Key.Redo, lambda: session.redo_steps),
        "model": Command(tr("New model"), partial(add_model, session), "model", "Ctrl+M", has_data),
        "validate": Command(
            tr("Choose a design…"),
            window.validate,
            "validate",
            enabled=has_data,
            help=tr("Say what data you have, and get the design of validation that suits them."),
            short=tr("Validate"),
        ),
        "grouped_twin": Command(
            tr("Against its grouped twin…"),
            partial(window.compare_with_twin, "groups"),
            enabled=has_splines,
            help=tr("Make the same model with each spline cut at its quartiles, and compare the two."),
        ),
        "linear_twin": Command(
            tr("Against its linear twin…"),
            partial(window.compare_with_twin, "linear"),
            enabled=has_splines,
            help=tr("Make the same model with each spline a straight line, and compare the two."),
        ),
        "cox_twins": Command(
            tr("Against ordinary Cox models…"),
            partial(window.compare_with_twin, "changing", "first"),
            enabled=lambda: available(ANALYSES["landmark_forms"]),
            help=tr(
                "Make the time-dependent and the baseline-only Cox model of a landmark model's predictors, and "
                "compare all three."
            ),
        ),
        "refresh": Command(
            tr("Update results"),
            lambda: session.run(*session.due),
            "update",
            "F5",
            lambda: session.due,
            tr("Run every analysis that is outdated."),
        ),
        "reset": Command(tr("Reset layout"), window.reset_layout),
        "dark": Command(tr("Dark theme"), program.toggle_theme, checked=lambda: program.preferences.dark),
        "help": Command(tr("Guide"), partial(show_help, window), "help", "F1"),
        "self_test": Command(
            tr("Self-test…"),
            lambda: show_dialog(SelfTestDialog(window, session.folder)),
            help=tr("Check that Prognosa works on this computer, and gives the numbers that R gives."),
        ),
        "notices": Command(tr("Third-party licences"), partial(QDesktopServices.openUrl, QUrl.fromLocalFile(NOTICES))),
        "log": Command(tr("Open the log folder"), partial(QDesktopServices.openUrl, log_folder)),
        "about": Command(
            tr("About Prognosa"), lambda: tell(window, about).setIconPixmap(icon("prognosa").pixmap(56, 56))
        ),
    }
    for code, name in LANGUAGES.items():
        commands[code] = Command(
            name, partial(program.set_language, code), checked=partial(code.__eq__, current_language())
        )
    for kind, analysis in ANALYSES.items():
        enabled = partial(available, analysis)
        commands[kind] = Command(
            f"{analysis.title}…", partial(window.new_analysis, analysis), enabled=enabled, help=analysis.help
        )
    commands["fit"] = replace(
        commands["fit"],
        enabled=lambda: session.selected("model") and available(ANALYSES["fit"]),
        text=tr("Fit model"),
        run=window.model.fit_model,
        icon="run",
        keys="Ctrl+Return",
    )
    return Actions(window, commands)


def add_menus(window: MainWindow, actions: Actions) -> None:
    def fill(menu: QMenu | QToolBar, *ids: str | None) -> None:
        for id in ids:
            menu.addSeparator() if id is LINE else menu.addAction(actions[id])

    def of(menu: str) -> list[str]:
        return [kind for kind, analysis in ANALYSES.items() if analysis.menu == menu]

    def add_menu_button(text: str, symbol: str, ids: list[str]) -> None:
        action = toolbar.addAction(icon(symbol), text)
        action.setMenu(menu := QMenu(toolbar, toolTipsVisible=True))
        fill(menu, *ids)
        for id in ids:
            actions[id].enabledChanged.connect(lambda: action.setEnabled(any(actions[id].isEnabled() for id in ids)))
        if isinstance(button := toolbar.widgetForAction(action), QToolButton):
            button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
            # The pointer leaves while the menu has it, and the button would stay lit.
            menu.aboutToHide.connect(partial(button.setAttribute, Qt.WidgetAttribute.WA_UnderMouse, False))

    def list_recent() -> None:
        recent.clear()
        for path in window.program.preferences.recent:
            recent.addAction(literal(str(path)), partial(window.program.files.open, path))
        if recent.isEmpty():
            recent.addAction(tr("None")).setEnabled(False)

    bar = window.menuBar()
    file = bar.addMenu(tr("&File"))
    fill(file, "new", "data", "paste", "open", "open_model")
    recent = file.addMenu(tr("Recent files"))
    recent.aboutToShow.connect(list_recent)
    fill(file, LINE, "save", "save_as", LINE, "quit")
    fill(bar.addMenu(tr("&Edit")), "undo", "redo")
    analyse = bar.addMenu(tr("&Analyse"))
    analyse.setToolTipsVisible(True)
    fill(
        analyse,
        *of("plan"),
        LINE,
        *of("describe"),
        LINE,
        "model",
        "fit",
        *of("examine"),
        LINE,
        *of("use"),
        LINE,
        "refresh",
    )
    validate, comparing = bar.addMenu(tr("Va&lidate")), [*of("compare"), "grouped_twin", "linear_twin", "cox_twins"]
    validate.setToolTipsVisible(True)
    fill(validate, "validate", LINE, *of("validate"), LINE, *comparing)
    report, reporting = bar.addMenu(tr("&Report")), ["report", "combine", *of("share"), "plan"]
    report.setToolTipsVisible(True)
    fill(report, *reporting)
    view = bar.addMenu(tr("&View"))
    view.addActions([dock.toggleViewAction() for dock in window.docks.values()])
    fill(view, "reset", LINE, "dark", LINE, *LANGUAGES)
    help = bar.addMenu(tr("&Help"))
    help.setToolTipsVisible(True)
    fill(help, "help", "self_test", "log", *["notices"] * NOTICES.exists(), "about")

    toolbar = window.addToolBar(tr("Toolbar"))
    toolbar.setObjectName("toolbar")
    toolbar.setMovable(False)
    toolbar.setIconSize(QSize(18, 18))
    toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    fill(toolbar, "data")
    add_menu_button(tr("Describe"), "describe", of("describe"))
    fill(toolbar, "model")
    add_menu_button(tr("Examine"), "examine", of("examine"))
    fill(toolbar, "validate")
    add_menu_button(tr("Compare"), "compare", comparing)
    add_menu_button(tr("Predict"), "predict", of("use"))
    add_menu_button(tr("Report"), "report", reporting)
    fill(toolbar, LINE, "refresh", LINE, "save", "undo", "redo")
