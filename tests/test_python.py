"""The Python package. Each script runs in a Python of its own, so that a crash or a sanitizer's report is seen."""

import errno
import json
import re
import sys
import textwrap
from pathlib import Path

import pytest

from support import ROOT, build, command, measure, pahole, real_input, run
from support.commands import items_of
from support.python import assert_answers_equal_json, python, python_environment

SOURCE = """
enum colour { RED = 1, BLUE = -2 };
typedef struct node node;
struct node { char tag; long key; node *next; int low:3, high:9; enum colour colour;
              union { short half; char name[5]; }; struct { float x; double y[2]; } rows[2]; char last; };
struct packet { unsigned short length; unsigned char data[]; };
struct hidden *hidden; struct packet *packet;
node head = { 'a', -5, (node *)0x1000, -2, 100, BLUE, { .name = "abc" }, { { 1.5, { 2, 3 } }, { 4 } }, 7 };
int visit(node *start, int depth) { return start->high + depth; }
"""


def with_model(script, **options):
    build(SOURCE)
    return python('model = dwarves.load("input.o"); node = model["node"]\n' + textwrap.dedent(script), **options)


def test_members_are_where_the_compiler_puts_them():
    found = with_model("""
        answer([node.size, node.alignment, [node.member(name).bit_offset for name in "key high name rows[1].y".split()],
                [(m.name, m.offset) for m in node.members[:3]], node.members[2].type.target.stripped == node,
                node.member("colour").type.enumerators, [(p.path, p.kind) for p in node.at(1)],
                [p.path for p in node.at(node.member("half").offset + 1)], node.member("rows").type.length])""")
    facts = measure(SOURCE, "struct node", "key high: name rows[1].y")
    assert found[:3] == [facts.size, 8, [offset for offset, _ in facts.places.values()]]
    assert found[3:] == [[["tag", 0], ["key", 8], ["next", 16]], True, {"RED": 1, "BLUE": -2}, [["", "hole"]],
                         ["half", "name[1]"], 2]


@pytest.mark.parametrize("compiler", ["gcc", "clang --target=powerpc-linux-gnu"])
def test_bytes_decode_as_they_were_initialized(compiler):
    run("llvm-objcopy", "-O", "binary", "--only-section=.data", build(SOURCE, compiler), "data")
    assert python("""
        model = dwarves.load("input.o")
        [head] = model.find_variables("head")
        value = head.type.decode(bytearray(open("data", "rb").read()), head.place.offset)
        assert repr(value["colour"]) == "BLUE" and value.pop("name") == b"abc" and value.pop("half")
        answer([value, model["packet"].decode(bytes([0, 0, 4, 5]))])""") == [
        {"tag": ord("a"), "key": -5, "next": 0x1000, "low": -2, "high": 100, "colour": -2, "last": 7,
         "rows": [{"x": 1.5, "y": [2, 3]}, {"x": 4, "y": [0, 0]}]}, {"length": 0, "data": [4, 5]}]


@pytest.mark.parametrize("keywords, flags", [
    ("", []), ("pin='tag'", ["--pin=tag"]), ("together=['tag', 'next']", ["--together=tag,next"]),
    ("together=[['tag', 'next'], ['key', 'last']]", ["--together=tag,next", "--together=key,last"]),
    ("same_cacheline='tag,last', cacheline_size=32", ["--same_cacheline=tag,last", "--cacheline_size=32"])])
def test_plans_are_those_of_pahole(keywords, flags):
    item, numbers, moved = with_model(f"""
        plan = node.reorganize({keywords})
        answer([plan.as_dict(), [plan.size, plan.new_size, plan.saved_bytes, plan.saved_cachelines, plan.result.size],
                [step.member.name for step in plan.steps]])""")
    assert [item] == items_of("pahole", "-k", *flags, "-C", "node", "input.o")
    assert numbers == [item[key] for key in ("size", "new_size", "saved_bytes", "saved_cachelines", "new_size")]
    assert moved == [step["member"]["name"] for step in item["steps"]]


def test_diffs_and_the_abi_verdict_are_those_of_codiff():
    build(SOURCE, "gcc -fPIC", "old.o")
    build(SOURCE.replace("char last;", "char last; long more;"), "gcc -fPIC", "new.o")
    changes, abi, sizes, verdicts = python("""
        old, new = dwarves.load("old.o"), dwarves.load("new.o")
        diff = dwarves.diff(old, new, abi=True)
        [change] = [each for each in diff.changes if each.part == "type" and each.new_type.kind == "struct"]
        waivers = "dwarves-waivers 1\\ntype node\\nsymbol head\\n reason Both are ours.\\n"
        answer([[each.as_dict() for each in diff.changes], diff.abi_as_dict(), [change.old_type.size, change.new_size],
                [each.breaks_abi for each in (diff, dwarves.diff(old, old, abi=True),
                                              dwarves.diff(old, new, abi=True, waivers=waivers))]])""")
    document = json.loads(command("codiff", "--json", "--fail_on=abi", "old.o", "new.o", status=2).stdout)
    assert (changes, abi) == (document["items"], document["abi"])
    assert sizes[1] == sizes[0] + 8 and verdicts == [True, False, False]


