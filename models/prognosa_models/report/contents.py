"""Which analyses a report takes, and where each table and figure goes."""

from collections.abc import Iterator
from typing import get_args

from prognosa_models.analyses.base import Menu
from prognosa_models.document.blocks import Document, Table
from prognosa_models.document.figures import Figure, Plate
from prognosa_models.messages import InputError, Text, msg
from prognosa_models.project.plan import Plan
from prognosa_models.project.presentation import Combined, Place, Placement
from prognosa_models.project.project import Project

# What a paper usually has in its text, by the kind of analysis or else by its menu. The rest is supplementary.
_MAIN = {
    "describe": ("flow_chart", "baseline", "kaplan_meier"),
    "fit": ("hazard_ratios", "odds_ratios", "differences", "splines", "by_landmark", "over_time"),
    "validate": ("performance", "calibration", "decision_curve"),
    "compare": ("performance", "differences", "calibration", "decision_curve", "brier_by_landmark"),
    "use": ("nomogram", "kaplan_meier", "patient"),
    "plan": ("criteria",),
    "internal_external": ("pooled", "forest_c", "forest_r2", "calibration"),
    "update": ("updates",),
    "spline_figure": ("spline",),
    "threshold": ("threshold",),
    "univariable": ("effects",),
    "subgroups": ("forest",),
}
_OF_ONE_PATIENT = ("patient", "dynamic_patient")


def in_order(plan: Plan) -> list[str]:
    """Every analysis, as a paper would have them."""
    return sorted(plan.analysis, key=lambda name: get_args(Menu).index(plan.analysis[name].menu))


def usual_analyses(plan: Plan) -> list[str]:
    """One patient's values go into a report only by choice."""
    return [name for name in in_order(plan) if plan.analysis[name].kind not in _OF_ONE_PATIENT]


def included(plan: Plan) -> list[str]:
    """One that was added after the choice follows those that come before it in a paper."""
    report, order = plan.report, in_order(plan)
    names = [*dict.fromkeys(report.analyses or ())]
    if report.analyses is None or report.left_out is not None:
        for name in usual_analyses(plan):
            if name not in (*names, *(report.left_out or ())):
                after = (at for at, other in enumerate(names, 1) if order.index(other) < order.index(name))
                names.insert(max(after, default=0), name)
    return names


def chosen_analyses(plan: Plan) -> list[str]:
    if not (names := included(plan)):
        raise InputError("Choose at least one analysis for the report.")
    return names


def exhibits(document: Document) -> list[Table | Figure]:
    """Tables with a row for each patient are never among them."""
    return [b for b in document.blocks if isinstance(b, Figure) or (isinstance(b, Table) and b.unrounded is None)]


def usual_placement(plan: Plan, analysis: str, block: Table | Figure) -> Placement:
    options = plan.analysis[analysis]
    place: Place = "main" if block.id in _MAIN.get(options.kind, _MAIN.get(options.menu, ())) else "supplement"
    return Placement(
        analysis=analysis, id=block.id, kind="table" if isinstance(block, Table) else "figure", place=place
    )


def placement(plan: Plan, analysis: str, block: Table | Figure) -> Placement:
    usual = usual_placement(plan, analysis, block)
    return next((each for each in plan.report.places if (each.key, each.kind) == (usual.key, usual.kind)), usual)


def unknown_ids(project: Project) -> Iterator[Text]:
    """A line for each place and edit that names what its result does not have."""
    plan = project.plan
    named = (
        *(("report.places", each.key, each.kind) for each in plan.report.places),
        *(("figures.edits", each.key, "figure") for each in plan.figures.edits),
    )
    for place, (analysis, id), kind in named:
        blocks = exhibits(project.document(analysis, edited=False))
        ids = [block.id for block in blocks if isinstance(block, Table) == (kind == "table")]
        if id not in ids:
            yield msg(
                "{place}: “{name}” has no “{id}” of this kind, so the entry is passed over. It has: {names}.",
                place=place,
                name=analysis,
                id=id,
                names=ids or "–",
            )


def plate_alone(project: Project, analysis: str, figure: Figure) -> Plate:
    edit = project.plan.figures.edit_of(analysis, figure.id)
    return Plate((figure,), 1, edit.millimetres, edit.height)


def plate_of(project: Project, combined: Combined) -> Plate:
    parts = []
    for part in combined.parts:
        if not project.is_current(part.analysis):
            raise InputError("“{name}” is outdated. Update the results first.", name=part.analysis)
        if not (found := [each for each in project.document(part.analysis).figures if each.id == part.id]):
            raise InputError(
                "“{name}” no longer has the figure “{id}”. Change or remove the combined figure.",
                name=part.analysis,
                id=part.id,
            )
        parts += found
    return Plate(tuple(parts), combined.columns, combined.millimetres, combined.height)
