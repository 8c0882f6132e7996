"""pheat report, info and archive: binaries, symbols, keys and callers, on profiles made by hand."""

import re
import shutil
from pathlib import Path

import pytest

from support import build, clang_for, run
from support import perf_data as perf
from support.perf_data import Event, PerfData, counts, counts_by_perf, document, pheat, symbols_of
from test_containers import debuginfod

BASE = 0x7f0000000000
KERNEL_CONTEXT, USER_CONTEXT = -128, -512
SOURCE = """\
struct point { long x, y; };
long get_y(struct point *p) { return p->y; }
static __attribute__((noinline)) void set_x(struct point *p, long x) { p->x = x; }
long twice(long n) { return 2 * n; }
int main(int argc, char **argv) { set_x((struct point *)argv, argc); }
"""


def program(output="prog", flags=""):
    return build(SOURCE, f"gcc -O1 -fcf-protection=none -pie -fpie -Wl,--build-id {flags}", output)


def profile_of(path, samples, name=None, listed=True):
    """Exact samples at the first instructions of functions."""
    data, symbols = PerfData(), symbols_of(path)
    data.comm(1, "prog")
    data.load(1, path, BASE, name, listed)
    for function, count in samples.items():
        for _ in range(count):
            data.sample(1, BASE + symbols[function], misc=perf.USER | perf.EXACT)
    return data


def test_each_key_accounts_for_every_sample():
    data = profile_of(program(), {"get_y": 5, "set_x": 3, "twice": 2})
    data.sample(1, 0x10)
    data.write()
    assert counts("member") == {"y": 5, "x": 3, None: 3}
    assert counts("type") == {"point": 8, None: 3}
    assert counts("line") == {2: 5, 3: 3, 4: 2, None: 1}
    assert counts("symbol") == {"get_y": 5, "set_x": 3, "twice": 2, None: 1}
    assert counts("comm,dso") == counts_by_perf("comm,dso") == {("prog", "prog"): 10, ("prog", "[unknown]"): 1}

    report, symbols = document("report", "--sort=instruction"), symbols_of("prog")
    keys = "dso", "address", "type", "offset", "samples", "reads", "writes"
    assert [tuple(item[key] for key in keys) for item in report["items"][:3]] == [
        ("prog", symbols["get_y"], "point", 8, 5, 5, 0), ("prog", symbols["set_x"], "point", 0, 3, 0, 3),
        ("prog", symbols["twice"], None, None, 2, 0, 0)]
    [event] = report["events"]
    assert event["outcomes"] == {"member": 8, "stack": 0, "no_access": 2, "unknown": 1}
    assert event["reasons"] == {"no_binary": 1}


def test_the_text_and_its_limit():
    profile_of(program(), {"get_y": 7, "set_x": 2, "twice": 1}).write()
    done = pheat("report", "-s", "member,line", "--percent-limit", "15")
    assert done.stderr == "" and done.stdout == """\
10 samples of cpu-clock

  Share  Samples    Reads   Writes  Member   Line
 70.00%        7        7        0  point.y  prog.c:2
 20.00%        2        0        2  point.x  prog.c:3
               1  in 1 smaller row

Of the samples, 90.0% have a member, 0.0% the stack, 10.0% no access, and 0.0% are unknown.
"""


def test_latency_and_levels():
    data = PerfData(Event("mem-loads", 4, 0x1cd, perf.IP | perf.TID | perf.TIME | perf.WEIGHT | perf.DATA_SRC))
    data.load(1, program(), BASE)
    for weight, level in (40, 0x20), (200, 0x80):
        data.sample(1, BASE + symbols_of("prog")["get_y"], misc=perf.USER | perf.EXACT, weight=weight,
                    source=2 | (level | 2) << 5)
    [item] = document("report", "-i", data.write())["items"]
    assert (item["member"], item["latency"], item["levels"]) == ("y", 120, {"l2": 1, "ram": 1})


def test_names_cannot_steer_a_terminal():
    data = PerfData(Event("e\x1b[2J"))
    data.comm(1, "a\x1b[2J\n")
    data.mmap(1, 0x1000, 0x1000, "/no/b\x1b[2J")
    data.sample(1, 0x1800)
    for arguments in ["info"], ["report", "-g", "-s", "comm,dso,symbol,instruction"], ["archive"]:
        done = pheat(*arguments, "-i", data.write())
        assert "\x1b" not in done.stdout + done.stderr


