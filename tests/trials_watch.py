"""pprobe --watch on the kernels that CI does not boot, with more compilers, and in the kernel with its DWARF."""

import collections
import re
from pathlib import Path

import pytest

from support import real_input, run
from support.guest import compiler_for, run_in_guest
from support.random_probes import SUPPORT, Program
from support.seeds import each_seed, generator
from support.watching import PRELUDE, Batch, records, values, wrong_ones
from test_watch import check_watching, count_right, known_batches


@pytest.mark.parametrize("kernel", ["6.12", "arm64"])
def test_programs(kernel):
    check_watching(kernel)


def watch_all(batches):
    return run_in_guest(PRELUDE + "".join(batch.script for batch in batches), commands=["pprobe"],
                        programs=[batch.program for batch in batches])


def test_no_known_case_is_wrong():
    builds = [known_batches(c + level, [c], [cxx], level)
              for c, cxx in [("gcc", "g++"), ("clang", "clang++")] for level in ("-O0", "-O2")]
    out = watch_all([batch for build in builds for batch in build])
    assert min(count_right(build, out) for build in builds) >= 35


def random_batch(name, random, compiler):
    program, expected = Program(random), collections.defaultdict(list)
    Path("program.c").write_text(program.text)
    Path("support.c").write_text(SUPPORT)
    run(compiler, "-w", "-fwrapv", "-DTELL", "program.c", "support.c", "-o", "teller")
    run(compiler, "-w", "-fwrapv", "-g", "-O2", "program.c", "support.c", "-o", name)
    for line in run("./teller").stdout.splitlines():
        number, value = line.split()
        expected[" ".join(program.requests[int(number)])].append(value)
    return Batch(name, Path(name).resolve(), expected)


@each_seed
def test_no_value_of_a_random_program_is_wrong(seed):
    batches = [random_batch(f"{compiler}{number}", generator(seed, number), compiler)
               for compiler in ("gcc", "clang") for number in range(2)]
    out = watch_all(batches)
    for batch in batches:
        verdicts = batch.verdicts(out)
        print(batch.name, collections.Counter(verdicts.values()))
        assert wrong_ones(verdicts) == [] and "right" in verdicts.values()


KERNEL_SCRIPT = PRELUDE + """
try kernel pprobe --watch --json --max_stack=40 -a "vfs_getname=getname_flags:$GETNAME pathname=result->name:string" \
    -a "icmp=icmp_rcv:$ICMP skb->dev->name init_task.pid skb->dev->netdev_ops->ndo_start_xmit:symbol" \
    -a 'tcp_v4_connect *sk' -a 'tcp_v4_connect%return $retval' -- \
    sh -c 'ping -c 1 127.0.0.1 >/dev/null; cat /no/such/file; nc 127.0.0.1 9'
try malloc pprobe --watch --json -x $LIBC malloc bytes -- allocate
insmod /modules/dummy.ko numdummies=3
try module pprobe --watch --json -m /work/dummy.ko dummy_setup numdummies dummy_link_ops.kind:string -- \
    ip link add other type dummy
cat $T/kprobe_events $T/uprobe_events >/out/events
"""


@pytest.mark.parametrize("kernel, getname_line, icmp_line", [("6.1", 72, 42), ("6.12", 81, 42), ("arm64", 72, 42)])
def test_the_kernel_a_module_and_libc(kernel, getname_line, icmp_line):
    Path("allocate.c").write_text("#include <stdlib.h>\nint main(void) { return !malloc(12345); }\n")
    run(*compiler_for(kernel), "allocate.c", "-o", "allocate")
    root = real_input("arm64-sysroot") if kernel == "arm64" else Path("/")
    libc = Path("/lib", "aarch64-linux-gnu" if kernel == "arm64" else "x86_64-linux-gnu", "libc.so.6")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", root / libc.relative_to("/")).stdout)[1]
    debug_file = Path(f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    module = next(real_input(f"vmlinux-{kernel}").parents[1].rglob("dummy.ko"))
    out = run_in_guest(f"GETNAME={getname_line} ICMP={icmp_line} LIBC={libc}\n" + KERNEL_SCRIPT, kernel=kernel,
                       commands=["pprobe"], programs=[Path("allocate")], vmlinux=True, modules=["dummy"],
                       files=[module, (root / debug_file, f"/{debug_file}")])

    hits, _ = records(out, "kernel")
    assert values(hits, "vfs_getname").count(["/no/such/file"]) == 1
    assert values(hits, "icmp") == [["lo", 0, "loopback_xmit"]] * 2
    chain = [frame["symbol"] for hit in hits if hit["event"] == "icmp" for frame in hit["chain"]]
    assert chain[0] == "icmp_rcv" and "ip_local_deliver_finish" in chain
    ((sock,),) = values(hits, "tcp_v4_connect")
    assert (sock["__sk_common"]["skc_family"], sock["__sk_common"]["skc_state"], sock["sk_protocol"]) == (2, 7, 6)
    assert values(hits, "tcp_v4_connect__return") == [[0]]
    assert values(records(out, "malloc")[0], "malloc").count([12345]) == 1
    assert values(records(out, "module")[0], "dummy_setup") == [[3, "dummy"]]
    assert (out / "events").read_text() == ""
