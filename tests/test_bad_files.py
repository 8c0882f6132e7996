"""Unusable input gets one line that names the file and the cause. Damaged input never crashes."""

import gzip
import lzma
import os
import random
import re
import resource
import struct
import subprocess
import zlib
from pathlib import Path

import pytest

from support import SANITIZE, Elf, build, clang_for, command, layout, run

SOURCE = """
enum state { IDLE, BUSY };
struct record {
    char kind; struct record *next; unsigned urgent:1, level:5; enum state state;
    union { long id; struct { short low, high; } halves; };
    int (*visit)(struct record *, const char *, ...); volatile double grid[2][3];
} record;
int main(void) { return record.level; }
"""
MEMORY_CAP_MIB = 512
HANG_SECONDS = 60


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP_MIB << 20,) * 2)


def capped_pahole(*arguments, **options):
    """Sanitizers reserve terabytes, so they get a cap of their own, which ends the run with their status."""
    if SANITIZE:
        caps = f"max_allocation_size_mb={MEMORY_CAP_MIB}:quarantine_size_mb=16:hard_rss_limit_mb={MEMORY_CAP_MIB}"
        options["env"] = {"ASAN_OPTIONS": f"exitcode=99:{caps}"}
    else:
        options["preexec_fn"] = cap_memory
    return command("pahole", "-j2", *arguments, timeout=HANG_SECONDS, **options)


def assert_refused(path, pattern, **options):
    """Returns what was printed all the same."""
    done = capped_pahole(path, status=1, **options)
    assert re.fullmatch(f"pahole: {re.escape(str(path))}.*{pattern}.*\n", done.stderr), done.stderr
    return done.stdout


def written(path, data):
    Path(path).write_bytes(data)
    return path


def patched(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)
    return path


def header_offset(path, name):
    """Where the header of a section is, in a 64-bit file."""
    elf = Elf(path)
    return elf.fields("40xQ", 0)[0] + 64 * list(elf.sections).index(name)


# Not an object

def test_missing():
    assert_refused("./absent.o", "No such file")


def test_directory():
    os.mkdir("folder")
    assert_refused("./folder", "is a directory")


def test_device():
    assert_refused("/dev/zero", "not a regular file")


