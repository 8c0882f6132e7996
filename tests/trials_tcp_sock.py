"""Linux 6.12 groups the members of tcp_sock that its fast paths use. A profile of loopback traffic finds them."""

import json
from pathlib import Path

from support import ROOT, command, real_input, run
from support.guest import run_in_guest


def test_the_fast_path_is_hot():
    run("gcc", "-O2", "-o", "loopback", ROOT / "tests/programs/loopback/loopback.c")
    out = run_in_guest("pheat record -a -F 2000 -o /out/tcp.data -- loopback 40", kernel="6.12", commands=["pheat"],
                       programs=[Path("loopback")])
    done = command("pheat", "layout", "tcp_sock", "--json", "-k", real_input("vmlinux-6.12"), "-i", out / "tcp.data")
    [tcp_sock] = json.loads(done.stdout)["items"]
    grouped, others, is_in_group = [], [], False
    for member in tcp_sock["members"]:
        if (member["name"] or "").startswith("__cacheline_group_"):
            is_in_group = member["name"].startswith("__cacheline_group_begin")
        else:
            (grouped if is_in_group else others).append(member["hot"] or member["warm"])
    print(f"hot or warm: {sum(grouped)} of {len(grouped)} in the groups, {sum(others)} of {len(others)} others")
    assert sum(grouped) > 0.7 * len(grouped) and sum(others) < 0.4 * len(others)
