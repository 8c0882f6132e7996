"""Writing BTF. bpftool reads it; the compiler, its own BTF and Debian's kernel say what is right."""

import os
import re
import resource
import shutil
import signal
import struct
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support import BUILD, Elf, build, command, layout, measure, pahole, real_input, run
from support.btf import TAGGED, Btf, section_bytes
from support.btf_rules import function_names, kernel_faults

KERNEL_FEATURES = ("--btf_features=encode_force,var,float,enum64,decl_tag,type_tag,optimized_func,"
                   "consistent_func,decl_tag_kfuncs")
SOURCE = """
enum wide { WIDE = 1ULL << 40 };
enum sign { MINUS = -1 };
struct record { char tag; unsigned low : 3, high : 17; double grid[2][3]; _Complex float z; _Atomic int count;
                struct record *next; enum wide wide; enum sign sign; } record;
__attribute__((section(".data..percpu"))) int first = 1, second[3] = { 2 };
int sum(struct record *list, int start, ...) { return list->tag + start; }
"""
MEMBERS = "tag low: high: grid z count next wide sign"


def encode(path, *options, base=None):
    output = f"{path}.btf"
    pahole(f"--btf_encode_detached={output}", *(["--btf_base", base.path] if base else []), *options, path)
    return Btf(output, base)


def link(*sources, compiler="gcc", output="linked.o"):
    units = [build(source, compiler, f"unit{i}.o") for i, source in enumerate(sources)]
    run("ld", "-r", *units, "-o", output)
    return output


def tags(btf):
    return {(tag["name"], btf.target(tag)["name"], tag["component_idx"]) for tag in btf.all("DECL_TAG")}


@pytest.mark.parametrize("compiler", ["gcc", "gcc -m32 -gdwarf-4", "clang --target=s390x-linux",
                                      "clang --target=powerpc-linux"])
def test_members_are_where_the_compiler_put_them(compiler):
    truth = measure(SOURCE, "struct record", MEMBERS, compiler)
    pahole("-J", build(SOURCE, compiler))
    record = Btf("input.o").one("STRUCT", "record")
    assert record["size"] == truth.size
    assert {each["name"]: each["bits_offset"] for each in record["members"]} == {
        name: first for name, (first, _) in truth.places.items()}
    assert layout(pahole("-F", "btf", "input.o")).facts(MEMBERS) == truth
    assert int.from_bytes(section_bytes("input.o", ".BTF")[:2], Elf("input.o").byte_order) == 0xEB9F


def test_it_is_the_btf_that_clang_makes():
    source = """
        #define D(text) __attribute__((btf_decl_tag(text)))
        #define T(text) __attribute__((btf_type_tag(text)))
        typedef struct { int T("user") *inside; } box D("on typedef");
        struct tagged { int plain; const char T("one") T("two") *text D("on member"); int *bare; box box;
                        float row[3]; void (*call)(int, ...); } D("on struct") D("again");
        int take(int first, struct tagged T("rcu") *second D("on parameter")) D("on function");
        int take(int first, struct tagged T("rcu") *second D("on parameter")) { return first; }
        struct tagged variable D("on variable");
    """
    theirs = Btf(build(source, "clang --target=bpfel -O2"))
    ours = encode("input.o", "--btf_features=default,global_var")
    kinds = "STRUCT", "TYPEDEF", "FUNC", "TYPE_TAG", "VAR"
    assert ours.shapes(*kinds) == theirs.shapes(*kinds)
    assert tags(ours) == tags(theirs) and len(tags(ours)) == 7
    untagged = encode("input.o", "--skip_encoding_btf_decl_tag", "--skip_encoding_btf_type_tag")
    assert not untagged.all("DECL_TAG") and not untagged.all("TYPE_TAG")


@pytest.mark.new_compilers
def test_the_tags_are_those_of_the_btf_that_gcc_makes():
    source = """
        #define D(text) __attribute__((btf_decl_tag(text)))
        #define T(text) __attribute__((btf_type_tag(text)))
        struct tagged { int *bare; const int *T("one") T("two") *T("three") deep D("on member") D("again"); };
        int take(int first, struct tagged *T("rcu") second D("on parameter")) D("on function");
        int take(int first, struct tagged *T("rcu") second D("on parameter")) { return first; }
        struct tagged variable D("on variable");
    """
    theirs = Btf(build(source, f"{os.environ['NEW_GCC']} -gbtf"))
    ours = encode("input.o", "--btf_features=default,global_var")
    kinds = "STRUCT", "FUNC", "TYPE_TAG", "VAR"
    assert ours.shapes(*kinds) == theirs.shapes(*kinds)
    assert tags(ours) == tags(theirs) and len(tags(ours)) == 5