def test_functions_variables_and_budgets():
    function, names, violations, passed = with_model("""
        [visit] = model.find_functions("visit")
        verdict = dwarves.Budget("dwarves-budget 1\\ntype node\\n size <= 16\\n").check(model)
        written = dwarves.Budget(model.budget([node], offsets=True, totals=True))
        answer([[visit.declaration, visit.size, [(name, type.spelling) for name, type in visit.parameters]],
                sorted(each.name for each in model.variables),
                [(each.name, each.limit, each.allowed, each.budget_line) for each in verdict.violations],
                [bool(verdict), written.check(model).passed]])""")
    [size] = re.findall(r"(\w+) T visit", run("nm", "-S", "input.o").stdout)
    assert function == ["int visit(node * start, int depth)", int(size, 16), [["start", "node *"], ["depth", "int"]]]
    assert names == ["head", "hidden", "packet"]
    assert (violations, passed) == ([["node", "size", 16, 3]], [False, True])


def test_a_variable_that_assembly_defines_has_its_declared_type():
    build('asm(".data; .globl ticks; ticks: .quad 0; .text"); extern long ticks, absent; '
          'long now(void) { return ticks + absent; }')
    found, said, declared = python("""
        import warnings
        with warnings.catch_warnings(record=True) as said:
            found = dwarves.load("input.o").find_variables("ticks")
        answer([found, [str(each.message) for each in said],
                {each.name: [each.type.size, each.defined, each.from_declaration]
                 for each in dwarves.load("input.o", declarations=True).variables}])""")
    assert found == [] and len(said) == 1 and "declarations=True" in said[0]
    assert declared == {"ticks": [8, True, True], "absent": [8, False, False]}


def test_declarations_change_no_diff():
    for name, kind in ("old", "int"), ("new", "long"):
        Path(f"{name}.s").write_text(".globl spin; .type spin, @function; spin: ret; .size spin, 1\n"
                                     ".data; .globl ticks; .type ticks, @object; ticks: .quad 0; .size ticks, 8\n")
        build(f"extern {kind} ticks, {name}_variable; int {name}_function(void), spin(int); "
              f"{kind} now(void) {{ return ticks + {name}_variable + {name}_function() + spin(1); }}",
              f"gcc -O1 -shared -fPIC {name}.s", f"{name}.so")
    plain, *others = python("""
        diffs = [dwarves.diff(dwarves.load("old.so", declarations=old), dwarves.load("new.so", declarations=new),
                              abi=True)
                 for old, new in [(False, False), (True, True), (False, True)]]
        answer([[[each.as_dict() for each in diff.changes], diff.breaks_abi, str(diff)] for diff in diffs])""")
    assert [change["name"] for change in plain[0]] == ["now"] and others == [plain, plain]


def test_bases_that_share_a_name_stay_apart():
    build("namespace a { struct Base { int x; }; } namespace b { struct Base { int x; }; } struct Root { int y; };"
          "struct Both : a::Base, b::Base, Root { int Root; } both;", "g++ -xc++")
    assert python("""
        both = dwarves.load("input.o")["Both"]
        answer([both.decode(bytes([1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0, 4, 0, 0, 0])),
                [both.member(path).offset for path in ("a::Base.x", "b::Base.x", "::Root.y", "Root")]])""") == [
        {"a::Base": {"x": 1}, "b::Base": {"x": 2}, "::Root": {"y": 3}, "Root": 4}, [0, 4, 8, 12]]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_an_integer_type_is_found_in_any_spelling(compiler):
    build("unsigned long a; long long b; unsigned c; short d; char e; signed char f;", compiler)
    assert python("""
        model = dwarves.load("input.o")
        names = "unsigned long,long unsigned int,long long,signed long long int,unsigned,short,short int,char signed"
        answer([[(model[name].size, model[name].signed) for name in names.split(",")],
                [name in model for name in ("long", "unsigned char", "struct unsigned")]])""") == [
        [[8, False], [8, False], [8, True], [8, True], [4, False], [2, True], [2, True], [1, True]], [False] * 3]