@pytest.mark.parametrize("arguments", [[], ["frob"], ["report", "-s", "size"], ["report", "file"], ["record"],
                                       ["report", "--percent_limit=101"], ["record", "-a", "-p", "1"]], ids=str)
def test_mistakes(arguments):
    assert "--help" in pheat(*arguments, status=64).stderr


# Symbols

@pytest.mark.parametrize("flags", ["-fuse-ld=lld", "-no-pie", "-Wl,-z,noseparate-code"])
def test_any_layout_of_segments(flags):
    data, symbols = PerfData(), symbols_of(program(flags=flags))
    base = BASE * ("no-pie" not in flags)
    data.load(1, "prog", base)
    data.sample(1, base + symbols["twice"] + 1)
    assert counts("symbol", "-i", data.write()) == {"twice": 1}


@pytest.mark.parametrize("compiler, objdump", [
    ("gcc", "objdump"), ("gcc -fcf-protection -Wl,-z,ibtplt", "objdump"), ("gcc -m32", "objdump"),
    (clang_for("aarch64-linux-gnu") + " -fuse-ld=lld", "llvm-objdump-14")])
def test_stubs_of_the_plt(compiler, objdump):
    library = build("void one(), two(); void f() { one(); two(); }", f"{compiler} -shared -fPIC -nostdlib", "lib.so")
    stubs = dict(re.findall(r"^(\w+) <(\w+@plt)>:", run(objdump, "-d", library).stdout, re.M))
    data = PerfData(arch="aarch64" if "aarch64" in compiler else "x86_64")
    data.load(1, library, 0x10000000, listed=False)
    for address in stubs:
        data.sample(1, 0x10000000 + int(address, 16) + 4)
    assert counts("symbol", "-i", data.write()) == {"one@plt": 1, "two@plt": 1}


def test_rust_names_lose_their_escapes():
    parts = ["_$LT$a..B$LT$$RF$T$C$U$GT$$u20$as$u20$c..D$GT$", "go", "_$u7b$$u7b$closure$u7d$$u7d$", "h" + "0f" * 8]
    symbol = "_ZN" + "".join(f"{len(part)}{part}" for part in parts) + "E.llvm.7"
    run("gcc", "-x", "c", "-", "-shared", "-nostdlib", "-Wl,--build-id", "-o", "rust.so",
        input=f'void go(void) __asm__("{symbol}"); void go(void) {{}}')
    data = PerfData()
    data.load(7, "rust.so", 0x10000)
    data.sample(7, 0x10000 + symbols_of("rust.so")[symbol])
    assert counts("symbol", "-i", data.write()) == {"<a::B<&T,U> as c::D>::go::{{closure}}.llvm.7": 1}


def test_assembly_aliases_and_cxx():
    source = r"""
        asm(".text; bare: nop; nop; .type sized, @function; sized: nop; inner: nop; .size sized, 2; nop");
        extern "C" { void __long_name() {} void name() __attribute__((alias("__long_name"))); }
        namespace n { template <class T> struct box { template <class U> long get(U) { return 0; }
                                                     void operator()(int) const {} }; }
        namespace { void hidden(int) {} }
        int main() { n::box<int>().get('c'); n::box<int>()(1); hidden(1); }"""
    symbols, data = symbols_of(build(source, "g++ -pie -fpie", "prog")), PerfData()
    data.load(1, "prog", BASE)
    for address in [symbols["bare"] + 1, symbols["inner"], symbols["sized"] + 2, symbols["name"],
                    *(address for name, address in symbols.items() if name.startswith("_Z"))]:
        data.sample(1, BASE + address)
    assert set(counts("symbol", "-i", data.write())) == {
        "bare", "sized", None, "name", "n::box<int>::get<char>", "n::box<int>::operator()",
        "(anonymous namespace)::hidden"}


KALLSYMS = """\
ffffffff9a000000 T _text
ffffffff9a000100 t first
ffffffff9a000200 T second
ffffffffc0000000 t in_module\t[mod]
"""


