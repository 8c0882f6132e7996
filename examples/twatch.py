#!/usr/bin/python3
"""Print each fork, change of name and exit as it happens."""

import argparse
import os
import signal
import sys

import dwarves


def line_for(record: dwarves.Record) -> str:
    if isinstance(record, dwarves.Fork):
        what = f"fork from {record.parent_pid}/{record.parent_tid}"
    elif isinstance(record, dwarves.Comm):
        what = "comm by exec" if record.exec else "comm"
    else:
        what = "exit"
    return f"{record.time / 1e9:.6f} cpu {record.cpu} {record.pid}/{record.tid} {record.comm!r}: {what}"


def start_held(command: list[str]) -> tuple[int, int]:
    """The process, and a descriptor to write a byte to once it is watched."""
    held, release = os.pipe()
    pid = os.fork()
    if pid:
        return pid, release
    os.close(release)
    try:
        if os.read(held, 1):
            os.execvp(command[0], command)
    except OSError as error:
        print(f"twatch: {command[0]}: {error.strerror}", file=sys.stderr)
    os._exit(127)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-p", "--pid", type=int, action="append", default=[], help="a running process")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="to start; without it or -p, the whole system")
    arguments = parser.parse_args()
    command = arguments.command[arguments.command[:1] == ["--"]:]
    child, release = start_held(command) if command else (0, 0)
    pids = arguments.pid + [child] * bool(child)
    with dwarves.Live(pids, system_wide=not pids, kinds=["fork", "comm", "exit"]) as live:
        print("Watching; Ctrl-C ends it.", file=sys.stderr, flush=True)
        if child:
            os.write(release, b"x")
        for record in live:
            print(line_for(record), flush=True)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) if child else 0
    return 128 - status if status < 0 else status


if __name__ == "__main__":
    # Python ignores these, and the command would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    try:
        sys.exit(main())
    except dwarves.Error as error:
        sys.exit(f"twatch: {error}")
    except KeyboardInterrupt:
        pass
