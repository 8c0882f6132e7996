"""What ostra-cg makes of a log, against a simulation that knows what happened: all that it claims must be true."""

import json
import random
from collections import Counter
from dataclasses import dataclass, field
from math import isnan

import pytest

from support.ostra import DOOR, log, module, read, report
from support.tracing import SAMPLES

METHODS = ["push", "turn", "wait"]
ODD_WORDS = [b"", b"0", b"-1", b"-", b"9" * 17, b"9" * 5000, b"1e999", b"0x" + b"f" * 400, b"%", b"%00", b"nan",
             b"\xff", b"1-1"]
LEVELS = ["task", "softirq", "hardirq"]


@dataclass
class Call:
    method: str
    who: tuple
    address: str
    start: int
    caller: object  # a Call, None, or the context of an interrupt
    outer: object
    end: int = 0
    inner: list = field(default_factory=list)


class Simulation:
    """Three tasks that call, are interrupted and change objects. With `is_shared`, they do so to the same ones."""

    def __init__(self, seed, is_shared=False):
        self.dice = dice = random.Random(seed)
        self.events, self.calls, self.authors, self.counts = [], {}, {}, Counter()
        stacks = {pid: [] for pid in (1, 2, 3)}
        for time in range(10, 3000, 10):
            pid = dice.choice(list(stacks))
            stack = stacks[pid]
            level = LEVELS.index(stack[-1].who[1]) if stack else 0
            address = "0xa0" if is_shared else f"0x{pid}{level}{dice.randrange(2)}"
            if dice.random() < 0.3:
                self.counts[address] += 1
                self.authors[address, self.counts[address]] = next(
                    (call for call in reversed(stack) if call.address == address), None)
            if stack and dice.random() < 0.5:
                call = stack.pop()
                call.end = time
                self.events.append((time, call.who, call.method, call.address, self.state(call.address),
                                    call.start, ""))
                continue
            outer = stack[-1] if stack else None
            is_interrupt = level < 2 and dice.random() < 0.15
            level += is_interrupt
            address = address if is_shared else f"0x{pid}{level}{dice.randrange(2)}"
            call = self.calls[time] = Call(dice.choice(METHODS), (pid, LEVELS[level]), address, time,
                                           LEVELS[level] if is_interrupt else outer, outer)
            if outer:
                outer.inner.append(call)
            stack.append(call)
            self.events.append((time, call.who, call.method, address, self.state(address)))

    def state(self, address):
        return f"{self.counts[address] % 3}:{self.counts[address]}:0"

    def with_losses(self, are_located):
        events, lost = list(self.events), 0
        for start in sorted(self.dice.sample(range(5, 260, 32), self.dice.randint(1, 3)), reverse=True):
            count = self.dice.randint(1, 30)
            gap = f"#gap:{events[start][0]}000:{events[start + count - 1][0]}000:{count}"
            events[start:start + count] = [gap] * are_located
            lost += count
        return log(*events) if are_located else log(f"#cpu:0:{lost}", *events, version=1)


