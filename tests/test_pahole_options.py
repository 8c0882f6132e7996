"""Filters that repeat or take globs, and options that a report takes no notice of."""

import re
from pathlib import Path

import pytest

from support import ROOT, build, command, pahole

SOURCE = """
#include <stdio.h>
#include "net.h"
#include "disk.h"
struct own_net { char a; long b; char c; } own; struct net_rx rx; struct disk_io io; FILE *file;
"""


@pytest.fixture
def program():
    Path("net.h").write_text("struct net_rx { int a; };\n")
    Path("disk.h").write_text("struct disk_io { int a; };\n")
    return build(SOURCE)


def listed(*arguments):
    return {line.split()[0] for line in pahole("-s", *arguments).splitlines() if line}


@pytest.mark.parametrize("filters, names", [
    ("-y net_ -y disk_", "net_rx disk_io"), ("-x net_ -x disk_ -x _", "own_net"), ("-y *net*", "net_rx own_net"),
    ("-y *net* -x *_r?", "own_net"), ("-D */net.h -D */disk.h -D /usr", "own_net"), ("-C *_io,net_*", "net_rx disk_io"),
    ("--no_system_types", "own_net net_rx disk_io")])
def test_filters_repeat_and_take_globs(program, filters, names):
    assert "_IO_FILE" in listed(program)
    assert listed(*filters.split(), program) == set(names.split())


def test_types_of_std_are_system_types():
    path = build("#include <map>\nstruct mine { std::map<int, int> m; } v;", "g++")
    assert listed("--no_system_types", path) == {"mine"}


@pytest.mark.parametrize("mode, flags, names", [
    ("-J", "-w4 --holes=9 --json --pin=b", "word_size holes json pin"),
    ("-s", "--hex -E -I -S", "hex expand_types show_decl_info show_reorg_steps"),
    ("-P", "--hex", "hex"), ("-k", "--btf_gen_floats -t,", "btf_gen_floats separator")])
def test_an_option_without_effect_gets_a_remark(program, mode, flags, names):
    plain = pahole(mode, program)
    done = command("pahole", mode, *flags.split(), program)
    assert done.stdout == plain
    assert re.findall(r"--(\w+) has no effect", done.stderr) == names.split()


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("p*.c")) + ["codiff", "ctracer", "stracer"])
def test_every_long_option_is_taken_with_dashes_and_with_underscores(name):
    """Without its value, an option that is known gets another complaint than one that is not."""
    words = [name, "report"] if name == "pheat" else [name]
    options = set(re.findall(r"--(\w+[-_][\w-]+)=", command(*words, "--help").stdout))
    for option in {each.replace(old, new) for each in options for old, new in ("-_", "_-")}:
        assert "requires an argument" in command(*words, f"--{option}", status=64).stderr, option
    assert options
