"""Every way of packaging debug info, and every target, gives the compiler's layouts."""

import contextlib
import gzip
import lzma
import os
import re
import resource
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

from support import BUILD, Elf, build, clang_for, command, layout, measure, pahole, real_input, run
from support.commands import items_of

SHARED = """
struct point { short across; long long down; };
struct order { char side; struct point place; unsigned lots:3, flags:9; const char *trader; long price; };
"""
FIRST = SHARED + """
struct only_first { char tag; int count; } first; struct order one;
int main(void) { return one.side + first.tag; }
"""
SECOND = SHARED + """
struct only_second { long total; char mark[3]; } second; struct order other;
int worth(void) { return other.side + second.mark[0]; }
"""
MEMBERS = {"order": "side place lots: flags: trader price", "only_first": "tag count",
           "only_second": "total mark"}
IN_FIRST = ("order", "only_first")
SIGNATURE = bytes(range(256)) + b"~Module signature appended~\n"


@pytest.fixture(scope="module")
def truth():
    """The compiler's facts about a struct, each asked for once."""
    known = {}

    def facts(name, compiler):
        if (name, compiler) not in known:
            source = SECOND if name == "only_second" else FIRST
            known[name, compiler] = measure(source, f"struct {name}", MEMBERS[name], compiler)
        return known[name, compiler]
    return facts


@pytest.fixture
def check(truth):
    """Assert that pahole shows the named structs of a file once each, as the compiler lays them out."""
    def check_file(path, names=tuple(MEMBERS), compiler="gcc", **options):
        text = pahole(path, **options)
        for name in names:
            assert layout(text, name).facts(MEMBERS[name]) == truth(name, compiler)
    return check_file


def objects(compiler="gcc"):
    return build(FIRST, compiler, "first.o"), build(SECOND, compiler, "second.o")


def program(compiler="gcc", output="program", *link_flags):
    run(*compiler.split(), "-g", *objects(compiler), *link_flags, "-o", output)
    return output


def move(source, destination):
    Path(destination).parent.mkdir(parents=True, exist_ok=True)
    return shutil.move(source, destination)


def separate(path, debug_file, link=True):
    """Move the debug info of a file into another."""
    Path(debug_file).parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", path, debug_file)
    run("objcopy", "--strip-debug", *([f"--add-gnu-debuglink={debug_file}"] if link else []), path)


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def build_id_path(path):
    digits = build_id(path)
    return f"usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug"


def refusal(path, **options):
    done = command("pahole", path, status=1, **options)
    assert done.stderr.count("\n") == 1 and str(path) in done.stderr
    return done.stderr


# Plain files

@pytest.mark.parametrize("flags", ["-no-pie", "-pie -fPIE", "-shared -fPIC", "-r", "-Wl,--emit-relocs",
                                   "-fuse-ld=lld", "-gdwarf64"])
def test_linked_file(check, flags):
    check(program(f"gcc {flags}"))


@pytest.mark.parametrize("path", ["program", "all.a"])
def test_pipe(check, path):
    program()
    run("ar", "rc", "all.a", "first.o", "second.o")
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as writer:
        check("/dev/stdin", stdin=writer.stdout)


def test_named_pipe_whose_writer_comes_later():
    path = program()
    os.mkfifo("pipe")
    with subprocess.Popen([BUILD / "pahole", "pipe"], stdout=subprocess.PIPE, text=True) as reader:
        # Opening without blocking succeeds only once the reader has the pipe open.
        while reader.poll() is None:
            with contextlib.suppress(OSError), open(os.open("pipe", os.O_WRONLY | os.O_NONBLOCK), "wb"):
                Path("pipe").write_bytes(Path(path).read_bytes())
                break
            time.sleep(0.01)
        assert reader.stdout.read() == pahole(path)


