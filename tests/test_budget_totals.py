"""Budgets on the bytes of a program, judged by size, nm and the compiler."""

import json
import re
from pathlib import Path

import pytest

from support import ROOT, build, command, pahole, run

SAMPLE = ROOT / "tests/samples/totals-v1.budget"
SOURCES = {
    "main": "struct s { int a; } s; char frame[1000], line[LINE]; int main(void) { return frame[line[s.a]]; }",
    "radio/tx": "const char preamble[TABLE] = { 1 }; char tx_queue[100] = { 1 };",
    "radio/rx": "const char sync[1500] = { 1 }; static char rx_queue[90]; char *rx(void) { return rx_queue; }",
    "radio/debug": "const char help[9000] = { 1 };",
}


def firmware(compiler="gcc -nostdlib -static -Wl,-e,main", line=80, table=100):
    Path("radio").mkdir(exist_ok=True)
    for name, source in SOURCES.items():
        Path(f"{name}.c").write_text(source)
    run(*compiler.split(), "-gdwarf-4", "-fno-common", f"-DLINE={line}", f"-DTABLE={table}",
        *(f"{name}.c" for name in SOURCES), "-o", "image")
    return "image"


def symbol_sizes():
    rows = re.findall(r"^\w+ (\w+) \w (\w+)$", run("nm", "-S", "image").stdout, re.M)
    return {name: int(size, 16) for size, name in rows}


def violations(text, *arguments):
    Path("b").write_text(text if text.startswith("dwarves-budget") else f"dwarves-budget 1\n{text}\n")
    done = command("pahole", "--json", "--check", "b", *arguments, status=None)
    items = json.loads(done.stdout)["items"]
    assert done.returncode == (2 if items else 0), done.stderr
    return items


def test_the_sample_passes_a_build_that_keeps_to_it():
    assert re.fullmatch(r"\d+ totals checked, 0 violations\n", pahole("--check", SAMPLE, firmware()))


@pytest.mark.parametrize("compiler", ["gcc -nostdlib -static -Wl,-e,main", "clang -nostdlib -static -Wl,-e,main",
                                      "avr-gcc -mmcu=atmega1284p -nostdlib -Wl,--unresolved-symbols=ignore-all"])
def test_each_kind_of_rule_breaks_with_the_numbers_of_binutils(compiler):
    firmware(compiler, line=400, table=3000)
    _, data, bss = map(int, run("size", "image").stdout.splitlines()[1].split()[:3])
    sizes = symbol_sizes()
    radio = sum(sizes[name] for name in ("preamble", "tx_queue", "sync", "rx"))
    found = {(v["subject"], v["name"], v["limit"]): v for v in violations(SAMPLE.read_text(), "image")}
    assert found["program", "program", "ram"]["message"] == f"the program has ram {data + bss}, over the limit of 1536"
    assert found["file", "radio/*", "flash"]["message"] == (
        f"the 2 files that match 'radio/*' have flash {radio}, over the limit of 4096; "
        "the largest is 'radio/tx.c', with 3100")
    line = found["symbol", "line", "ram"]
    assert (line["actual"], line["allowed"], line["file"], line["line"]) == (400, 128, "main.c", 1)
    # AVR keeps constants in RAM as well.
    constants = {"preamble", "sync", "help"} if "avr" in compiler else set()
    assert {name for subject, name, _ in found if subject == "symbol"} == {"line"} | constants


def test_what_several_names_match_counts_once():
    firmware()
    [both] = violations("symbol tx_queue, *_queue\nsize <= 0\nfile tx.c, radio/tx.c\nsize == 200", "image")
    assert both["actual"] == 190


def test_a_symbol_goes_by_its_name_in_the_source_too():
    build("namespace net { char buffer[70]; } int f() { static int calls; return calls++; }", "g++")
    for pattern, name in [("net::buffer", "net::buffer"), ("buf*", "net::buffer"), ("_ZN3net6bufferE", "net::buffer"),
                          ("calls", "f::calls")]:
        assert [v["name"] for v in violations(f"symbol {pattern}\nram <= 0", "input.o")] == [name]


def test_what_cannot_be_counted_never_passes():
    firmware()
    text = "section .bs\nsize <= 1\nsymbol frame\nexcept f*\nsize <= 1\nfile gone.c\noptional\nsize <= 1"
    assert [v["message"] for v in violations(text, "image")] == [
        "no section matches '.bs'", "every symbol that matches 'frame' is excepted"]
    pahole("--btf_encode_detached=raw.btf", "image")
    [found] = violations("program\nram <= 1 MiB", "raw.btf")
    assert "cannot be checked" in found["message"]
    assert command("pahole", "--write_budget=totals", "raw.btf", status=1).stdout == ""


def test_totals_need_no_debug_information():
    [before] = violations("program\nflash <= 0", firmware())
    run("strip", "image")
    assert violations("program\nflash <= 0", "image") == [before]


def test_mistakes_in_rules_on_totals():
    wrong = ["holes <= 0", "ram <= 2K", "ram <= 2 kB", "ram <= 0xffffffffffffffff KiB", "except main", "each",
             "optional", "program image", "section"]
    Path("b").write_text("\n".join(["dwarves-budget 1", "type s", "ram <= 1", "program", "ram <= 2kib", *wrong]))
    said = command("pahole", "--check", "b", firmware(), status=1).stderr
    assert list(map(int, re.findall(r"^pahole: b:(\d+): ", said, re.M))) == [3, *range(6, 6 + len(wrong))]


def test_a_written_budget_holds_its_build_and_catches_a_new_buffer():
    written = pahole("--write_budget=types,totals", "-C", "s", firmware())
    assert "\ntype s\n" in written and violations(written, "image") == []
    assert re.fullmatch(r"1 type and \d+ totals checked, 0 violations\n", pahole("--check", "b", "image"))
    assert "type" not in pahole("--write_budget=totals", "image")
    found = violations(written, firmware(line=8192))
    assert {(v["name"], v["limit"]) for v in found} == {("program", "ram"), (".bss", "size")}
    assert "types, totals or both" in command("pahole", "--write_budget=total", "image", status=64).stderr
