"""Random programs, in several files and through macros: patched and rebuilt, they print what they did before."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from support import command, run
from support.seeds import each_seed, generator

SIZES = {"char": 1, "short": 2, "int": 4, "long": 8}
FILES = 3
STRUCTS = 36
HEAD = """#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define CAST(type, value) ((type)(value))
#define CHECK(condition) ((void)sizeof(char[(condition) ? 1 : -1]))
#define CONTAINER(p, type, member) ((type *)((char *)(p) - offsetof(type, member)))
int next(void);
unsigned hash(const void *data, size_t size);
"""
HELPERS = """int next(void) { static int n; return ++n % 100; }
unsigned hash(const void *data, size_t size)
{
    unsigned sum = 0;
    for (size_t i = 0; i < size; i++)
        sum = 31 * sum + ((const unsigned char *)data)[i];
    return sum;
}
"""


@dataclass
class Struct:
    name: str
    members: dict  # name: a key of SIZES, or a Struct
    extras: list = field(default_factory=list)  # declarations after the members

    @property
    def type(self):
        return "struct " + self.name

    def scalars(self):
        return [name for name, kind in self.members.items() if isinstance(kind, str)]

    def paths(self):
        return [path for name, kind in self.members.items()
                for path in ([name] if isinstance(kind, str) else [f"{name}.{inner}" for inner in kind.paths()])]

    def layout(self):
        """The offsets of the members, the size and the alignment, on x86-64."""
        offsets, end, align = {}, 0, 1
        for name, kind in self.members.items():
            size, own = (SIZES[kind],) * 2 if isinstance(kind, str) else kind.layout()[1:]
            offsets[name] = -(-end // own) * own
            end, align = offsets[name] + size, max(align, own)
        return offsets, -(-end // align) * align, align

    def definition(self):
        lines = [f"{kind if isinstance(kind, str) else kind.type} {name};" for name, kind in self.members.items()]
        return f"{self.type} {{\n" + "".join(f"\t{line}\n" for line in lines + self.extras) + "};\n"

    def values(self, rng, braces=True):
        return [str(rng.randint(1, 99)) if isinstance(kind, str) else
                ("{ %s }" if braces else "%s") % ", ".join(kind.values(rng, braces)) for kind in self.members.values()]

    def show(self, variable):
        return "".join(f'printf("%ld ", (long){variable}.{path});' for path in self.paths())

    def fill(self, variable):
        return f"memset(&{variable}, 0, sizeof({variable}));" + "".join(
            f"{variable}.{path} = {i + 1};" for i, path in enumerate(self.paths()))


def uses_of(rng, s, is_cxx):
    """Statements that use `v`, a filled-in `s`: first those that leave it free to change, then all the others."""
    offsets, size, _ = s.layout()
    one, other = sorted(rng.sample(s.scalars(), 2), key=offsets.get)
    values, kind = s.values(rng), s.members[other]
    listed, prefix = ", ".join(values), ", ".join(values[:rng.randint(1, len(values))])
    designated = ", ".join(f".{name} = {value}" for name, value in zip(s.members, values) if rng.random() < 0.7)
    effects = ", ".join(f".{name} = ({s.members[name]})next()" for name in s.scalars())
    view = "".join(f"{k if isinstance(k, str) else k.type} x{i};" for i, k in enumerate(s.members.values()))
    last = list(s.members).index(other)
    harmless = [
        s.show("v"),
        f"{s.type} w = {{ {listed} }};" + s.show("w"),
        f"static {s.type} t[] = {{ {{ {listed} }}, {{ {', '.join(s.values(rng))} }} }};" + s.show("t[1]"),
        f"{s.type} w = {{ {designated} }};" + s.show("w"),
        f"{s.type} *p = ({s.type} *)malloc(sizeof(*p)); memcpy(p, &v, sizeof(v));" + s.show("p[0]") + "free(p);",
        f"{kind} *m = &v.{other};" + s.show(f"CONTAINER(m, {s.type}, {other})[0]"),
        f"CHECK(sizeof(v) < {size + 1});"]
    risky = [
        f"{s.type} w = {{ {prefix} }};" + s.show("w"),
        f"{s.type} t[] = {{ {', '.join(s.values(rng, False) + s.values(rng, False))} }};" + s.show("t[1]"),
        f"{s.type} w = {{ {effects} }};" + s.show("w"),
        'printf("%u", hash(&v, sizeof(v)));',
        f'const void *p = &v; printf("%u", hash(p, {offsets[other] + 1}));',
        f'printf("%d", CAST(unsigned char *, &v)[{offsets[other]}]);',
        f'printf("%ld", (long)*({kind} *)((char *)&v + {offsets[other]}));',
        f'struct view {{ {view} }}; printf("%ld", (long)CAST(struct view *, &v)->x{last});',
        f'struct view {{ {view} }}; void *p = &v; printf("%ld", (long)CAST(struct view *, p)->x{last});',
        f'union {{ {s.type} s; char b[{size}]; }} u; u.s = v; printf("%d", u.b[{offsets[other]}]);',
        f"static const char disk[{size}] = {{ {', '.join(map(str, range(size % 100)))} }};"
        "memcpy(&v, disk, sizeof(v));" + s.show("v"),
        f"memset(&v, 0, offsetof({s.type}, {other}));" + s.show("v"),
        f"memset(&v.{one}, 0, sizeof(v) - offsetof({s.type}, {one}));" + s.show("v"),
        f"memset(&v.{one}, 0, (char *)&v.{other} - (char *)&v.{one});" + s.show("v"),
        f"CHECK(sizeof({s.type}) == {size});",
        f"CHECK(offsetof({s.type}, {other}) == {offsets[other]});"]
    if is_cxx:
        names = [f"b{i}" for i in range(len(s.members))]
        risky += [f'auto &[{", ".join(names)}] = v; printf("%ld", (long)b{last});',
                  f"auto make = [](auto old) {{ return decltype(old){{ {listed} }}; }}; v = make(v);" + s.show("v")]
    return harmless, risky


def random_class(rng, name):
    """A class whose members are built and destroyed with effects, its constructor, and a use of it."""
    lines, initializers, plain = [], [], []
    for i in range(rng.randint(3, 7)):
        kind, is_loud = rng.choice(list(SIZES)), rng.random() < 0.25
        value = rng.choice([str(i), str(i), "n", "next()", *[f"{each} + 1" for each in plain[-1:]]])
        is_default = value != "n" and rng.random() < 0.3
        lines.append(f"\t{f'Loud<{kind}>' if is_loud else kind} m{i}{f' = {kind}({value})' * is_default};\n")
        initializers += [f"m{i}({value})"] * (not is_default)
        plain += [f"m{i}"] * (not is_loud)
    constructor = f"{name}::{name}(int n){' : ' * bool(initializers)}{', '.join(initializers)} {{}}\n"
    use = f"{name} w(7);" + "".join(f'printf("%ld ", (long)w.{each});' for each in plain)
    return f"struct {name} {{\n\t{name}(int n);\n{''.join(lines)}}};\n", constructor, use


def write_program(rng, suffix):
    """Returns the names of the source files, and those of the structs that have only harmless uses."""
    is_cxx = suffix == "cc"
    header, texts, calls, structs, at_risk = HEAD, [""] * FILES, "", [], set()
    if is_cxx:
        header += ('template <class T> struct Loud { T t; Loud(T n) : t(n) { printf("+%d ", (int)t); }\n'
                   '~Loud() { printf("-%d ", (int)t); } };\n')

    def add_use(code):
        nonlocal calls, header
        name = f"use{calls.count(';')}"
        if rng.random() < 0.25:
            header += f"#define BODY_{name} {code}\n"
            code = f"BODY_{name}"
        texts[rng.randrange(FILES)] += f'void {name}(void)\n{{\n\t{code}\n\tputs("{name}");\n}}\n'
        header += f"void {name}(void);\n"
        calls += f"\t{name}();\n"
        return not code.startswith("BODY")

    def put_at_risk(s):
        at_risk.add(s.name)
        for kind in s.members.values():
            if isinstance(kind, Struct):
                put_at_risk(kind)

    for number in range(STRUCTS):
        kinds = [rng.choice(list(SIZES)) for _ in range(rng.randint(3, 7))]
        small = [each for each in structs if len(each.paths()) < 8]
        if small and rng.random() < 0.25:
            kinds.insert(rng.randrange(len(kinds)), rng.choice(small))
        s = Struct(f"s{number}", {f"m{number}_{i}": kind for i, kind in enumerate(kinds)})
        structs.append(s)
        header += s.definition()
        for _ in range(rng.randint(1, 2)):
            harmless, risky = uses_of(rng, s, is_cxx)
            code = rng.choice(risky if rng.random() < 0.45 else harmless)
            if not add_use(f"{s.type} v; {s.fill('v')} {code}") or code in risky:
                put_at_risk(s)
    for number in range(STRUCTS // 3):
        if is_cxx:
            definition, constructor, use = random_class(rng, f"c{number}")
            texts[rng.randrange(FILES)] += constructor
        else:
            tail = Struct(f"t{number}", {f"m{i}": rng.choice(list(SIZES)) for i in range(4)},
                          [f"char text[{rng.choice([1, 2, 4])}];"])
            definition = tail.definition()
            use = (f"{tail.type} *p = malloc(sizeof(*p) + 40); {tail.fill('p[0]')} char *text = p->text;"
                   "for (int i = 0; i < 40; i++) text[i] = 77;" + tail.show("p[0]"))
        header += definition
        add_use(use)

    Path("include").mkdir()
    Path("include/all.h").write_text(header)
    texts[0] += f"int main(void)\n{{\n{calls}}}\n"
    texts[1] += HELPERS
    for number, text in enumerate(texts):
        Path(f"part{number}.{suffix}").write_text('#include "all.h"\n' + text)
    return [f"part{number}.{suffix}" for number in range(FILES)], {s.name for s in structs} - at_risk


@each_seed
@pytest.mark.parametrize("compiler, suffix, judge", [
    ("gcc", "c", "database"), ("clang", "c", "recorded"), ("gcc", "c", "scan"),
    ("g++ -std=c++20 -Werror=reorder", "cc", "recorded"), ("clang++ -std=c++20 -Werror=reorder", "cc", "database")])
def test_a_patched_program_prints_the_same(compiler, suffix, judge, seed):
    files, harmless = write_program(generator(seed, compiler, judge), suffix)
    flags = [*compiler.split(), "-g", "-Iinclude"]
    if judge == "database":
        Path("compile_commands.json").write_text(json.dumps(
            [{"directory": str(Path.cwd()), "file": name, "arguments": [*flags, "-c", name]} for name in files]))

    def output():
        run(*flags, *files, "-o", "program")
        return run("./program").stdout.splitlines()

    before = output()
    done = command("pahole", "--patch", "program", *["--libclang=none"] * (judge == "scan"))
    run("patch", "-p1", "--fuzz=0", input=done.stdout)
    assert output() == before

    promised = dict(re.findall(r": (\w+): \d+ -> (\d+) bytes", done.stderr))
    sizes = dict(line.split("\t")[:2] for line in command("pahole", "-s", "program").stdout.splitlines())
    assert {name: sizes[name] for name in promised} == promised
    if judge != "scan":
        assert len(promised) >= 5 and not harmless & set(re.findall(r": (\w+): no patch", done.stderr))
