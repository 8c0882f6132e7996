"""Attribution in guests: a kernel with a module, and arm64 code that really runs. scripts/test-kernels runs these."""

import re
from collections import Counter
from pathlib import Path

from support.accesses import ARM64, Truth, build_traced, rows_of
from support.commands import ROOT, items_of, real_input, run
from support.guest import compiler_for, run_in_guest
from support.seeds import FIRST_SEED, assert_no_faults


def fast_path_members(vmlinux):
    """The members of tcp_sock between the markers of its cacheline groups."""
    [layout] = items_of("pahole", "-C", "tcp_sock", vmlinux)
    found, is_inside = set(), False
    for name in (member["name"] or "" for member in layout["members"]):
        if marker := re.match("__cacheline_group_(begin|end)", name):
            is_inside = marker[1] == "begin"
        elif is_inside and name:
            found.add(name)
    return found


def test_loopback_traffic_is_reported_by_member():
    """QEMU interrupts only between blocks, unless it counts instructions. Then it samples them evenly."""
    vmlinux = Path(real_input("vmlinux-6.12"))
    run("gcc", "-O2", ROOT / "tests/programs/accesses/loopback.c", "-o", "loopback")
    out = run_in_guest("load-module tcp_bbr; pheat record -a -F 20000 -o /out/perf.data -- loopback 40000",
                       kernel="6.12", commands=["pheat"], programs=[Path("loopback")], modules=["tcp_bbr"], icount=True)
    root = next(parent for parent in vmlinux.parents if parent.name == "usr").parent
    Path("symfs").mkdir()
    Path("symfs/usr").symlink_to(root / "usr")
    Path("symfs/lib").symlink_to(f"{str(root).removesuffix('-dbg')}/lib")
    rows = rows_of(out / "perf.data", vmlinux, "symfs")
    outcomes = Counter()
    for row in rows:
        outcomes[row.outcome if row.reason != "unknown_previous" else "no_access"] += row.samples
    assert outcomes["member"] > 3 * outcomes["unknown"], outcomes
    assert {"bbr", "tcp_sock"} <= {row.type for row in rows if row.binary == "[tcp_bbr]"}
    assert "pcpu_hot.current_task" in {row.member for row in rows}

    marked = fast_path_members(vmlinux)
    sampled = {re.split(r"[.\[]", path)[0] for row in rows if row.type == "tcp_sock" for path in row.path.split("|")}
    print(f"{outcomes}; {len(marked & sampled)} of the {len(marked)} members in cacheline groups were sampled")
    assert len(marked & sampled) > len(marked) / 2


def test_arm64_members_are_those_that_the_program_accessed():
    programs = [build_traced(FIRST_SEED, [*compiler_for("arm64", "c++"), level], True, f"traced{level}")
                for level in ["-O0", "-O2"]]
    out = run_in_guest("\n".join(f"{name} > /out/{name}" for name in programs), kernel="arm64",
                       programs=[Path(name) for name in programs])
    for name in programs:
        truth = Truth(name, (out / name).read_text(), ARM64)
        for kind, least in {"exact": 0.9, "timer": 0.9, "address": 0.98}.items():
            verdicts, faults = truth.judge(kind)
            print(name, kind, verdicts)
            assert_no_faults(faults)
            assert verdicts["named"] / verdicts.total() >= least