@pytest.mark.parametrize("data, cause", [
    (b"", "is empty"),
    (b"int main(void);\n", "not an ELF file"),
    (b"MZ is not enough", "not an ELF file"),
    (b"\xca\xfe\xba\xbe\0\0\0\x3d a Java class", "not an ELF file"),
    (gzip.compress(b"text", mtime=0), "not an ELF file"),
    (gzip.compress(b"", mtime=0), "not an ELF file"),
    (b"\x7fELF", "truncated"),
    (b"MZ".ljust(0x202, b"\0") + b"HdrS", "Linux boot image.*vmlinux"),
    (b"!<arch>\n", "archive is empty"),
    (b"!<thin>\n", "archive is empty"),
    (b"!<arch>\nshort", "archive is truncated"),
    (b"!<arch>\n" + b"x" * 60, "archive is damaged"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_not_an_object(data, cause):
    assert assert_refused(written("input", data), cause) == ""


def test_named_pipe_whose_writer_writes_nothing():
    os.mkfifo("pipe")
    with subprocess.Popen(["sh", "-c", ": >pipe"]):
        assert_refused("./pipe", "pipe is empty")


def test_endless_pipe():
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as writer:
        assert_refused("/dev/stdin", "not an ELF file", stdin=writer.stdout)


# Other object formats

FOREIGN = [(clang_for("x86_64-apple-darwin"), "Mach-O"), (clang_for("i386-apple-darwin"), "Mach-O"),
           (clang_for("x86_64-windows-gnu"), "COFF"), (clang_for("aarch64-windows-msvc"), "COFF"),
           (clang_for("wasm32"), "wasm"), ("clang -flto", "LLVM bitcode.*-flto")]


@pytest.mark.parametrize("compiler, kind", FOREIGN)
def test_foreign_object(compiler, kind):
    assert_refused(build(SOURCE, compiler), kind)
    run("llvm-ar", "rc", "all.a", "input.o")
    assert_refused("all.a", f"input.o.*{kind}")


def test_fat_mach_o():
    thin = Path(build(SOURCE, clang_for("x86_64-apple-darwin"))).read_bytes()
    header = struct.pack(">7I", 0xcafebabe, 1, 0x1000007, 3, 4096, len(thin), 12)
    assert_refused(written("fat", header.ljust(4096, b"\0") + thin), "Mach-O")


def test_pe():
    run("lld-link", "/entry:main", "/nodefaultlib", "/out:program.exe",
        build("int main(void) { return 0; }", clang_for("x86_64-windows-msvc")))
    assert_refused("program.exe", "PE")


def test_foreign_object_among_elf_members_is_reported():
    run("llvm-ar", "rc", "all.a", build("int hidden;", "clang -flto", "bitcode.o"), build(SOURCE))
    assert layout(assert_refused("all.a", "bitcode.o.*LLVM bitcode"), "record")


# No debug info

@pytest.mark.parametrize("flags, output", [("", "input.o"), ("", "program"), ("-s", "program"),
                                           ("-Wl,--build-id=none", "program"), ("-flto", "input.o")])
def test_compiled_without_debug_info(flags, output):
    assert_refused(build(SOURCE, f"gcc -g0 {flags}", output), "no debug info: compile with -g")


def test_without_section_headers():
    run("llvm-objcopy", "--strip-sections", build(SOURCE, "gcc -Wl,--build-id=0x0123456789abcdef", "program"))
    assert_refused("program", "no debug info.*0123456789abcdef.*-dbg.*DEBUGINFOD_URLS")


def test_archive_without_debug_info():
    run("ar", "rc", "bare.a", build(SOURCE, "gcc -g0"))
    assert_refused("bare.a", "no debug info.*-g")
    run("ar", "rc", "text.a", "input.c")
    assert_refused("text.a", "no ELF object")


# Archives

def test_truncated_archive_still_gives_its_sound_members():
    run("ar", "rc", "all.a", build(SOURCE), build("struct lost { int a; } lost;", output="last.o"))
    os.truncate("all.a", os.path.getsize("all.a") - 100)
    assert layout(assert_refused("all.a", "truncated")).name == "record"


def test_thin_archive_without_a_member():
    run("ar", "rcT", "all.a", build("struct lost { int a; } lost;", output="gone.o"), build(SOURCE))
    os.remove("gone.o")
    assert layout(assert_refused("all.a", "gone.o.*thin archive.*No such file")).name == "record"


def test_archive_that_holds_itself():
    header = b"self.a/".ljust(48) + b"0".ljust(10) + b"`\n"
    assert_refused(written("self.a", b"!<thin>\n" + header * 50), "hold each other")


# Damage with a known cause

@pytest.mark.parametrize("output", ["input.o", "program"])
def test_truncated(output):
    whole = Path(build(SOURCE, output=output)).read_bytes()
    for size in (20, 64, len(whole) // 2, len(whole) - 1):
        assert_refused(written("cut", whole[:size]), "truncated")


@pytest.mark.parametrize("compressor", ["gzip", "xz", "zstd"])
def test_truncated_compressed_file(compressor):
    whole = run(compressor, "-c", build(SOURCE), encoding=None, errors=None).stdout
    assert_refused(written("cut", whole[:len(whole) // 2]), "truncated")


@pytest.mark.parametrize("section, field, data, cause", [
    (".debug_info", 32, struct.pack("<Q", 1 << 62), "past the end"),  # sh_size
    (".debug_str", 24, struct.pack("<q", -8), "past the end"),  # sh_offset
    (".rela.debug_info", 4, struct.pack("<I", 1), "damaged"),  # sh_type
    (".rela.debug_info", 44, struct.pack("<I", 1), "damaged"),  # sh_info
    (".symtab", 4, struct.pack("<I", 1), "symbol"),
], ids=["size", "offset", "relocation type", "relocation target", "no symbols"])
def test_damaged_section_header(section, field, data, cause):
    path = build(SOURCE)
    assert assert_refused(patched(path, header_offset(path, section) + field, data), cause) == ""


@pytest.mark.parametrize("field, data, cause", [
    (0, struct.pack("<q", -2), "outside its section"),
    (8, struct.pack("<I", 200), "relocation type 200 .*not supported"),
    (12, struct.pack("<I", 9999), "symbol 9999"),
], ids=["offset", "type", "symbol"])
def test_relocation_that_cannot_be_applied(field, data, cause):
    path = build(SOURCE)
    patched(path, Elf(path).sections[".rela.debug_info"].offset + field, data)
    assert assert_refused(path, cause) == ""


def test_unknown_relocation_of_a_known_machine():
    msp430 = struct.pack("<H", 105)
    assert assert_refused(patched(build(SOURCE), 18, msp430), "relocation type") == ""


@pytest.mark.parametrize("method", ["zlib", "zstd"])
@pytest.mark.parametrize("field, data, cause", [
    (0, struct.pack("<I", 77), "compression type 77"),
    (8, struct.pack("<Q", 1 << 40), "expands to over"),
    (8, struct.pack("<Q", 5000), "damaged"),
    (8, struct.pack("<Q", 5), "damaged"),
    (24, bytes(16), "damaged"),
], ids=["type", "absurd size", "too large", "too small", "data"])
def test_damaged_compressed_section(method, field, data, cause):
    run("objcopy", f"--compress-debug-sections={method}", build(SOURCE, output="program"))
    patched("program", Elf("program").sections[".debug_info"].offset + field, data)
    assert_refused("program", f"debug_info.*{cause}")


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress])
def test_compressed_file_bomb(compress):
    assert_refused(written("bomb", compress(bytes(4 << 20)) * 200), "expands to over")


def test_compressed_section_bomb():
    path = build(SOURCE, "gcc -gz", "program")
    packer = zlib.compressobj()
    first, later = (packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    section = struct.pack("<2I2Q", 1, 0, 1 << 30, 1) + first + later * 1023
    end = os.path.getsize(path)
    patched(path, header_offset(path, ".debug_info") + 24, struct.pack("<2Q", end, len(section)))
    assert_refused(patched(path, end, section), "expands to over")


# Beyond one input

def test_bad_input_does_not_stop_the_others():
    done = command("pahole", written("text.o", b"text"), build(SOURCE), status=1)
    assert done.stderr == "pahole: text.o: not an ELF file\n"
    assert layout(done.stdout, "record")


def test_full_disk():
    with open("/dev/full", "w") as full:
        done = command("pahole", build(SOURCE), stdout=full, status=1)
    assert re.fullmatch("pahole: .*No space left on device\n", done.stderr)


# Random damage

def truncate(data, rng):
    del data[rng.randrange(len(data)):]


def zero_a_range(data, rng):
    start = rng.randrange(len(data))
    size = min(rng.choice([4, 32, 512]), len(data) - start)
    data[start:start + size] = bytes(size)


def flip_bytes(data, rng):
    for _ in range(rng.choice([1, 4, 16])):
        data[rng.randrange(len(data))] ^= rng.randrange(1, 256)


def write_absurd_number(data, rng):
    start = rng.randrange(len(data) - 8) & -4
    data[start:start + 4] = rng.choice([b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\x80"])


SMALL_PROGRAM = "-nostdlib -static -Wl,-N,-e,main,--no-warn-rwx-segments"
# name: (compiler, what it writes, a command to run on that, the file to damage, the file to read)
SPECIMENS = {
    "object": ("gcc", "input.o", "", "input.o", "input.o"),
    "program": (f"gcc {SMALL_PROGRAM}", "program", "", "program", "program"),
    "big-endian": (clang_for("mips-linux-gnu"), "input.o", "", "input.o", "input.o"),
    "risc-v": (clang_for("riscv64"), "input.o", "", "input.o", "input.o"),
    "type units": ("g++ -fdebug-types-section", "input.o", "", "input.o", "input.o"),
    "zlib": ("gcc -gz", "input.o", "", "input.o", "input.o"),
    "zstd": ("gcc", "input.o", "objcopy --compress-debug-sections=zstd input.o", "input.o", "input.o"),
    "xz": ("gcc", "input.o", "xz input.o", "input.o.xz", "input.o.xz"),
    "archive": ("gcc", "input.o", "ar rc all.a input.c input.o", "all.a", "all.a"),
    "dwo": ("gcc -gsplit-dwarf", "input.o", "", "input.dwo", "input.o"),
    "dwp": ("clang -gsplit-dwarf", "input.o", "llvm-dwp -o input.o.dwp input.dwo", "input.o.dwp", "input.o"),
}


@pytest.mark.parametrize("name", SPECIMENS)
def test_random_damage(name):
    compiler, output, finish, victim, path = SPECIMENS[name]
    build(SOURCE, f"{compiler} -fdebug-prefix-map={Path.cwd()}=.", output)
    if finish:
        run(*finish.split())
    assert layout(capped_pahole(path).stdout, "record")
    sound = Path(victim).read_bytes()
    rng = random.Random(name)
    for attempt in range(40):
        data = bytearray(sound)
        (truncate, zero_a_range, flip_bytes, write_absurd_number)[attempt % 4](data, rng)
        written(victim, data)
        done = capped_pahole(path, status=None)
        assert done.returncode in (0, 1), f"attempt {attempt}: {done.stderr}"
        assert done.returncode == 0 or path in done.stderr, f"attempt {attempt}: {done.stderr}"
        assert "out of memory" not in done.stderr, f"attempt {attempt}"


def test_stabs_are_named():
    assert_refused(build(SOURCE, "avr-gcc -gstabs"), "STABS, not DWARF: compile with -gdwarf-4")
