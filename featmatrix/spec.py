"""One way to name things: `name`, `name(key=value,…)` and `name(…)@k`, and the registries behind them."""

import inspect
import math
import re
import types
import typing
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar

from featmatrix.errors import InputError, shorten, unknown

MAX_NESTING = 20

_SPEC = re.compile(r"([^\s()@=,]+)\s*(?:\((.*)\))?\s*(?:@\s*([^\s()]+))?", re.DOTALL)
# A quote counts only at the start of a value, so that a path may hold an apostrophe.
_PUNCTUATION = re.compile(r"""=\s*(?:"[^"]*"|'[^']*')|[(),]""")


@dataclass(frozen=True)
class Spec:
    """A parsed name. Values stay text until a registry knows their types."""

    name: str
    params: tuple[tuple[str, str], ...] = ()
    cutoff: str | None = None

    def __str__(self) -> str:
        params = ",".join(f"{key}={_quoted(value)}" for key, value in self.params)
        return self.name + (f"({params})" if params else "") + (f"@{self.cutoff}" if self.cutoff else "")

    def with_params(self, **params: object) -> "Spec":
        merged = dict(self.params) | {key: str(value) for key, value in params.items()}
        return Spec(self.name, tuple(merged.items()), self.cutoff)


def _quoted(value: str) -> str:
    try:
        if split_list(value) == [value]:
            return value
    except InputError:
        pass
    return f"'{value}'" if '"' in value else f'"{value}"'


def split_list(text: str) -> list[str]:
    """Split at the commas outside brackets and quotes."""
    items, start, depth = [], 0, 0
    for mark in _PUNCTUATION.finditer(text):
        depth += {"(": 1, ")": -1}.get(mark[0], 0)
        if depth > MAX_NESTING:
            raise InputError(f"'{shorten(text)}' nests more than {MAX_NESTING} brackets deep")
        if depth < 0:
            break
        if mark[0] == "," and depth == 0:
            items.append(text[start : mark.start()])
            start = mark.end()
    if depth:
        raise InputError(f"the brackets in '{shorten(text)}' do not match")
    return [item.strip() for item in [*items, text[start:]] if item.strip()]


def parse(text: str | Spec) -> Spec:
    if isinstance(text, Spec):
        return text
    match = _SPEC.fullmatch(text.strip())
    if len(split_list(text)) != 1 or not match:
        raise InputError(f"'{shorten(text)}' is not of the form name or name(key=value,…)")
    params: dict[str, str] = {}
    for item in split_list(match[2] or ""):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not (equals and value and key.isidentifier()):
            raise InputError(f"in '{shorten(text)}', '{shorten(item)}' is not of the form key=value")
        if key in params:
            raise InputError(f"'{shorten(text)}' gives '{key}' twice")
        is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
        params[key] = value[1:-1] if is_quoted else value
    return Spec(match[1], tuple(params.items()), match[3])


def parse_list(texts: str | Iterable[str]) -> list[Spec]:
    """The specs of one comma-separated list, or of several."""
    lists = [texts] if isinstance(texts, str) else texts
    return [parse(item) for text in lists for item in split_list(text)]


class Range(NamedTuple):
    """The values that a numeric parameter may take, as `Annotated[float, Range(0, 1)]`."""

    low: float
    high: float = 1e9
    above_low: bool = False

    def holds(self, value: float) -> bool:
        return (value > self.low if self.above_low else value >= self.low) and value <= self.high

    def __str__(self) -> str:
        return f"{'above' if self.above_low else 'at least'} {self.low:g} and at most {self.high:,.0f}"


Count = Annotated[int, Range(1)]
Positive = Annotated[float, Range(0, above_low=True)]
NonNegative = Annotated[float, Range(0)]
Fraction = Annotated[float, Range(0, 1)]


def convert(text: str, kind: Any) -> Any:
    """`text` as a value of the annotated type. The ValueError says what was expected."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        return convert(text, arguments[0])
    if origin is Annotated:
        value = convert(text, arguments[0])
        if not arguments[1].holds(value):
            raise ValueError(str(arguments[1]))
        return value
    if origin is Literal or kind is bool:
        choices = {str(choice).lower(): choice for choice in arguments or (True, False)}
        if text.lower() not in choices:
            raise ValueError("one of " + ", ".join(choices))
        return choices[text.lower()]
    if kind in (int, float):
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number) or (kind is int and not number.is_integer()):
            raise ValueError("a whole number" if kind is int else "a number")
        return kind(number)
    return text


T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Entry(Generic[T]):
    """A registered function or class. Its keyword-only arguments are the spec's keys, and `k` is `@k`."""

    name: str
    function: Callable[..., T]
    traits: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        every = inspect.signature(self.function, eval_str=True).parameters
        return {name.rstrip("_"): one for name, one in every.items() if one.kind is one.KEYWORD_ONLY}

    @property
    def summary(self) -> str:
        return " ".join((inspect.getdoc(self.function) or "").split("\n\n")[0].split())

    @property
    def usage(self) -> str:
        """The spec with its defaults written out."""
        defaults = {
            key: "…" if one.default in (one.empty, None) else str(one.default)
            for key, one in self.parameters.items()
        }
        return str(Spec(self.name, tuple(defaults.items())))

    def arguments(self, spec: Spec) -> dict[str, Any]:
        """The spec's values, checked and typed, under the function's own argument names."""
        given = dict(spec.params) | ({} if spec.cutoff is None else {"k": spec.cutoff})
        arguments = {}
        for key, text in given.items():
            if key not in self.parameters:
                if key == "k" and spec.cutoff is not None:
                    raise InputError(f"{spec.name} takes no @ cutoff")
                raise unknown(f"{spec.name} parameter", key, self.parameters)
            parameter = self.parameters[key]
            try:
                arguments[parameter.name] = convert(text, parameter.annotation)
            except ValueError as expected:
                raise InputError(f"in {spec}, {key} must be {expected}, not '{shorten(text)}'") from None
        for key, parameter in self.parameters.items():
            if parameter.default is parameter.empty and key not in given:
                raise InputError(f"{spec.name} needs a value for '{key}', as in {spec.name}({key}=…)")
        return arguments


class Registry(Generic[T]):
    """The named things of one kind. Help, messages and the reference tables are made from it."""

    def __init__(self, kind: str):
        self.kind = kind
        self.entries: dict[str, Entry[T]] = {}

    def register(self, name: str | None = None, **traits: Any) -> Callable[[F], F]:
        def add(function: F) -> F:
            key = name or function.__name__
            self.entries[key] = Entry(key, function, traits)
            return function

        return add

    def __contains__(self, name: str) -> bool:
        return name in self.entries

    def __iter__(self) -> Iterator[Entry[T]]:
        return iter(self.entries.values())

    def __getitem__(self, name: str) -> Entry[T]:
        if name not in self.entries:
            raise unknown(self.kind, name, self.entries)
        return self.entries[name]

    def bind(self, text: str | Spec) -> Callable[..., T]:
        """The named function with the spec's values filled in."""
        spec = parse(text)
        entry = self[spec.name]
        return partial(entry.function, **entry.arguments(spec))
