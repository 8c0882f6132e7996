"""--json says what the compiler says, and keeps the schema of every released version."""

import json
from pathlib import Path

import pytest

from support import build, command, measure, pahole

SAMPLES = Path(__file__).parent / "samples"
SOURCE = """
struct cheese { char name[52]; char a; int b; char c; int d; short e; } cheese;
typedef struct { long wide:3; char c; } narrow;
struct outer { char tag; struct { short x; long y; } in; unsigned flag:1; enum e { A = -1 } e; } outer;
narrow n;"""


def document(*arguments):
    return json.loads(pahole("--json", "-c64", *arguments, build(SOURCE)))


def places(members):
    return {member["name"]: (member["bit_offset"], member["bit_size"]) for member in members}


def test_a_layout():
    [outer] = document("-C", "outer")["items"]
    true = measure(SOURCE, "struct outer", "tag in flag: e in.x in.y")
    inner = {f"in.{name}": place for name, place in places(outer["members"][1]["members"]).items()}
    assert (outer["size"], places(outer["members"]) | inner) == true
    summary = outer["summary"]
    in_bytes = sum(summary[key] for key in ("member_bytes", "hole_bytes", "padding", "unknown_bytes"))
    assert 8 * in_bytes + summary["bitfield_bits"] + summary["hole_bits"] + summary["bit_padding"] == 8 * true.size


def test_a_plan():
    [plan] = document("-k", "-C", "cheese")["items"]
    assert [(step["member"]["name"], step["to_after"]["name"]) for step in plan["steps"]] == [("c", "a"), ("e", "c")]
    advised = "struct s { char name[52]; char a, c; short e; int b, d; };"
    assert (plan["new_size"], places(plan["layout"]["members"])) == measure(advised, "struct s", "name a c e b d")
    assert plan["proven"] and plan["saved_cachelines"] == 1


def test_a_narrower_type_is_a_step_and_keeps_its_sign():
    [plan] = document("-k", "-C", "narrow")["items"]
    assert [(step["action"], step["to_type"]) for step in plan["steps"]] == [("demote", "short")]
    assert plan["new_size"] == measure("struct s { short wide:3; char c; };", "struct s", "").size
    assert "/* Demoting 'wide' from long int to short */" in pahole("-k", "input.o", "narrow")


def test_problems_are_in_the_document():
    done = command("pahole", "--json", "-s", build(SOURCE), "missing.o", status=1)
    parsed = json.loads(done.stdout)
    assert len(parsed["items"]) == 3
    assert parsed["problems"] == [done.stderr.removeprefix("pahole: ").rstrip()]


def assert_holds(new, old, where="document"):
    """Everything in the old value is in the new one, which may have more members."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value, f"{where}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, value in enumerate(old):
            assert_holds(new[index], value, f"{where}[{index}]")
    else:
        assert new == old, where


@pytest.mark.parametrize("sample", json.loads((SAMPLES / "pahole-v1.json").read_text()),
                         ids=lambda sample: sample["arguments"])
def test_version_1_still_holds(sample):
    assert_holds(document(*sample["arguments"].split()), sample["document"])
