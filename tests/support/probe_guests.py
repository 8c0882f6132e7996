"""pprobe in a guest: one script for every kernel, and what must come of it."""

import collections
import json
import re
from pathlib import Path

from .commands import ROOT, command, run
from .guest import compiler_for, run_in_guest
from .probes import build_targets, define_each, known_cases

FOREIGN = ["p:other/theirs vfs_write", "p:probe/vfs_llseek vfs_llseek"]

SCRIPT = r"""
T=/sys/kernel/tracing
try() { name=$1; shift; status=0; "$@" >/out/$name.out 2>/out/$name.err || status=$?; echo $status >/out/$name.status; }
for line in $FOREIGN; do echo "$line" | tr , ' ' >>$T/kprobe_events; done
load-module veth

try kernel pprobe -a 'vfs_getname=$GETNAME pathname=result->name:string' -a $ICMP -a 'do_sys_openat2%return $retval'
try malloc pprobe -x $LIBC malloc bytes
try module pprobe -m /work/veth.ko 'veth_xmit dev->name:string skb->len'
try btf pprobe -k /sys/kernel/btf/vmlinux 'by_btf=do_sys_openat2 filename:ustring how->flags'
try c pprobe -x target_c $C_CASES
try cxx pprobe -x target_cxx $CXX_CASES
try taken pprobe -x allocating probe:vfs_llseek=main
try numbered pprobe -x allocating -f probe:vfs_llseek=main
try list pprobe -l 'vfs_getname | other:*'

ip link add near type veth
ip link set near up
ip link set veth0 up
ip address add 192.0.2.1/24 dev near
echo 4096 >$T/buffer_size_kb
for group in $T/events/probe $T/events/probe_*; do echo 1 >$group/enable; done
cat /a/path/that/is/not/there 2>/dev/null || true
ping -c 1 127.0.0.1 >/dev/null
arping -c 1 -w 1 -I near 192.0.2.1 >/dev/null || true
./allocating; ./target_c; ./target_cxx
try busy pprobe -d probe:vfs_getname
echo 0 >$T/events/enable
cp $T/trace /out/trace
perf record -q -e probe:vfs_getname -o perf.data cat /seen/by/perf 2>/dev/null || true
perf script -i perf.data >/out/perf || true

try unprivileged su -s /bin/sh nobody -c "$(which pprobe) vfs_read"
try looking su -s /bin/sh nobody -c "$(which pprobe) -x $LIBC -D 'malloc bytes'"
try other_build pprobe -m /work/other.ko veth_xmit
try delete pprobe -d '* & !vfs_llseek'
cat $T/kprobe_events $T/uprobe_events >/out/left
umount $T
umount /sys/kernel/debug/tracing /sys/kernel/debug || true
try unmounted pprobe -l
mount -t tracefs nodev $T
mount -t securityfs none /sys/kernel/security
echo confidentiality >/sys/kernel/security/lockdown
try locked pprobe -x allocating main
"""
ALLOCATING = "#include <stdlib.h>\nint main(void) { void *volatile block = malloc(54321); free(block); }\n"


def fetched(*words):
    return Path(run(ROOT / "scripts/fetch-input", *words, timeout=None).stdout.strip())


def libc_for(kernel):
    """The path of the guest's C library, and its debug file with the place where that is sought."""
    if kernel == "arm64":
        debug_root = fetched("arm64-sysroot")
        path = "/lib/aarch64-linux-gnu/libc.so.6"
        library = debug_root / path[1:]
    else:
        path = library = "/lib/x86_64-linux-gnu/libc.so.6"
        debug_root = Path("/")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", library).stdout)[1]
    debug = f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
    return path, (debug_root / debug[1:], debug)


def other_build_of(module):
    data = Path(module).read_bytes()
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", run("readelf", "-n", module).stdout)[1])
    Path("other.ko").write_bytes(data.replace(build_id, build_id[::-1]))
    return Path("other.ko").resolve()


def points_in(vmlinux):
    """The last line of getname_flags() that has its result, and an early one of icmp_rcv(). They move with versions."""
    report = json.loads(command("pprobe", "-k", vmlinux, "--json", "-Lgetname_flags", "-Licmp_rcv", status=None).stdout)
    getname, icmp = ([f"{item['function']}:{line['number']}" for line in item["lines"] if line["probeable"]]
                     for item in report["items"])
    sites = json.loads(command("pprobe", "-k", vmlinux, "--json", *(f"-V{point}" for point in getname[-3:])).stdout)
    return next(site["point"] for site in sites["items"] for variable in site["variables"]
                if (variable["name"], variable["fetched_by"]) == ("result", "tracefs")), icmp[3]