@pytest.mark.parametrize("text, expected", [
    (0xffffffff9a000000, {"first": 1, "in_module": 1}), (0xffffffff85000000, {"first": 1, None: 1}), (0, {None: 2})],
    ids=["same boot", "another boot", "hidden"])
def test_kallsyms(text, expected):
    Path("kallsyms").write_text(KALLSYMS)
    data = PerfData()
    data.mmap(-1, text, 0x1000000 * bool(text), "[kernel.kallsyms]_text", text, old=True)
    data.mmap(-1, 0xffffffffc0000000, 0x1000, "[mod]", old=True)
    data.sample(1, (text or 0xffffffff9a000000) + 0x180, misc=perf.KERNEL)
    data.sample(1, 0xffffffffc0000010, misc=perf.KERNEL)
    assert counts("symbol", "--kallsyms=kallsyms", "-i", data.write()) == expected
    assert ("kptr_restrict" in pheat("report").stderr) == (not text)


def test_a_relocated_kernel_and_a_module():
    kernel = build(SOURCE + "void _text() {}", "gcc -O1 -fcf-protection=none -fno-pie -mcmodel=kernel -nostdlib "
                   "-static -Wl,--build-id,-emain,-Ttext=0xffffffff81000000", "vmlinux")
    build("""struct in_module { int a, b; };
        void plain() {}
        __attribute__((section(".init.text"))) void setup() {}
        __attribute__((section(".text.rare"), aligned(64))) int rare(struct in_module *m) { return m->b; }""",
          "gcc -O1 -fcf-protection=none -fno-toplevel-reorder", "mod.o")
    Path("root/lib/modules/1.0/kernel").mkdir(parents=True)
    run("ld", "-r", "--build-id", "mod.o", "-o", module := "root/lib/modules/1.0/kernel/a-b.ko")
    data, symbols, slide = PerfData(), symbols_of(kernel), 0x12400000
    data.features[4] = data.string("1.0")
    data.list_binary("[kernel.kallsyms]", perf.build_id_of(kernel), perf.KERNEL)
    data.list_binary("[a_b]", perf.build_id_of(module), perf.KERNEL)
    run("xz", module)
    data.mmap(-1, 0xffffffffc0000000, 0x1000, "[a_b]", old=True)
    data.mmap(-1, 0xffffffff81000000 + slide, 0x1000, "[kernel.kallsyms]_text", symbols["_text"] + slide, old=True)
    for ip in symbols["get_y"] + slide, 0xffffffffc0000000 + 64:
        data.sample(1, ip, misc=perf.KERNEL | perf.EXACT)
    assert counts("dso,symbol,member", "--symfs=root", "-k", kernel, "-i", data.write()) == {
        ("[kernel.kallsyms]", "get_y", "y"): 1, ("[a_b]", "rare", "b"): 1}


# Finding binaries

def id_path(path):
    text = perf.build_id_of(path).hex()
    return f".build-id/{text[:2]}/{text[2:]}"


def put(source, destination):
    Path(destination).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, destination)


def split(path):
    run("objcopy", "--only-keep-debug", path, "prog.debug")
    run("objcopy", "--strip-all", path, "stripped")


@pytest.mark.parametrize("code, debug, options", [
    (".debug/{id}/elf", ".debug/{id}/debug", []), ("cache/{id}", "root/usr/lib/debug/{id}.debug",
                                                   ["--buildid_dir=cache", "--symfs=root"]),
    ("root/opt/prog", "root/usr/lib/debug/opt/prog.debug", ["--symfs=root"])])
def test_where_the_two_halves_are_found(code, debug, options):
    profile_of(program(), {"set_x": 1}, "/opt/prog").write()
    split("prog")
    put("stripped", code.format(id=id_path("prog")))
    put("prog.debug", debug.format(id=id_path("prog")))
    assert counts("symbol,member", *options) == {("set_x", "x"): 1}
    assert pheat("report", *options).stderr == ""


def test_debuginfod():
    profile_of(program(), {"set_x": 1}, "/opt/prog").write()
    put("prog", "served/prog")
    with debuginfod("served") as settings:
        assert counts("symbol,member", env=settings) == {("set_x", "x"): 1}


