"""Attribution where the traced programs of test_attribution.py do not reach: skid, addresses, special memory."""

import re
import struct
from pathlib import Path

import pytest

from support.accesses import (ARM64, ATOMIC, IN_FRAME, PID, READ, THREAD_LOCAL, WRITE, X86_64, Functions, Machine,
                              driver_lines, rows_of, sample_every_instruction)
from support.commands import run
from support.perf_data import (ADDR, DATA_SRC, EXACT, IP, PERIOD, RAW, REGS_USER, TID, TIME, USER, WEIGHT, Event,
                               PerfData, symbols_of)

BASE, HEAP = 0x10000000, 0x70000000
ARM = "clang --target=aarch64-linux-gnu -fuse-ld=lld"


def link(source, compiler="gcc -O2", *more, kind="-fPIC -shared"):
    Path("subject.c").write_text(source)
    run(*compiler.split(), *kind.split(), "-g", "-w", "-nostdlib", "-fno-stack-protector", "-Wl,--build-id",
        "subject.c", *more, "-o", "subject")
    return "subject"


def accesses_by_function(path, machine=X86_64, base=BASE):
    functions, found = Functions(path), {}
    for row in sample_every_instruction(path, machine, base):
        found.setdefault(functions.at(row.address), []).append(row)
    return found


def members(rows):
    return {row.member for row in rows if row.outcome == "member"}


THREAD_DATA = """
struct counts { long pad, hits, misses[4]; };
__thread char first[24] = { 1 };
__thread struct counts own;
static __thread struct counts hidden, unused __attribute__((used));
void count(long i) { own.hits++; hidden.misses[i]++; }
long total(void) { return hidden.pad; }
"""


@pytest.mark.parametrize("compiler, kind", [
    ("gcc -O2", "-static"), ("gcc -O0", "-static"), ("gcc -O2", "-fPIC -shared"), ("clang -O2", "-fPIC -shared"),
    ("gcc -O2 -ftls-model=initial-exec", "-fPIC -shared"), ("gcc -O2 -mtls-dialect=gnu2", "-fPIC -shared"),
    (ARM + " -O2", "-static"), (ARM + " -O2", "-fPIC -shared")])
def test_thread_local_variables_in_every_model(compiler, kind):
    rows = accesses_by_function(link(THREAD_DATA, compiler, kind=kind), ARM64 if ARM in compiler else X86_64,
                                BASE * ("shared" in kind))["count"]
    assert {(row.member, row.variable) for row in rows if row.outcome == "member"} == {
        ("counts.hits", "own"), ("counts.misses[]", "hidden")}
    assert all(row.flags & THREAD_LOCAL for row in rows if row.outcome == "member")


FRAMES = """
struct pair { long first, second, third; };
void use(void *);
long local(long n) { struct pair pair; pair.second = n; use(&pair); return pair.third; }
long aligned(long n) { _Alignas(64) struct pair pair; pair.second = n; use(&pair); return pair.third; }
long dynamic(long n) { struct pair pair; char bytes[n]; pair.second = n; use(bytes); use(&pair); return pair.third; }
long scalar(long n) { use(&n); return n; }
long filled(void) { struct pair *found; use(&found); return found->first; }
"""


@pytest.mark.parametrize("compiler", ["gcc -O0", "gcc -O2", "clang -O0", "clang -O2", "gcc -O2 -m32", ARM + " -O2"])
def test_structs_in_the_frame_have_members_and_the_rest_is_stack(compiler):
    machine = ARM64 if ARM in compiler else Machine("i686", 0, 0) if "-m32" in compiler else X86_64
    found = accesses_by_function(link(FRAMES, compiler), machine)
    for function in ["local", "aligned", "dynamic"]:
        assert members(found[function]) == {"pair.second", "pair.third"}, function
        assert all(row.flags & IN_FRAME for row in found[function] if row.outcome == "member")
    assert {row.outcome for row in found["scalar"]} == {"stack", "no_access"}
    assert members(found["filled"]) == {"pair.first"}


def test_structs_of_one_name_are_told_apart_by_unit():
    for name, member in [("one", "count"), ("two", "weight")]:
        Path(f"{name}.c").write_text(f"struct state {{ long {member}; }};\nstruct context {{ struct state *state; }};\n"
                                     f"long {name}(struct context *context) {{ return context->state->{member}; }}\n")
    found = accesses_by_function(link("", "gcc -O2", "one.c", "two.c"))
    assert members(found["one"]) == {"context.state", "state.count"}
    assert members(found["two"]) == {"context.state", "state.weight"}


