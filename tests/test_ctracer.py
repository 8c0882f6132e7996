"""ctracer's generator, on small programs that stand in for a kernel."""

import re
import resource
from pathlib import Path

import pytest

from support import BUILD, build, evaluate, measure, run
from support.tracing import (RUNTIME, SANITIZER_FLAGS, TextLog, build_converter, chunk, ctracer,
                             generated_layout, kernel, lines, record)

TYPES = """
#define KEEP __attribute__((noinline))
typedef struct { int counter; } atomic_t;
typedef struct refcount_struct { atomic_t refs; } refcount_t;
typedef struct { unsigned value; } arch_spinlock_t;
typedef struct spinlock { union { struct raw_spinlock { arch_spinlock_t raw_lock; } rlock; }; } spinlock_t;
typedef unsigned short __be16;
struct list_head { struct list_head *next, *prev; };
struct hlist_node { struct hlist_node *next, **pprev; };
struct hlist_head { struct hlist_node *first; };
typedef struct wait_queue_head { spinlock_t lock; struct list_head head; } wait_queue_head_t;
enum mode { OFF = -1, SLOW, FAST };
enum { TCP_ESTABLISHED = 1, TCP_CLOSE = 7 } some_state;
struct common { volatile unsigned char skc_state; __be16 port; unsigned reuse:4; int sign:3; };
struct sock {
    char tiny; struct common __common; long wide; enum mode mode; void *data; char name[8];
    atomic_t drops; refcount_t refs; spinlock_t lock; struct list_head queue, broken; struct hlist_head chain;
    wait_queue_head_t wait; union { short half; struct { unsigned long long big:40; }; };
};
"""
SOCK = TYPES + "int tcp_poll(struct sock *sk) { return sk->tiny; }"
NUMBERS = ("tiny __common.skc_state __common.port __common.reuse __common.sign wide mode drops refs lock "
           "queue broken chain wait half big").split()
SMALL = "#define KEEP __attribute__((noinline))\nstruct s { int a, b; };\n"
TOUCH = "{ p->a++; }"


def fields(name="sock"):
    return {line.split(":")[0]: line.split(":")[1:] for line in lines(f"{name}.fields")}


def skipped():
    return dict(line.split(": ", 1) for line in lines("s.skipped"))


def probes():
    """label: (anchor, offset, argument)"""
    found = re.findall(r'\{ "(.*)", (0x\w+), (\d+) \}, /\* (.*) \*/', Path("ctracer_methods.c").read_text())
    return {label: (anchor, int(offset, 16), int(argument)) for anchor, offset, argument, label in found}


def symbols(path):
    rows = map(str.split, run("nm", path).stdout.splitlines())
    return [(name, int(address, 16)) for address, _, name in rows]


def refusal(*arguments, status=1):
    message = ctracer(*arguments, status=status).stderr
    assert not Path("ctracer_methods.c").exists()
    return message


# ---- The state ----

def test_members_are_where_the_compiler_puts_them():
    ctracer(kernel(SOCK), "sock")
    assert list(fields()) == NUMBERS
    truth = measure(SOCK, "struct sock", "tiny __common.skc_state __common.port __common.reuse: "
                                         "__common.sign: wide mode drops refs half big:")
    for name, place in truth.places.items():
        byte, bit, width = map(int, fields()[name][2:])
        assert (8 * byte + bit, width) == place, name


