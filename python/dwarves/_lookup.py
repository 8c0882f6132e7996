"""From what a caller writes to what the extension takes."""

import warnings
from collections.abc import Iterable
from typing import Any

from ._dwarves import Model, Path, Symbol, Type
from ._errors import BadArgumentError, NoDebugInfoError, NotFoundError, Remark

MOST_NAMED = 5


class Enumerator(int):
    """A decoded number that has a name in its enum."""

    name: str

    def __new__(cls, value: int, name: str) -> "Enumerator":
        number = super().__new__(cls, value)
        number.name = name
        return number

    def __getnewargs__(self) -> tuple[int, str]:  # type: ignore[override]
        return int(self), self.name

    def __repr__(self) -> str:
        return self.name


def join_halves(high: int, low: int, is_negative: bool) -> int:
    return (high << 64 | low) - (is_negative << 128)


def where(found: Type) -> str:
    position = found.position
    return f"{found.spelling} ({position.file}:{position.line})" if position and position.file else found.spelling


def only_type(model: Model, name: str) -> Type:
    """An exact name beats one in some namespace, and a struct the typedef that only repeats it."""
    found = model.find(name)
    if not found:
        near = " or ".join(map(repr, model.suggest(name)))
        raise NotFoundError(f"type {name!r} not found" + (f"; did you mean {near}?" if near else ""))
    found = [each for each in found if each.name == name.removeprefix("::")] or found
    found = [each for each in found if each.kind != "typedef" or each.stripped not in found]
    if len(found) > 1:
        raise BadArgumentError(f"{len(found)} types are called {name!r}: {', '.join(map(where, found[:MOST_NAMED]))}"
                               f"{', ...' * (len(found) > MOST_NAMED)}; find() gives them all")
    return found[0]


def tell_of_symbol(symbol: Symbol, has_declarations: bool) -> None:
    """A search for functions or variables found none, although a symbol has the name."""
    if owner := symbol.function or symbol.variable:
        what = f"a symbol of the {type(owner).__name__.lower()} {owner.name!r}"
    else:
        what = f"only a symbol ({symbol.status})" + "; declarations=True may find its type" * (not has_declarations)
    warnings.warn(f"{symbol.name!r} is {what}", Remark, stacklevel=2)


def names_in(group: str | Iterable[str]) -> list[str]:
    return [name.strip() for name in group.split(",")] if isinstance(group, str) else list(group)


def constraints(holder: Type, pinned: tuple[int, Any], *grouped: tuple[int, Any]) -> list[tuple[int, list[Path]]]:
    """Each argument is a kind of constraint with what the caller gave. ["a", "b"] is one group, like [["a", "b"]]."""
    found = [(pinned[0], names_in(pinned[1] or ()))]
    for kind, given in grouped:
        groups = [given] if isinstance(given, str) else list(given or ())
        is_one_group = all(isinstance(group, str) and "," not in group for group in groups)
        found += [(kind, groups)] if is_one_group else [(kind, names_in(group)) for group in groups]
    return [(kind, [holder.member(name) for name in names]) for kind, names in found if names]


def bytes_for(decoded: Type, data: Any, offset: int) -> bytes:
    """Only a flexible array takes more than the size of the type."""
    size, view = decoded.size, memoryview(data).cast("B")
    if size is None:
        raise NoDebugInfoError(f"the size of {decoded.spelling} is not known")
    if offset < 0 or len(view) - offset < size:
        raise BadArgumentError(f"{decoded.spelling} needs {size} bytes at offset {offset}, and there are {len(view)}")
    return bytes(view[offset:] if decoded.flexible else view[offset:offset + size])
