"""Steps that make numbers from numbers."""

from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from prognosa_models.data.dataset import Column, Dataset, number_text
from prognosa_models.data.steps.base import Context, Derived, OfOneColumn, row_numbers
from prognosa_models.messages import InputError, msg, plural
from prognosa_models.options import Options, Shown

_OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_SIGNS = {"+": "+", "-": "−", "*": "×", "/": "÷"}


def observed(column: Column) -> NDArray[np.float64]:
    """The values that are not missing, sorted so that sums do not depend on the order of rows."""
    values = np.sort(column.numbers()[~column.missing])
    if not len(values) or values[0] == values[-1]:
        raise InputError("“{name}” has fewer than two different values.", name=column.name)
    return values


class Log(OfOneColumn):
    title = msg("Logarithm")
    help = msg("Take the logarithm of a skewed measurement.")

    kind: Literal["log"] = "log"
    base: Annotated[
        Literal["e", "2", "10"],
        Shown(
            msg("Base"),
            msg("With base 2, one unit is a doubling."),
            {"e": msg("Natural (e)"), "2": msg("Base 2"), "10": msg("Base 10")},
        ),
    ] = "e"
    add: Annotated[float, Shown(msg("Add first"), msg("A constant, often 1, to add when there are zeros."))] = 0

    @model_validator(mode="before")
    @classmethod
    def _base_as_text(cls, fields: object) -> object:
        """A plan may say `base = 10`."""
        return {**fields, "base": str(fields["base"])} if isinstance(fields, dict) and "base" in fields else fields

    def derive(self, dataset: Dataset, context: Context) -> Derived:
        values = dataset[self.column].numbers() + self.add
        if (values <= 0).any():
            raise InputError(
                "“{name}” goes down to {value}, and only numbers above zero have a logarithm. "
                "Add a constant first (add).",
                name=self.column,
                value=np.nanmin(values) - self.add,
            )
        function, name = {"e": (np.log, "ln"), "2": (np.log2, "log2"), "10": (np.log10, "log10")}[self.base]
        inner = (
            f"{self.column} {'+' if self.add > 0 else '−'} {number_text(abs(self.add))}" if self.add else self.column
        )
        formula = f"{name}({inner})"
        description = msg("{name} = {formula}", name=self.name, formula=formula)
        return Derived((Column(self.name, "continuous", function(values)),), description)


class Scale(OfOneColumn):
    title = msg("Scale")
    help = msg("Subtract a centre and divide, to get standard deviations or another unit.")
    sets_scale = True

    kind: Literal["scale"] = "scale"
    by: Annotated[
        Literal["sd", "values"],
        Shown(
            msg("Scale by"),
            msg("The mean and standard deviation of these data are kept, and used for validation data too."),
            {"sd": msg("Mean and standard deviation"), "values": msg("Given values")},
        ),
    ] = "sd"
    centre: Annotated[float, Shown(msg("Subtract"), msg("The value that becomes zero."), when=("by", ("values",)))] = 0
    divisor: Annotated[
        float, Field(gt=0), Shown(msg("Divide by"), msg("10 turns years into decades."), when=("by", ("values",)))
    ] = 1

    @model_validator(mode="before")
    @classmethod
    def _values_if_given(cls, fields: object) -> object:
        return _by_values_if_given(fields, "centre", "divisor")

    def derive(self, dataset: Dataset, context: Context) -> Derived:
        column, centre, divisor = dataset[self.column], self.centre, self.divisor
        if self.by == "sd":
            values = observed(column)
            centre, divisor = float(values.mean()), float(values.std(ddof=1))
        description = msg(
            "{name} = ({column} − {centre}) ÷ {divisor}",
            name=self.name,
            column=self.column,
            centre=centre,
            divisor=divisor,
        )
        result = Column(self.name, "continuous", (column.numbers() - centre) / divisor)
        return Derived((result,), description, learnt=self.changed(by="values", centre=centre, divisor=divisor))


