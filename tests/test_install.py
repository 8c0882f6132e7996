"""What `cmake --install` gives."""

import re
from pathlib import Path

import pytest

from support import BUILD, ROOT, build, layout, measure, run


@pytest.fixture
def prefix():
    """An installation that has been moved since, so no path in it can be absolute."""
    run("cmake", "--install", BUILD, "--prefix", Path("first place").resolve())
    return Path("first place").rename("second place").resolve()


def test_pahole_runs_from_any_prefix(prefix):
    source = "struct s { char a; long b; } s;"
    printed = layout(run(prefix / "bin/pahole", build(source)).stdout)
    assert printed.facts("a b") == measure(source, "struct s", "a b")
    [library] = re.findall(r"libdwarves\S* => (.*) \(0x", run("ldd", prefix / "bin/pahole").stdout)
    assert Path(library).resolve().is_relative_to(prefix)


def test_the_header_stands_alone(prefix):
    for language in "c", "c++":
        run("gcc", "-x", language, "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only",
            prefix / "include/dwarves.h")


def test_the_library_exports_its_header_and_nothing_else(prefix):
    [library] = prefix.glob("**/libdwarves.so")
    rows = map(str.split, run("nm", "--dynamic", "--defined-only", library).stdout.splitlines())
    exported = {name.partition("@")[0] for _, kind, name in rows if kind != "A"}  # A: a version's name
    header = run("gcc", "-E", "-P", ROOT / "dwarves.h").stdout
    declared = set(re.findall(r'visibility\("default"\)\)\)[^;(]*\b(dwarves_\w+)\(', header))
    assert declared and exported == declared
