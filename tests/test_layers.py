"""Each folder of lib/ links, and includes, only those before it. docs/architecture.md has the same list."""

import json
import re
from pathlib import Path

import pytest

from support import BUILD, ROOT, SANITIZE, run

LAYERS = ["base", "arch", "model", "elf", "layout", "query", "dwarf", "btf", "totals", "file", "reorganize", "diff",
          "budget", "patch", "print", "records", "api"]
TRACE_LAYERS = ["perf", "process", "heat", "advice", "probe", "bpf", "watch", "methods", "syscall", "api"]


def folders_included_by(paths):
    return {name for path in paths for name in re.findall(r'#include "(\w+)/', path.read_text())}


def layer_of(source):
    """The two entries at the top belong to lib/api, and the generated text of the pages to lib/print."""
    if source.is_relative_to(BUILD):
        return "print"
    parts = source.relative_to(ROOT).parts
    return parts[1] if parts[0] == "lib" else "api"


def objects_by_layer():
    objects = {layer: [] for layer in LAYERS}
    for command in json.loads((BUILD / "compile_commands.json").read_text()):
        if found := re.search(r"-o (\S*dwarves_objects\.dir/\S+)", command["command"]):
            objects[layer_of(Path(command["file"]))].append(Path(command["directory"], found[1]))
    return objects


def test_every_folder_is_a_layer():
    assert sorted(path.name for path in (ROOT / "lib").iterdir() if path.is_dir()) == sorted(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_needs_only_those_below_it(layer):
    allowed = LAYERS[:LAYERS.index(layer) + 1]
    assert folders_included_by((ROOT / "lib" / layer).rglob("*.[ch]")) - set(allowed) == set()

    objects = objects_by_layer()
    libraries = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", BUILD / "libdwarves.so").stdout)
    assert objects[layer]
    run("gcc", "-shared", "-Wl,--no-undefined", *([f"-fsanitize={SANITIZE}"] if SANITIZE else []), "-o", "layers.so",
        *(path for name in allowed for path in objects[name]), *(f"-l:{name}" for name in [*libraries, "libsupc++.a"]))


def test_the_commands_include_only_the_public_headers_and_lib_base():
    sources = [*ROOT.glob("cli/**/*.[ch]"), *(path for path in ROOT.glob("*.c") if "dwarves" not in path.name)]
    assert folders_included_by(sources) & set(LAYERS) <= {"base", "arch"}


def test_a_layer_of_trace_includes_only_those_below_it_and_the_public_headers():
    assert {path.name for path in (ROOT / "trace").iterdir() if path.is_dir()} == {*TRACE_LAYERS, "include"}
    for i, layer in enumerate(TRACE_LAYERS):
        allowed = {"base", "arch", *TRACE_LAYERS[:i + 1]}
        assert folders_included_by((ROOT / "trace" / layer).rglob("*.[ch]")) - allowed == set(), layer


def test_pahole_links_nothing_for_tracing():
    assert not re.search("Zydis|libbpf|traceevent|libclang|dwarves-trace", run("ldd", BUILD / "pahole").stdout)