def test_objects_are_their_own_copies_and_errors_survive_pickling():
    assert with_model("""
        import copy, pickle
        error = pickle.loads(pickle.dumps(dwarves.load("input.o", "absent", partial=True).problems[0]))
        answer([copy.copy(node) is node, copy.deepcopy([model])[0] is model, error.errno, error.file])""") == [
        True, True, errno.ENOENT, "absent"]


def test_ctrl_c_ends_a_load():
    """The pipe never gets a byte, so the load cannot end by itself."""
    assert python("""
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.mkfifo("pipe")
        def interrupt():
            os.open("pipe", os.O_WRONLY)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        threading.Thread(target=interrupt).start()
        try:
            dwarves.load("pipe")
        except KeyboardInterrupt:
            answer(True)""")


FAILURES = {
    "dwarves.load('absent')": ("SystemCallError", "OSError", "absent: No such file"),
    "dwarves.load('input.o', 'text')": ("BadInputError", "Error", "text: "),
    "dwarves.load('bare.o')": ("NoDebugInfoError", "Error", "bare.o: "),
    "model['nod']": ("NotFoundError", "KeyError", "did you mean 'node'"),
    "dwarves.load('input.o', 'other.o')['packet']": ("BadArgumentError", "ValueError", "2 types are called"),
    "model['hidden'].members": ("NoDebugInfoError", "Error", "only declared"),
    "node.member('rows[2]')": ("NotFoundError", "LookupError", "'node' "),
    "node.at(1000)": ("NotFoundError", "LookupError", "'node' "),
    "node.decode(b'short')": ("BadArgumentError", "ValueError", "there are 5"),
    "node.reorganize(pin='tag,key,next', together='tag,next')": ("BadArgumentError", "ValueError", "tag"),
    "dwarves.load('input.o', types_only=True).functions": ("BadArgumentError", "ValueError", "types_only"),
    "dwarves.diff(model, dwarves.load('input.o', short_names=True))": ("BadArgumentError", "Error", "short_names"),
    "dwarves.load('input.o', short_names=True).budget()": ("BadArgumentError", "Error", "short_names"),
    "model.budget([node.reorganize().result])": ("BadArgumentError", "ValueError", "this model"),
    "node.layout(cacheline_size=2**32 + 8)": ("BadArgumentError", "ValueError", "4294967304 is not between"),
    "node.reorganize(cacheline_size=-64)": ("BadArgumentError", "ValueError", "-64 is not between"),
    "node.at(-1)": ("BadArgumentError", "ValueError", "-1 is not between"),
    "dwarves.load('input.o', jobs=-1)": ("BadArgumentError", "ValueError", "-1 is not between"),
    "'node\\0' in model": ("ValueError", "ValueError", "null"),
    "dwarves.diff(model, model).breaks_abi": ("BadArgumentError", "ValueError", "abi=True"),
    "dwarves.Budget('dwarves-budget 1\\ntype node\\n sise <= 1')": ("BadInputError", "Error", "budget:3: "),
    "model.budget([dwarves.load('other.o')['packet']])": ("BadArgumentError", "ValueError", "this model"),
    "dwarves.Type()": ("TypeError", "TypeError", "cannot create"),
}


def test_errors_are_exceptions_by_code():
    Path("text").write_text("no program at all, but long enough for the header of one\n" * 3)
    build("struct packet { int other; } other;", output="other.o")
    run("strip", "-g", "other.o", "-o", "bare.o")
    raised = with_model(f"""
        def failure(code):
            try:
                eval(code)
            except Exception as error:
                return [each.__name__ for each in type(error).__mro__], str(error)
        assert len(dwarves.load("input.o", "text", partial=True).problems) == 1
        answer([failure(code) for code in {list(FAILURES)}])""")
    for (code, (name, base, text)), (classes, message) in zip(FAILURES.items(), raised):
        assert classes[0] == name and base in classes and text in message, code


def test_a_type_shows_as_its_layout_and_as_its_byte_map():
    text, page, plan_page = with_model("answer([repr(node), node._repr_html_(), node.reorganize()._repr_html_()])")
    assert text == pahole("-C", "node", "input.o").rstrip("\n")
    widths = [float(width) for width in re.findall(r"width:([\d.]+)%", page)]
    assert sum(widths) * 64 / 100 == pytest.approx(measure(SOURCE, "struct node", "key").size, abs=0.01)
    assert "7 bytes unused" in page and "long int key: 8 bytes at offset 8" in page and "Repacked" in plan_page
    assert ">(half | name)<" in page


def test_the_byte_map_of_a_rust_enum_has_a_row_for_each_variant():
    path = build("#[repr(u8)] pub enum Shape { Small(u8), Big(u64) } #[no_mangle] pub fn f(_: &Shape) {}",
                 "rustc --crate-type=lib")
    page = python("answer(dwarves.load(sys.argv[1])['Shape']._repr_html_())", path)
    assert re.findall(r"Small|Big|\d+ bytes (?:unused|at offset \d+)", page) == [
        "Small", "14 bytes unused", "Big", "7 bytes unused", "8 bytes at offset 8"]


