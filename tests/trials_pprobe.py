"""Long trials of pprobe, in which a kernel is the judge. scripts/test-kernels runs them."""

import json
import re
from pathlib import Path

import pytest

from support.commands import command, real_input
from support.guest import run_in_guest
from support.probe_guests import check_manners, check_values, probe_in_guest
from support.seeds import each_seed, generator

INLINED = ["list_del", "skb_headlen", "dst_output", "kref_put", "sock_hold", "mapping_gfp_mask", "spin_lock_bh"]
SCRIPT = r"""
T=/sys/kernel/tracing
touch /out/refused
while read -r line; do
    printf '%s\n' "$line" >>$T/kprobe_events || { printf '%s\n' "$line"; tail -n 3 $T/error_log; } >>/out/refused
done <definitions
cat entries >>$T/kprobe_events
echo 16384 >$T/buffer_size_kb
httpd -p 127.0.0.1:8080 -h /work
echo 1 >$T/events/entries/enable
for turn in 1 2 3; do
    wget -q -O page http://127.0.0.1:8080/definitions; ping -c 1 127.0.0.1; ls -lR /bin
done >/dev/null
echo 0 >$T/tracing_on
cp $T/trace /out
"""


@pytest.mark.parametrize("kernel", ["6.12", "arm64"])
def test_events_fire_with_the_right_values(kernel):
    outcome, cases = probe_in_guest(kernel)
    check_values(outcome, cases)
    check_manners(outcome)


def ask(vmlinux, requests, *options):
    done = command("pprobe", "-k", vmlinux, "--json", *options, *(f"-D{request}" for request in requests),
                   status=None, timeout=None)
    assert done.returncode in (0, 1)
    return json.loads(done.stdout)["items"], done.stderr


def random_requests(random, functions):
    """1,000 requests, some for each function, since they then share the search for it."""
    requests = [f"{name} $params" for name in INLINED]
    while len(requests) < 1000:
        name = random.choice(functions)
        requests += [f"{name} $params", f"{name}%return $retval", f"{name}+{random.randrange(80)} %sp",
                     *(f"{name}:{line} $vars" for line in random.sample(range(2, 14), 3))]
    return requests[:1000]


def entries_with_arguments(random, vmlinux):
    """Definitions that fetch each parameter twice: as DWARF says, and as the kernel's $argN."""
    events, remarks = ask(vmlinux, ["entries:at=[tiv][cpf][ps_]* $params"], "--no-inlines")
    incomplete = set(re.findall(r"pprobe: (\S+): left out", remarks))
    whole = [event for event in events if event["point"] not in incomplete and 0 < len(event["arguments"]) <= 6
             and re.match("tcp_|ip_|vfs_", event["point"])
             and [site["function"] for site in event["sites"]] == [event["point"]]]
    lines = [event["sites"][0]["definition"] for event in random.sample(whole, 300)]
    return [line + "".join(f" kernel{number}=$arg{number}:{word.rpartition(':')[2]}"
                           for number, word in enumerate(line.split()[2:], 1)) for line in lines]


@each_seed
@pytest.mark.parametrize("kernel", ["6.1", "6.12", "arm64"])
def test_the_kernel_takes_what_we_print(kernel, seed):
    random, vmlinux = generator(seed, kernel), real_input(f"vmlinux-{kernel}")
    functions = [name for name in command("pprobe", "-k", vmlinux, "-F*").stdout.split() if "__pfx_" not in name]
    events, _ = ask(vmlinux, random_requests(random, functions))
    definitions = [site["definition"] for event in events for site in event["sites"]]
    Path("definitions").write_text("".join(f"{line}\n" for line in definitions))
    Path("entries").write_text("".join(f"{line}\n" for line in entries_with_arguments(random, vmlinux)))

    out = run_in_guest(SCRIPT, kernel=kernel, files=["definitions", "entries"], timeout=2400)
    hits = [re.findall(r"\w+=(\S+)", line) for line in (out / "trace").read_text().splitlines() if "kernel1=" in line]
    print(f"{len(events)} events with {len(definitions)} sites; {len(hits)} hits")
    assert (out / "refused").read_text() == "" and len(events) >= 300  # most random lines have no statement
    assert len(hits) >= 500 and [hit for hit in hits if hit[:len(hit) // 2] != hit[len(hit) // 2:]] == []
