"""The calls as Chrome trace events, for Perfetto and other timeline viewers."""

import json
from typing import TextIO

from ostra_log import Call, Task, Trace

# Idle tasks all have pid 0, so they get numbers above any that the kernel hands out.
IDLE_THREADS = 1 << 22


def thread_id(task: Task) -> int:
    return task.pid or IDLE_THREADS + task.number


def describe(call: Call) -> dict[str, str]:
    details = {"object": f"#{call.target.index} {call.target.address}"}
    if call.result:
        details["returned"] = call.result
    if call.flaw:
        details["note"] = call.flaw
    for change in call.changes[:call.own_changes]:
        member = change.member
        details["." + member.label] = f"{member.show(change.old)} -> {member.show(change.new)}"
    return details


def write_events(trace: Trace, file: TextIO) -> None:
    encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
    names = {method: encode(method.name) for method in trace.methods.values()}
    file.write('{"displayTimeUnit":"ns","otherData":{"ostra_version":1},"traceEvents":[\n')
    file.write(encode({"ph": "M", "name": "process_name", "pid": 1, "args": {"name": trace.name}}))
    for task in trace.tasks:
        file.write(",\n" + encode({"ph": "M", "name": "thread_name", "pid": 1, "tid": thread_id(task),
                                   "args": {"name": task.name}}))
    for call in sorted(trace.calls, key=lambda call: call.start):
        file.write(f',\n{{"ph":"X","name":{names[call.method]},"pid":1,"tid":{thread_id(call.task)},'
                   f'"ts":{(call.start - trace.start) / 1000},"dur":{(call.end - call.start) / 1000},'
                   f'"args":{encode(describe(call))}}}')
    file.write("\n]}\n")
