"""A form generated from an options class."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from prognosa_models.analyses.base import HORIZONS, Analysis
from prognosa_models.messages import InputError, Text, msg, tr
from prognosa_models.options import Options, Shown, shown_fields
from prognosa_widgets.controls import (
    button,
    column,
    framed,
    label,
    say,
    set_role,
    tip,
)
from prognosa_widgets.forms.editors import ChoiceEditor, SearchEditor, SwitchEditor, TextEditor, TicksEditor
from prognosa_widgets.forms.match_editor import MatchEditor
from prognosa_widgets.forms.offers import Offers, Scope
from prognosa_widgets.forms.relevance import caption_of, settled_by_data, taken
from prognosa_widgets.forms.rows_editor import RowsEditor
from prognosa_widgets.theme import GAP, TIGHT, colours, icon


@dataclass
class _Field:
    shown: Shown
    editor: Editor
    caption: QLabel
    cell: QWidget
    problem: QLabel


def _plain_type(annotation: Any) -> tuple[Any, bool, bool]:
    """The type inside any `Annotated`, `| None` or `tuple[...]`; whether it may be None; whether it is a tuple."""
    optional = many = False
    while (origin := get_origin(annotation)) in (Annotated, Union, UnionType, tuple):
        optional, many = optional or NoneType in get_args(annotation), many or origin is tuple
        annotation = get_args(annotation)[0]
    return annotation, optional, many


class OptionsForm(QWidget):
    edited = Signal(str)
    unfolded = Signal()

    def __init__(
        self,
        options: type[Options],
        scope: Scope,
        explained: bool = True,
        only: Sequence[str] | None = None,
        outer: Offers | None = None,
        captions: Literal["beside", "above", "across"] = "beside",
    ) -> None:
        """Help stands under each field where `explained`, and is otherwise a tooltip. `only` lists the fields to show,
        none of them folded away. Captions go above their fields in a narrow place; `across` makes one line."""
        super().__init__()
        self.options, self._offers = options, Offers(options, scope, self._value, outer)
        self._stage: range | None = None
        self.fields: dict[str, _Field] = {}
        self._values: dict[str, Any] = {}
        self._hidden: Collection[str] = ()
        self._advanced = False
        self.more = button(tr("Advanced"), lambda: self.show_advanced(not self._advanced), "link", "expand")
        self.more.hide()
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(GAP if explained else TIGHT)
        declared = shown_fields(options)
        if only is not None:
            declared = {name: replace(declared[name], advanced=False) for name in only if name in declared}
        for name, shown in sorted(declared.items(), key=lambda item: (item[1].advanced, item[1].stage)):
            if shown.advanced and grid.indexOf(self.more) < 0:
                grid.addWidget(self.more, grid.rowCount(), 0, 1, 2, Qt.AlignmentFlag.AlignLeft)
            field = self.fields[name] = self._field(name, shown, explained)
            line, place = grid.rowCount(), len(self.fields)
            if captions == "across":
                grid.addWidget(field.caption, 0, place)
                grid.addWidget(field.cell, 1, place)
                field.caption.setContentsMargins(0, 0, 0, 0)
                set_role(field.caption, "muted")
            elif captions == "above" or shown.layout != "cards":
                grid.addWidget(field.caption, line, 0, 1, 2)
                grid.addWidget(field.cell, line + 1, 0, 1, 2)
            else:
                grid.addWidget(field.caption, line, 0, Qt.AlignmentFlag.AlignTop)
                grid.addWidget(field.cell, line, 1)
        grid.setColumnStretch(1, captions != "across")
        if captions == "across":
            grid.setSpacing(2)
        groups = [field.editor for field in self.fields.values() if isinstance(field.editor, GroupEditor)]
        self._grid, forms = grid, (self, *groups)
        for form in forms if groups else ():
            captions_beside = (f.caption for each in forms for f in each.fields.values() if f.shown.layout == "cards")
            form._grid.setColumnMinimumWidth(0, max(caption.sizeHint().width() for caption in captions_beside))
        # A group depends on fields around it that may not exist yet, and is loaded with them.
        if not isinstance(self, GroupEditor):
            self.load({})

    def _field(self, name: str, shown: Shown, explained: bool) -> _Field:
        declared = self.options.model_fields[name]
        kind, optional, many = _plain_type(declared.annotation)
        editor: Editor
        if shown.layout == "group":
            editor = GroupEditor(kind, self._offers, explained)
        elif shown.layout == "own":
            editor = MatchEditor(self._offers)
        elif isinstance(kind, type) and issubclass(kind, Options):
            lines, outer = shown.layout == "lines", self._offers
            make = partial(OptionsForm, kind, outer.scope, False, None, outer, "across" if lines else "beside")
            editor = RowsEditor(make, lines)
        elif shown.picks == "patient":
            editor = SearchEditor(str(shown.none))
        elif shown.picks or shown.choices:
            editor = TicksEditor() if many else ChoiceEditor(str(shown.none or tr("None")) if optional else None)
        elif kind is bool:
            editor = SwitchEditor()
        else:
            editor = TextEditor(kind is not str, many, "" if declared.default == "" else None)
            editor.setPlaceholderText(str(shown.none or ""))
        editor.edited.connect(lambda: self._edited(name))
        editor.setAccessibleName(str(shown.label))
        caption, problem = label(shown.label, wrap=False), label(role="problem")
        caption.setContentsMargins(0, GAP if shown.layout == "group" else 3, 0, 0)
        set_role(caption, "caption" if shown.layout == "group" else "")
        problem.hide()
        parts = [editor, problem, *[label(shown.help, "muted")] * explained]
        # Under a long list, what is said of it would be out of sight.
        cell = framed(column(*parts[:: 1 if shown.layout == "cards" else -1], spacing=2))
        for widget in (caption, editor):
            widget.setToolTip(tip(shown.help))
        return _Field(shown, editor, caption, cell, problem)

    def load(self, values: Mapping[str, Any]) -> None:
        """Fields that are not on the form keep these values too."""
        defaults = {
            name: field.get_default(call_default_factory=True)
            for name, field in self.options.model_fields.items()
            if not field.is_required()
        }
        self._values = {**defaults, **values}
        for name, field in self.fields.items():
            field.editor.put(self._values.get(name))
        # A setting that is in use is never left out of sight.
        self._advanced |= any(
            f.shown.advanced and self._values.get(n) != defaults.get(n) for n, f in self.fields.items()
        )
        self.refresh()

    def values(self) -> dict[str, Any]:
        """A field that does not apply has its default."""
        values = self._values | {name: field.editor.get() for name, field in self.fields.items()}
        return {name: value for name, value in values.items() if name not in self.fields or self._applies(name)}

    @property
    def touched(self) -> bool:
        fields = self.options.model_fields
        return any(
            value and (name not in fields or value != fields[name].default) for name, value in self.values().items()
        )

    def validated(self) -> Any:
        return self.options.checked(self.values())

    def show_problem(self, error: InputError | None) -> bool:
        """Beside its field. False if it has none here."""
        name = error.field if error and error.field in self.fields and self._on_page(error.field) else None
        for other, field in self.fields.items():
            own = error if other == name else None
            inside = isinstance(field.editor, GroupEditor) and field.editor.show_problem(own)
            text = own.message if own and not inside else None
            lines = field.editor.forms if own and isinstance(field.editor, RowsEditor) else []
            if own and lines and (inner := lines[0].fields.get(own.inner or "")):
                text = msg("{place}: {cause}", place=inner.shown.label, cause=text)
            say(field.problem, text)
        if name and self.fields[name].shown.advanced:
            self.show_advanced(True)
        return name is not None

    def show_stage(self, stage: range | None) -> None:
        """Only the fields of these stages. The others keep their values."""
        self._stage = stage
        self.refresh()

    def is_ahead(self, name: str | None) -> bool:
        """Whether the field is on a later page."""
        return bool(self._stage and name in self.fields and self.fields[name or ""].shown.stage >= self._stage.stop)

    def _on_page(self, name: str) -> bool:
        return self._applies(name) and (self._stage is None or self.fields[name].shown.stage in self._stage)

    def hide_fields(self, names: Collection[str]) -> None:
        self._hidden = names
        self.refresh()

    def show_advanced(self, shown: bool) -> None:
        opened, self._advanced = shown and not self._advanced, shown
        self.refresh()
        if opened:
            self.unfolded.emit()

    def refresh(self) -> None:
        """Bring what is offered, and what is visible, into line with the values."""
        for name, field in self.fields.items():
            if isinstance(field.editor, ChoiceEditor | TicksEditor):
                # Thousands of columns take long to list, so a field that is out of use lists none.
                unused = field.shown.picks == "column" and not self._relevant(name)
                offered, used = () if unused else self._offers.of(field.shown), taken(self._offers, name)
                field.editor.offer([each for each in offered if each[0] not in used] if used else offered)
            elif isinstance(field.editor, RowsEditor | MatchEditor | GroupEditor):
                field.editor.refresh()
            field.caption.setText(str(self._caption(name)))
            for widget in (field.caption, field.cell):
                widget.setVisible(self._on_page(name) and (self._advanced or not field.shown.advanced))
        self.more.setIcon(icon("collapse" if self._advanced else "expand", colours().accent))
        if any(field.shown.advanced for field in self.fields.values()):
            self.more.setVisible(any(f.shown.advanced and self._on_page(n) for n, f in self.fields.items()))

    def _edited(self, name: str) -> None:
        for field in self.fields.values():
            # The levels of the last column mean nothing in this one.
            if field.shown.picks == "level" and field.shown.of == name and self._values.get(name) != self._value(name):
                field.editor.put(None)
            # Nor does a column that other data lack.
            if field.shown.picks == "column" and field.shown.of == name and isinstance(field.editor, ChoiceEditor):
                offered = dict(self._offers.of(field.shown))
                field.editor.put(field.editor.get() if field.editor.get() in offered or not offered else None)
        for horizon in self.fields.keys() & HORIZONS if name == "model" else ():
            # Five years are not five months.
            if self.fields[horizon].caption.text() != str(self._caption(horizon)):
                self.fields[horizon].editor.put(None)
        other_event = name in ("event", "event_value") and self._values.get(name) not in (None, self._value(name))
        if other_event and "event_label" in self.fields:
            # The name of the last event would head the results of this one.
            self.fields["event_label"].editor.put("")
        self._values[name] = self._value(name)
        self.refresh()
        self.edited.emit(name)

    def _applies(self, name: str) -> bool:
        return self._relevant(name) and bool(self._value(name) or not settled_by_data(self._offers, name))

    def _relevant(self, name: str) -> bool:
        when = self.fields[name].shown.when
        if when and (self._value(when[0]) not in when[1] or (when[0] in self.fields and not self._relevant(when[0]))):
            return False
        recipe, options = self._offers.recipe, self.options
        return name not in self._hidden and not (
            recipe and issubclass(options, Analysis) and name in options.inapplicable(recipe)
        )

    def _caption(self, name: str) -> Text:
        return caption_of(self._offers, name, self.fields[name].shown.label)

    def _value(self, name: str) -> Any:
        if (outer := self._offers.outer) and name not in self.options.model_fields:
            return outer.value(name)
        return self.fields[name].editor.get() if name in self.fields else self._values.get(name)


class GroupEditor(OptionsForm):
    """Nested options, as part of the form around them."""

    def __init__(self, options: type[Options], outer: Offers, explained: bool) -> None:
        super().__init__(options, outer.scope, explained, outer=outer)

    def get(self) -> Any:
        return self.values()

    def put(self, value: Any) -> None:
        self.load(dict(value or {}))

    def show_problem(self, error: InputError | None) -> bool:
        return super().show_problem(error and InputError("{cause}", cause=error.message).about(error.inner or ""))


Editor = TextEditor | SwitchEditor | ChoiceEditor | TicksEditor | RowsEditor | MatchEditor | GroupEditor
