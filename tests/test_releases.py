"""A program written against a release keeps working. tests/releases has each one's header, and a client of it."""

import re

import pytest

from support import BUILD, ROOT, SANITIZE, build, evaluate, run
from support.commands import items_of

RELEASES = sorted(path.name for path in (ROOT / "tests/releases").iterdir())
each_release = pytest.mark.parametrize("release", RELEASES)
TODAY = "".join(f'#include "{path}"\n' for path in [ROOT / "dwarves.h", *sorted(ROOT.glob("include/*.h"))])


def header_of(release):
    return f'#include "{ROOT}/tests/releases/{release}/dwarves.h"\n'


def structs_of(headers):
    path = build(headers, f"gcc -I{ROOT} -fno-eliminate-unused-debug-types")
    return {each["name"]: each for each in items_of("pahole", "-y", "dwarves_", path)}


@each_release
def test_its_client_calls_every_function_and_runs_against_todays_library(release):
    directory = ROOT / "tests/releases" / release
    flags = ["-g", "-O1", "-no-pie", "-D_GNU_SOURCE", directory / "client.c", f"-L{BUILD}", "-ldwarves",
             f"-Wl,-rpath,{BUILD}", *([f"-fsanitize={SANITIZE}"] if SANITIZE else [])]
    run("gcc", *flags, "-o", "client")
    run("gcc", *flags, "-DOLDER", "-o", "older")
    run("./client", "older", "client.btf")
    declared = set(re.findall(r"DWARVES_API[^;(]*\b(dwarves_\w+)\(", (directory / "dwarves.h").read_text()))
    imported = set(re.findall(r"\bdwarves_\w+@\S+", run("nm", "-D", "client").stdout))
    assert imported == {f"{name}@DWARVES_{release}" for name in declared}


@each_release
def test_its_members_and_constants_are_where_they_were(release):
    old = header_of(release)
    structs = structs_of(old)
    text = run("gcc", "-E", "-P", "-xc", "-", input=old).stdout
    facts = [*sorted(set(re.findall(r"\bDWARVES_[A-Z0-9_]+\b", text))),
             # These two are held by value, in an array and in another struct.
             "sizeof(struct dwarves_constraint)", "sizeof(struct dwarves_position)"]
    for name, struct in structs.items():
        for member in struct["members"]:
            facts += [f"__builtin_offsetof(struct {name}, {member['name']})",
                      f"sizeof(((struct {name} *)0)->{member['name']})"]
    assert dict(zip(facts, evaluate(TODAY, facts, f"gcc -I{ROOT}"))) == dict(zip(facts, evaluate(old, facts)))


def test_no_option_struct_ends_in_padding():
    """A field put there would not change the size, and an older caller's rubbish would become its value."""
    options = {name: each for name, each in structs_of(TODAY).items() if each["members"][0]["name"] == "size"}
    assert "dwarves_load_opts" in options
    assert [name for name, each in options.items() if each["summary"]["padding"]] == []
