"""Adding models to the project."""

from itertools import count

from prognosa_models.analyses.fit.analysis import Fit
from prognosa_models.analyses.sharing.model_file import SharedModel
from prognosa_models.messages import tr
from prognosa_models.modelling.kinds import revised
from prognosa_models.modelling.nesting import Twin, twin
from prognosa_models.modelling.recipe import CoxRecipe
from prognosa_models.project.plan import Item, Plan
from prognosa_widgets.workspace import Workspace


def model_name(plan: Plan) -> str:
    return next(name for n in count(1) if (name := tr("Model {n}", n=n)) not in plan.model)


def add_model(workspace: Workspace) -> None:
    """A new model of the selected data, with the outcome of the selected model if there is one."""
    project, data, model = workspace.project, workspace.context().data, workspace.selected("model")
    if data:
        own = project.plan.model.get(model or "")
        recipe = revised(own, terms=()) if own and not own.file else CoxRecipe(data=data)
        item = Item("model", model_name(project.plan))
        workspace.edit(project.with_item(item, recipe), tr("New model"), item)


def add_twin(workspace: Workspace, model: str, form: Twin) -> str:
    """It is fitted at once. One that is there already is used again."""
    project, recipe = workspace.project, twin(workspace.project.plan.model[model], form)
    name = next((name for name, other in project.plan.model.items() if other == recipe), None)
    if name is None:
        wanted = {
            "groups": tr("{name}, grouped", name=model),
            "linear": tr("{name}, linear", name=model),
            "changing": tr("Time-dependent Cox"),
            "first": tr("Baseline-only Cox"),
        }[form]
        name = project.plan.free_name("model", wanted)
        workspace.edit(project.with_item(Item("model", name), recipe), tr("New model"))
        workspace.analyse(Fit(model=name))
    return name


def fit_of(workspace: Workspace, model: str | None) -> str | None:
    """The analysis that stands for a model: its fit, or for one from a file its card."""
    plan = workspace.project.plan
    kind = SharedModel if model in plan.model and plan.model[model].file else Fit
    return next((name for name, each in plan.analysis.items() if isinstance(each, kind) and each.model == model), None)