def test_each_unknown_has_its_reason():
    found = accesses_by_function(link("""
        struct head { long kind; }; struct opaque; struct other { int a, b; };
        long total;
        long untyped_pointer(void *p) { return *(long *)p; }
        long outside_type(struct head *p) { return ((long *)p)[1]; }
        long undefined_type(struct opaque *p) { return ((long *)p)[2]; }
        int variable_offset(struct other *p, long i) { return ((int *)p)[i]; }
        long not_in_struct(long *p) { return *p + total; }
        long conflict(struct head *p, struct other *q, int n) { return *(n ? (long *)p : (long *)q); }
        __asm__(".text; .type no_debug_info, @function; no_debug_info: mov (%rdi), %rax; ret; .size no_debug_info, 4");
        """))
    for function, rows in found.items():
        assert not function or {row.reason for row in rows if row.outcome in ("unknown", "member")} == {function}
    assert len(set(found) - {None}) == 7


class Subject:
    """A library, and a profile of it in which instructions are picked by their text."""

    SOURCE = """
    struct link { long rx, tx; int lock; struct link *next; };
    struct note { long first, second; int third; };
    struct link shared;
    long receive(struct link *link) { return link->tx; }
    struct link *advance(struct link *link) { return link->next; }
    long read_note(struct note *note) { return note->second; }
    void take(int *lock) { __atomic_exchange_n(lock, 1, 5); }
    long word(long *at) { return *at; }
    long pool_alloc(long *at) { return *at + 1; }
    void unlinked(struct link *link) { if (__builtin_expect(!!link->next, 0)) take(&shared.lock); }
    void both(struct link *link, struct note *note, long n)
    {
        do { link->rx = n; __atomic_fetch_add(&note->third, 1, 5); } while (--n);
        link->tx = 0;
    }
    """

    def __init__(self, event):
        self.listing = run("objdump", "-d", "--no-show-raw-insn", link(self.SOURCE)).stdout
        self.profile = PerfData(event)
        self.profile.load(PID, "subject", BASE)

    def address(self, function, text="%rdi"):
        """Of the first instruction of the function that has the text, and of the next one."""
        lines = re.findall(r"^ +(\w+):\t(.*)", self.listing.partition(f"<{function}>:")[2], re.M)
        index = next(i for i, (_, line) in enumerate(lines) if text in line)
        return int(lines[index][0], 16), int(lines[index + 1][0], 16)

    def timer(self, function, text="%rdi", rdi=0, rsi=0, rax=0):
        ip = BASE + self.address(function, text)[1]
        self.profile.sample(PID, ip, registers=[rax, 0, 0, 0, rsi, rdi, 0, 0, ip] + [0] * 8)

    def exact(self, function, address, **more):
        self.profile.sample(PID, BASE + self.address(function)[0], misc=USER | EXACT, address=address, **more)

    def rows(self, function, text="%rdi"):
        return [row for row in rows_of(self.profile.write()) if row.address == self.address(function, text)[0]]

    def details(self, kind):
        lines = driver_lines(self.profile.write(), env={"HEAT_DETAILS": "1"})
        return [fields[1:] for fields in lines if fields[0] == kind]


def timed():
    return Subject(Event(fields=IP | TID | TIME | PERIOD | REGS_USER, registers=X86_64.mask))


def precise():
    return Subject(Event("mem-loads", type=4, precise=2, fields=IP | TID | TIME | ADDR | WEIGHT | DATA_SRC))


def test_a_timer_charges_the_instruction_before_and_takes_the_address_from_registers():
    subject = timed()
    subject.timer("receive", rdi=HEAP)
    subject.timer("receive", rdi=HEAP)
    [row] = subject.rows("receive")
    assert (row.member, row.offset, row.flags, row.samples, row.addressed) == ("link.tx", 8, READ, 2, 2)
    assert subject.details("touch") == [[str(row.address), str(HEAP + 8), str(HEAP), "2"]]


def test_a_comparison_and_its_branch_count_as_one():
    subject = timed()
    subject.timer("unlinked", "jne", rdi=HEAP)
    assert [(row.member, row.addressed) for row in subject.rows("unlinked")] == [("link.next", 1)]


def test_a_timer_does_not_look_behind_the_start_of_a_function():
    subject = timed()
    subject.profile.sample(PID, BASE + subject.address("advance")[0])
    assert [(row.outcome, row.reason) for row in subject.rows("advance")] == [("unknown", "unknown_previous")]


@pytest.mark.parametrize("skid", [0, 1])
def test_a_probe_is_charged_to_the_probed_instruction(skid):
    """The ip of a uprobe is its address, and that of a kprobe on x86 one more."""
    subject = Subject(Event("probe:it", type=2, fields=IP | TID | TIME | RAW))
    probe = BASE + subject.address("receive")[0]
    subject.profile.sample(PID, probe + skid, raw=struct.pack("<8xQ4x", probe))
    assert [row.member for row in subject.rows("receive")] == ["link.tx"]