@pytest.mark.new_compilers
def test_a_type_tag_that_is_not_on_a_pointer_is_left_out():
    path = build('typedef int *t; t __attribute__((btf_type_tag("user"))) v;', os.environ["NEW_GCC"])
    assert "'user' is left out" in command("pahole", "--btf_encode_detached=out.btf", path).stderr
    assert kernel_faults(Path("out.btf").read_bytes()) == []


def test_the_type_of_a_variable_is_there_without_its_record():
    source = 'struct s { int a; } __attribute__((btf_type_tag("user"))) *current, **rows, table[12];'
    theirs = Btf(build(source, "clang --target=bpfel"))
    ours = encode("input.o")
    assert not ours.all("VAR") and len(theirs.all("VAR")) == 3
    assert ours.shapes("PTR", "ARRAY", "TYPE_TAG") >= theirs.shapes("PTR", "ARRAY", "TYPE_TAG")


@pytest.mark.parametrize("options, kinds", [
    ("", "VAR ENUM64"),
    ("--btf_features=float,unheard_of", "FLOAT"),
    ("--btf_features=float --btf_features=var", "FLOAT VAR"),
    ("--btf_features=var --btf_features=+reproducible_build", "FLOAT VAR ENUM64"),
    ("--btf_gen_floats --skip_encoding_btf_vars -j", "FLOAT ENUM64"),
    ("--btf_gen_all --skip_encoding_btf_enum64 --reproducible_build", "FLOAT VAR"),
])
def test_features_choose_the_kinds_of_record(options, kinds):
    btf = encode(build(SOURCE), *options.split())
    assert {kind for kind in ("FLOAT", "VAR", "ENUM64") if btf.all(kind)} == set(kinds.split())
    # Kernels that lack ENUM64 refuse a signed enum too.
    assert btf.one("ENUM", "sign")["encoding"] == ("SIGNED" if "ENUM64" in kinds else "UNSIGNED")


def test_the_strict_list_takes_only_what_is_supported():
    supported = pahole("--supported_btf_features").strip()
    pahole("-J", f"--btf_features_strict={supported}", build(SOURCE))
    assert "novel" in command("pahole", "-J", "--btf_features_strict=novel", "input.o", status=1).stderr


def test_variables_are_where_their_symbols_are():
    path = build(SOURCE + "static int hidden = 5; int *shown = &hidden;")
    symbols = {row[3]: (int(row[0], 16), int(row[1], 16))
               for row in map(str.split, run("nm", "-S", path).stdout.splitlines())}
    for feature, names in ("var", "first second"), ("global_var", "first second record hidden shown"):
        btf = encode(path, f"--btf_features={feature}")
        assert {btf.target(each)["name"]: (each["offset"], each["size"]) for section in btf.all("DATASEC")
                for each in section["vars"]} == {name: symbols[name] for name in names.split()}
    assert [btf.one("VAR", name)["linkage"] for name in ("hidden", "shown")] == ["static", "global"]


def test_holders_split_where_their_pointers_mean_different_things():
    header = "struct holder { struct state *state; }; struct outer { struct holder *holder; };"
    btf = encode(link(header + "struct state { char c[3]; }; int one(struct outer *o) { return 1; }",
                      header + "int neither(struct outer *o) { return 0; }",
                      header + "struct state { char c[5]; }; int two(struct outer *o) { return 2; }"))
    for function, size in ("one", 3), ("two", 5):
        reached = btf.target(btf.target(btf.target(btf.one("FUNC", function))["params"][0]))
        for _ in range(2):
            reached = btf.target(btf.target(reached["members"][0]))
        assert (reached["name"], reached["size"]) == ("state", size)
    assert btf.names("STRUCT") == ["holder", "holder", "outer", "outer", "state", "state"]


