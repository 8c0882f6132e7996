"""The judge is checked first, against what the ABIs lay down."""

import pytest

from support import clang_for, layout, measure

SOURCE = "struct s { char a; long long b; unsigned c:3, d:7; short e[]; };"
TEXT = """\
struct s {
\tchar                       a;                    /*     0     1 */

\t/* XXX 7 bytes hole, try to pack */

\tint                        (*b[1])(void *, int); /*     8     8 */
\tunion {
\t\tunsigned int       c:3;                  /*    16: 0  4 */
\t};                                               /*    16     4 */

\t/* size: 24, cachelines: 1, members: 3 */
\t/* sum members: 13, holes: 1, sum holes: 7 */
\t/* padding: 4 */
};
"""


@pytest.mark.parametrize("compiler, size, b", [
    ("gcc", 24, 64), ("gcc -m32", 16, 32),
    (clang_for("powerpc-linux-gnu"), 24, 64), (clang_for("msp430"), 12, 16)])
def test_measure_gives_the_abi_layout(compiler, size, b):
    places = {"a": (0, 8), "b": (b, 64), "c": (b + 64, 3), "d": (b + 67, 7), "e": (b + 80, 0)}
    assert measure(SOURCE, "struct s", "a b c: d: e[]", compiler) == (size, places)


def test_text_is_read():
    printed = layout(TEXT, "s")
    assert printed.facts("a b c:") == (24, {"a": (0, 8), "b": (64, 64), "c": (128, 3)})
    assert printed.accounting_faults() == []


@pytest.mark.parametrize("right, wrong", [
    ("7 bytes", "6 bytes"), ("padding: 4", "padding: 5"),
    ("members: 13", "members: 12"), ("16     4", "21     4")])
def test_wrong_sums_are_noticed(right, wrong):
    assert layout(TEXT.replace(right, wrong)).accounting_faults()