def claims(trace, simulation):
    """For each call of the report: its row, the true call, and its caller as the simulation would name it."""
    truths = [simulation.calls[start // 1000] for start in trace.calls.start.tolist()]
    words = {-1: None, -2: "unknown", -3: "softirq", -4: "hardirq"}
    return [(row, truths[row], words[caller] if caller < 0 else truths[caller])
            for row, caller in enumerate(trace.calls.caller.tolist())]


def check_times(trace, row, truth):
    duration, self_time = trace.calls.duration[row], trace.calls.self_time[row]
    if trace.calls.flaw[row] == module("calls").Flaw.STILL_OPEN:
        assert not truth.end
    elif not isnan(duration):
        assert duration == 1000 * (truth.end - truth.start)
    if not isnan(self_time) and not trace.losses.are_unlocated:
        assert self_time == duration - 1000 * sum(inner.end - inner.start for inner in truth.inner)


@pytest.mark.parametrize("seed", range(10))
def test_a_whole_log_tells_everything(seed):
    simulation = Simulation(seed)
    trace = read(log(*simulation.events))
    found = claims(trace, simulation)
    assert len(found) == len(simulation.calls)
    for row, truth, caller in found:
        assert caller is truth.caller or caller == truth.caller
        assert isnan(trace.calls.self_time[row]) == (not truth.end) and not isnan(trace.calls.duration[row])
        check_times(trace, row, truth)
    samples = trace.samples
    for row in ((samples.member == 1) & (samples.old >= 0)).nonzero()[0]:
        author = simulation.authors[trace.objects[samples.target[row]].address, int(samples.numbers[samples.new[row]])]
        assert samples.author[row] == -1 if author is None else found[samples.author[row]][1] is author


def is_within(call, other):
    return call.outer is not None and (call.outer is other or is_within(call.outer, other))


@pytest.mark.parametrize("are_located", [True, False])
def test_a_log_with_losses_invents_nothing(are_located):
    known = Counter()
    for seed in range(60):
        simulation = Simulation(seed)
        trace = read(simulation.with_losses(are_located))
        for row, truth, caller in claims(trace, simulation):
            check_times(trace, row, truth)
            known[caller != "unknown"] += 1
            if isinstance(caller, Call):
                # Where losses are not located, a call in between may be lost without a trace.
                assert caller is truth.caller if are_located else is_within(truth, caller), seed
            elif are_located and caller != "unknown":
                # Only a call that began in a gap and never returned leaves no sign of itself.
                assert caller == truth.caller or not truth.outer.end, seed
    assert known[True] > known[False] > 0


@pytest.mark.parametrize("seed", range(6))
def test_the_changes_of_each_member_add_up(seed):
    simulation = Simulation(seed, is_shared=seed % 2)
    text = simulation.with_losses(seed % 4 < 2) if seed < 4 else log(*simulation.events)
    expected, last = Counter(), {}
    for columns in (line.split(":") for line in text.splitlines() if line[0] != "#"):
        address, values = columns[7], columns[11:]
        expected.update(index for index in range(3) if last.get(address, values)[index] != values[index])
        last[address] = values
    accounts = module("report").Report(read(text), None, None).accounts.values()
    assert [account.changes for account in accounts] == [expected[index] for index in range(3)]
    for account in accounts:
        assert sum(count for _, count in account.methods) + sum(account.reasons.values()) == account.changes


def test_the_merged_graph_has_each_path_once():
    simulation = Simulation(1)
    expected = {}
    for call in simulation.calls.values():
        path, step = (), call
        while isinstance(step, Call):
            path, step = (step.method, *path), step.caller
        calls, total = expected.get((step, *path), (0, 0))
        expected[step, *path] = calls + 1, total + 1000 * max(call.end - call.start, 0)
    graph = module("statistics").merge_calls(read(log(*simulation.events)).calls)
    paths = {-1: (None,), -3: ("softirq",), -4: ("hardirq",)}
    for node, (parent, method) in enumerate(zip(graph["parent"], graph["method"])):
        paths[node] = (*paths[parent], METHODS[method])
    assert {paths[node]: sums for node, sums in enumerate(zip(graph["calls"], graph["total"]))} == expected


def test_records_may_come_in_any_order():
    simulation = Simulation(2)
    shuffled = simulation.dice.sample(simulation.events, len(simulation.events))
    assert read(log(*shuffled)).calls.caller.tolist() == read(log(*simulation.events)).calls.caller.tolist()


def test_a_coarse_clock_still_pairs_nested_calls():
    entry = (1, 1, "push", "0xa0", "0:0:0")
    calls = read(log(entry, entry, (*entry, 1, ""), (5, *entry[1:], 1, ""))).calls
    assert calls.duration.tolist() == [4000, 0] and calls.caller.tolist() == [-1, 0]


@pytest.mark.parametrize("about", ["#program:/bin/x\n", "#entries_only:push\n"])
def test_a_call_that_may_have_thrown_is_nobodys_caller(about):
    calls = read(log((1, 1, "push", "0xa0", "0:0:0"), (2, 1, "turn", "0xa0", "0:0:0"),
                     (3, 1, "turn", "0xa0", "0:0:0", 2, ""), about=DOOR + about)).calls
    assert isnan(calls.duration[0]) and calls.caller[1] < 0


def test_the_constructors_and_destructors_of_a_class_are_known():
    names = ["ns%3A%3Aconn%3A%3A" + name for name in ("conn", "send", "~conn")]
    about = "#class:ns%3A%3Aconn\n#field:load:float:double:0:0:64\n"
    about += "".join(f"#function:{name}:x::0::0:0\n" for name in names)
    calls = [(names[0], "nan"), (names[1], "1.5"), (names[2], "-2e+30"), (names[1], "0"), (names[0], "inf"),
             (names[1], "1")]
    text = log(*(event for time, (name, value) in enumerate(calls, 1) for event in [
        (2 * time, 1, name, "0xa0", value), (2 * time + 1, 1, name, "0xa0", value, 2 * time, "")]), about=about)
    assert [len(tree) for tree in read(text).trees] == [3, 1, 2]
    events = json.loads((report(text) / "trace.json").read_text(), parse_constant=pytest.fail)["traceEvents"]
    assert [event["args"]["value"] for event in events if event["ph"] == "C"] == [1.5, -2e30, 1]


def mutate(dice, data):
    lines = data.splitlines(keepends=True)
    for _ in range(dice.randint(1, 6)):
        at = dice.randrange(1, len(lines))
        words = lines[at].split(b":")
        match dice.randrange(6):
            case 0:
                del lines[at:at + dice.randint(1, 8)]
            case 1:
                lines.insert(at, dice.choice(lines))
            case 2:
                lines[at] = lines[at][:dice.randrange(len(lines[at]))] + dice.randbytes(3)
            case 3:
                words[dice.randrange(len(words))] = dice.choice(dice.choice(lines).split(b":"))
                lines[at] = b":".join(words)
            case _:
                words[dice.randrange(len(words))] = dice.choice(ODD_WORDS)
                lines[at] = b":".join(words)
    data = b"".join(lines)
    return data[:dice.randrange(len(data))] if dice.random() < 0.2 else data


def test_any_damage_gives_a_report_or_a_refusal():
    """Raise the count for a longer run."""
    seeds = [(SAMPLES / "ostra-v1.trace").read_bytes(), Simulation(0).with_losses(True).encode()]
    outcomes = Counter()
    for seed in range(400):
        dice = random.Random(seed)
        data = mutate(dice, dice.choice(seeds))
        try:
            trace = read(data)
        except module("log").BadLog:
            outcomes["refused"] += 1
            continue
        outcomes["damaged"] += bool(trace.log.damaged)
        assert not (trace.calls.duration < 0).any() and not (trace.calls.self_time < 0).any(), seed
        assert len(trace.records.time) == (trace.calls.entry >= 0).sum() + (trace.calls.exit >= 0).sum()
        weights = {finding.weight for finding in module("health").examine(trace)}
        assert "good" not in weights or not (trace.log.damaged or trace.log.is_cut), seed
        if seed % 50 == 0:
            json.loads((report(data) / "trace.json").read_text(), parse_constant=pytest.fail)
    assert outcomes["damaged"] > 100 > outcomes["refused"]
