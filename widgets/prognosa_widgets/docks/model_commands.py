"""Adding models to the project."""

from itertools import count

from prognosa_models.analyses.cohort.kaplan_meier import KaplanMeier
from prognosa_models.analyses.fit.analysis import Fit
from prognosa_models.analyses.sharing.model_file import SharedModel
from prognosa_models.analyses.validation.new_data import OUTCOME
from prognosa_models.messages import Remedy, msg, tr
from prognosa_models.modelling.kinds import AnyRecipe, revised
from prognosa_models.modelling.nesting import Twin, twin
from prognosa_models.modelling.recipe import CoxRecipe
from prognosa_models.project.plan import Item, Plan
from prognosa_widgets.workspace import Workspace

_VARIANTS = {
    "complete": msg("complete cases"),
    "subdistribution": msg("Fine-Gray"),
    "cause_specific": msg("Cause-specific Cox"),
    "firth": msg("Firth's correction"),
}


def model_name(plan: Plan) -> str:
    return next(name for n in count(1) if (name := tr("Model {n}", n=n)) not in plan.model)


def add_model(workspace: Workspace) -> None:
    """A new model of the selected data, with the outcome of the selected model if there is one."""
    project, data, model = workspace.project, workspace.context().data, workspace.selected("model")
    own = project.plan.model.get(model or "")
    if model and own and own.data == data and not own.terms and not own.roles:
        # Opening data leaves a model to fill in, and a second empty one would only be in the way.
        workspace.select(Item("model", model))
    elif data:
        recipe = revised(own, terms=()) if own and not own.file else CoxRecipe(data=data)
        item = Item("model", model_name(project.plan))
        workspace.edit(project.with_item(item, recipe), tr("New model"), item)


def share_outcome(workspace: Workspace, curves: KaplanMeier) -> None:
    """With a model of the same data that is still blank, so that the user says it only once."""
    for name, recipe in workspace.project.plan.model.items():
        if recipe == CoxRecipe(data=curves.data):
            outcome = {field: value for field, value in curves if field in (*OUTCOME, "event_label")}
            item = Item("model", name)
            workspace.edit(workspace.project.with_item(item, revised(recipe, **outcome)), tr("Edit model"))


def _added(workspace: Workspace, recipe: AnyRecipe, wanted: str) -> str:
    """One that is there already is used again."""
    project = workspace.project
    name = next((name for name, other in project.plan.model.items() if other == recipe), None)
    if name is None:
        name = project.plan.free_name("model", wanted)
        workspace.edit(project.with_item(Item("model", name), recipe), tr("New model"))
    return name


def add_twin(workspace: Workspace, model: str, form: Twin) -> str:
    names = {
        "groups": tr("{name}, grouped", name=model),
        "linear": tr("{name}, linear", name=model),
        "changing": tr("Time-dependent Cox"),
        "first": tr("Baseline-only Cox"),
    }
    return _added(workspace, twin(workspace.project.plan.model[model], form), names[form])


def variant_text(remedy: Remedy) -> str:
    """What sets a model apart once it has the remedy."""
    words = (_VARIANTS.get(str(value), remedy.label) for value in remedy.changes.values())
    return tr("{names}", names=[*words])


def add_variant(workspace: Workspace, model: str, remedy: Remedy) -> str:
    recipe = revised(workspace.project.plan.model[model], **remedy.changes)
    # "Model 1, Fine-Gray" must not become "Model 1, Fine-Gray, Cause-specific Cox".
    for hazard in ("subdistribution", "cause_specific") if "hazard" in remedy.changes else ():
        model = model.replace(tr("{name}, {detail}", name="", detail=_VARIANTS[hazard]), "")
    return _added(workspace, recipe, tr("{name}, {detail}", name=model, detail=variant_text(remedy)))


def fit_of(workspace: Workspace, model: str | None) -> str | None:
    """The analysis that stands for a model: its fit, or for one from a file its card."""
    plan = workspace.project.plan
    kind = SharedModel if model in plan.model and plan.model[model].file else Fit
    return next((name for name, each in plan.analysis.items() if isinstance(each, kind) and each.model == model), None)
