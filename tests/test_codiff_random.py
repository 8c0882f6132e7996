"""Random programs: every edit is reported, and nothing else is."""

import copy
import json
from pathlib import Path

from support import command, run
from support.seeds import each_seed, generator

SCALARS = ["char", "short", "int", "unsigned", "long", "float", "double", "void *"]
UNITS = 4
EDITS = 12


def random_program(rng):
    """Things by (unit, name). Every unit uses the same names, so that only units tell them apart."""
    things = {}
    for unit in range(UNITS):
        for i in range(15):
            kind = ["struct", "union", "anonymous", "enum", "typedef", "variable", "function"][i % 7]
            count = rng.randint(2, 5)
            things[unit, f"{kind}_{i}"] = [(f"m{unit}_{i}_{j}", rng.choice(SCALARS)) for j in range(count)]
    return things


def declare(name, parts):
    kind = name.partition("_")[0]
    members = " ".join(f"{type} {member};" for member, type in parts)
    return {
        "struct": f"struct {name} {{ {members} }};",
        "union": f"union {name} {{ {members} }};",
        "anonymous": f"struct {name} {{ char c; union {{ long pad[9]; struct {{ {members} }}; }}; }};",
        "enum": f"enum {name} {{ {', '.join(member for member, _ in parts)} }};",
        "typedef": f"typedef {parts[0][1]} {name}[{len(parts)}];",
        "variable": f"__attribute__((used)) static {parts[0][1]} {name}[{len(parts)}];",
        "function": f"__attribute__((used)) static void {name}({members[:-1].replace(';', ',')}) {{}}",
    }[kind]


def edit(rng, things, key):
    """Make one edit, and return the status that it must be reported with."""
    parts, kind = things[key], key[1].partition("_")[0]
    how = rng.choice(["insert", "delete", "retype", "swap", "drop", "create"])
    if how == "drop":
        for unit in range(UNITS):
            del things[unit, key[1]]
        return key[1], "removed"
    if how == "create":
        things[key[0], key[1] + "_new"] = [("new_" + member, type) for member, type in parts]
        return key[1] + "_new", "added"
    if how == "delete":
        del parts[rng.randrange(len(parts))]
    elif how == "retype" and kind != "enum":
        parts[0] = parts[0][0], rng.choice([type for type in SCALARS if type != parts[0][1]])
    elif how == "swap" and kind in ("struct", "anonymous", "enum"):
        parts[0], parts[1] = parts[1], parts[0]
    else:
        parts.insert(rng.randint(0, len(parts)), (f"extra_{key[1]}", rng.choice(SCALARS)))
    return key[1], "changed"


def compile_in(rng, directory, things, stem="unit"):
    paths = [Path(directory, f"{stem}{unit}.c").resolve() for unit in range(UNITS)]
    Path(directory).mkdir()
    for unit, path in enumerate(paths):
        lines = [declare(name, parts) for (home, name), parts in things.items() if home == unit]
        path.write_text("\n".join(rng.sample(lines, len(lines)) + [f"int anchor{unit};"]))
    run("gcc", "-g", "-fno-eliminate-unused-debug-types", "-shared", "-nostdlib", *rng.sample(paths, UNITS),
        "-o", f"{directory}/lib.so")
    return f"{directory}/lib.so"


@each_seed
def test_edits_are_reported_and_rebuilds_are_not(seed):
    rng = generator(seed, "codiff")
    things = random_program(rng)
    old = compile_in(rng, "old", things)
    for stem in ("unit", "renamed"):
        assert command("codiff", "--exit_code", old, compile_in(rng, stem, things, stem)).stdout == ""
    for attempt in range(6):
        edited = copy.deepcopy(things)
        names = rng.sample(sorted({name for _, name in things}), EDITS)
        expected = [edit(rng, edited, (rng.randrange(UNITS), name)) for name in names]
        new = compile_in(rng, f"new{attempt}", edited, rng.choice(["unit", "renamed"]))
        items = json.loads(command("codiff", "--json", "--exit_code", old, new, status=2).stdout)["items"]
        found = [(item["name"], item["status"]) for item in items]
        assert set(found) == set(expected)
        assert all(found.count(each) == 1 for each in expected if each[1] != "removed")
