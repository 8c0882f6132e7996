"""What objects show as in a terminal."""

import json
from typing import Any

from ._dwarves import Member, Type


def brief(value: object) -> str:
    if isinstance(value, Type):
        return repr(value.spelling)
    return repr(value.name) if isinstance(value, Member) else repr(value)


def describe(view: Any) -> str:
    shown = "".join(f" {name}={brief(getattr(view, name))}" for name in view._shown)
    return f"<dwarves.{type(view).__name__}{shown}>"


def describe_type(shown: Type) -> str:
    has_body = shown.kind in ("struct", "class", "union", "tagged_union", "enum", "typedef") and not shown.incomplete
    return shown.layout().rstrip("\n") if has_body else f"<dwarves.Type {shown.spelling!r}>"


def from_json(text: str) -> Any:
    return json.loads(text)