def test_the_mini_struct_is_packed():
    ctracer(kernel(SOCK), "sock")
    bits = sum(int(columns[-1]) for columns in fields().values())
    assert evaluate('#include "ctracer_classes.h"', ["sizeof(struct ctracer_mini_sock)"],
                    f"gcc -I{RUNTIME}") == [(bits + 63) // 64 * 8]


# Enough of the kernel's headers to run the collector as a program. The pipe makes a bad address an error.
KERNEL_HEADERS = """
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include "types.h"
typedef uint8_t u8; typedef uint16_t u16; typedef uint32_t u32; typedef uint64_t u64, __be64;
#define be64_to_cpu __builtin_bswap64
#define DIV_ROUND_UP(n, d) (((n) + (d) - 1) / (d))
#define IS_ENABLED(option) 0
#define LIST_POISON1 ((void *)0x100)
#define LIST_POISON2 ((void *)0x122)
#define arch_spin_is_locked(lock) ((lock)->value != 0)
static inline long copy_from_kernel_nofault(void *to, const void *from, size_t size)
{
    int ends[2];
    long failed = pipe(ends) || syscall(SYS_write, ends[1], from, size) != size ||
                  read(ends[0], to, size) < 0;
    close(ends[0]), close(ends[1]);
    return failed;
}
"""
COLLECT = """
#include "ctracer_module.h"
struct list_head nodes[40];
struct hlist_node node;
struct sock sk = { -5, { 7, 0x901f, 9, -3 }, -1234567890123, OFF, (void *)0xabc, "", { -2 }, { { 3 } }, { 1 },
                   .broken = { (void *)8, (void *)8 }, .chain = { &node }, .big = 0xfedcba9876 };
static void ring(struct list_head *last, struct list_head *more, int count)
{
    struct list_head *head = last;
    for (int i = 0; i < count; last = &more[i++])
        last->next = &more[i], more[i].prev = last;
    last->next = head, head->prev = last;
}
int main(void)
{
    static u64 state[32], scratch[32];
    struct ctracer_source good = { (unsigned long)&sk }, bad = { 8 };
    ring(&sk.queue, nodes, 38), ring(&sk.wait.head, nodes + 38, 2), node.pprev = &sk.chain.first;
    ctracer_collect(&good, state), ctracer_collect(&bad, scratch);
    fwrite(state, 1, ctracer_state_size, stdout);
    return good.faulted || !bad.faulted;
}
"""


def test_values_go_from_the_struct_to_the_text():
    ctracer("--fields=*", kernel(SOCK), "sock")
    Path("linux").mkdir()
    Path("types.h").write_text(TYPES.replace("} some_state;", "};"))
    Path("all.h").write_text(KERNEL_HEADERS)
    for name in "kernel", "types", "list", "spinlock", "uaccess":
        Path(f"linux/{name}.h").write_text('#include "all.h"\n')
    build(COLLECT, f"gcc {' '.join(SANITIZER_FLAGS)} -I. -I{RUNTIME} -I{RUNTIME}/kernel ctracer_collector.c "
                   f"{RUNTIME}/kernel/ctracer_reducers.c", "collect")
    one = record(run("./collect", encoding=None, errors=None).stdout, 1)
    Path("log").write_bytes(chunk(generated_layout(), len(one), [(0, 0)], [one]))
    text = TextLog(run(build_converter(), "log").stdout)
    assert text.records[0].state == {
        "tiny": "-5", "__common.skc_state": "7", "__common.port": "8080", "__common.reuse": "9",
        "__common.sign": "-3", "wide": "-1234567890123", "mode": "-1", "data": "0xabc", "drops": "-2",
        "refs": "3", "lock": "1", "queue": "32", "broken": "-1", "chain": "1", "wait": "2",
        "half": str(0x9876 - 0x10000), "big": str(0xfedcba9876)}
    assert text.about("enum") == [["1", "TCP_ESTABLISHED"], ["7", "TCP_CLOSE"],
                                  ["-1", "OFF"], ["0", "SLOW"], ["1", "FAST"]]


@pytest.mark.parametrize("patterns, expected", [
    ("skc_state,w*", ["__common.skc_state", "wide", "wait"]),
    ("__common,!port", ["__common.skc_state", "__common.reuse", "__common.sign"]),
    ("data", ["data"]),
    ("!tiny", NUMBERS[1:]),
])
def test_fields_select_a_view(patterns, expected):
    ctracer("--fields", patterns, kernel(SOCK), "sock")
    assert list(fields()) == expected


def test_naming_values_keeps_old_logs_readable():
    ctracer(kernel(SOCK), "sock")
    before = generated_layout()
    ctracer("--enums=tiny=FAST,half=mode", "vmlinux", "sock")
    assert [fields()[name][0] for name in ("tiny", "half", "wide")] == ["enum", "enum", "integer"]
    assert generated_layout() == before
    ctracer("--fields=tiny", "vmlinux", "sock")
    assert generated_layout() != before


# ---- The probes ----

def test_methods_are_the_functions_that_take_a_pointer():
    ctracer(kernel(SMALL + f"""typedef struct s s_t, *handle;
        void plain(struct s *p) {TOUCH}
        int constant(const struct s *const p) {{ return p->b; }}
        void named(handle p) {{ p->b++; }}
        void twice(struct s **p) {{ (*p)->a++; }}
        int by_value(struct s p) {{ return p.a; }}
        struct s *returns(s_t value) {{ return 0; }}"""), "s")
    assert lines("s.functions") == ["constant", "named", "plain"]
    for name in "struct s", "s_t":
        ctracer("-d", "other", "vmlinux", name)
        assert lines(f"other/{name.split()[-1]}.functions") == lines("s.functions")


@pytest.mark.parametrize("compiler", ["gcc", "clang", "clang --target=aarch64-linux-gnu -fuse-ld=lld"])
def test_the_pointer_is_taken_from_where_the_abi_puts_it(compiler):
    ctracer(kernel(SMALL + """struct pair { long a, b; }; struct big { long a[4]; };
        void third(int a, long b, struct s *p) { p->a = a + b; }
        void after_pair(struct pair a, struct s *p) { p->a = a.b; }
        struct big hidden(struct s *p) { return (struct big){ p->a }; }
        void eighth(long a, long b, long c, long d, long e, long f, long g, struct s *p) { p->a = g; }
        """, compiler), "s")
    assert {label: probe[2] for label, probe in probes().items()} == {
        "third": 2, "after_pair": 2, "eighth": 7, "hidden": 0 if "aarch64" in compiler else 1}


def test_a_clone_has_the_pointer_in_another_register():
    ctracer(kernel(SMALL + """struct s *volatile sink;
        static KEEP void moved(int same, struct s *p) { p->a += same; sink = p; }
        static KEEP int gone(struct s *p) { return p->a * 3; }
        int caller(void) { moved(5, sink); moved(5, sink); return gone(sink); }"""), "s")
    assert {label: probe[2] for label, probe in probes().items()} == {"moved.constprop.0": 0}
    assert "pointer" in skipped()["gone.isra.0"]


def two_units():
    shared = SMALL + """__attribute__((weak, cold)) void start(void) {}
        static __attribute__((noipa, used)) void twin(struct s *p) """ + TOUCH
    build(shared + "void only_b(struct s *p) { p->b--; }", "gcc -O2", "b.o")
    return kernel(shared + "void only_a(struct s *p) { p->b++; }", "gcc b.o", "a")


def test_statics_of_one_name_each_get_their_probe():
    ctracer(two_units(), "s")
    assert lines("s.functions") == ["only_a", "only_b", "twin@a.c", "twin@b.c"]
    table = symbols("a")
    reached = set()
    for label, (anchor, offset, _) in probes().items():
        [base] = [address for name, address in table if name == anchor]
        reached.add((label.partition("@")[0], base + offset))
    assert reached == {symbol for symbol in table if symbol[0] in ("only_a", "only_b", "twin")}


def test_functions_and_the_blacklist_narrow_the_probes():
    ctracer("--functions=only_*,!*_b", two_units(), "s")
    assert lines("s.functions") == ["only_a"]
    Path("units").write_text("a.c\n")
    ctracer("-C", "units", "a", "s")
    assert lines("s.functions") == ["only_b", "twin"]
    assert "blacklisted" in skipped()["only_a"]


def test_a_blacklist_line_or_a_flag_without_effect_gets_a_remark():
    idle = ["b", "b.o", "B.C", "b.c # crashes"]
    Path("old,new").write_text("\n".join(["a.c", *idle]))
    said = ctracer("-d", "first", "-d", ".", "-C", "old,new", two_units(), "s").stderr
    assert re.findall("line '(.*)' matches no compile unit", said) == idle
    assert "-d first is ignored" in said and lines("s.functions") == ["only_b", "twin"]


def test_the_path_of_a_list_may_have_commas():
    Path("x,y").write_text("only_a")
    ctracer("--functions=file://x,y,only_b", two_units(), "s")
    assert lines("s.functions") == ["only_a", "only_b"]


def test_a_failed_write_leaves_the_earlier_tracer_whole():
    ctracer("-d", "out", kernel(SOCK), "sock")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    room = len(before[Path("out/sock.fields")])  # enough for the lists, but not for all the sources
    done = ctracer("-d", "out", "--fields=!tiny", "vmlinux", "sock", status=1,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert "File too large" in done.stderr
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_dangerous_places_get_no_probe():
    Path("kernel").mkdir()
    build(SMALL + "void reserve(struct s *p) " + TOUCH, "gcc -O2", "kernel/relay.o")
    ctracer(kernel(SMALL + f"""
        __attribute__((section(".init.text"))) void early(struct s *p) {{ p->a = 1; }}
        __attribute__((section(".noinstr.text"))) void bare(struct s *p) {{ p->a = 2; }}
        asm(".section .text.folded, \\"ax\\"; __kprobes_text_start: .section .text.folded_end, \\"ax\\";"
            "__kprobes_text_end: nop; .text");
        __attribute__((section(".text.folded"))) void folded(struct s *p) {{ p->a = 3; }}
        void __SCT__tp_func_x(struct s *p) {{ p->a = 4; }}
        void __switch_to(struct s *p) {{ p->a = 5; }}
        static inline __attribute__((always_inline)) void inlined(struct s *p) {TOUCH}
        __attribute__((cold, noipa)) void rare(void) {{}}
        void split(struct s *p) {{ if (p->b) {{ rare(); p->b = 9; rare(); }} inlined(p); }}
        """, "gcc kernel/relay.o"), "s")
    assert lines("s.functions") == ["split"]
    reasons = {"early": "init", "bare": "keeps probes out", "folded": "keeps probes out",
               "reserve": "handlers", "__SCT__tp_func_x": "trampoline", "__switch_to": "stacks",
               "inlined": "inlined", "split.cold": "cold"}
    assert skipped().keys() == reasons.keys()
    for name, reason in reasons.items():
        assert reason in skipped()[name]


def test_modules_are_probed_by_their_own_symbols():
    kernel(SMALL + "void core(struct s *p) " + TOUCH)
    Path("drivers/net").mkdir(parents=True)
    build(SMALL + """struct own { int x; };
        void first(struct own *o) { o->x++; }
        void second(struct s *p) """ + TOUCH,
          "gcc -O2 -r -nostdlib -Wl,--build-id", "drivers/net/my-card.ko")
    ctracer("-D", "drivers", "-r", "-g", "my*.ko", "vmlinux", "s")
    offsets = dict(symbols("drivers/net/my-card.ko"))
    assert probes() == {"core": ("core", 0, 0), "second": ("my_card:first", offsets["second"], 0)}
    for path in "vmlinux", "drivers/net/my-card.ko":
        identity = re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]
        assert identity in Path("ctracer_methods.c").read_text().replace("\\x", "")
    ctracer("vmlinux", "drivers/net/my-card.ko", "own")
    assert lines("own.functions") == ["first"]
    assert "add -r" in ctracer("-D", "drivers", "vmlinux", "s", status=1).stderr


def test_odd_names_stay_text():
    source = SMALL + '#line 1 "we\\"ird:*/??/.c"\nvoid caf\u00e9$(struct s *p) ' + TOUCH
    ctracer(kernel(source), "s")
    Path("log").write_bytes(chunk(generated_layout(), 72, [(0, 0)], []))
    [function] = TextLog(run(build_converter(), "log").stdout).about("function")
    assert function[0] == "caf%C3%A9%24" and function[2].endswith("we%22ird%3A%2A/%3F%3F/.c")


# ---- Refusals ----

@pytest.mark.parametrize("arguments, message", [
    (["vmlinux", "sokc"], "pahole --sizes vmlinux"),
    (["vmlinux", "mode"], "not a struct"),
    (["vmlinux", "common"], "no function takes"),
    (["sock", "./vmlinux"], "comes after the files"),
    (["absent", "sock"], "absent"),
    (["--fields=nope", "vmlinux", "sock"], "'nope' matches no field"),
    (["--functions=nope", "vmlinux", "sock"], "'nope' matches no function"),
    (["--functions=!*", "vmlinux", "sock"], "sock.skipped says why"),
    (["--enums=tiny=NOPE", "vmlinux", "sock"], "NOPE"),
    (["-C", "absent", "vmlinux", "sock"], "absent"),
    (["vmlinux", "./vmlinux", "sock"], "name only one"),
    (["-d", "vmlinux/x", "vmlinux", "sock"], "Not a directory"),
])
def test_refusals_say_why(arguments, message):
    kernel(SOCK)
    assert message in refusal(*arguments)


def test_unfit_kernels_are_refused():
    run("strip", kernel(SOCK))
    assert "apt install linux-image" in refusal("vmlinux", "sock")
    assert "x86-64 and arm64" in refusal(kernel(SOCK, "gcc -m32"), "sock")
    assert "--build-id" in refusal(build(SOCK), "sock")
    program = build(SOCK, "gcc -nostdlib -static -Wl,--build-id,-e0", "program")
    assert "program: not a Linux kernel" in refusal(program, "sock")
    assert "ctracer vmlinux sock" in refusal("vmlinux", status=64)


@pytest.mark.parametrize("words, message", [
    ([], "make CLASS=sock"),
    (["CLASS=sock", "KDIR=absent"], "modules_prepare"),
    (["CLASS=sock", "KDIR=headers"], "linux-image-9.9-test-dbg"),
    (["CLASS=sock", "KDIR=headers", "VMLINUX=other"], "is Linux 5.10.0, but the headers are for 9.9-test"),
    (["CLASS=sokc", "KDIR=headers", "VMLINUX=vmlinux"], "pahole --sizes"),
    (["CLASS=sock", "KDIR=headers", "VMLINUX=vmlinux", "MODULES=nope"], "no module 'nope'"),
    (["callgraphs"], "make CLASS=STRUCT"),
    (["load"], "make CLASS=STRUCT"),
])
def test_make_names_the_cure(words, message):
    for path in RUNTIME / "Makefile", RUNTIME / "ctracer-steps", BUILD / "ctracer":
        Path(path.name).symlink_to(path)
    Path("headers/include/generated").mkdir(parents=True)
    Path("headers/include/generated/utsrelease.h").write_text('#define UTS_RELEASE "9.9-test"\n')
    Path("other").write_text("Linux version 5.10.0 (builder)")
    kernel(SOCK)
    assert message in run("make", *words, status=2).stderr


@pytest.mark.parametrize("directory, is_refused", [
    *((f"a{sign}b", True) for sign in " \t\n'\"()=;&%*:,#$`\\"), ("a-b_c.d+e@\u00e9", False)])
def test_make_refuses_a_path_that_kbuild_takes_apart(directory, is_refused):
    Path(directory).mkdir()
    done = run(RUNTIME / "ctracer-steps", "module", cwd=directory, env={"CLASS": "s", "KDIR": "absent"}, status=1)
    assert ("cannot build modules in a path" in done.stderr) == is_refused
