"""Each request for memory or a thread fails in turn. A command then gives its right result, or says so.

A new report or kind of input belongs in RUNS.
"""

import os
import re
import struct
import subprocess
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import pytest

from support import BUILD, ROOT, build, pahole, run
from support.commands import environment
from support.tracing import kernel

# A sanitizer has its own malloc().
pytestmark = pytest.mark.heavy

TRUE_ERROR = re.compile(r"out of memory|Cannot allocate memory|cannot start a thread")

C = """\
enum mode { OFF, ON };
struct inner {
    char a;
    long b;
    char c;
};
typedef struct outer { int bit:3; struct inner rows[2]; union { enum mode mode; struct outer *next; }; } outer_t;
outer_t table[4];
static inline __attribute__((always_inline)) int peek(struct inner *p) { int twice = 2 * p->a; return twice; }
int get(outer_t *p, int i) { return peek(&p->rows[i]); }
"""
CXX = """\
namespace n { struct base { virtual ~base(); char c; }; base::~base() {} }
template <class T> struct box : n::base { char x; T value; char y; T get(); static int count; };
template <class T> T box<T>::get() { return value; }
template struct box<long>;
"""
BUDGET = """\
dwarves-budget 1
type inner, out*, missing
except outer_t
size <= 8
no_padding
offset rows == 0
same_cacheline a, c
"""
TOTALS = "program\nram <= 1\nsymbol g*, table, gone\nexcept got\nsize <= 1\nfile c.c\neach\nflash <= 1"
TEXTS = {
    "budget": BUDGET,
    "totals": BUDGET + TOTALS,
    "counts": "inner 100\n",
    "waivers": "dwarves-waivers 1\ntype inner\nsymbol gone\nreason Ours.\n",
    "names": "inner\n",
    "units": "none.c\n",
    "records": "x" * 48,
    "page.html": "the earlier page",
}

