"""ctracer in other kernels, on other structs and under strain. Too long for CI: run scripts/test-kernels."""

import shutil
from pathlib import Path

import pytest

from support import run
from support.guest import STATE, boot, check_fetches, dropped, report, trace_in_guest
from support.tracing import TextLog, kernel

NEWER = {"series": "6.12", "cpus": 2}
FETCH = "wget -q -O /dev/null http://127.0.0.1:8080/file"
SAVE = "LOG=/out/ctracer.log ./ctracer-steps log; ./ctracer-steps unload"
both_kernels = pytest.mark.parametrize("machine", [{"cpus": 2}, NEWER], ids=["6.1", "6.12"])


def test_sock_on_two_cpus():
    log = trace_in_guest("sock", **NEWER)
    check_fetches(log)
    assert {record.cpu for record in log.records} == {0, 1}
    assert "TCP_SYN_SENT" in report("sock", log, STATE)


@both_kernels
def test_inode(machine):
    log = trace_in_guest("inode", **machine)
    assert [int(end.state["i_nlink"]) - int(entry.state["i_nlink"])
            for entry, end in log.calls("vfs_mkdir")] == [1] * 20
    assert len(log.calls("vfs_rmdir")) == 20 and dropped(log) == 0
    assert "65536" in report("inode", log, "i_size")


@both_kernels
def test_sk_buff(machine):
    log = trace_in_guest("sk_buff", **machine)
    assert len(log.calls("tcp_conn_request")) == 20 and dropped(log) == 0
    assert {entry.state["protocol"] for entry, _ in log.calls("tcp_v4_rcv")} == {str(0x0800)}
    assert "skb_push" in report("sk_buff", log, "len")


@both_kernels
def test_task_struct(machine):
    log = trace_in_guest("task_struct", **machine)
    assert dropped(log) == 0
    assert [(entry.state["static_prio"], end.state["static_prio"]) for entry, end in log.calls("set_user_nice")
            if entry.comm == "renice"] == [("120", "125")] * 20
    assert "set_user_nice" in report("task_struct", log, "static_prio")


def test_the_wrong_kernel_is_refused():
    """First one that only its build ID tells apart, then another release."""
    other = Path(kernel("struct s { int a; }; void f(struct s *p) { p->a++; }")).resolve()
    messages = boot("s", f"VMLINUX={other}", workload="""
        if ./ctracer-steps load 2>/out/refusal; then exit 1; fi
        test ! -e /sys/module/ctracer""")
    assert "another build of the kernel" in Path("trace/refusal").read_text() and "planted" not in messages
    boot("sock", "FUNCTIONS=tcp_close", workload="insmod ctracer.ko; rmmod ctracer")
    shutil.copy("trace/ctracer.ko", "trace/older.ko")
    messages = boot("sock", "FUNCTIONS=tcp_close", workload="if insmod older.ko; then exit 1; fi", **NEWER)
    assert "ctracer" in messages and "planted" not in messages


def test_a_struct_of_a_module():
    """The traced module must be there first, and may go first."""
    log = trace_in_guest("loop_device", "MODULES=loop", modules="loop", workload=f"""
        if ./ctracer-steps load 2>/out/refusal; then exit 1; fi
        insmod /modules/loop.ko; ./ctracer-steps load
        losetup -o 512 /dev/loop3 /www/file; losetup -d /dev/loop3
        rmmod loop; echo earlier >/out/ctracer.log; {SAVE}""")
    assert Path("trace/ctracer.log.1").read_text() == "earlier\n"
    assert "modprobe loop" in Path("trace/refusal").read_text()
    [(entry, end)] = log.calls("loop_configure")
    assert (entry.state["lo_number"], entry.state["lo_state"], end.state["lo_state"]) == ("3", "0", "1")


@both_kernels
def test_losses_are_counted(machine):
    """Buffers overflow and are used again, and more calls wait than there is room for."""
    log = trace_in_guest("sock", "FUNCTIONS=tcp_v4_*,tcp_*_skb,tcp_send*,inet_csk_accept", **machine, workload=f"""
        OPTIONS='buffer_mb=1 maxactive=0' ./ctracer-steps load
        for port in $(seq 9001 9010); do httpd -p 127.0.0.1:$port; done
        for i in $(seq 60); do taskset 1 {FETCH}; done
        cat /sys/kernel/debug/ctracer[0-9]* >/out/ctracer.log
        for i in $(seq 40); do taskset 1 {FETCH}; cat /sys/kernel/debug/ctracer[0-9]* >>/out/later.log; done
        cat /out/later.log >>/out/ctracer.log
        umount /sys/kernel/debug
        if ./ctracer-steps log 2>/out/refusal; then exit 1; fi
        rmmod ctracer""")
    assert dropped(log) > 0 and not log.about("warning")
    assert {row[0]: int(row[-2]) for row in log.about("function")}["inet_csk_accept"] >= 6
    assert len(TextLog(run("trace/ctracer2ostra", "trace/later.log").stdout).calls("tcp_v4_connect")) == 40
    assert "mount -t debugfs" in Path("trace/refusal").read_text()
    report("sock", log, STATE)
    overview = Path("trace/sock.callgraphs/index.html").read_text()
    assert f"{dropped(log):,} records were dropped" in overview and "calls missed" in overview


def test_parallel_clients():
    """Leaves a log of over 700,000 records, on which the report can be timed."""
    boot("sock", cpus=2, workload=f"""
        OPTIONS=buffer_mb=250 ./ctracer-steps load
        for client in $(seq 8); do (for i in $(seq 38); do {FETCH}; done) & done; wait
        {SAVE}""")
    run("make", "-C", "trace", "callgraphs", "LOG=ctracer.log")
    assert "No record was dropped" in Path("trace/sock.callgraphs/index.html").read_text()
    assert run("grep", "-c", ":exit:tcp_v4_connect:", "trace/sock.trace").stdout == "304\n"
    assert int(run("grep", "-vc", "^#", "trace/sock.trace").stdout) > 700000
