"""The Model dock: the outcome, the predictors, the method, and whether they can be fitted."""

from functools import partial
from itertools import pairwise

from pydantic import ValidationError
from PySide6.QtWidgets import QApplication, QLineEdit, QStackedWidget, QTabWidget

from prognosa_models.analyses.dynamic.trajectories import Trajectories
from prognosa_models.analyses.fit.analysis import Fit
from prognosa_models.analyses.outlook import Outlook, catalogue, outlook
from prognosa_models.data.dataset import Dataset
from prognosa_models.data.steps.duration import Duration
from prognosa_models.document.plots import shortened
from prognosa_models.messages import InputError, tr
from prognosa_models.modelling.dynamic.recipe import DynamicRecipe
from prognosa_models.modelling.forms import Term
from prognosa_models.modelling.kinds import KIND_NAMES, AnyRecipe, revised, switched
from prognosa_models.options import refusal_of
from prognosa_models.project.plan import Item
from prognosa_models.project.project import Project
from prognosa_widgets.controls import (
    STRETCH,
    button,
    column,
    framed,
    label,
    row,
    say,
    scrolling,
    set_role,
    show_dialog,
    tip,
)
from prognosa_widgets.docks.model_commands import add_model, fit_of
from prognosa_widgets.docks.model_pages import OUTCOME, PAGES, ModelPages, tab_titles
from prognosa_widgets.docks.steps import ask_for_step
from prognosa_widgets.forms.editors import ChoiceEditor
from prognosa_widgets.forms.form import OptionsForm
from prognosa_widgets.forms.offers import Scope
from prognosa_widgets.forms.shape_editor import ShapeEditor
from prognosa_widgets.forms.term_table import TermTable
from prognosa_widgets.theme import GAP, TIGHT
from prognosa_widgets.workspace import Workspace


