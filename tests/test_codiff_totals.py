"""codiff --totals and --fail_on=size, against binutils' size."""

import json
from pathlib import Path

import pytest

from support import command, run

MAIN = """int mix(int); static int step(int n) { static int calls; return n + calls++; }
    #ifdef BUFFER
    char buffer[BUFFER];
    #endif
    const char *usage(void) { return TEXT; }
    int main(void) { return mix(step(*usage())); }"""
MIX = "int mix(int x) { volatile int v = x; CODE return v; }"
MACHINES = {"x86-64": "gcc -fno-pie -static -nostdlib -Wl,-e,main",
            "avr": "avr-gcc -mmcu=atmega2560 -nostdlib -Wl,-e,main",
            "cortex-m": "clang-19 --target=thumbv7m-none-eabi -fuse-ld=lld -nostdlib -Wl,-e,main"}


def image(directory, machine="x86-64", buffer=0, text=4, code=1):
    """mix.c has no debug info. Sources are named by their whole paths, as build systems name them."""
    where = Path(directory).resolve()
    where.mkdir()
    (where / "main.c").write_text(MAIN)
    (where / "mix.c").write_text(MIX)
    compiler = [*MACHINES[machine].split(), "-w", "-O1"]
    run(*compiler, "-gdwarf-4", f'-DTEXT="{"x" * text}"', *[f"-DBUFFER={buffer}"] * bool(buffer),
        "-c", where / "main.c", cwd=where)
    run(*compiler, "-DCODE=" + "v = v + x;" * code, "-c", where / "mix.c", cwd=where)
    run(*compiler, "main.o", "mix.o", "-o", "image", cwd=where)
    return f"{directory}/image"


def by_size(path):
    text, data, bss = map(int, run("size", path).stdout.splitlines()[1].split()[:3])
    return {"ram": data + bss, "flash": text + data}


def totals(*files):
    return json.loads(command("codiff", "--totals", "--json", *files).stdout)["totals"]


@pytest.mark.parametrize("machine", MACHINES)
def test_totals_agree_with_size(machine):
    files = image("old", machine), image("new", machine, buffer=1024, text=500, code=40)
    found = totals(*files)
    for name, path in zip(("old", "new"), files):
        assert by_size(path).items() <= found[name].items()
    growths = {kind: {row["name"]: row["new"] - row["old"] for row in found["changes"] if row["kind"] == kind}
               for kind in ("file", "symbol")}
    assert growths["symbol"]["buffer"] == 1024 and growths["symbol"]["mix"] > 40
    assert 1024 <= growths["file"]["main.c"] <= 1024 + 500
    for kind in "section", "file", "symbol":
        assert sum(row["new"] - row["old"] for row in found["changes"] if row["kind"] == kind) == \
            found["new"]["size"] - found["old"]["size"]
    # The objects beside an image are in it, and debug info changes no total.
    assert totals("old", "new") == found
    run("llvm-strip", *files)
    assert by_size(files[1]).items() <= totals(*files)["new"].items()


def test_the_size_gate_counts_additions():
    old, new = image("old"), image("new", buffer=8192)
    command("codiff", "--fail_on=growth,code", old, new, status=0)
    done = command("codiff", "--fail_on=size", old, new, status=2)
    assert "variable buffer" in done.stdout and "--fail_on=size: buffer +8192" in done.stderr
    assert f"RAM +{by_size(new)['ram'] - by_size(old)['ram']}, " in done.stderr
    done = command("codiff", "--totals", "--fail_on=size", old, new, status=2)
    assert "      8192      +8192  buffer\n" in done.stdout
    done = command("codiff", "--json", "-s", "--fail_on=size", old, new, status=2)
    assert json.loads(done.stdout)["tripped"] == ["size"]
    command("codiff", "--fail_on=size", new, old, status=0)
    assert command("codiff", "--fail_on=size", old, old, status=0).stderr == ""


@pytest.mark.parametrize("growth", [{"text": 4000}, {"code": 300}], ids=["literal", "code without -g"])
def test_bytes_without_debug_info_get_a_remark(growth):
    old, new = image("old"), image("new", **growth)
    done = command("codiff", old, new)
    assert done.stdout == "" and f"not counted: +{by_size(new)['flash'] - by_size(old)['flash']} bytes" in done.stderr
    assert command("codiff", old, old).stderr == "" and done.stderr in command("codiff", "old", "new").stderr
    command("codiff", "--fail_on=size", old, new, status=2)