def test_which_functions_are_described():
    path = link("""
        #define KEEP static __attribute__((noinline, used))
        KEEP int same(int a) { return a; }
        KEEP int differs(int a) { return a + 1; }
        static inline int inlined(int a) { return a * 3; }
        static __attribute__((noinline)) int loses(int unused, int b) { return b * b; }
        int ignores(int unused, int b) { return loses(b, b + 1) + loses(unused, b) + inlined(b); }
        __attribute__((weak)) int overridden(int weak) { return 0; }
    """, """
        #define KEEP static __attribute__((noinline, used))
        KEEP int same(const int a) { return a + 2; }
        KEEP int differs(char *text) { return *text; }
        int overridden(int strong) { return strong; }
    """, compiler="gcc -O2")
    assert " loses." in run("nm", path).stdout
    always = ["ignores", "overridden", "same"]
    assert encode(path).names("FUNC") == ["differs", *always]
    assert encode(path, "--btf_gen_optimized").names("FUNC") == sorted(["differs", "loses", *always])
    btf = encode(path, KERNEL_FEATURES)
    assert btf.names("FUNC") == always
    assert btf.target(btf.one("FUNC", "overridden"))["params"][0]["name"] == "strong"
    assert "left out differs" in command("pahole", "-JV", KERNEL_FEATURES, path).stderr


def test_a_packed_struct_on_the_stack_puts_its_function_in_doubt():
    path = build("""
        struct __attribute__((packed)) tight { char tag; long value; };
        struct loose { char tag; long value; };
        #define SIX long a, long b, long c, long d, long e, long f
        long first(struct tight t) { return t.value; }
        long spilled(SIX, char g, struct tight t) { return t.value; }
        long plain(SIX, char g, struct loose l) { return l.value; }
    """, "gcc -O2")
    assert encode(path, KERNEL_FEATURES).names("FUNC") == ["plain"]
    assert encode(path).names("FUNC") == ["first", "plain", "spilled"]


@pytest.mark.new_compilers
def test_a_function_that_clang_marks_nocall_is_in_doubt():
    path = build("""
        long sink(long);
        static __attribute__((noinline)) long shortened(long n, char *unused) { return sink(n) + 2; }
        long entry(char *p, long n) { return shortened(n, p) + 1; }
    """, f"{os.environ['NEW_CLANG']} -O2")
    assert "nocall" in run("readelf", "--debug-dump=info", path).stdout
    assert encode(path, KERNEL_FEATURES).names("FUNC") == ["entry"]


def test_a_function_of_a_unit_without_types_gets_no_made_up_prototype():
    path = build("long thin(int a) { return a; }", "gcc -g1")
    assert "left out thin" in command("pahole", "-J", path).stderr
    assert not Btf(path).all("FUNC")


def test_assembly_takes_its_prototype_from_c_or_is_named():
    Path("sum.s").write_text(".globl sum; .type sum, @function\nsum: ret\n.size sum, . - sum\n")
    run("as", "-g", "sum.s", "-o", "sum.o")
    caller = build("long sum(char *text, int length); long f(void) { return sum(0, 1) + 1; }", "gcc -O2")
    run("ld", "-r", "sum.o", caller, "-o", "both.o")
    btf = encode("both.o", KERNEL_FEATURES)
    prototype = btf.target(btf.one("FUNC", "sum"))
    assert [btf.target(each)["kind"] for each in prototype["params"]] == ["PTR", "INT"]
    assert "sum: its prototype is not known" in command("pahole", "-J", "both.o").stderr


def test_every_symbol_is_described_or_listed():
    path = link("""
        static __attribute__((noinline)) int loses(int unused, int b) { return b * b; }
        int described(int a) { if (a > 9) __builtin_abort(); return loses(a, a + 1) + loses(1, a); }
        int twin(int) __attribute__((alias("described")));
        asm(".pushsection .text; .type handwritten, @function; handwritten: ret;"
            ".size handwritten, 1; .popsection");
        asm(".pushsection .data; .type table, @object; table: .long 1; .size table, 4; .popsection");
        __attribute__((section(".data..percpu"))) int counter = 1;
        int plain = 2;
        __thread int own;
    """, compiler="gcc -O2")
    symbols = {kind: {row[7] for row in map(str.split, run("readelf", "-sW", path).stdout.splitlines())
                      if len(row) == 8 and row[3] in types and row[6] != "UND"}
               for kind, types in (("FUNC", ["FUNC"]), ("VAR", ["OBJECT", "TLS"]))}
    said = command("pahole", "-JV", path).stderr
    reasons = dict(re.findall(r"left out (\S+): (.*)", said))
    btf = Btf(path)
    assert btf.names("FUNC") == ["described"] and btf.names("VAR") == ["counter"]
    assert sorted([*reasons, "described", "counter"]) == sorted(symbols["FUNC"] | symbols["VAR"])
    assert "described" in reasons["twin"] and "piece" in reasons["described.cold"]
    assert "no debug information" in reasons["table"] and "per-CPU" in reasons["plain"]
    count = f"1 of {len(symbols['FUNC'])} function symbols and 1 of {len(symbols['VAR'])} data symbols"
    assert count in said
    unasked = command("pahole", "-J", path).stderr.splitlines()
    assert len(unasked) == 2 and "handwritten" in unasked[0] and count in unasked[1]


