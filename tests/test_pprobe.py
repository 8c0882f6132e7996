"""pprobe without a kernel: its definitions are run under ptrace, and must give the values that the source has."""

import json
import re
from pathlib import Path

import pytest

from support.commands import command, items_of, output_of, real_input, run
from support.probes import PROGRAMS, as_text, build_targets, known_cases, marked_lines, observe
from support.uprobes import hits_of

SOURCE = PROGRAMS / "probe_target.c"
MARKS = marked_lines(SOURCE)


def compile_c(text, *flags, compiler="gcc", name="program"):
    Path(f"{name}.c").write_text(text)
    run(compiler, "-g", "-O2", f"{name}.c", *flags, "-o", name)
    return name


@pytest.fixture(scope="module")
def targets(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("targets"))
        return build_targets(["gcc"], ["g++"], "-O2")


def refusal(*arguments, status=1):
    done = command("pprobe", *arguments, status=status)
    assert done.stdout == ""
    return done.stderr


@pytest.mark.parametrize("compilers, flags", [
    ("gcc g++", "-O2"), ("gcc g++", "-O0"), ("clang clang++", "-O2 -fuse-ld=lld"), ("clang clang++", "-O0")])
def test_known_cases_are_right_or_refused(compilers, flags):
    c, cxx = compilers.split()
    right = 0
    for language, program in build_targets([c], [cxx], *flags.split()).items():
        cases = [case for case in known_cases() if case.language == language]
        for case, hits in zip(cases, observe(program, [f"{case.point} {case.expression}" for case in cases])):
            if not isinstance(hits, str):
                assert sorted(as_text(value) for value, in hits) == sorted(case.values), case
                right += 1
    assert right >= 40


def test_ways_to_write_a_request(targets):
    expected = {
        "members n->row": [(31, 32, 33, 34)], "members n->label:x8[2]": [(0x6c, 0x61)], "members n->delta:u": [29],
        "members (*n).pair.first": [21], "members n->next[0].id": [202], "members *n->name": [ord("h")],
        "plain b:u8": [254], "plain $arg1": [41], "plain %esi:s32": [-2], "plain @global:s64": [777],
        "members +0(%di):u32": [101], "members +4(%di):b3@1/32": [5], "eight $arg8": [8], "eight $stack1": [7],
        "plain \\12:u8": [12], "plain global@probe_target.c": [777], "plain@probe_target.c a": [41], "plai? a": [41],
        "loop;clobber(i)* i": [0, 1, 2], "probe_target.c;*@loop* i": [0, 1, 2], "plain%return global": [777],
        f"loop:{MARKS['loop'] - MARKS['shadow'] - 6} i": [0, 1, 2], "plain+0 a": [41],
    }
    for number, request in enumerate(expected):
        Path(f"request{number}").write_text(request)  # seeds for scripts/fuzz
    assert observe(targets["c"], list(expected)) == [[(value,) for value in values] for values in expected.values()]


def test_cxx_names(targets):
    expected = {"Cart::add total": 100, "shop\\:\\:peek cart.serial": 11, "scale(int) small": 7,
                "peek(const Cart &) cart.Base::serial": 11, "twice<int> value": 9, "add%return $retval": 105}
    assert observe(targets["c++"], list(expected)) == [[(value,)] for value in expected.values()]


def test_names_of_events_and_arguments(targets):
    lines = output_of("pprobe", "-x", targets["c"], "-D", "plain $params", "-D", "plain%return $retval", "-D", "loop:5",
                      "-D", "plain common_pid=a a a", "-D", "mine:it=members n->next->id").splitlines()
    assert [" ".join(re.findall(r"^\S+|\w+(?==)", line)) for line in lines] == [
        "p:probe_target_c/plain a b", "r:probe_target_c/plain__return arg1", "p:probe_target_c/loop_L5",
        "p:probe_target_c/plain_1 common_pid_1 a a_1", "p:mine/it id"]


