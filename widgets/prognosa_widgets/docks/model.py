"""The Model dock: the outcome, the predictors, and whether they can be fitted."""

from itertools import count

from PySide6.QtWidgets import QLineEdit, QStackedWidget

from prognosa_models.analyses.fit import Fit
from prognosa_models.analyses.fit_document import FEW_EVENTS_PER_PARAMETER
from prognosa_models.document import formats
from prognosa_models.messages import InputError, plural, tr
from prognosa_models.modelling.cohort import Cohort, select_cohort
from prognosa_models.modelling.recipe import CoxRecipe, Term
from prognosa_models.options import shown_fields
from prognosa_models.project.plan import Item, Plan
from prognosa_widgets.controls import STRETCH, button, column, framed, label, row, say, scrolling, set_role, show_dialog
from prognosa_widgets.forms.form import OptionsForm, Scope
from prognosa_widgets.forms.term_table import TermTable
from prognosa_widgets.theme import GAP, TIGHT
from prognosa_widgets.workspace import Workspace


def model_name(plan: Plan) -> str:
    return next(name for n in count(1) if (name := tr("Model {n}", n=n)) not in plan.model)


def add_model(workspace: Workspace) -> None:
    """A new model of the selected data, with the outcome of the selected model if there is one."""
    project, data, model = workspace.project, workspace.selected("data"), workspace.selected("model")
    if data:
        recipe = project.plan.model[model].changed(terms=()) if model else CoxRecipe(data=data)
        item = Item("model", model_name(project.plan))
        workspace.edit(project.with_item(item, recipe), tr("New model"), item)


def fit_of(workspace: Workspace, model: str | None) -> str | None:
    analyses = workspace.project.plan.analysis
    return next(
        (name for name, options in analyses.items() if isinstance(options, Fit) and options.model == model), None
    )