def test_an_invalid_name_fails_unless_forced():
    path = build("int good(void) { return 1; } int bad$name(void) { return 2; }")
    assert "--btf_encode_force" in command("pahole", "-J", path, status=1).stderr
    assert encode(path, "--btf_encode_force").names("FUNC") == ["good"]


def id_set(name, set_flags, functions):
    """What the kernel's BTF_KFUNCS_START and BTF_ID_FLAGS make."""
    entries = "".join(f"__BTF_ID__func__{function}__{name}{i}: .long 0, {flags};"
                      for i, (function, flags) in enumerate(functions.items()))
    symbol = f"__BTF_ID__set8__set{name}"
    return (f'asm(".pushsection .BTF_ids, \\"a\\"; {symbol}: .long 0, {set_flags}; {entries}'
            f'.size {symbol}, . - {symbol}; .popsection");')


def test_kfuncs_are_tagged():
    source = "".join(f"char *{name}(int *a, long *b) {{ return 0; }}" for name in ("fast2", "arena", "other"))
    path = build(source + id_set(1, 1, {"fast2": 1 << 12, "arena": 1 << 13 | 1 << 15})
                 + id_set(2, 0, {"other": 0}))
    assert not tags(encode(path)) and not encode(path, KERNEL_FEATURES).all("TYPE_TAG")
    btf = encode(path, KERNEL_FEATURES, "--btf_features=attributes")
    assert tags(btf) == {("bpf_kfunc", "fast2", -1), ("bpf_fastcall", "fast2", -1),
                         ("bpf_kfunc", "arena", -1)}
    prototype = btf.target(btf.one("FUNC", "arena"))
    pointers = [btf.by_id[prototype["ret_type_id"]], *map(btf.target, prototype["params"])]
    assert [btf.target(each)["name"] for each in pointers] == ["address_space(1)", "int", "address_space(1)"]
    assert Path(btf.path).read_bytes().count(struct.pack("<I", 1 << 31 | 18 << 24)) == 2


def test_the_layout_table_measures_every_record():
    encode(build(SOURCE), "--btf_features=default")
    plain = Btf("input.o.btf")
    pahole("--btf_encode_detached=layout.btf", "--btf_features=+layout", "input.o")
    data = Path("layout.btf").read_bytes()
    header_size, at, size, _, _, table, _ = struct.unpack_from("<7I", data, 4)
    count = 0
    while at < size:
        [info] = struct.unpack_from("<I", data, header_size + at + 4)
        once, each = data[header_size + table + 4 * (info >> 24 & 31):][:2]
        at, count = at + 12 + once + each * (info & 0xffff), count + 1
    assert (header_size, at, count) == (32, size, len(plain.entries))
    assert pahole("layout.btf") == pahole("input.o.btf")


SHARED = """
typedef struct { int n; } counter;
enum state { OFF, ON };
struct device { counter uses; struct device *parent; enum state state;
                const char *(*name)(struct device *); };
"""
MODULE = SHARED + """
struct card { struct device device; enum state state; counter resets; } card;
void probe(struct card *c, const char *(*name)(struct device *)) {}
"""


def test_a_module_holds_only_what_its_base_lacks():
    base = encode(build(SHARED + "struct device root; struct unused { int u; } u;", "gcc", "base.o"))
    module = encode(build(MODULE), base=base)
    assert sorted(entry["kind"] for entry in module.entries) == ["FUNC", "FUNC_PROTO", "PTR", "STRUCT"]
    assert b"device" not in Path(module.path).read_bytes()
    assert module.target(module.one("STRUCT", "card")["members"][0]) is base.one("STRUCT", "device")
    assert command("btfdiff", "--btf_base", base.path, "input.o", module.path).stdout == ""


