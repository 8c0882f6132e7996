"""ctracer --record as far as it goes without privileges. test_ctracer_guest.py has the rest."""

import re
from pathlib import Path
from urllib.parse import unquote

import pytest

from support import build, run
from support.guest import STATE
from support.tracing import SAMPLES, TextLog, ctracer

SOURCE = """struct inner { int count; };
struct s { unsigned char small; enum { RED, GREEN } colour; struct inner in, out; void *next; float share; };
__attribute__((noinline)) int get(struct s *p) { return p->small; }
int main(void) { struct s s = { 0 }; return get(&s); }"""


def plan(*arguments):
    done = ctracer("--dry_run", *arguments)
    log = TextLog(done.stdout)
    return ([unquote(row[0]) for row in log.about("function")],
            {unquote(name): unquote(reason) for name, reason in log.about("skipped")}, done.stderr)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(SOURCE, "gcc", tmp_path_factory.mktemp("record") / "program")


@pytest.mark.parametrize("compiler", ["g++", "clang++ -fuse-ld=lld"])
@pytest.mark.parametrize("name", ["box<int>", "ns::box<int>", "class ns::box<int>", "int_box"])
def test_methods_of_a_template(compiler, name):
    build("""namespace ns { template <class T> class box { public: T held; T get() const { return held; }
                                                           static int count() { return 1; } }; }
        typedef ns::box<int> int_box;
        int by_reference(const int_box &box) { return box.get(); }
        int by_value(int_box box) { return box.held; }
        int main() { ns::box<long> other{}; return by_reference({}) + other.get() + int_box::count(); }""",
          compiler, "program")
    assert plan("-x", "program", name)[0] == ["by_reference", "ns::box<int>::get"]


def test_what_cannot_be_seen_is_told():
    build("""struct s { int n; };
        int elsewhere(struct s *);
        static int inlined(struct s *p) { return p->n * 3; }
        void atomic(struct s *p) { __atomic_fetch_add(&p->n, 1, __ATOMIC_SEQ_CST); }
        int plain(struct s *p) { return elsewhere(p) + inlined(p); }
        void damaged(struct s *p) { p->n = 1; asm(".byte 6"); }""",
          "gcc -O2 -shared -fPIC -fcf-protection=none", "lib.so")
    probed, skipped, remarks = plan("-x", "lib.so", "s")
    assert probed == ["damaged", "plain"] and sorted(skipped) == ["atomic", "elsewhere", "inlined"]
    assert re.findall(r"ctracer: (\w+): .*(inlined|not traced|atomic|only entries)", remarks) == [
        ("inlined", "inlined"), ("elsewhere", "not traced"), ("atomic", "atomic"), ("damaged", "only entries")]


def test_a_struct_that_two_files_see_a_little_differently():
    source = "typedef {} lock; struct s {{ long n; lock *held; }}; long {}(struct s *p) {{ return p->n; }}"
    build(source.format("void", "one"), "gcc -shared -fPIC", "one.so")
    build(source.format("struct { int owner; }", "two"), "clang -shared -fPIC", "two.so")
    build("struct s; int opaque(struct s *p) { return !p; }", "gcc -shared -fPIC", "opaque.so")
    assert plan("-x", "one.so", "-x", "two.so", "-x", "opaque.so", "s") == (["one", "opaque", "two"], {}, "")
    build("struct s { char n; }; int other(struct s *p) { return p->n; }", "gcc -shared -fPIC", "other.so")
    probed, _, remarks = plan("-x", "one.so", "-x", "two.so", "-x", "other.so", "s")
    assert probed == ["one", "two"] and "2 different types" in remarks