def test_objects_outlive_the_last_name_of_their_model():
    build(SOURCE.replace("char last;", "char last; long more;"), output="new.o")
    assert with_model("""
        import gc
        def load(name="input.o"):
            return dwarves.load(name)
        kept = [load()["node"].members[2].type.target, load()["node"].reorganize().result.members[0],
                load()["node"].reorganize().steps[0].member, load()["node"].at(1)[0].after,
                load().functions[0].copies[0].place, dwarves.diff(load(), load("new.o"), abi=True).findings[0].change,
                dwarves.Budget("dwarves-budget 1\\ntype node\\n size <= 1").check(load()).violations[0].type]
        shown = list(map(repr, kept))
        del model, node
        gc.collect()
        others = [load("new.o") for _ in range(20)]
        answer(shown == list(map(repr, kept)) and kept[5].old_type.name == "node")""")


def test_threads_share_a_model_and_long_calls_release_the_lock():
    assert with_model("""
        import os, threading
        from concurrent.futures import ThreadPoolExecutor
        def ask(_):
            return repr(node), node.reorganize().as_dict(), str(dwarves.diff(model, dwarves.load("input.o")))
        with ThreadPoolExecutor(4) as pool:
            answers = list(pool.map(ask, range(40)))
            # The load waits for bytes that only this thread can give.
            os.mkfifo("pipe")
            loading = pool.submit(dwarves.load, "pipe")
            with open("pipe", "wb") as pipe:
                pipe.write(open("input.o", "rb").read())
            answer(answers == [ask(0)] * 40 and loading.result()["node"].size == node.size)""")


@pytest.mark.heavy
def test_nothing_leaks():
    """Counted in Python's blocks, and in the bytes of malloc()."""
    blocks, heap = with_model("""
        import ctypes, gc, sys
        class Heap(ctypes.Structure):
            _fields_ = [(f"n{i}", ctypes.c_size_t) for i in range(10)]
        usage = ctypes.CDLL(None).mallinfo2
        usage.restype = Heap
        def touch(thing, depth=3):
            for each in thing if isinstance(thing, (list, tuple)) else [thing]:
                if depth and type(each).__module__ == "dwarves":
                    repr(each)
                    for name in dir(each):
                        try:
                            touch(getattr(each, name) if name[0] != "_" else None, depth - 1)
                        except dwarves.Error:
                            pass
        def work():
            model = dwarves.load("input.o", jobs=1)
            node, other = model["node"], dwarves.load("input.o", word_size=4, jobs=1)
            diff = dwarves.diff(model, other, abi=True, is_public=bool, waivers="dwarves-waivers 1\\n")
            touch([node, node.at(33), node.member("rows[1]"), node.reorganize(pin="key"), diff, model.functions,
                   model.variables, model.symbols, dwarves.Budget(model.budget([node])).check(other)], 2)
            node.decode(bytes(200)), node.as_dict(), str(diff)
            for failing in (lambda: model["x"], lambda: node.member("x"), lambda: dwarves.load("x"),
                            lambda: dwarves.Budget("x"), lambda: node.reorganize(pin="x")):
                try:
                    failing()
                except dwarves.Error:
                    pass
        def measure(rounds):
            for _ in range(rounds):
                work()
            gc.collect()
            sys._clear_type_cache()
            return sys.getallocatedblocks(), usage().n7 + usage().n4
        # Caches and tables grow now and then, but a leak shows in every stretch.
        marks = [measure(20) for _ in range(4)]
        answer([min(after[i] - before[i] for before, after in zip(marks, marks[1:])) for i in (0, 1)])""",
                              env={"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"})
    assert blocks < 20 and heap < 20 * 16


@pytest.mark.heavy
def test_answers_equal_the_json_of_the_commands():
    """tests/trials_python.py has the kernel and Ceph."""
    assert_answers_equal_json(real_input("libstdc++.a"))


@pytest.mark.heavy
def test_the_stubs_tell_of_every_name_and_each_has_a_docstring():
    run(sys.executable, "-m", "mypy.stubtest", "dwarves._dwarves",
        env=python_environment() | {"MYPYPATH": str(ROOT / "python")})
    assert python("""
        public = [(name, getattr(dwarves, name)) for name in dwarves.__all__]
        public += [(f"{name}.{key}", value) for name, each in public if each.__module__ == "dwarves"
                   for key, value in vars(each).items() if key[0] != "_"]
        answer([name for name, each in public if not each.__doc__])""") == []
