"""Running pprobe --watch in a guest on many requests at once, and judging its hits."""

import collections
import json
import shlex

from .commands import command

PRELUDE = """
T=/sys/kernel/tracing
try() { name=$1; shift; status=0; "$@" >/out/$name 2>/out/$name.err || status=$?; echo $status >/out/$name.status; }
"""
# No process has this number, so a request is resolved, and nothing is attached to this machine.
NO_PROCESS = 2**31 - 1


def records(out, name):
    """The objects between the first and the last, and the last."""
    lines = (out / name).read_text().splitlines()
    assert lines, (out / f"{name}.err").read_text()
    start, *middle, end = map(json.loads, lines)
    assert (start["schema"], start["version"], end["kind"]) == ("dwarves/pprobe", 1, "end")
    assert end["hits"] == sum(record["kind"] == "hit" for record in middle)
    assert end["lost"] == sum(record["count"] for record in middle if record["kind"] == "lost")
    return middle, end


def values(hits, event):
    """For each hit its values, with the reason in place of one that was not read."""
    return [[value.get("unread", value["value"]) for value in hit["values"]] for hit in hits if hit["event"] == event]


def is_accepted(program, request):
    message = command("pprobe", "--watch", "-p", NO_PROCESS, "-x", program, "-a", request, status=1).stderr
    if "for another machine" not in message:
        return "there is no process" in message
    done = command("pprobe", "-x", program, "-D", request, status=None)
    return not done.returncode or "--watch can fetch" in done.stderr


class Batch:
    """Requests for one value each, with the JSON text of that value at every hit, in any order."""

    def __init__(self, name, program, expected):
        self.name, self.program, self.expected = name, program, expected
        self.accepted = [request for request in expected if is_accepted(program, request)]
        requests = "".join(" -a " + shlex.quote(f"case{number}={request}")
                           for number, request in enumerate(self.accepted))
        self.script = f"try {name} pprobe --watch --json --max-probes=1000 -x {program}{requests} -- {program}\n"

    def verdicts(self, out):
        """For each request "right", "refused", "partial" if some hits are marked as unknown, or what is wrong."""
        hits, end = records(out, self.name)
        assert (end["lost"], end["problems"]) == (0, [])
        found = collections.defaultdict(list)
        for hit in hits:
            found[int(hit["event"].removeprefix("case").split("_")[0])] += hit["values"]
        verdicts = dict.fromkeys(self.expected, "refused")
        for number, request in enumerate(self.accepted):
            expected = self.expected[request]
            read = [json.dumps(value["value"]) for value in found[number] if "unread" not in value]
            if len(found[number]) != len(expected) or collections.Counter(read) - collections.Counter(expected):
                verdicts[request] = f"{self.name}: {request}: {found[number]}, and not {expected}"
            else:
                verdicts[request] = "right" if len(read) == len(expected) else "partial"
        return verdicts


def wrong_ones(verdicts):
    return [verdict for verdict in verdicts.values() if verdict not in ("right", "refused", "partial")]
