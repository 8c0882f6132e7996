"""See how programs lay out and use their data.

    model = dwarves.load("vmlinux")
    sock = model["tcp_sock"]
    sock.size, [(m.name, m.offset) for m in sock.members], sock.reorganize().saved_bytes
    for sample in dwarves.Profile("perf.data").samples():
        print(sample.comm, sample.symbol, sample.member)

Every object keeps alive what it came from, and may be used from any thread.
"""

import os
import warnings
from typing import Literal

from . import _dwarves
from ._dwarves import (Budget, Change, Copy, Diff, Finding, Function, Member, Model, Path, Place, Plan, Position, Step,
                       Summary, Symbol, Type, Variable, Verdict, Violation, diff)
from ._errors import (BadArgumentError, BadInputError, Error, LimitError, NoDebugInfoError, NoMemoryError,
                      NotFoundError, Remark, SystemCallError, UnsupportedError)
from ._interrupt import interruptibly
from ._lookup import Enumerator
from ._profile import Access, Comm, Exit, Fork, Frame, Live, Profile, Record, Sample

__version__ = _dwarves.release
__all__ = ["Access", "BadArgumentError", "BadInputError", "Budget", "Change", "Comm", "Copy", "Diff", "Enumerator",
           "Error", "Exit", "Finding", "Fork", "Frame", "Function", "LimitError", "Live", "Member", "Model",
           "NoDebugInfoError", "NoMemoryError", "NotFoundError", "Path", "Place", "Plan", "Position", "Profile",
           "Record", "Remark", "Sample", "Step", "Summary", "Symbol", "SystemCallError", "Type", "UnsupportedError",
           "Variable", "Verdict", "Violation", "diff", "load"]


def load(*paths: str | bytes | os.PathLike[str], types_only: bool = False, declarations: bool = False,
         partial: bool = False, short_names: bool = False, format: Literal["dwarf", "btf"] | None = None,
         btf_base: str | bytes | os.PathLike[str] | None = None, word_size: int = 0, jobs: int = 0) -> Model:
    """Load programs, libraries, kernels, modules, objects, archives or raw BTF into one model.

    types_only leaves out functions, variables and symbols, and is about twice as fast.
    declarations adds those that are only declared, such as what assembly or a linker script defines, as pglobal does.
    Whatever cannot be read raises an Error. With partial, the rest is loaded, and Model.problems has those errors.
    Whatever had to be guessed is a warning of the class Remark.
    short_names spells C++ types as people do; diffs and budgets refuse such a model.
    btf_base is what split BTF rests on. word_size, 4 or 8, lays the types out for the sibling machine.
    jobs limits the threads; 0 is one for each CPU.
    """
    if not paths:
        raise BadArgumentError("load() needs a file")
    if word_size not in (0, 4, 8):
        raise BadArgumentError("word_size must be 4 or 8")
    if types_only and declarations:
        raise BadArgumentError("declarations are of functions and variables, which types_only leaves out")
    model = interruptibly(lambda abandoned: _dwarves.load(
        tuple(map(os.fsencode, paths)), types_only, declarations, short_names, format, os.fsencode(btf_base or ""),
        word_size, jobs, abandoned))
    if model.problems and not partial:
        raise model.problems[0]
    for remark in model.remarks:
        warnings.warn(remark, Remark, stacklevel=2)
    return model
