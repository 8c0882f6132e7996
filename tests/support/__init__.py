"""What the tests share. Every test runs in an empty directory of its own.

    source = "struct s { char a; long b; int c:3; } v;"
    printed = layout(pahole("-C", "s", build(source)))
    assert printed.facts("a b c:") == measure(source, "struct s", "a b c:")
    assert printed.accounting_faults() == []
"""

from .commands import BUILD, ROOT, SANITIZE, command, pahole, real_input, run
from .compiler import Facts, Probe, build, clang_for, evaluate, measure
from .elf import Elf
from .text import Layout, layout, layouts

__all__ = ["BUILD", "ROOT", "SANITIZE", "Elf", "Facts", "Layout", "Probe", "build", "clang_for", "command",
           "evaluate", "layout", "layouts", "measure", "pahole", "real_input", "run"]