@pytest.mark.parametrize("request_text, reason", [
    (f"probe_target.c:{MARKS['dead']} gone", f"nearest line that works is probe_target.c:{MARKS['dead'] - 1}"),
    ("loop:3", "no statement starts on that line; the nearest line that works is loop:4"),
    ("loop sum", "'sum' is not in scope; the nearest line that works is loop:4"),
    ("members n->delta", "signed bit-field, which tracefs would show without its sign; --watch can fetch it"),
    ("members n->nothing", "has no member 'nothing'"), ("members n->row[4]", "index 4, which is outside"),
    ("members n->id:string", "is 'int', which is no string"), ("plain $retval", "only at %return"),
    ("real%return $retval", "floating-point"), ("inlined%return", "no return to catch"),
    ("eight+1", "no instruction is known to start"), ("nothing", "has no code of a function nothing"),
    ("twin@other.c", "no function twin is in other.c")])
def test_a_refusal_has_its_reason(targets, request_text, reason):
    assert reason in refusal("-x", targets["c"], "-D", request_text)


@pytest.mark.parametrize("request_text", ["f:", "f%exit", "f x:u7", "f x[", "a.c", "f x=$vars", "e" * 64 + "=f"])
def test_a_malformed_request_is_a_usage_error(request_text):
    assert f"'{request_text}'" in refusal("-x", "absent", "-D", request_text, status=64)


def test_sites_without_the_value_are_counted(targets):
    done = command("pprobe", "-x", targets["c"], "-D", "split s", status=1)
    given, all_sites = map(int, re.search(r"at only (\d+) of (\d+) sites", done.stderr).groups())
    assert given == len(done.stdout.splitlines())
    assert all_sites == len(output_of("pprobe", "-x", targets["c"], "-D", "split").splitlines())
    assert "limit of 2" in refusal("-x", targets["c"], "--max-probes=2", "-D", "split")
    assert "inlined everywhere" in refusal("-x", targets["c"], "--no-inlines", "-D", "inlined")


def test_lines(targets):
    source = SOURCE.read_text().splitlines()
    first = source.index("OPAQUE long loop(long times)")
    heading, *lines = output_of("pprobe", "-x", targets["c"], "-L", "loop").splitlines()
    assert heading == f"<loop@{SOURCE}:0>" and [line[9:] for line in lines] == source[first:first + 10]
    assert [line[:9] for line in lines] == [f"{n:7}  " if n in (0, 1, 2, 4, 5, 6, 8) else " " * 9 for n in range(10)]
    part, = items_of("pprobe", "-x", targets["c"], "-L", f"probe_target.c:{MARKS['loop']}+2")
    assert [line["number"] for line in part["lines"] if line["probeable"]] == [MARKS["loop"], MARKS["loop"] + 1]


def test_sources_are_sought_in_a_directory():
    program = compile_c("int main(void)\n{\n\treturn 0;\n}\n", f"-fdebug-prefix-map={Path.cwd()}=/elsewhere")
    assert "with -s" in command("pprobe", "-x", program, "-L", "main", status=1).stderr
    assert "      2  \treturn 0;\n" in output_of("pprobe", "-x", program, "-s", ".", "-L", "main")


def test_variables_and_functions(targets):
    point = f"probe_target.c:{MARKS['locals']}"
    done = command("pprobe", "-x", targets["c"], "-V", point)
    assert re.match(rf"Available variables at {point}\n\t@<locals\+\d+>\n", done.stdout)
    assert "\t\tstruct pair\tstacked\n" in done.stdout and re.search("only --watch can fetch:.* plus", done.stderr)
    ranged = output_of("pprobe", "-x", targets["c"], "-V", "plain", "--range", "--externs", "--filter", "a|glo*")
    assert re.search(r"\t\t\[VAL\]\tlong( int)?\ta\t@<plain\+\[0-\d+.*\n\t\t\[EXT\]\tlong( int)?\tglobal\n$", ranged)
    assert output_of("pprobe", "-x", targets["c"], "-F", "(p* | loop) & !pi*").split() == ["loop", "packed", "plain"]
    assert output_of("pprobe", "-x", targets["c++"], "-F*::s*") == "shop::scale\n"
    assert items_of("pprobe", "-x", targets["c++"], "--no-demangle", "-F*scaleEi") == [{"name": "_ZN4shop5scaleEi"}]