def test_a_distilled_module_fits_another_build_of_its_base():
    truth = measure(MODULE, "struct card", "device state resets")
    pahole("-J", build(SHARED + "struct device root;", "gcc", "base.o"),
           build("struct early { long e; } e;" + SHARED + "struct device root;", "gcc", "rebuilt.o"))
    pahole("-J", "--btf_features=distilled_base", "--btf_base=base.o", build(MODULE))
    Path("outline.btf").write_bytes(section_bytes("input.o", ".BTF.base"))
    outline = Btf("outline.btf")
    device = outline.one("STRUCT", "device")
    assert (8 * device["size"], device["vlen"]) == (truth.places["device"][1], 0)
    assert Btf("input.o", outline).names("TYPEDEF") == ["counter"]
    rebased = pahole("--btf_base=rebuilt.o", "-C", "card", "input.o")
    assert layout(rebased).facts("device state resets") == truth
    alone = pahole("-F", "btf", "-C", "card", "input.o")
    assert layout(alone).facts("state resets") == measure(MODULE, "struct card", "state resets")
    assert "--btf_base" in alone
    assert "parent" in pahole("--btf_base=rebuilt.o", "-E", "-C", "card", "input.o")

    pahole("-J", "--btf_base=base.o", "input.o")
    assert ".BTF.base" not in Elf("input.o").sections


@pytest.mark.parametrize("compiler", ["gcc", "clang -m32 -fuse-ld=lld"])
def test_the_file_keeps_all_that_it_had(compiler):
    source = SOURCE + "int main(void) { return 7; }"
    before = Elf(build(source, compiler, "program"))
    os.chmod("program", 0o2751)
    os.symlink("program", "link")
    pahole("-J", "link", env={"PATH": ""})
    after = Elf("program")
    assert set(after.sections) == {*before.sections, ".BTF"}
    for name in set(before.sections) - {".shstrtab", ".bss"}:
        offset, size = before.sections[name]
        assert after.sections[name] == (offset, size)
        assert after.image[offset:offset + size] == before.image[offset:offset + size]
    assert os.stat("program").st_mode & 0o7777 == 0o2751 and os.path.islink("link")
    assert run("readelf", "--all", "program").stderr == ""
    run("./program", status=7)
    pahole("-J", "-j1", "program")
    assert Path("program").read_bytes() == after.image


def test_an_object_still_links():
    pahole("-J", build(SOURCE + "int main(void) { return 7; }", "clang"))
    run("clang", "input.o", "-o", "program")
    run("./program", status=7)


def assert_untouched_by(attempt):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = attempt()
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    return done.stderr


@pytest.mark.parametrize("room", [100, -1, 200])
@pytest.mark.parametrize("option", ["-J", "--btf_encode_detached=old.btf"])
def test_a_failed_write_changes_nothing(option, room):
    pahole("-J", shutil.copy(build(SOURCE), "whole.o"))
    Path("old.btf").write_bytes(section_bytes("whole.o", ".BTF"))
    if room < 0:
        room += os.path.getsize("whole.o" if option == "-J" else "old.btf")
    assert "File too large" in assert_untouched_by(lambda: command(
        "pahole", option, "input.o", status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))))


@pytest.mark.parametrize("call", ["copy_file_range", "write", "pwrite64", "fchmod", "linkat"])
def test_a_kill_or_a_full_disk_at_any_step_changes_nothing(call):
    build(SOURCE)

    def attempt(fault, status):
        return run("strace", "-o", "/dev/null", "-e", f"inject={call}:{fault}:when=1", BUILD / "pahole", "-J",
                   "input.o", status=status, env={"LSAN_OPTIONS": "detect_leaks=0"})

    assert_untouched_by(lambda: attempt("signal=KILL:error=EIO", -signal.SIGKILL))
    if call != "copy_file_range":
        assert "No space left" in assert_untouched_by(lambda: attempt("error=ENOSPC", 1))


@pytest.mark.parametrize("source, compiler, cause", [
    ("int v;", "gcc -g0", "no debug info"),
    ("int f(void) { return 0; }", "clang --target=bpfel", "--btf_encode_detached"),
])
def test_what_cannot_be_encoded_is_refused(source, compiler, cause):
    path = build(source, compiler)
    message = assert_untouched_by(lambda: command("pahole", "-J", path, status=1))
    assert path in message and cause in message


@pytest.mark.parametrize("output", ["other.o", "notes.txt", "input.o", "base.btf"])
def test_a_detached_file_replaces_neither_an_input_nor_a_file_of_another_kind(output):
    shutil.copy(build(SOURCE), "other.o")
    Path("notes.txt").write_text("to be kept")
    pahole("--btf_encode_detached=base.btf", "input.o")
    assert output in assert_untouched_by(lambda: command(
        "pahole", "--btf_base=base.btf", "--btf_encode_detached", output, "input.o", status=1))