@pytest.mark.parametrize("compiler", ["gcc -O2", "gcc -O2 -gdwarf-3 -m32", "clang -O2",
                                      "gcc -O2 -flto -flinker-output=nolto-rel"])
def test_object_with_several_sections_of_each_name(compiler):
    """As armcc writes them. With LTO, one .debug_info refers to another."""
    inputs = objects(compiler)
    run(*compiler.split(), "-g", "-r", "-nostdlib", *inputs, "-o", "joined.o")
    run(*compiler.split(), "-g", "-r", "-nostdlib", "-Wl,--unique=.debug_*", *inputs, "-o", "apart.o")
    assert run("readelf", "-SW", "apart.o").stdout.count(" .debug_line ") > 1
    assert pahole("apart.o") == pahole("joined.o")
    for name, file in (("only_first", "first.c"), ("only_second", "second.c")):
        assert file in pahole("-I", "-C", name, "apart.o")
    apart, joined = (items_of("pfunct", "--locations", path) for path in ("apart.o", "joined.o"))
    assert len(joined) == 2 and str(apart).replace("apart.o", "joined.o") == str(joined)


def section_source(path):
    """Whether pahole has read the bytes that dwfl_module_getdwarf() gave, seen by changing a name in them."""
    Path("spy.c").write_text(SPY)
    run("gcc", "-shared", "-fPIC", "spy.c", "-o", "spy.so", "-ldw", "-lelf")
    environment = {"LD_PRELOAD": "./spy.so", "ASAN_OPTIONS": "verify_asan_link_order=0"}
    return "libdwfl" if "struct Only_first" in pahole(path, env=environment) else "ours"