def test_markers():
    program = compile_c((PROGRAMS / "markers.c").read_text())
    assert output_of("pprobe", "-x", program, "-F%*").split() == ["%shop:audit", "%shop:sale"]
    lines = output_of("pprobe", "-x", program, "-D", "%sdt_shop:sale $arg1 $arg2 $arg3 $arg4:string", "-D", "%audit")
    assert hits_of(program, lines.splitlines()) == {
        "sdt_shop/sale": [(-5, 30, 7, "pear"), (-6, 30, 7, "pear")], "sdt_shop/audit": [(-5,)]}


def test_without_debug_information():
    program = compile_c("long n = 3;\n__attribute__((noipa)) long f(long n) { return n; }\n"
                        "int main(void) { return f(0); }\n", "-g0")
    assert observe(program, ["f $arg1", "f @n"]) == [[(0,)], [(3,)]]
    assert "needs debug information" in refusal("-x", program, "-D", "f n")


def test_the_c_library():
    libc = "/lib/x86_64-linux-gnu/libc.so.6"
    line = output_of("pprobe", "-x", libc, "-D", "malloc", "bytes")
    address = re.search(r"(\w+) T malloc@", run("nm", "-D", libc).stdout)[1]
    assert line == f"p:probe_libc/malloc {Path(libc).resolve()}:{int(address, 16):#x} bytes=%di:u64\n"
    assert "indirect function" in refusal("-x", libc, "-D", "strlen")


@pytest.mark.heavy
def test_a_kernel():
    vmlinux = real_input("vmlinux")
    requests = ["tcp_sendmsg sk->sk_sndbuf", "start_kernel", "do_int3", "__SCT__tp_func_sched_switch", "skb_headlen"]
    done = command("pprobe", "-k", vmlinux, "--json", *(f"-D{request}" for request in requests), status=1)
    report = json.loads(done.stdout)
    member = output_of("pahole", "-C", "sock", vmlinux).split("sk_sndbuf;")[1].split()[1]
    first, inlined = report["items"]
    assert first["sites"][0]["definition"] == f"p:probe/tcp_sendmsg tcp_sendmsg+0 sk_sndbuf=+{member}(%di):s32"
    assert len(inlined["sites"]) > 300
    assert all(f"{request}: cannot be probed" in done.stderr for request in requests[1:4])


def test_a_line_around_a_call_that_does_not_return():
    """The layout is that of rustc's checks for overflow."""
    Path("program.c").write_text("""void abort(void);
        int f(int a) { if (a < 0) goto fail;
            a += 1; goto rest;
        #line 2
            fail: __asm__("call abort"); rest: a += 0;
        #line 3
            return a; }
        int main(void) { return f(1) != 2; }""")
    run("gcc", "-g", "program.c", "-o", "program")
    assert observe("program", ["program.c:3 a"]) == [[(1,)]]


@pytest.mark.parametrize("compiler, level", [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O0")])
def test_the_head_of_a_loop_is_told(compiler, level):
    Path("loop.c").write_text("""volatile int sink;
        int main(int argc, char **argv) {
            for (int i = 0; i < argc; i++)
                sink = i;
            sink = 0;
        }""")
    run(compiler, "-g", level, "loop.c", "-o", "loop")
    told = command("pprobe", "-x", "loop", "-D", "loop.c:3", "-D", "loop.c:4", "-D", "loop.c:5").stderr
    assert re.findall(r"(\d+): the line heads a loop", told) == ["3"]
