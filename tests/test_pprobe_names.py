"""Names mean to pprobe what they mean to the compiler. The program prints each, and a probe must agree."""

import collections
import re
from pathlib import Path

import pytest

from support.commands import command, output_of, run
from support.probes import PROGRAMS, observe

SOURCE = PROGRAMS / "names.cpp"
# Why optimized code may lack a value. That is no fault of the lookup.
GONE = "optimized out|--watch can fetch|clone is not passed"
UNDECIDED = "does not tell which|debug information leaves out"


def check_names(compiler, flags):
    run(compiler, "-g", "-w", *flags, "-c", "-DSECOND", SOURCE, "-o", "second.o")
    run(compiler, "-g", "-w", *flags, SOURCE, "second.o", "-o", "names")
    printed = collections.defaultdict(list)
    for line in run("./names").stdout.splitlines():
        number, value = map(int, line.split())
        printed[number].append(value)
    text = SOURCE.read_text().splitlines()
    requests = [f"{SOURCE.name}:{number} " + re.search(r"__LINE__, (.*?)\)", text[number - 1])[1] for number in printed]
    faults = []
    for (number, values), request, hits in zip(printed.items(), requests, observe("names", requests)):
        is_open = re.search(rf"open:.* {'clang' if 'clang' in compiler else 'g'}\+\+", text[number - 1])
        if not isinstance(hits, str):
            is_right = sorted(hits) == sorted((value,) for value in values)
        else:
            is_right = (is_open and re.search(UNDECIDED, hits)) or ("-O0" not in flags and re.search(GONE, hits))
        faults += [] if is_right else [f"{request}: {hits}, and not {values}"]
    assert len(requests) > 50 and not faults, "\n".join(faults)


@pytest.mark.parametrize("compiler, flags", [
    ("g++", "-O0"), ("g++", "-O2"), ("g++", "-O2 -flto"), ("g++", "-O0 -gdwarf-4 -fdebug-types-section"),
    ("clang++", "-O0"), ("clang++", "-O2")])
def test_names_mean_what_they_do_in_the_source(compiler, flags):
    check_names(compiler, flags.split())
    if flags == "-O0":
        assert output_of("pprobe", "-x", "names", "-D", "::n::versioned a", "-D", "n::versioned a").count(" a=") == 2


@pytest.mark.parametrize("compiler, body, outcome", [
    ("gcc", "enum { count = 4 }; sink = count;", r"count=\\4:"),
    ("gcc", "int count = a; { extern int count; sink = count;", r"count=@\+0x"),
    ("clang", "enum { count = 4 }; sink = count;", "does not tell which"),
    ("clang", "int count; if (0) sink = count = 1;", "is optimized out"),
    ("clang", "", r"count=@\+0x")])
def test_what_hides_a_global_in_inlined_c(compiler, body, outcome):
    Path("hiding.c").write_text(f"""volatile int sink; int count = 777;
        static inline void inner(int a) {{ {body}
            sink = a;
        {"}" * (1 + body.count("{ extern"))}
        int main(int argc, char **argv) {{ inner(argc); return count != 777; }}""")
    run(compiler, "-g", "-O2", "hiding.c", "-o", "program")
    done = command("pprobe", "-x", "program", "-D", "hiding.c:3 count", status=None)
    assert re.search(outcome, done.stdout + done.stderr) and bool(done.returncode) != bool(done.stdout)
    assert re.search(r" count=@\+0x\w+:s32", output_of("pprobe", "-x", "program", "-D", "hiding.c:3 ::count"))


@pytest.mark.parametrize("compiler, level", [("g++", "-O0"), ("g++", "-O2"), ("clang++", "-O0")])
def test_the_line_that_opens_a_lambda_stands_for_its_calls(compiler, level):
    Path("made.cpp").write_text("""volatile int sink;
        template <class F> __attribute__((noinline)) void call(F f) { f(1); f(2); }
        int main(int argc, char **) {
            call([argc](int a) { sink = a * argc; });
        }""")
    run(compiler, "-g", level, "made.cpp", "-o", "made")
    assert observe("made", ["made.cpp:4 \\7", "main:1 \\7"]) == [[(7,), (7,)], [(7,)]]
    assert "its calls are probed" in command("pprobe", "-x", "made", "-D", "made.cpp:4").stderr
