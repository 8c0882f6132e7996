"""Input that no compiler writes, and input at the stated limits."""

import resource
from pathlib import Path

import pytest

from support import SANITIZE, build, command, evaluate, layout, pahole, run

# Abbreviations: 1 unit, 2 struct (name, size), 3 member (name, type, offset), 4 typedef, 5 pointer, 6 base type.
PROLOGUE = """
.section .debug_abbrev
.byte 1,0x11,1, 0x13,0x0b, 0,0
.byte 2,0x13,1, 0x03,0x08, 0x0b,0x07, 0,0
.byte 3,0x0d,0, 0x03,0x08, 0x49,0x13, 0x38,0x07, 0,0
.byte 4,0x16,0, 0x03,0x08, 0x49,0x13, 0,0
.byte 5,0x0f,0, 0x49,0x13, 0,0
.byte 6,0x24,0, 0x03,0x08, 0x0b,0x0b, 0,0
.byte 0
.macro aggregate label, size, type, offset=0
\\label: .byte 2; .asciz "\\label"; .quad \\size
.byte 3; .asciz "m"; .long \\type - unit; .quad \\offset; .byte 0
.endm
.macro typedef label, type
\\label: .byte 4; .asciz "\\label"; .long \\type - unit
.endm
.section .debug_info
unit: .long end - unit - 4; .short 4; .long 0; .byte 8
.byte 1, 0x0c
int: .byte 6; .asciz "int"; .byte 4
"""


def assemble(entries):
    Path("odd.s").write_text(f"{PROLOGUE}{entries}\n.byte 0\nend:\n")
    run("gcc", "-c", "odd.s")
    return "odd.o"


def cap_memory():
    if not SANITIZE:  # whose shadow memory counts as address space
        resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))


def chain(length):
    links = "".join(f"aggregate s{i}, 4, s{i + 1}\n" for i in range(length))
    return links + f"aggregate s{length}, 4, int"


@pytest.mark.parametrize("entries, cause", [
    ("aggregate s, 4, s", "contains itself"),
    ("typedef a, b\ntypedef b, a", "contains itself"),
    ("p: .byte 5; .long p - unit\ntypedef t, p", "contains itself"),
    ("aggregate s, 1 << 62, int", "size is absurd"),
    ("aggregate s, 4, int, 1 << 62", "offset of this member is absurd"),
    ("aggregate s, 4, unit", "not a type"),
    (chain(10_001), "nested more than 10000 deep"),
    ("\n".join(reversed(chain(10_001).splitlines())), "nested more than 10000 deep"),
], ids=lambda value: value[:20])
def test_refused(entries, cause):
    done = command("pahole", "-j2", "-s", assemble(entries), status=1, preexec_fn=cap_memory)
    assert done.stderr.startswith("pahole: odd.o: ") and cause in done.stderr


@pytest.mark.parametrize("options", [["-E", "-q"], ["-E", "--json"], ["-k"], ["-d", "-i", "int"]])
def test_nesting_within_the_limit(options):
    assert "s0" in pahole(*options, "-C", "s0", assemble(chain(9_990)), preexec_fn=cap_memory)


def test_a_member_outside_its_struct_is_pointed_out():
    assert "reaches past the end" in pahole(assemble("aggregate s, 4, int, 2"))


def test_twenty_thousand_members():
    kinds = ["char", "long", "short", "int", "char", "double"]
    source = "struct top {" + "".join(f"{kinds[i % 6]} m{i};" for i in range(20_000)) + "} top;"
    text = pahole("-k", build(source), "top")
    advised = layout(text)
    assert sorted(advised.names) == sorted(f"m{i}" for i in range(20_000))
    assert advised.unused_bits < 64
    assert evaluate(text, ["sizeof(struct top)"]) == [advised.size]
