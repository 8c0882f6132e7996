"""codiff --waivers."""

from pathlib import Path

import pytest

from support import ROOT
from test_codiff_gate import gate, libraries, report

SAMPLE = ROOT / "tests/samples/abi-v1.waivers"
LIBRARY = """struct session { [[int|long]] id; }; struct legacy { [[int|long]] l; };
    struct Cache { int find(const char *); int find(const char, int); };
    [[int Cache::find(const char *) { return 0; }|]] int Cache::find(const char, int) { return 0; }
    extern "C" { int use(session *s) { return s->id; } int legacy_get(legacy *p) { return p->l; }
    [[int legacy_put() { return 0; }|]] }"""


def waivers(*lines):
    Path("waivers").write_text("\n".join(["dwarves-waivers 1", *lines, "reason Known."]))
    return "--waivers=waivers"


def left(*arguments):
    return [each["name"] for each in report(*arguments)["findings"]
            if each["verdict"] == "breaks" and "waiver" not in each]


def test_the_sample_of_version_1():
    files = libraries("g++", lib=LIBRARY)
    assert left(*files) == ["Cache::find(char const*)", "legacy", "legacy_put", "session"]
    done = gate(f"--waivers={SAMPLE}", *files, status=0)
    assert done.stderr == "" and f"   waived by {SAMPLE}:4: Opaque since 2.0, see bug #112.\n" in done.stdout
    assert gate("--breaks", f"--waivers={SAMPLE}", *files, status=0).stdout == ""
    Path("saved").write_text(SAMPLE.read_text().replace("\n", "\r\n"), encoding="utf-16")
    gate("--waivers=saved", *files, status=0)
    # Each line of the report names a waiver.
    copied = [line.split(": ")[0] for line in gate("--breaks", *files).stdout.splitlines() if line[0] != " "]
    assert gate(waivers(*copied), *files, status=0).stderr == ""


def test_patterns():
    files = libraries("g++", lib="[[int f(char *) { return 0; } int f(char, int) { return 0; }|]] int v;")
    both = ["f(char*)", "f(char, int)"]
    for pattern, kept in {"f": [], "f(*)": [], "?": [], "f(char *)": both[1:], "f(char, *)": both[:1],
                          "_Z1fPc": both[1:], "g*": both, "F": both}.items():
        assert left(waivers("symbol " + pattern), *files) == kept, pattern
    assert left(waivers("type f"), *files) == both


def test_a_waiver_accepts_no_more_than_it_names():
    files = libraries("gcc", lib="""struct in { [[int|long]] i; }; struct [[a { int|b { long]] x; };
        struct one { struct [[a|b]] *p; struct in *in; }; struct two { struct [[a|b]] *p; };
        int f(struct one *p) { return 0; } int g(struct two *p, struct in *q) { return 0; }""")
    assert left(waivers("type one"), *files) == ["in", "two"]
    assert left(waivers("symbol f"), *files) == ["in", "two"]
    assert gate(waivers("symbol f", "symbol g"), *files, status=0).stderr == ""


def test_an_unused_waiver_is_reported():
    files = libraries("gcc", lib="[[int f(void) { return 0; }|]] int v;")
    said = gate(waivers("symbol f", "symbol v"), *files, status=0).stderr
    assert said == "codiff: waivers: line 3: unused waiver: symbol v\n"
    assert report("--waivers=waivers", *files)["unused_waivers"] == [
        {"file": "waivers", "line": 3, "kind": "symbol", "pattern": "v", "reason": "Known."}]


@pytest.mark.parametrize("text, said", [
    ("", "line 1: not a waiver file"),
    ("symbol f\nreason x", "line 1: not a waiver file"),
    ("dwarves-waivers 2", "line 1: version '2' is not known"),
    ("dwarves-waivers 1\n\nsymbol f", "line 3: this waiver has no reason"),
    ("dwarves-waivers 1\nsymbol f\nreason", "line 3: the reason is empty"),
    ("dwarves-waivers 1\nreason x", "line 2: a reason must follow"),
    ("dwarves-waivers 1\nsymbol # none", "line 2: a name or a pattern"),
    ("dwarves-waivers 1\nsymbol f, g", "line 2: a line takes one pattern"),
    ("dwarves-waivers 1\nsymbl f", "line 2: 'symbl' is not known"),
])
def test_a_bad_file_is_refused(text, said):
    Path("bad").write_text(text)
    assert f"codiff: bad: {said}" in gate("--waivers=bad", "old", "new", status=1).stderr