def test_a_binary_that_is_missing_or_differs_is_named():
    profile_of(program(), {"get_y": 2}).write()
    recorded = perf.build_id_of("prog").hex()
    program(flags="-O2")
    assert counts("symbol") == {None: 2}
    assert re.search(f"2 samples, build ID {recorded}.*prog is from another build", pheat("report").stderr)
    Path("prog").unlink()
    [binary] = document("info")["binaries"]
    assert (binary["build_id"], binary["status"], binary["samples"]) == (recorded, "missing", 2)
    assert "prog (2 samples" in pheat("report").stderr
    assert "nowhere: No such file" in pheat("report", "--symfs=nowhere", status=1).stderr


def test_without_a_build_id_the_user_is_told():
    data = profile_of(program(), {"get_y": 1}, listed=False)
    assert "taken on trust" in pheat("report", "-i", data.write()).stderr
    data.features[6] = data.string("s390x")
    assert "for another machine" in pheat("report", "-i", data.write()).stderr


def test_short_build_ids_and_those_in_mappings():
    data = profile_of(program(flags="-Wl,--build-id=md5"), {"get_y": 1}, listed=False)
    data.list_binary(Path("prog").resolve(), perf.build_id_of("prog"), has_size=False)
    for pid, build_id in (2, perf.build_id_of("prog")), (3, b"another"):
        data.mmap(pid, BASE, 0x4000, Path("prog").resolve(), build_id=build_id)
        data.sample(pid, BASE + symbols_of("prog")["twice"])
    assert counts("symbol", "-i", data.write()) == {"get_y": 1, "twice": 1, None: 1}


def test_an_archive_stands_in_for_the_binaries():
    profile_of(program(), {"set_x": 1}).write()
    split("prog")
    run("objcopy", "--add-gnu-debuglink=prog.debug", "stripped", "prog")
    assert [Path(item["name"]).name for item in document("archive")["items"]] == ["elf", "debug"]
    Path("prog").unlink()
    Path("prog.debug").unlink()
    Path(".debug").mkdir()
    run("tar", "xf", "perf.data.tar.gz", "-C", ".debug")
    assert counts("symbol,member") == {("set_x", "x"): 1}
    assert counts_by_perf("comm,symbol") == {("prog", "set_x"): 1}
    before = Path("perf.data").read_bytes()
    pheat("archive", "-o", "perf.data", status=1)
    assert Path("perf.data").read_bytes() == before


# Callers

def test_recorded_chains():
    Path("kallsyms").write_text(KALLSYMS)
    data, symbols = PerfData(Event(fields=perf.IP | perf.TID | perf.TIME | perf.CALLCHAIN)), symbols_of(program())
    data.mmap(-1, 0xffffffff9a000000, 0x1000, "[kernel.kallsyms]_text", 0xffffffff9a000000, old=True)
    data.load(1, "prog", BASE)
    get_y, twice, main = (BASE + symbols[name] for name in ("get_y", "twice", "main"))
    for _ in range(2):
        data.sample(1, get_y, chain=[USER_CONTEXT, get_y, main + 1])
    data.sample(1, get_y, chain=[USER_CONTEXT, get_y, twice + 1, main + 1])
    # A call may be the last instruction of its function, so that it returns to the start of the next.
    data.sample(1, 0xffffffff9a000200, misc=perf.KERNEL,
                chain=[KERNEL_CONTEXT, 0xffffffff9a000200, 0xffffffff9a000200, USER_CONTEXT, twice])
    options = "report", "-g", "-s", "symbol", "--kallsyms=kallsyms", "-i", data.write()
    assert [[(chain["samples"], *(frame["symbol"] for frame in chain["frames"])) for chain in item["callers"]]
            for item in document(*options)["items"]] == [[(2, "get_y", "main"), (1, "get_y", "twice", "main")],
                                                         [(1, "second", "first", "twice")]]
    assert """\
 75.00%        3  get_y
                     75.00% get_y
                         50.00% main
                         25.00% twice
                                main
""" in pheat(*options).stdout


def test_callers_that_were_not_recorded():
    assert "recorded without callers" in pheat("report", "-g", "-i", profile_of(program(), {"twice": 1}).write()).stderr