RUNS = [
    "pahole c.so",
    "pahole -j2 -E -I both.so",
    "pahole --json cxx.so",
    "pahole -C file://names,innre c.so",
    "pahole --sizes c.o",
    "pahole --sizes lib.a",
    "pahole --sizes zlib.so",
    "pahole --sizes c.so.xz",
    "pahole --sizes split.o",
    "tests/test_questions c.so -j2 - types inner target get variable .bss+0 where .text+0 inlined peek"
    " line c.c:10 frame .text+0",
    "pahole --sizes names",
    "pahole -C outer c.so",
    "pahole c.so outer+8",
    "pahole -m c.so",
    "pahole -i inner c.so",
    "pahole -w4 c.so",
    "pahole --map c.so",
    "pahole -k -S both.so",
    "pahole -k --patch c.so --libclang=none",
    "pahole --top 5 --counts counts --allocator glibc c.so",
    "pahole --compile c.so",
    "pahole --html - c.so",
    "pahole --html page.html c.so",
    "pahole -C inner --prettify records c.so",
    "pahole --write_budget=types,totals -V c.so",
    "pahole --check budget c.so",
    "pahole --check totals --sarif c.so",
    "pahole --sizes stripped.so",
    "pahole c.btf",
    "pahole -J c.so",
    "pahole -V --btf_encode_detached new.btf --btf_features default,global_var both.so",
    "pahole -J --btf_base c.btf --btf_features default,distilled_base changed.so",
    "pdwtags c.so",
    "pfunct -P both.so",
    "pfunct --json --locations -f get c.so",
    "pfunct --compile c.so",
    "pfunct -f get,gte,table c.so",
    "pglobal --symbols both.so",
    "pglobal -v -f both.so",
    "pglobal --totals c.so",
    "codiff -V c.so changed.so",
    "codiff --json --fail_on=abi,size --waivers waivers both.so changed.so",
    "codiff --totals c.so changed.so",
    "codiff --html - c.so changed.so",
    "codiff --totals --fail_on=size changed.so c.so",
    "ctracer -C units --fields=bit,mode --functions=g* --enums=bit=ON vmlinux outer",
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    with chdir(directory):
        run("gcc", "-shared", "-fPIC", "-O1", ROOT / "tests/support/failing_allocator.c", "-o", "allocator.so")
        run("ar", "rc", "lib.a", build(C, "gcc -O2 -fPIC", "c.o"), build(CXX, "g++ -fPIC", "cxx.o"))
        for name, *words in ("c", "c.o"), ("cxx", "cxx.o"), ("both", "c.o", "cxx.o"), ("zlib", "c.o", "-gz"):
            run("g++", "-shared", "-nostdlib", *words, "-o", f"{name}.so")
        build(C.replace("long b", "long added, b"), "gcc -O2 -fPIC -shared -nostdlib", "changed.so")
        build(C, "gcc -gsplit-dwarf", "split.o")
        run("xz", "-0k", "c.so")
        run("objcopy", "--only-keep-debug", "c.so", "c.debug")
        run("objcopy", "--strip-debug", "--add-gnu-debuglink=c.debug", "c.so", "stripped.so")
        pahole("--btf_encode_detached=c.btf", "c.so")
        kernel(C)
        for name, text in TEXTS.items():
            Path(name).write_text(text)
    return directory


class Ending(NamedTuple):
    status: int
    stdout: bytes
    messages: list[str]
    written: dict[str, bytes]


class Command:
    """Runs under failing_allocator.c, in the directory `work`, which has the same files each time."""

    def __init__(self, line, inputs):
        name, *arguments = line.split()
        if name not in ("ctracer", "pheat") and "-j2" not in arguments:
            arguments.insert(0, "-j1")  # so that the requests come in one order
        Path("work").mkdir()
        self.files = {word: (inputs / word).read_bytes()
                      for word in [*re.findall(r"[\w.]+", line), "c.debug"] if (inputs / word).is_file()}
        self.inodes = {}
        self.restore()
        self.server = subprocess.Popen(
            [BUILD / name, *arguments], cwd="work", stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
            env=environment() | {"LD_PRELOAD": str(inputs / "allocator.so"),
                                 "FAILING_ALLOCATOR_DIRECTORY": os.getcwd()})

    def restore(self):
        """Returns the files that were written."""
        written = {entry.name: Path(entry).read_bytes() for entry in os.scandir("work")
                   if entry.inode() != self.inodes.get(entry.name)}
        for name in written:
            os.remove(f"work/{name}")
        for name, contents in self.files.items():
            if name in written or name not in self.inodes:
                Path("work", name).write_bytes(contents)
                self.inodes[name] = os.stat(f"work/{name}").st_ino
        return written

    def run(self, doomed):
        self.server.stdin.write(struct.pack("l", doomed))
        status, self.requests = struct.unpack("2l", self.server.stdout.read(struct.calcsize("2l")))
        return Ending(os.waitstatus_to_exitcode(status), Path("stdout").read_bytes(),
                      Path("stderr").read_text(errors="replace").splitlines(), self.restore())


def callers():
    """Those of the request that failed last."""
    frames = re.findall(r"^(.*)\((\w*)\+(\w+)\)", Path("stack").read_text(), re.M)[1:]
    return " < ".join(name or run("addr2line", "-fe", BUILD / path, offset).stdout.split()[0]
                      for path, name, offset in frames)


def fault_of(ending, right):
    if ending == right:
        return None
    new_messages = [message for message in ending.messages if message not in right.messages]
    if untrue := [message for message in new_messages if not TRUE_ERROR.search(message)]:
        return f"status {ending.status}, and it says: {untrue[0]}"
    if ending.status != 1 or not new_messages:
        return f"status {ending.status}, with another result"
    if not ending.written.items() <= right.written.items():
        return f"it leaves {sorted(ending.written)}"
    return None


@pytest.mark.parametrize("line", RUNS)
def test_any_one_request_may_fail(line, inputs):
    command = Command(line, inputs)
    with command.server:
        right = command.run(0)
        assert right.status in (0, 1, 2) and (right.stdout or right.written or "names" in line), right.messages
        assert command.requests > 3
        faults = {}
        for doomed in range(1, command.requests + 1):
            fault = fault_of(command.run(doomed), right)
            if fault and fault not in faults:
                faults[fault] = f"{fault}\n  request {doomed}: {callers()}"
    assert not faults, "\n".join(faults.values())
