"""The types of python/extension, which has the docstrings. tests/test_python.py holds the two equal."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Final, TypeAlias, TypeVar, final

from _typeshed import ReadableBuffer, StrOrBytesPath

from ._errors import Error

_Names: TypeAlias = str | Iterable[str]
_Groups: TypeAlias = str | Iterable[_Names]
_Self = TypeVar("_Self")

class _View:
    def __copy__(self: _Self) -> _Self: ...
    def __deepcopy__(self: _Self, memo: object, /) -> _Self: ...

release: str

def load(paths: tuple[bytes, ...], types_only: bool, declarations: bool, short_names: bool, format: str | None,
         btf_base: bytes, word_size: int, jobs: int, abandoned: bytearray) -> Model: ...
def diff(old: Model, new: Model, *, types_only: bool = ..., abi: bool = ...,
         is_public: Callable[[str], bool] | None = ..., waivers: str | None = ...) -> Diff: ...
def open_profile(path: bytes, options: tuple[int | bytes, ...], /) -> Reader: ...
def open_live(pids: tuple[int, ...], events: tuple[str, ...], frequency: int, period: int, flags: int,
              options: tuple[int | bytes, ...], /) -> Reader: ...

@final
class Model(_View):
    types: Final[list[Type]]
    functions: Final[list[Function]]
    variables: Final[list[Variable]]
    symbols: Final[list[Symbol]]
    problems: Final[list[Error]]
    remarks: Final[list[str]]
    def find(self, name: str, /) -> list[Type]: ...
    def suggest(self, name: str, /) -> list[str]: ...
    def find_functions(self, name: str, /) -> list[Function]: ...
    def find_variables(self, name: str, /) -> list[Variable]: ...
    def budget(self, types: Iterable[Type] | None = ..., *, offsets: bool = ..., totals: bool = ...,
               cacheline_size: int = ...) -> str: ...
    def __getitem__(self, name: str, /) -> Type: ...
    def __contains__(self, name: str, /) -> bool: ...
    def __iter__(self) -> Iterator[Type]: ...
    def __len__(self) -> int: ...

@final
class Type(_View):
    name: Final[str | None]
    bare_name: Final[str | None]
    kind: Final[str]
    spelling: Final[str]
    size: Final[int | None]
    alignment: Final[int | None]
    target: Final[Type | None]
    stripped: Final[Type]
    length: Final[int | None]
    members: Final[list[Member]]
    parameters: Final[list[Type]]
    enumerators: Final[dict[str, int]]
    summary: Final[Summary | None]
    position: Final[Position | None]
    signed: Final[bool]
    packed: Final[bool]
    flexible: Final[bool]
    incomplete: Final[bool]
    def member(self, path: str, /) -> Path: ...
    def at(self, offset: int, /) -> list[Path]: ...
    def reorganize(self, *, pin: _Names = ..., together: _Groups = ..., same_cacheline: _Groups = ...,
                   keep_cachelines: bool = ..., keep_types: bool = ..., cacheline_size: int = ...) -> Plan: ...
    def decode(self, data: ReadableBuffer, /, offset: int = ...) -> Any: ...
    def layout(self, *, expand: bool = ..., cacheline_size: int = ...) -> str: ...
    def as_dict(self, *, expand: bool = ..., cacheline_size: int = ...) -> dict[str, Any]: ...
    def _repr_html_(self) -> str | None: ...

@final
class Summary(_View):
    members: Final[int]
    member_bytes: Final[int]
    bitfield_bits: Final[int]
    holes: Final[int]
    hole_bytes: Final[int]
    bit_holes: Final[int]
    hole_bits: Final[int]
    padding: Final[int]
    bit_padding: Final[int]
    unknown_bytes: Final[int]

@final
class Position(_View):
    unit: Final[str | None]
    file: Final[str | None]
    line: Final[int]

@final
class Member(_View):
    name: Final[str | None]
    type: Final[Type]
    offset: Final[int | None]
    size: Final[int | None]
    bit_offset: Final[int | None]
    role: Final[str]
    bit_size: Final[int]
    alignment: Final[int | None]
    hole_bytes: Final[int]
    hole_bits: Final[int]
    shared_bits: Final[int]
    bitfield: Final[bool]

@final
class Path(_View):
    path: Final[str]
    kind: Final[str]
    type: Final[Type]
    offset: Final[int]
    size: Final[int | None]
    bitfield: Final[bool]
    bit_offset: Final[int]
    bit_size: Final[int]
    member: Final[Member | None]
    after: Final[Member | None]

@final
class Plan(_View):
    original: Final[Type]
    result: Final[Type]
    size: Final[int]
    new_size: Final[int]
    saved_bytes: Final[int]
    saved_cachelines: Final[int]
    proven: Final[bool]
    refusal: Final[str | None]
    steps: Final[list[Step]]
    notes: Final[list[str]]
    def as_dict(self) -> dict[str, Any]: ...
    def _repr_html_(self) -> str | None: ...

@final
class Step(_View):
    member: Final[Member]
    from_after: Final[Member | None]
    to_after: Final[Member | None]
    new_type: Final[Type | None]

@final
class Function(_View):
    name: Final[str]
    bare_name: Final[str]
    linkage_name: Final[str | None]
    type: Final[Type]
    input: Final[str]
    external: Final[bool]
    weak: Final[bool]
    defined: Final[bool]
    from_declaration: Final[bool]
    exported: Final[bool | None]
    position: Final[Position]
    declaration: Final[str]
    parameters: Final[list[tuple[str | None, Type]]]
    copies: Final[list[Copy]]
    size: Final[int]
    definitions: Final[int]
    inlined: Final[bool]

@final
class Variable(_View):
    name: Final[str]
    bare_name: Final[str]
    linkage_name: Final[str | None]
    type: Final[Type]
    input: Final[str]
    external: Final[bool]
    weak: Final[bool]
    defined: Final[bool]
    from_declaration: Final[bool]
    exported: Final[bool | None]
    position: Final[Position]
    declaration: Final[str]
    place: Final[Place | None]
    symbol: Final[str | None]

@final
class Copy(_View):
    symbol: Final[str | None]
    function: Final[Function]
    place: Final[Place]
    unit: Final[str | None]
    clone: Final[bool]
    part: Final[bool]
    cold: Final[bool]

@final
class Symbol(_View):
    name: Final[str]
    place: Final[Place]
    status: Final[str]
    function: Final[Function | None]
    variable: Final[Variable | None]
    exported: Final[bool]

@final
class Place(_View):
    section: Final[str | None]
    offset: Final[int]
    size: Final[int]
    address: Final[int | None]
    writable: Final[bool]
    thread_local: Final[bool]
    per_cpu: Final[bool]

@final
class Diff(_View):
    changes: Final[list[Change]]
    findings: Final[list[Finding]]
    breaks_abi: Final[bool]
    def abi_as_dict(self) -> dict[str, Any]: ...

@final
class Change(_View):
    name: Final[str]
    part: Final[str]
    unit: Final[str]
    old_type: Final[Type | None]
    new_type: Final[Type | None]
    old_size: Final[int]
    new_size: Final[int]
    added: Final[bool]
    removed: Final[bool]
    effect: Final[bool]
    grew: Final[bool]
    more_holes: Final[bool]
    def as_dict(self) -> dict[str, Any]: ...

@final
class Finding(_View):
    verdict: Final[str]
    kind: Final[str]
    name: Final[str]
    reason: Final[str]
    symbol: Final[str | None]
    change: Final[Change | None]
    waived: Final[str | None]

@final
class Budget(_View):
    def __new__(cls, text: str) -> Budget: ...
    @staticmethod
    def read(path: StrOrBytesPath, /) -> Budget: ...
    def check(self, model: Model, /, *, cacheline_size: int = ...) -> Verdict: ...

@final
class Verdict(_View):
    passed: Final[bool]
    violations: Final[list[Violation]]
    remarks: Final[list[str]]
    def __bool__(self) -> bool: ...

@final
class Violation(_View):
    subject: Final[str]
    name: Final[str]
    limit: Final[str]
    message: Final[str]
    type: Final[Type | None]
    actual: Final[int | None]
    allowed: Final[int | None]
    file: Final[str | None]
    line: Final[int]
    budget_line: Final[int]

@final
class Reader(_View):
    info: Final[tuple[str | None, str | None, str | None, int, bool]]
    descriptor: Final[int]
    events: Final[list[str]]
    problems: Final[list[Error]]
    remarks: Final[list[str]]
    def next(self) -> tuple[int, int, tuple[int, int, int, int | None, str | None], Any] | None: ...
    def wait(self, milliseconds: int, /) -> None: ...
    def stop(self) -> None: ...