def test_folded_methods_get_one_probe():
    build("struct s { int n; }; int one(struct s *p) { return p->n; } int two(struct s *p) { return p->n; }",
          "clang -O2 -shared -fPIC -ffunction-sections -fuse-ld=lld -Wl,--icf=all", "lib.so")
    probed, skipped, _ = plan("-x", "lib.so", "s")
    assert len(probed) == 1 and sorted([*probed, *skipped]) == ["one", "two"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_method_goes_by_its_aliases(compiler):
    """As in the C library, whose fputs is _IO_fputs in the debug information."""
    Path("user.c").write_text("struct s; int flush(struct s *); int user(struct s *p) { return flush(p) + 1; }")
    Path("versions").write_text("V1 { global: *; };")
    build("""struct s { int n; };
        int inner_put(struct s *p) { return p->n; }
        int inner_flush(struct s *p) { return p->n = 0; }
        int inner_close(struct s *p) { return p->n = -1; }
        asm(".weak put, flush; put = inner_put; flush = inner_flush; .symver inner_close, close@@V1");""",
          f"{compiler} -O2 -shared -fPIC -Wl,--version-script=versions user.c", "lib.so")
    assert plan("-x", "lib.so", "s") == (["inner_close", "inner_flush", "inner_put", "user"], {}, "")
    for name in "put", "flush", "close":
        assert plan("-x", "lib.so", "--functions", name, "s")[::2] == ([f"inner_{name}"], "")
    assert plan("-x", "lib.so", "--functions", "!put,!flush", "s")[0] == ["inner_close", "user"]


def test_go_is_refused():
    Path("main.go").write_text("package main\ntype s struct{ n int }\nfunc main() { println(&s{}) }\n")
    run("go", "build", "-o", "program", "main.go", env={"GOCACHE": str(Path("cache").resolve())})
    done = ctracer("--record", "log", "-x", "program", "main.s", "--", "./program", status=1)
    assert "a Go program cannot be traced" in done.stderr and not Path("log").exists()


@pytest.mark.parametrize("compiler, output, message", [
    ("gcc -g0", "program", "built with -g"), ("gcc -m32", "program", "only 64-bit"),
    ("gcc", "input.o", "an object file")])
def test_unusable_files(compiler, output, message):
    errors = ctracer("--dry_run", "-x", build(SOURCE, compiler, output), "s", status=1).stderr
    assert message in errors and output in errors


def test_missing_types_are_told_from_a_misspelt_name(program):
    run("gcc", "-g1", "-x", "c", "-o", "lines", "-", input=SOURCE)
    assert "not -g1" in ctracer("--dry_run", "-x", "lines", "s", status=1).stderr
    assert "'inne' not found" in ctracer("--dry_run", "-x", program, "inne", status=1).stderr


def test_a_debug_file_stands_for_its_program_only_through_its_link(program):
    run("objcopy", "--only-keep-debug", program, "program.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", program, "stripped")
    assert plan("-x", "stripped", "s")[0] == ["get"]
    assert "can be probed" in ctracer("--record", "log", "-x", "program.debug", "s", status=1).stderr


@pytest.mark.parametrize("condition, message", [
    ("small", "expected one of"), ("small=1", "at '=1'"), ("small==", "expected a value at the end"),
    ("small==1 colour==1", "expected && or ||"), ("==1", "expected a member"), ("size==1", "no member of s"),
    ("next==0", "a pointer needs --fields"), ("count==1", "may be in.count or out.count"), ("share&1", "cannot hold"),
    ("small==256", "cannot hold 256"), ("small>-1", "cannot hold -1"), ("colour==BLUE", "nor a constant of colour")])
def test_bad_conditions(program, condition, message):
    assert message in ctracer("--dry_run", "--where", condition, "-x", program, "s", status=1).stderr


def test_a_condition_brings_its_members(program):
    condition = "next != 0 && in.count & 0x10 || colour == GREEN"
    done = ctracer("--dry-run", "--changes-only", "--fields=small", "--where", condition, "-x", program, "s")
    log = TextLog(done.stdout)
    assert [row[0] for row in log.about("field")] == ["small", "colour", "in.count", "next"]
    assert [unquote(row[0]) for row in log.about("filter")] == ["changes_only", condition]


@pytest.mark.parametrize("arguments, message", [
    ("--record log", "name a struct"), ("--record log -- true", "before the --"),
    ("--record log sock curl host", "put -- between"), ("--record log -x a s true", "put -- before"),
    ("--record log -p 1 s -- true", "not both"), ("--record log --btf -x a s", "--btf is for"),
    ("--changes_only vmlinux s", "needs --record"), ("--record log --buffer_mb 0 s", "--buffer_mb")])
def test_usage(arguments, message):
    assert message in ctracer(*arguments.split(), status=64).stderr


def test_no_other_file_is_overwritten(program):
    Path("notes").write_text("mine\n")
    assert "notes" in ctracer("--record", "notes", "-x", program, "s", "--", "touch", "ran", status=1).stderr
    assert Path("notes").read_text() == "mine\n" and not Path("ran").exists()


def test_a_misspelt_command_leaves_the_earlier_log(program):
    Path("log").write_text("#ostra:2\n")
    done = ctracer("--record", "log", "-x", program, "s", "--", "tuoch", status=127)
    assert "tuoch: command not found" in done.stderr
    assert Path("log").read_text() == "#ostra:2\n"


def test_the_sample_of_version_2():
    """It is of two HTTP fetches, in Linux 6.12 with two CPUs."""
    log = TextLog((SAMPLES / "ostra-v2.trace").read_text())
    assert log.preamble[0] == ["#ostra", "2"] and int(log.about("end")[0][0]) == len(log.records)
    assert [(entry.state[STATE], end.state["__sk_common.skc_dport"], end.result)
            for entry, end in log.calls("tcp_v4_connect")] == [("7", "8080", "0")] * 2
