"""Methods as frozen dataclasses: the one place for a setting's name, default, range and help."""

from __future__ import annotations

import dataclasses
import math
import numbers
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Generic, Literal, TypeVar


def setting(
    default: Any,
    help: str,
    *,
    low: float | None = None,
    high: float | None = None,
    odd: bool = False,
) -> Any:
    """A field of a method. Its annotation is bool, int, float or a Literal, optionally `| None`."""
    return dataclasses.field(
        default=default, metadata={"help": help, "low": low, "high": high, "odd": odd}
    )


@dataclass(frozen=True)
class Setting:
    """What widgets, the command line, recipes and the reference need to know of one field."""

    name: str
    kind: type
    default: Any
    optional: bool
    """Whether None is allowed. It means that the value is chosen from the data."""
    choices: tuple[str, ...]
    help: str
    low: float | None
    high: float | None
    odd: bool

    def checked(self, value: Any) -> Any:
        """`value` as a plain Python value, or a ValueError that says what is allowed."""
        if value is None and self.optional:
            return None
        if not self._allows(value):
            raise ValueError(f"{self.name} must be {self.allowed()}, not {value!r}.")
        return self.kind(value)

    def allowed(self) -> str:
        if self.choices:
            return "one of " + ", ".join(map(repr, self.choices))
        if self.kind is bool:
            return "true or false"
        whole = "an odd whole number" if self.odd else "a whole number"
        text = whole if self.kind is int else "a number"
        if self.low is not None and self.high is not None:
            return f"{text} from {self.low:g} to {self.high:g}"
        return text if self.low is None else f"{text} of {self.low:g} or more"

    def _allows(self, value: Any) -> bool:
        if self.choices:
            return isinstance(value, str) and value in self.choices
        if self.kind is bool or isinstance(value, bool):
            return self.kind is bool and isinstance(value, bool)
        family = numbers.Integral if self.kind is int else numbers.Real
        if not isinstance(value, family):
            return False
        number = float(value)
        return (
            math.isfinite(number)
            and (self.low is None or number >= self.low)
            and (self.high is None or number <= self.high)
            and (not self.odd or number % 2 == 1)
        )


_type_hints: Callable[[type], dict[str, Any]] = cache(typing.get_type_hints)


def settings_of(method_class: type) -> tuple[Setting, ...]:
    """The settings of a method's class, in their order of declaration."""
    hints = _type_hints(method_class)
    settings = []
    for field in dataclasses.fields(method_class):
        kind = hints[field.name]
        optional = typing.get_origin(kind) in (typing.Union, types.UnionType)
        if optional:
            kind = next(member for member in typing.get_args(kind) if member is not type(None))
        choices = typing.get_args(kind) if typing.get_origin(kind) is Literal else ()
        kind = str if choices else kind
        settings.append(
            Setting(field.name, kind, field.default, optional, choices, **field.metadata)
        )
    return tuple(settings)


@dataclass(frozen=True)
class Method:
    """A method and its settings. The docstring's first line describes it to users."""

    name: ClassVar[str]
    """Its name in calls, recipes and the command line."""
    title: ClassVar[str]
    """Its name in menus."""

    def __post_init__(self) -> None:
        for entry in settings_of(type(self)):
            object.__setattr__(self, entry.name, entry.checked(getattr(self, entry.name)))


TaskMethod = TypeVar("TaskMethod", bound=Method)


class Registry(Generic[TaskMethod]):
    """The methods of one task, by name."""

    def __init__(self, task: str, *methods: type[TaskMethod]) -> None:
        self.task = task
        self.methods = {method.name: method for method in methods}

    def resolve(self, method: str | TaskMethod) -> TaskMethod:
        """The settings that a caller's `method` stands for."""
        if isinstance(method, str) and method in self.methods:
            return self.methods[method]()
        if not isinstance(method, str) and type(method) in self.methods.values():
            return method
        raise ValueError(
            f"{method!r} is not a method of {self.task}. "
            f"Give one of {', '.join(self.methods)}, or an instance of its class."
        )