SPY = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <string.h>
Dwarf *dwfl_module_getdwarf(Dwfl_Module *module, Dwarf_Addr *bias)
{
    Dwarf *dwarf = ((__typeof__(dwfl_module_getdwarf) *)dlsym(RTLD_NEXT, __func__))(module, bias);
    Dwarf_Die unit, die;
    for (Dwarf_CU *cu = NULL; dwarf && !dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL);)
        for (int end = dwarf_child(&unit, &die); !end; end = dwarf_siblingof(&die, &die))
            if (dwarf_diename(&die) && !strcmp(dwarf_diename(&die), "only_first"))
                *(char *)dwarf_diename(&die) = 'O';
    return dwarf;
}"""


def test_libdwfl_relocates_x86_64_objects():
    run("ar", "rc", "all.a", *objects())
    assert section_source("first.o") == section_source("all.a") == "libdwfl"
    assert section_source(build(FIRST, "gcc -gz", "packed.o")) == "ours"


@pytest.mark.parametrize("compiler", ["gcc -O2", "gcc -O2 -fcommon", "clang -O2", "gcc -O2 -mx32"])
def test_libdwfl_and_we_relocate_alike(compiler):
    """libdwfl passes over thread-local offsets. Compression hands the object to our own relocator."""
    source = FIRST + """
        __thread int mine, yours; int shared[4];
        int next(int step) { static __thread long a, b; static int c; return (a += step) * b++ + c++; }"""
    build(source, compiler)
    questions = [("pglobal", "-v"), ("pfunct", "--locations")]
    through_libdwfl = [items_of(*question, "input.o") for question in questions]
    run("objcopy", "--compress-debug-sections", "input.o")
    assert through_libdwfl == [items_of(*question, "input.o") for question in questions]


def test_object_with_more_sections_than_a_symbol_can_number(check):
    sections = 'asm(".macro add\\n.section .filler\\\\@\\n.endm\\n.rept 66000\\nadd\\n.endr\\n.text");'
    check(build(sections + FIRST), IN_FIRST)


# Archives

@pytest.mark.parametrize("archiver", ["ar rc", "ar rcS", "ar rcT", "llvm-ar rc --format=bsd",
                                      "llvm-ar rc --format=darwin", "llvm-ar rcT"])
def test_archive(check, archiver):
    first, second = objects()
    members = [move(first, "parts/a name that is too long for the header.o"), second]
    Path("odd.txt").write_text("odd")
    run("gcc", "-c", "-xc", "-", "-o", "bare.o", input="int bare;")
    Path("lib").mkdir()
    run(*archiver.split(), "lib/all.a", "odd.txt", "bare.o", *members)
    check("lib/all.a")


def test_archive_with_two_members_of_one_name(check):
    first, second = objects()
    run("ar", "qc", "all.a", move(first, "a/same.o"), move(second, "b/same.o"))
    check("all.a")


@pytest.mark.parametrize("outer", ["rc", "rcT"])
@pytest.mark.parametrize("inner", ["rc", "rcT"])
def test_archive_in_archive(check, outer, inner):
    first, second = objects()
    run("ar", inner, "inner.a", move(first, "a_name_too_long_for_the_header.o"))
    run("ar", outer, "outer.a", "inner.a", second)
    check("outer.a")


def test_rust_library():
    source = "#[repr(C)] pub struct Pair { a: u8, b: u32 }\n#[no_mangle] pub fn get(p: &Pair) -> u32 { p.b }"
    text = pahole("-C", "Pair", build(source, "rustc --crate-type=rlib", "pair.rlib"))
    same_in_c = "struct Pair { char a; unsigned b; };"
    assert layout(text).facts("a b") == measure(same_in_c, "struct Pair", "a b")


def test_more_members_than_descriptors(check):
    first, second = objects()
    run("ar", "qc", "many.a", *[first] * 100, second)
    check("many.a", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))


# Compression

@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
@pytest.mark.parametrize("compiler", ["gcc", "gcc -m32"])
def test_compressed_sections(check, method, compiler):
    for path in (program(compiler), "first.o"):
        before = Elf(path).sections[".debug_info"].size
        run("objcopy", f"--compress-debug-sections={method}", path)
        assert Elf(path).sections[".zdebug_info" if method == "zlib-gnu" else ".debug_info"].size < before
        check(path, IN_FIRST, compiler)


def test_compressed_sections_of_big_endian_object(check):
    compiler = clang_for("powerpc64-linux-gnu")
    check(build(FIRST, f"{compiler} -gz"), IN_FIRST, compiler)


def test_compressed_symbols_and_relocations(check):
    run("eu-elfcompress", "--force", "--name=.symtab", "--name=*.debug_*", build(FIRST))
    check("input.o", IN_FIRST)


def zstd(data):
    return run("zstd", "-c", input=data, encoding=None, errors=None).stdout


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, zstd])
def test_compressed_module(check, compress):
    module = Path(program("gcc -r", "module.ko")).read_bytes()
    forms = {"plain": compress(module),
             "signed-inside": compress(module + SIGNATURE),
             "signed-outside": compress(module) + SIGNATURE,
             "two-streams": compress(module[:1000]) + compress(module[1000:]),
             "mostly-zeros": compress(module + bytes(4 << 20))}
    for name, data in forms.items():
        Path(name).write_bytes(data)
        check(name)


def test_sections_inflated_on_several_threads():
    module = real_input("xfs.ko")
    run("objcopy", "--compress-debug-sections=zstd", module, "packed.ko")
    assert pahole("-j2", "-C", "xfs_inode", "packed.ko") == pahole("-j1", "-C", "xfs_inode", module) != ""


# Separate debug files

@pytest.mark.parametrize("id_style", ["sha1", "none"])
@pytest.mark.parametrize("place", ["usr/bin/program.debug", "usr/bin/.debug/program.debug",
                                   "usr/bin/.debug/program", "usr/lib/debug/usr/bin/program.debug"])
def test_debug_link(check, id_style, place):
    path = move(program("gcc", "program", f"-Wl,--build-id={id_style}"), "usr/bin/program")
    separate(path, place)
    check(path)
    os.symlink(path, "shortcut")
    check("shortcut")
    check(place)


def test_debug_link_of_module(check):
    separate(program("gcc -r", "module.ko"), "module.ko.debug")
    run("xz", "module.ko")
    check("module.ko.xz")


@pytest.mark.parametrize("id_style", ["sha1", "none"])
def test_debug_file_of_another_build_is_refused(id_style):
    separate(program("gcc", "program", f"-Wl,--build-id={id_style}"), "program.debug")
    separate(program("gcc -O1", "newer", f"-Wl,--build-id={id_style}"), "program.debug")
    assert "program.debug does not match" in refusal("program")


def test_missing_debug_file_is_named():
    separate(program(), "sought.debug")
    os.remove("sought.debug")
    assert re.search("no debug info.*sought.debug.*-dbg.*DEBUGINFOD_URLS", refusal("program"))


def test_build_id_in_unpacked_package(check):
    path = move(program(), "root/usr/bin/program")
    separate(path, f"root/{build_id_path(path)}", link=False)
    check(path)


def test_installed_libc():
    library = run("gcc", "-print-file-name=libc.so.6").stdout.strip()
    members = "tm_sec tm_isdst tm_gmtoff tm_zone"
    expected = measure("#include <time.h>", "struct tm", members)
    assert layout(pahole("-C", "tm", library)).facts(members) == expected


# dwz

def share(link_name, *flags):
    """Leave one and two, whose common types are in the file `shared`."""
    program("gcc", "one")
    program("gcc -O1", "two")
    run("dwz", *flags, "-m", "shared", "-M", link_name, "one", "two")
    assert b"trader" in Path("shared").read_bytes() and b"trader" not in Path("one").read_bytes()


def test_dwz_single_file(check):
    run("dwz", program())
    check("program")


@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]])
class TestSharedDwzFile:
    def test_relative(self, check, flags):
        share("../.dwz/shared", *flags)
        move("shared", "tree/.dwz/shared")
        os.symlink(move("one", "tree/bin/one"), "shortcut")
        check("tree/bin/one")
        check("shortcut")

    def test_absolute(self, check, flags):
        share(Path("shared").resolve(), *flags)
        check(move("one", "elsewhere/one"))

    def test_in_unpacked_package(self, check, flags):
        share("/usr/lib/debug/.dwz/package.debug", *flags)
        run("objcopy", "--compress-debug-sections", "shared")
        move("shared", "root/usr/lib/debug/.dwz/package.debug")
        path = move("one", "root/usr/bin/one")
        separate(path, f"root/{build_id_path(path)}")
        check(path)

    def test_missing(self, flags):
        share("shared", *flags)
        os.remove("shared")
        assert "dwz file shared is missing" in refusal("one")

    def test_of_another_build(self, flags):
        share("shared", *flags)
        run("dwz", *flags, "-m", "shared", program("gcc -m32", "three"), program("gcc -m32 -O1", "four"))
        assert "does not match" in refusal("one")


def test_shared_dwz_file_by_build_id(check):
    share("/nowhere/shared")
    move("shared", f"root/{build_id_path('shared')}")
    check(move("one", "root/usr/bin/one"))


# debuginfod

# debuginfod 0.188 has no option for the address that it listens on.
BIND_TO_LOOPBACK = """
#include <arpa/inet.h>
#include <sys/syscall.h>
#include <unistd.h>
int bind(int socket, const struct sockaddr *address, socklen_t size)
{
    if (address->sa_family == AF_INET)
        inet_pton(AF_INET, "127.0.0.1", &((struct sockaddr_in *)address)->sin_addr);
    if (address->sa_family == AF_INET6)
        inet_pton(AF_INET6, "::ffff:127.0.0.1", &((struct sockaddr_in6 *)address)->sin6_addr);
    return syscall(SYS_bind, socket, address, size);
}
"""


def wait_until_served(server, url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(600):
        assert server.poll() is None, Path("server.log").read_text()
        with contextlib.suppress(OSError):
            return opener.open(url).close()
        time.sleep(0.1)
    raise AssertionError(f"{url} is not served")


@contextlib.contextmanager
def debuginfod(directory):
    """Serve the files of a directory, and give the environment that leads to them."""
    shim = Path(build(BIND_TO_LOOPBACK, "gcc -shared -fPIC", "loopback.so")).resolve()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    argv = ["debuginfod", f"--port={port}", "--database=index.sqlite", "--scan-file-dir", directory]
    settings = {"PATH": os.environ["PATH"], "LD_PRELOAD": str(shim)}
    with open("server.log", "w") as log, subprocess.Popen(argv, env=settings, stderr=log) as server:
        try:
            for path in Path(directory).iterdir():
                wait_until_served(server, f"{url}/buildid/{build_id(path)}/debuginfo")
            yield {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": str(Path("cache").resolve()),
                   "no_proxy": "127.0.0.1"}
        finally:
            server.kill()


def test_debuginfod_serves_debug_file_and_dwz_file(check):
    share("/nowhere/shared")
    separate("one", "served/one.debug")
    separate("two", "two.debug", link=False)
    os.remove("two.debug")
    move("shared", "served/shared")
    with debuginfod("served") as settings:
        assert "DEBUGINFOD_URLS" in refusal("one", env=settings | {"DEBUGINFOD_URLS": ""})
        check("one", env=settings)
        assert "no debug info" in refusal("two", env=settings)


# Split DWARF

SPLITTERS = [f"{name} -gdwarf-{version} -gsplit-dwarf" for name in ("gcc", "clang") for version in (4, 5)]


@pytest.mark.parametrize("compiler", SPLITTERS)
@pytest.mark.parametrize("flags", ["", "-fdebug-types-section", "-gz"])
def test_dwo_files(check, compiler, flags):
    check(program(f"{compiler} {flags}"))
    check("first.o", IN_FIRST)
    check("first.dwo", IN_FIRST)
    check(move("program", "elsewhere/program"))


@pytest.mark.parametrize("compiler", SPLITTERS)
def test_dwo_files_moved_with_the_program(check, compiler):
    for path in (program(compiler), "first.dwo", "second.dwo"):
        move(path, f"moved/{path}")
    build("struct stale { int a; } stale;", compiler, "first.o")
    check("moved/program")


@pytest.mark.parametrize("compiler", SPLITTERS)
def test_missing_or_stale_dwo_file(compiler):
    program(compiler)
    build("struct stale { int a; } stale;", compiler, "second.o")
    assert "second.dwo: does not match" in refusal("program")
    os.remove("second.dwo")
    assert "second.dwo is missing" in refusal("program")


@pytest.mark.parametrize("compiler, packer", [
    ("gcc -gdwarf-4", "dwp"), ("gcc -gdwarf-4 -fdebug-types-section", "dwp"), ("clang -gdwarf-4", "llvm-dwp"),
    ("clang -gdwarf-5", "llvm-dwp"), ("clang -gdwarf-5 -m32", "llvm-dwp")])
def test_dwp_package(check, compiler, packer):
    program(f"{compiler} -gsplit-dwarf")
    run(packer, "-o", "program.dwp", "first.dwo", "second.dwo")
    os.remove("first.dwo")
    os.remove("second.dwo")
    check("program", compiler=compiler)
    check("program.dwp", compiler=compiler)
    separate("program", "program.debug")
    check("program", compiler=compiler)
    check("program.debug", compiler=compiler)


@pytest.mark.parametrize("version", [4, 5])
def test_split_sections_left_in_the_object(check, version):
    check(program(f"clang -gdwarf-{version} -gsplit-dwarf=single"))
    run("ar", "rc", "all.a", move("first.o", "renamed.o"), "second.o")
    os.remove("second.o")
    check("renamed.o", IN_FIRST)
    check("all.a")


# Type units and link-time optimization

@pytest.mark.parametrize("compiler", ["gcc", "g++", "clang++", "g++ -gz"])
@pytest.mark.parametrize("version", [4, 5])
def test_type_units(check, compiler, version):
    compiler = f"{compiler} -gdwarf-{version} -fdebug-types-section"
    check(program(compiler))
    assert "COMDAT" in run("readelf", "--section-groups", "first.o").stdout
    check("first.o", IN_FIRST)
    check(program(f"{compiler} -r", "partly-linked.o"))


@pytest.mark.parametrize("flags", ["-fno-fat-lto-objects", "-ffat-lto-objects", "-gz", "-gdwarf-4"])
def test_gcc_lto(check, flags):
    check(program(f"gcc -flto {flags}"))
    check("first.o", IN_FIRST)
    run("gcc-ar", "rc", "all.a", "first.o", "second.o")
    check("all.a")


@pytest.mark.parametrize("mode", ["full", "thin"])
def test_clang_lto(check, mode):
    check(program(f"clang -flto={mode}", "program", "-fuse-ld=lld", "-rdynamic"))


# Targets

WITH_TLS = ["i386-linux-gnu", "x86_64-linux-gnu", "x86_64-linux-gnux32", "arm-linux-gnueabi",
            "armeb-linux-gnueabi", "thumbv7m-none-eabi", "aarch64-linux-gnu", "aarch64_be-linux-gnu",
            "powerpc-linux-gnu", "powerpc64-linux-gnu", "powerpc64le-linux-gnu", "s390x-linux-gnu",
            "riscv32", "riscv64-linux-gnu", "mips-linux-gnu", "mipsel-linux-gnu", "mips64-linux-gnuabi64",
            "mips64el-linux-gnuabi64", "mips64el-linux-gnuabin32", "sparc-linux-gnu -fintegrated-as",
            "sparcv9-linux-gnu -fintegrated-as", "hexagon"]
WITHOUT_TLS = ["avr", "msp430", "bpfel", "bpfeb", "m68k-linux-gnu"]
TARGETS = [*((clang_for(target), "__thread") for target in WITH_TLS),
           *((clang_for(target), "") for target in WITHOUT_TLS),
           ("gcc", "__thread"), ("gcc -m32", "__thread"), ("gcc -mx32", "__thread"),
           ("avr-gcc -mmcu=atmega328p -mrelax", "")]


@pytest.mark.parametrize("compiler, storage", TARGETS)
def test_unlinked_object_of_target(truth, compiler, storage):
    source = f"{FIRST} {storage} struct order mine; int side(void) {{ return main() + mine.side; }}"
    for version in (4, 5) if "avr-gcc" not in compiler else (2, 4):
        # -I reads the line table, whose relocations are of other types than those of the entries.
        done = command("pahole", "-I", "-C", "order", build(source, f"{compiler} -gdwarf-{version}"))
        text = done.stdout
        assert done.stderr == "" or ("m68k" in compiler and "alignment rules of m68k" in done.stderr)
        assert layout(text, "order").facts(MEMBERS["order"]) == truth("order", compiler)
        assert "input.c:3" in text


@pytest.mark.parametrize("target", ["arm-linux-gnueabi", "mips64el-linux-gnuabi64", "riscv64-linux-gnu"])
def test_objects_of_target_linked_together(check, target):
    """The second unit's offsets are not 0, so these have addends that the first does not."""
    compiler = clang_for(target)
    run("ld.lld", "-r", *objects(compiler), "-o", "both.o")
    check("both.o", compiler=compiler)


# The kernel

@pytest.mark.heavy
@pytest.mark.trial
def test_every_module_in_one_command():
    modules = sorted(real_input("modules").rglob("*.ko"))
    assert len(modules) > 1000
    text = pahole("-C", "list_head", *modules,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    assert layout(text).names == ["next", "prev"]