class ModelDock(QStackedWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._name, self._checked = "", ""
        self._loaded: tuple[str, AnyRecipe] | None = None
        self._earlier: tuple[str, object, list[AnyRecipe]] = ("", None, [])
        """A model, the source of its data, and its recipes before each change of kind."""

        self._empty = label(role="muted")
        self.new = button(tr("New model"), lambda: add_model(workspace), "primary", "add")
        self.addWidget(framed(column(self._empty, row(self.new, STRETCH), STRETCH, margin=GAP)))

        self.kind, self._title = ChoiceEditor(), label(role="caption", wrap=False)
        self.kind.offer([(kind, str(text)) for kind, text in KIND_NAMES.items()])
        self.kind.setToolTip(tip(tr("The kind of outcome decides the kind of regression.")))
        self.terms, self.search = TermTable(), QLineEdit(placeholderText=tr("Find a variable"), clearButtonEnabled=True)
        self.counts, self.size_line, self.problem = label(), label(role="muted"), label(role="problem")
        self.verdict = label()
        self.verdict.setToolTip(
            tip(
                tr(
                    "By Riley's criteria, if R² is 15% of its maximum. A stronger model needs fewer patients: see the "
                    "Sample size panel."
                )
            )
        )
        self.fit = button(tr("Fit model"), self.fit_model, "primary", "run")
        self.from_dates = button(tr("Work out follow-up from two dates…"), self._follow_up_from_dates, "link", "add")
        self.all = button(tr("All"), self.terms.tick_all, "link")
        self.all.setToolTip(tip(tr("Tick every predictor that is listed, or untick them if all are ticked.")))
        self.shapes, self._scope = ShapeEditor(), Scope(workspace)
        self._pages = ModelPages(self, self._scope)
        self.forms, places = self._pages.forms, self._pages.places
        self.propose = button(tr("Propose them from the visits"), self._propose, "link", "examine")
        places["method"].addLayout(row(self.propose, STRETCH))
        places["advanced"].addWidget(self.shapes)
        self.tabs = QTabWidget()
        self.tabs.tabBar().setProperty("role", "tight")
        self.tabs.addTab(framed(column(row(self.search, self.all), self.terms, spacing=2)), tr("Predictors"))
        for page in PAGES[1:]:
            content = framed(column(places[page], STRETCH))
            content.setContentsMargins(0, GAP, TIGHT, 0)
            self.tabs.addTab(scrolling(content), "")
        footer = row(self.size_line, self.fit)
        footer.setStretch(0, 1)
        body = column(
            row(self._title, self.kind),
            places["outcome"],
            self.from_dates,
            self.counts,
            self.tabs,
            self.problem,
            self.verdict,
            footer,
            margin=GAP,
            spacing=TIGHT,
        )
        body.setStretchFactor(self.tabs, 1)
        self.addWidget(framed(body))

        self.kind.edited.connect(self._kind_chosen)
        self.tabs.currentChanged.connect(lambda: self.refresh())
        self._pages.edited.connect(self._form_edited)
        self.shapes.edited.connect(lambda term: self._commit(self.recipe.with_term(term)))
        self.search.textChanged.connect(self.terms.filter)
        self.terms.terms_edited.connect(lambda terms: self._commit(revised(self.recipe, terms=tuple(terms))))
        self.terms.editor_wanted.connect(self._edit_knots)

    @property
    def recipe(self) -> AnyRecipe:
        return self._workspace.project.plan.model[self._name]

    @property
    def outcome(self) -> OptionsForm:
        return self.forms["outcome"]

    def refresh(self) -> None:
        workspace, name = self._workspace, self._workspace.selected("model")
        opened = name is not None and bool(workspace.project.plan.model[name].file)
        self.setCurrentIndex(name is not None and not opened)
        if name is None or opened:
            has_data = workspace.selected("data") is not None
            text = tr("These data have no model yet.") if has_data else tr("Open data to build a model.")
            closed = tr(
                "This model came from a file, and cannot be changed. Use Predict for one patient, or open your own "
                "data to validate the model and update it."
            )
            self._empty.setText(closed if opened else text)
            self.new.setVisible(has_data)
            return
        self._name = name
        recipe, prepared = self.recipe, workspace.prepared(self.recipe.data)
        dataset = prepared.dataset if prepared else None
        self._title.setText(shortened(name, 18))
        if (name, recipe) != self._loaded:
            self._load(recipe)
        if self._pages.build(recipe, PAGES[self.tabs.currentIndex()]):
            self._checked = ""
        self._pages.show_what_applies(recipe, dataset)
        for tab, title in enumerate(tab_titles(recipe), 1):
            self.tabs.setTabText(tab, title)
        self._show_terms(recipe, dataset)
        dates = sum(found.kind == "date" for found in dataset.columns.values()) if dataset else 0
        self.from_dates.setVisible("time" in type(recipe).model_fields and "time" not in recipe.roles and dates > 1)
        if (checked := f"{name}{workspace.project.key(Item('model', name))}{id(dataset)}") != self._checked:
            self._checked = checked
            self.fit.setEnabled(bool(recipe.terms))
            workspace.ask(self, partial(outlook, name), self._show_outlook, self._show_problem)
            if isinstance(recipe, DynamicRecipe):
                workspace.ask(
                    self.terms, partial(catalogue, recipe), self._show_catalogue, lambda _: self._show_catalogue(None)
                )

    def _show_terms(self, recipe: AnyRecipe, dataset: Dataset | None) -> None:
        self.terms.show_recipe(recipe, self._scope.dataset if isinstance(recipe, DynamicRecipe) else dataset)
        self.shapes.show_terms(recipe.terms if recipe.takes_shapes else ())
        self.propose.setVisible(isinstance(recipe, DynamicRecipe))

    def _show_catalogue(self, found: Dataset | None) -> None:
        """What a dynamic model can take as predictors, which its tables alone do not say."""
        self._scope.dataset = found
        if self._name in self._workspace.project.plan.model and isinstance(self.recipe, DynamicRecipe):
            self._show_terms(self.recipe, None)
            for form in self.forms.values():
                form.refresh()

    def _kind_chosen(self) -> None:
        recipe, source = self.recipe, self._workspace.project.sources[self.recipe.data]
        name, known, earlier = self._earlier
        earlier = earlier if name == self._name and known is source else []
        self._earlier = (self._name, source, [*(each for each in earlier if each.kind != recipe.kind), recipe])
        self._commit(switched(recipe, self.kind.get(), earlier))
        if isinstance(self.recipe, DynamicRecipe) and self.recipe.id is None:
            self.tabs.setCurrentIndex(1)

    def _propose(self) -> None:
        own, analyses = Trajectories(model=self._name), self._workspace.project.plan.analysis
        self._workspace.analyse(own, next((name for name, other in analyses.items() if other == own), None))

    def _load(self, recipe: AnyRecipe) -> None:
        if self._pages.build(recipe, "outcome"):
            order = [self.kind, *(field.editor for field in self.outcome.fields.values()), self.from_dates, self.tabs]
            for first, second in pairwise([*order, self.search, self.all, self.terms]):
                self.setTabOrder(first, second)
        self._loaded, self._checked = (self._name, recipe), ""
        self.kind.put(recipe.kind)
        self._pages.load(recipe)

    def fit_model(self) -> None:
        self._workspace.analyse(Fit(model=self._name), fit_of(self._workspace, self._name))

    def _form_edited(self, page: str, field: str) -> None:
        prepared = self._workspace.prepared(self.recipe.data)
        changes = self._pages.changes(page, field, self.recipe, prepared.dataset if prepared else None)
        self._checked = ""
        try:
            recipe = revised(self.recipe, **changes)
        except (InputError, ValidationError) as error:
            # In place of any check of the recipe, which no longer is what the form shows.
            self._workspace.ask(self, partial(lambda refusal, *_: refusal, refusal_of(error)), self._show_problem)
            return
        self._loaded = (self._name, recipe)
        self._pages.load(recipe, page)
        self._commit(recipe, (self._name, field) if isinstance(QApplication.focusWidget(), QLineEdit) else None)
        self.refresh()

    def _commit(self, recipe: AnyRecipe, typing: object = None) -> None:
        if recipe != self.recipe:
            project = self._workspace.project.with_item(Item("model", self._name), recipe)
            self._workspace.edit(project, tr("Edit model"), typing=typing)

    def _follow_up_from_dates(self) -> None:
        workspace, item, data = self._workspace, Item("model", self._name), self.recipe.data

        def use(project: Project, step: Duration) -> None:
            event = (
                {"event": step.event_name, "event_value": "1", "censored_values": (), "competing_values": ()}
                if step.event_name
                else {}
            )
            recipe = revised(self.recipe, time=step.name, time_unit=None, **event)
            workspace.edit(project.with_item(item, recipe), Duration.title)

        at = len(workspace.project.plan.data[data].steps)
        ask_for_step(self, workspace, data, at, Duration, {"name": tr("Follow-up time")}, use)

    def _edit_knots(self, term: Term) -> None:
        from prognosa_widgets.forms.knot_editor import KnotEditor

        show_dialog(
            KnotEditor(self, self._workspace, self.recipe, term, lambda new: self._commit(self.recipe.with_term(new)))
        )

    def _show_outlook(self, found: Outlook) -> None:
        self._show_problem(None)
        self.terms.show_fixed(found.terms)
        say(self.counts, found.counts)
        self.fit.setEnabled(found.ready)
        self.size_line.setText("\n".join(map(str, found.size)))
        say(self.verdict, found.verdict)
        set_role(self.verdict, "muted" if found.enough else "problem")

    def _show_problem(self, error: InputError | None) -> None:
        # A choice that the user has yet to make is a prompt and not a mistake.
        field = error.field if error else None
        prompt = field in OUTCOME and self._loaded is not None and getattr(self._loaded[1], field or "", ()) is None
        placed = [form.show_problem(None if prompt else error) and form.isVisible() for form in self.forms.values()]
        say(self.problem, error.message if error and not prompt and not any(placed) else None)
        self.counts.setText(" ")
        self.verdict.setText(" ")
        self.verdict.setVisible(not self.problem.isVisibleTo(self))
        self.size_line.setText(str(error) if prompt else "")
        self.fit.setEnabled(error is None)