class ModelDock(QStackedWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._name = ""
        self._recipe: CoxRecipe | None = None
        self._checked = ""

        self._empty = label(role="muted")
        self.new = button(tr("New model"), lambda: add_model(workspace), "primary", "add")
        self.addWidget(framed(column(self._empty, row(self.new, STRETCH), STRETCH, margin=GAP)))

        shown, scope = shown_fields(CoxRecipe), Scope(workspace)
        self.outcome = OptionsForm(CoxRecipe, scope, False, lambda name: not shown[name].advanced and name != "data")
        self.advanced = OptionsForm(CoxRecipe, scope, False, lambda name: shown[name].advanced)
        self.terms, self._title = TermTable(), label(role="caption")
        self.search = QLineEdit(placeholderText=tr("Find a variable"), clearButtonEnabled=True)
        self.counts, self.size_line, self.problem = label(), label(role="muted"), label(role="problem")
        self.fit = button(tr("Fit model"), self.fit_model, "primary", "run")
        self.fit.setObjectName("fit")
        body = column(
            self._title,
            self.outcome,
            self.counts,
            self.search,
            self.terms,
            self.advanced,
            margin=GAP,
            spacing=TIGHT + 2,
        )
        body.setStretchFactor(self.terms, 1)
        footer = row(self.size_line, self.fit)
        footer.setStretch(0, 1)
        self.addWidget(
            framed(column(scrolling(framed(body)), column(self.problem, footer, margin=GAP, spacing=TIGHT), spacing=0))
        )

        for form in (self.outcome, self.advanced):
            form.edited.connect(lambda field, form=form: self._form_edited(form, field))
        self.search.textChanged.connect(self.terms.filter)
        self.terms.terms_edited.connect(lambda terms: self._commit(self.recipe.changed(terms=tuple(terms))))
        self.terms.editor_wanted.connect(self._edit_knots)

    @property
    def recipe(self) -> CoxRecipe:
        return self._workspace.project.plan.model[self._name]

    def refresh(self) -> None:
        workspace, name = self._workspace, self._workspace.selected("model")
        self.setCurrentIndex(name is not None)
        if name is None:
            has_data = workspace.selected("data") is not None
            self._empty.setText(tr("These data have no model yet.") if has_data else tr("Open data to build a model."))
            self.new.setVisible(has_data)
            return
        self._name = name
        recipe, prepared = self.recipe, workspace.prepared(self.recipe.data)
        dataset = prepared.dataset if prepared else None
        self._title.setText(tr("{model}: Cox regression on {data}", model=name, data=recipe.data))
        if recipe != self._recipe:
            self._recipe = recipe
            self.outcome.load(dict(recipe))
            self.advanced.load(dict(recipe))
        event = self.outcome.column("event")
        hidden = ["censored_values"] * (not recipe.censored_values and (event is None or len(event.levels) <= 2))
        self.outcome.hide_fields(hidden)
        self.advanced.refresh()
        self.terms.show_recipe(recipe, dataset)
        self.search.setVisible(len(self.terms.rows) > 12 or bool(self.search.text()))
        if (checked := f"{name}{workspace.project.key(Item('model', name))}{id(dataset)}") != self._checked:
            self._checked = checked
            self.fit.setEnabled(bool(recipe.terms))
            workspace.ask(
                self,
                lambda runner, progress: select_cohort(recipe, runner.dataset(recipe.data, progress), progress),
                self._show_cohort,
                self._show_problem,
            )

    def fit_model(self) -> None:
        self._workspace.analyse(Fit(model=self._name), fit_of(self._workspace, self._name))

    def _form_edited(self, form: OptionsForm, field: str) -> None:
        values = form.values()
        changes = {name: values.get(name, CoxRecipe.model_fields[name].default) for name in form.fields}
        # The forms already show this, and loading them again would move the text cursor.
        self._recipe = self.recipe.changed(**changes)
        self._commit(self._recipe, (self._name, field) if field == "event_label" else None)

    def _commit(self, recipe: CoxRecipe, typing: object = None) -> None:
        if recipe != self.recipe:
            project = self._workspace.project.with_item(Item("model", self._name), recipe)
            self._workspace.edit(project, tr("Edit model"), typing=typing)

    def _edit_knots(self, term: Term) -> None:
        from prognosa_widgets.forms.knot_editor import KnotEditor

        show_dialog(
            KnotEditor(self, self._workspace, self.recipe, term, lambda new: self._commit(self.recipe.with_term(new)))
        )

    def _show_cohort(self, cohort: Cohort) -> None:
        self._show_problem(None)
        self.terms.show_fixed(cohort.terms)
        events, dropped = plural("{n} event", "{n} events", cohort.events), cohort.rows_in_data - len(cohort)
        counts = tr("{events} and {censored} censored.", events=events, censored=len(cohort) - cohort.events)
        lost = tr("{rows} with missing values left out.", rows=plural("{n} row", "{n} rows", dropped))
        say(self.counts, f"{counts} {lost}" if dropped else counts)
        self.fit.setEnabled(bool(cohort.terms))
        if not cohort.terms:
            self.size_line.setText(tr("Tick at least one predictor."))
            return
        ratio, parameters = (
            cohort.events / cohort.parameters,
            plural("{n} parameter", "{n} parameters", cohort.parameters),
        )
        self.size_line.setText(
            tr("{parameters}; {ratio} events per parameter", parameters=parameters, ratio=formats.one(ratio))
        )
        set_role(self.size_line, "problem" if ratio < FEW_EVENTS_PER_PARAMETER else "muted")

    def _show_problem(self, error: InputError | None) -> None:
        # A choice that the user has yet to make is a prompt and not a mistake.
        prompt = error is not None and error.field in ("time", "event", "event_value") and self._recipe is not None
        prompt = prompt and error is not None and getattr(self._recipe, error.field or "") is None
        placed = [form.show_problem(None if prompt else error) for form in (self.outcome, self.advanced)]
        say(self.problem, error.message if error and not prompt and not any(placed) else None)
        say(self.counts, None)
        set_role(self.size_line, "muted")
        self.size_line.setText(str(error) if prompt else "")
        self.fit.setEnabled(error is None)