def test_an_input_that_is_replaced_meanwhile_stays():
    """The base is read after the input is opened. It is a pipe here, and so holds the command up."""
    pahole("--btf_encode_detached=base.btf", build(SOURCE))
    relinked = Path(build(MODULE, "gcc", "relinked.o")).read_bytes()
    os.mkfifo("base")
    with subprocess.Popen([BUILD / "pahole", "-J", "--btf_base=base", "input.o"], stderr=subprocess.PIPE,
                          text=True) as process:
        with open("base", "wb") as base:
            os.rename("relinked.o", "input.o")
            base.write(Path("base.btf").read_bytes())
        assert "input.o" in process.stderr.read()
    assert process.returncode == 1 and Path("input.o").read_bytes() == relinked


def test_a_pipe_gives_the_same_detached_btf():
    expected = Path(encode(build(SOURCE)).path).read_bytes()
    run("bash", "-c", '"$0" --btf_encode_detached=piped.btf <(cat input.o)', BUILD / "pahole")
    assert Path("piped.btf").read_bytes() == expected
    assert "is a pipe" in run("bash", "-c", '"$0" -J <(cat input.o)', BUILD / "pahole", status=1).stderr


def test_a_language_can_be_left_out():
    other = build("int f(int &r) { return r; }", "g++ -std=c++14", "other.o")
    run("ld", "-r", build(SOURCE), other, "-o", "both.o")
    assert encode("both.o", "--lang_exclude=c++14").names("FUNC") == ["sum"]


def assert_holds_all_of(ours, shipped, path):
    kinds = *TAGGED, "TYPEDEF", "VAR"
    assert not shipped.shapes(*kinds) - ours.shapes(*kinds, with_base=True)
    assert len(ours.entries) <= 1.02 * len(shipped.entries)
    mine, theirs = ours.prototypes(), shipped.prototypes()
    assert set(theirs) <= set(mine)
    # Debian's may describe an inlined namesake, such as the fortified memcmp, and not the code at the symbol.
    differing = {name for name in theirs if not mine[name] & theirs[name]}
    assert len(differing) <= len(theirs) / 1000
    mine, theirs = ours.prototypes(bare=True), shipped.prototypes(bare=True)
    defined = Counter(command("pfunct", "--all", "-F", "dwarf", path).stdout.split())
    assert not {name for name in differing if defined[name] < 2 and not mine[name] & theirs[name]}


@pytest.mark.heavy
def test_the_kernel_and_a_module_match_what_debian_ships():
    vmlinux, xfs = real_input("vmlinux"), real_input("xfs.ko")
    shipped = Btf(vmlinux)
    command("pahole", "--btf_gen_floats", "--btf_encode_detached=vmlinux.btf", vmlinux)
    assert_holds_all_of(Btf("vmlinux.btf"), shipped, vmlinux)
    pahole("--btf_gen_floats", "--btf_encode_detached=xfs.btf", "--btf_base", vmlinux, xfs)
    assert_holds_all_of(Btf("xfs.btf", shipped), Btf(xfs, shipped), xfs)
    pahole("--btf_gen_floats", "--btf_encode_detached=again.btf", "-j1", "--btf_base", vmlinux, xfs)
    assert Path("again.btf").read_bytes() == Path("xfs.btf").read_bytes()


@pytest.mark.heavy
@pytest.mark.parametrize("kernel", ["vmlinux", "arm64-vmlinux"])
def test_a_kernel_keeps_all_its_unambiguous_functions(kernel):
    """A name is ambiguous if several function symbols have it, and consistent_func may leave those out."""
    vmlinux = real_input(kernel)
    said = command("pahole", KERNEL_FEATURES, "--btf_encode_detached=ours.btf", vmlinux).stderr
    ours = Path("ours.btf").read_bytes()
    symbols = Counter(row[7] for row in map(str.split, run("readelf", "-sW", vmlinux).stdout.splitlines())
                      if len(row) == 8 and row[3] == "FUNC")
    unambiguous = {name for name in function_names(section_bytes(vmlinux, ".BTF")) if symbols[name] == 1}
    assert len(unambiguous) > 35000
    assert unambiguous - function_names(ours) == set()
    assert f"of {symbols.total()} function symbols" in said
    assert kernel_faults(ours) == []
