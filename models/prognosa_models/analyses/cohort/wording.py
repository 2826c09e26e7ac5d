"""Messages that are saved with a result."""

from typing import Any

from prognosa_models.messages import Message, render
from prognosa_models.options import Options


class Wording(Options):
    """A message as a project file can hold it, still to be translated."""

    template: str
    plural_template: str | None = None
    arguments: dict[str, int | str | Wording | tuple[int | str | Wording, ...]]

    @staticmethod
    def of(message: Message) -> Wording:
        def kept(value: object) -> Any:
            if isinstance(value, list | tuple):
                return tuple(map(kept, value))
            return Wording.of(value) if isinstance(value, Message) else value if type(value) is int else render(value)

        arguments = {name: kept(value) for name, value in message.arguments.items()}
        return Wording(template=message.template, plural_template=message.plural_template, arguments=arguments)

    @property
    def message(self) -> Message:
        def restored(value: object) -> object:
            if isinstance(value, tuple):
                return tuple(map(restored, value))
            return value.message if isinstance(value, Wording) else value

        return Message(self.template, {name: restored(v) for name, v in self.arguments.items()}, self.plural_template)