class Winsorise(OfOneColumn):
    title = msg("Winsorise")
    help = msg("Pull extreme values in to a lower and an upper limit.")
    sets_scale = True

    kind: Literal["winsorise"] = "winsorise"
    by: Annotated[
        Literal["percentiles", "values"],
        Shown(
            msg("Limits"),
            msg("Limits found in these data are kept, and used for validation data too."),
            {"percentiles": msg("Percentiles"), "values": msg("Given values")},
        ),
    ] = "percentiles"
    percent: Annotated[
        float,
        Field(gt=0, lt=50),
        Shown(
            msg("Percent at each end"),
            msg("1 sets the limits at the 1st and 99th percentiles."),
            when=("by", ("percentiles",)),
        ),
    ] = 1
    lower: Annotated[
        float | None, Shown(msg("Lower limit"), msg("Leave it empty for no limit."), when=("by", ("values",)))
    ] = None
    upper: Annotated[
        float | None, Shown(msg("Upper limit"), msg("Leave it empty for no limit."), when=("by", ("values",)))
    ] = None

    @model_validator(mode="before")
    @classmethod
    def _values_if_given(cls, fields: object) -> object:
        return _by_values_if_given(fields, "lower", "upper")

    def derive(self, dataset: Dataset, context: Context) -> Derived:
        column, lower, upper = dataset[self.column], self.lower, self.upper
        if self.by == "percentiles":
            lower, upper = np.percentile(observed(column), [self.percent, 100 - self.percent]).tolist()
        low, high = -np.inf if lower is None else lower, np.inf if upper is None else upper
        if low >= high or lower is upper is None:
            raise InputError("Give a lower limit, an upper limit or both, with the lower below the upper.")
        values = column.numbers()
        moved = int(((values < low) | (values > high)).sum())
        return Derived(
            (Column(self.name, "continuous", np.clip(values, low, high), unit=column.unit),),
            msg(
                "{name}: {column} held between {low} and {high}", name=self.name, column=self.column, low=low, high=high
            ),
            (plural("{n} value was moved to a limit.", "{n} values were moved to a limit.", moved),),
            self.changed(by="values", lower=lower, upper=upper),
        )


class Operation(Options):
    operator: Annotated[
        Literal["+", "-", "*", "/"],
        Shown(
            msg("Operation"),
            msg("What to do to the result so far."),
            {"+": msg("Add"), "-": msg("Subtract"), "*": msg("Multiply by"), "/": msg("Divide by")},
        ),
    ]
    column: Annotated[
        str | None, Shown(msg("Column"), msg("Choose a column or give a number."), picks="column", kinds=("number",))
    ] = None
    number: Annotated[float | None, Shown(msg("Number"), msg("Choose a column or give a number."))] = None
    power: Annotated[
        float, Shown(msg("To the power"), msg("2 squares this column or number first, and 0.5 takes its root."))
    ] = 1


class Arithmetic(OfOneColumn):
    title = msg("Arithmetic")
    help = msg("Combine columns and numbers from top to bottom, such as weight divided by height to the power 2.")

    kind: Literal["arithmetic"] = "arithmetic"
    power: Annotated[
        float,
        Shown(
            msg("To the power"), msg("2 squares this column or number first, and 0.5 takes its root."), advanced=True
        ),
    ] = 1
    operations: Annotated[
        tuple[Operation, ...], Shown(msg("Then"), msg("Each row works on the result of the rows above it."))
    ] = ()

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.column, *(operation.column for operation in self.operations if operation.column))

    def derive(self, dataset: Dataset, context: Context) -> Derived:
        def raised(text: str, power: float) -> str:
            return text if power == 1 else f"{text}^{number_text(power)}"

        formula, additive = raised(self.column, self.power), False
        with np.errstate(all="ignore"):
            values = dataset[self.column].numbers() ** self.power
            defined = np.isfinite(values)
            for operation in self.operations:
                if bool(operation.column) == (operation.number is not None):
                    raise InputError("Each operation needs either a column or a number.")
                number = operation.number or 0.0
                operand = np.power(dataset[operation.column].numbers() if operation.column else number, operation.power)
                values = _OPERATORS[operation.operator](values, operand)
                defined &= np.isfinite(values) & np.isfinite(operand)
                formula = f"({formula})" if additive and operation.operator in "*/" else formula
                formula += (
                    f" {_SIGNS[operation.operator]} {raised(operation.column or number_text(number), operation.power)}"
                )
                additive = operation.operator in "+-"
        known = ~np.any([dataset[name].missing for name in self.inputs], axis=0)
        failed = known & ~defined
        note = plural(
            "{n} row has no result, as after a division by zero, and is missing (row {rows}).",
            "{n} rows have no result, as after a division by zero, and are missing (rows {rows}).",
            int(failed.sum()),
            rows=row_numbers(failed),
        )
        result = Column(self.name, "continuous", np.where(known & defined, values, np.nan))
        return Derived(
            (result,), msg("{name} = {formula}", name=self.name, formula=formula), (note,) if failed.any() else ()
        )


def _by_values_if_given(fields: object, *names: str) -> object:
    """A plan that gives the constants means them to be used, without also saying `by = "values"`."""
    if isinstance(fields, dict) and "by" not in fields and any(name in fields for name in names):
        return {**fields, "by": "values"}
    return fields
