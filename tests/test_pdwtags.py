"""pdwtags."""

import re
from pathlib import Path

from support import Elf, build, clang_for, command, evaluate, real_input

SHARED = "struct s { int a; long b; }; typedef struct s s_t;\n"
FIRST = SHARED + "enum e { A, B };\ns_t table[3];\nint area(s_t *p, enum e k) { return p->a + k; }"
SECOND = SHARED + "static char flag;\nstatic int get(s_t *p) { return p->a + flag; }"


def entries(text):
    """For each unit and heading, the first line and the size of each entry."""
    return {(unit, heading): [(line, int(size)) for line, size in re.findall(
                r"^(?=\w)([^\n]*?)(?:\n.*?)?? /\* size: (\d+) \*/\n\n", part, re.M | re.S)]
            for unit, body in pairs(r"/\* Unit: (.*) \*/", text)
            for heading, part in pairs(r"/\* (\w+): \*/", body)}


def pairs(pattern, text):
    parts = re.split(pattern, text)
    return zip(parts[1::2], parts[2::2])


def test_each_unit_has_its_types_functions_and_variables():
    one, two = build(FIRST, output="1.o"), build(SECOND, output="2.o")
    size, enum = evaluate(FIRST, ["sizeof(s_t)", "sizeof(enum e)"])
    shared = [("struct s {", size), ("int", 4), ("long int", 8), ("typedef struct s s_t;", size)]
    assert entries(command("pdwtags", one, two).stdout) == {
        ("1.c", "Types"): [*shared, ("enum e {", enum), ("unsigned int", 4), ("long unsigned int", 8)],
        ("1.c", "Functions"): [("int area(s_t * p, enum e k);", len(Elf(one).constants()["area"]))],
        ("1.c", "Variables"): [("s_t table[3];", 3 * size)],
        ("2.c", "Types"): [*shared, ("char", 1)],
        ("2.c", "Functions"): [("static int get(s_t * p);", len(Elf(two).constants()["get"]))],
        ("2.c", "Variables"): [("static char flag;", 1)],
    }


def test_verbose_adds_positions():
    assert "input.c:3 */\ns_t table[3];" in command("pdwtags", "-V", build(FIRST)).stdout


def test_btf():
    assert "\nstruct s {\n" in command("pdwtags", "-F", "btf", build(FIRST, clang_for("bpf"))).stdout


def test_a_bad_file_is_reported_and_the_rest_printed():
    Path("text").write_text("not an object")
    done = command("pdwtags", "text", build(FIRST), status=1)
    assert done.stderr.startswith("pdwtags: text: ") and "int area(" in done.stdout
    assert "no input file" in command("pdwtags", status=64).stderr


def test_no_function_of_a_real_module_is_lost():
    module = real_input("xfs.ko")
    text = command("pdwtags", module).stdout
    names = command("pfunct", module).stdout.split()
    assert len(names) > 1000 and set(names) <= set(re.findall(r"(\w+)\(", text))