def test_a_tracepoint_and_a_return_probe_access_nothing():
    subject = Subject(Event("group:it", type=2, fields=IP | TID | TIME | RAW))
    ip = BASE + subject.address("receive")[0]
    for first_fields in [(7, 0), (BASE + subject.address("take")[0], ip)]:
        subject.profile.sample(PID, ip, raw=struct.pack("<8xQQ4x", *first_fields))
    assert [(row.outcome, row.samples) for row in subject.rows("receive")] == [("no_access", 2)]


def test_a_lock_is_named_by_the_object_that_others_showed():
    subject = timed()
    for function, address in [("take", HEAP + 16), ("receive", HEAP), ("take", HEAP + 16), ("take", HEAP + 4096)]:
        subject.timer(function, rdi=address)
    assert [(row.samples, row.path, row.reason, row.by_address, row.flags) for row in subject.rows("take")] == [
        (2, "lock", "", 1, READ | WRITE | ATOMIC), (1, "", "not_in_struct", 0, READ | WRITE | ATOMIC)]


def test_memory_that_was_used_again_is_named_only_in_its_time():
    def name_of_lock(*order):
        subject = precise()
        for function in order:
            subject.exact(function, HEAP + (16 if function == "take" else 8))
        return [row.member if row.path else row.reason for row in subject.rows("take")]

    assert name_of_lock("receive", "take", "receive", "read_note") == ["link.lock"]
    assert name_of_lock("receive", "read_note", "take", "read_note") == ["note.third"]
    assert name_of_lock("receive", "take", "read_note") == ["not_in_struct"]
    assert name_of_lock("receive", "read_note", "take", "receive", "read_note") == ["not_in_struct"]


def test_an_object_that_may_have_come_and_gone_must_be_seen_often():
    def name_of(function, offset, samples, rivals=0):
        """Links are known to make way for notes. One is seen now and then, before and after the access."""
        subject = precise()
        subject.exact("receive", HEAP + 4096 + 8)
        subject.exact("read_note", HEAP + 4096 + 8)
        for step in range(samples):
            subject.exact("receive", HEAP + 8, time=(1 + 2 * step) * 10 ** 7)
        for _ in range(rivals):
            subject.exact("read_note", HEAP + 8, time=6 * 10 ** 7)
        subject.exact(function, HEAP + offset, time=2 * 10 ** 7)
        return [row.path for row in subject.rows(function)]

    assert name_of("take", 16, samples=10) == name_of("take", 16, samples=10, rivals=1) == ["lock"]
    assert name_of("take", 16, samples=2) == name_of("take", 16, samples=10, rivals=2) == [""]
    assert name_of("take", 4, samples=10) == [""]


def test_an_allocator_does_not_touch_the_members_of_what_was_freed():
    subject = precise()
    for function in ["receive", "word", "pool_alloc", "receive"]:
        subject.exact(function, HEAP + 8)
    assert [row.path for function in ["word", "pool_alloc"] for row in subject.rows(function)] == ["tx", ""]


def test_latency_and_contention_are_added_up():
    subject, load, hit_in_l1, hit_modified = precise(), 2, 0x0a << 5, 0x42 << 5 | 0x10 << 19
    subject.exact("receive", HEAP + 8, weight=5, source=load | hit_in_l1)
    subject.exact("receive", HEAP + 72, weight=200, source=load | hit_modified)
    assert [(row.samples, row.latency, row.other_core) for row in subject.rows("receive")] == [(2, 205, 1)]


def test_a_stalled_atomic_has_the_store_before_it_and_its_loop():
    subject = timed()
    subject.timer("both", "lock", rdi=HEAP, rsi=HEAP + 4096)
    atomic, store = subject.address("both", "lock")[0], subject.address("both")[0]
    assert subject.details("beside") == [[str(atomic), str(store), str(HEAP), "1"]]
    assert subject.details("with") == [[str(atomic), "1", "rx", "third"]]


def test_a_machine_without_a_decoder_has_its_globals_by_address():
    path = link("struct stats { long in, out; } stats = { 1 }; long plain = 1; long get(void) { return stats.out; }",
                "clang --target=powerpc64le-linux-gnu -fuse-ld=lld")
    symbols = symbols_of(path)
    profile = PerfData(Event("mem-loads", type=4, precise=2, fields=IP | TID | TIME | ADDR | DATA_SRC), arch="ppc64le")
    profile.load(PID, path, BASE)
    for address in [BASE + symbols["stats"] + 8, BASE + symbols["plain"], HEAP]:
        profile.sample(PID, BASE + symbols["get"], misc=USER | EXACT, address=address, source=4)
    assert {(row.path, row.variable, row.reason, row.flags) for row in rows_of(profile.write())} == {
        ("out", "stats", "", WRITE), ("", "plain", "not_in_struct", WRITE), ("", "", "other_machine", WRITE)}