class Outcome:
    def __init__(self, directory):
        self.directory = directory
        self.hits = collections.defaultdict(list)
        for event, values in re.findall(r"\d: (\w+): \(.*?\) ?(.*)", self.text("trace")):
            self.hits[event].append(dict(re.findall(r'(\w+)=(".*?"|\S+)', values)))

    def text(self, name):
        return (self.directory / name).read_text(errors="replace")

    def output(self, name):
        assert self.text(f"{name}.status") == "0\n", self.text(f"{name}.err")
        return self.text(f"{name}.out")

    def complaint(self, name):
        assert self.text(f"{name}.status") == "1\n", self.text(f"{name}.err")
        return self.text(f"{name}.err")


def probe_in_guest(kernel):
    """Returns the outcome, and the known cases that were added."""
    programs = build_targets(compiler_for(kernel), compiler_for(kernel, "c++"), "-O2")
    run(*compiler_for(kernel), "-xc", "-", "-o", "allocating", input=ALLOCATING)
    words, cases = {"c": "", "c++": ""}, {}
    for language, program in programs.items():
        own = [case for case in known_cases() if case.language == language]
        for case, answer in zip(own, define_each(["-x", program], [f"{case.point} {case.expression}" for case in own])):
            if isinstance(answer, list):
                words[language] += f" -a 'case{len(cases)}={case.point} {case.expression}'"
                cases[f"case{len(cases)}"] = case
    vmlinux = fetched(f"vmlinux-{kernel}")
    getname, icmp = points_in(vmlinux)
    module = next(vmlinux.parents[1].glob("lib/modules/*/kernel/drivers/net/veth.ko"))
    libc, debug_file = libc_for(kernel)
    script = SCRIPT.replace("$FOREIGN", " ".join(line.replace(" ", ",") for line in FOREIGN)).replace("$LIBC", libc)
    script = script.replace("$C_CASES", words["c"]).replace("$CXX_CASES", words["c++"])
    script = script.replace("$GETNAME", getname).replace("$ICMP", icmp)
    paths = [*programs.values(), Path("allocating").resolve()]
    script = "".join(f"ln -s {path} .\n" for path in paths) + script
    return Outcome(run_in_guest(script, kernel=kernel, commands=["pprobe"], programs=["perf", *paths], modules=["veth"],
                                files=[module, other_build_of(module), debug_file], vmlinux=True, timeout=2400)), cases


def check_values(outcome, cases):
    hits = outcome.hits
    assert "  probe:vfs_getname    (on getname_flags:" in outcome.output("kernel")
    assert {"pathname": '"/a/path/that/is/not/there"'} in hits["vfs_getname"]
    icmp = re.search(r"probe:(icmp_rcv_L\d+)", outcome.output("kernel"))[1]
    assert len(hits[icmp]) == 2  # the request and the reply
    assert "probe_libc:malloc" in outcome.output("malloc") and hits["malloc"].count({"bytes": "54321"}) == 1
    assert outcome.output("module") and {"name": '"near"', "len": "42"} in hits["veth_xmit"]
    assert {"arg1": "-2"} in hits["do_sys_openat2__return"]
    assert outcome.output("btf") and '"/a/path/that/is/not/there"' in [hit["filename"] for hit in hits["by_btf"]]
    assert 'pathname="/seen/by/perf"' in outcome.text("perf")
    assert outcome.output("c") and outcome.output("cxx") and len(cases) >= 38
    for event, case in cases.items():
        values = [value.strip('"') for name in hits if re.fullmatch(rf"{event}(_\d+)?", name)
                  for hit in hits[name] for value in hit.values()]
        assert sorted(values) == sorted(value.strip('"') for value in case.values), case


def check_manners(outcome):
    assert "exists already" in outcome.complaint("taken") and "probe:vfs_llseek_1 " in outcome.output("numbered")
    listing = outcome.output("list")
    assert re.search(r"  probe:vfs_getname +\(on getname_flags:\d+@\S*fs/namei.c with pathname\)", listing)
    assert re.search(r"  other:theirs +\(on vfs_write@", listing) and ":case" not in listing
    assert "is in use" in outcome.complaint("busy")
    assert "root" in outcome.complaint("unprivileged") or "sudo" in outcome.complaint("unprivileged")
    assert re.fullmatch(r"p:probe_libc/malloc \S+ bytes=%(di|x0):u64\n", outcome.output("looking"))
    assert "build ID differs" in outcome.complaint("other_build")
    assert "Removed event: probe:vfs_getname\n" in outcome.output("delete")
    assert outcome.text("left").splitlines() == FOREIGN
    assert "lockdown" in outcome.complaint("locked")
    assert "mount -t tracefs" in outcome.complaint("unmounted")
