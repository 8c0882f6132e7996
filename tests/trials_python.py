"""The Python package on the largest inputs, and built from nothing. These take too long for CI."""

import json
import sys

import pytest

from support import BUILD, ROOT, command, real_input, run
from support.python import assert_answers_equal_json, python


@pytest.mark.parametrize("name", ["vmlinux", "librados"])
def test_answers_equal_the_json_of_the_commands(name):
    assert_answers_equal_json(real_input(name))


def test_the_diff_of_two_kernels_is_that_of_codiff():
    kernels = real_input("older-vmlinux"), real_input("vmlinux")
    changes, abi = python("""
        diff = dwarves.diff(*map(dwarves.load, sys.argv[1:]), abi=True)
        answer([[each.as_dict() for each in diff.changes], diff.abi_as_dict()])""", *kernels)
    document = json.loads(command("codiff", "--json", "--fail_on=abi", *kernels, status=2).stdout)
    assert changes and (changes, abi) == (document["items"], document["abi"])


def test_pip_installs_from_a_git_url():
    run(sys.executable, "-m", "pip", "install", "--no-index", "--target=site", f"git+file://{ROOT}", timeout=None)
    script = "import dwarves, sys; print(dwarves.load(sys.argv[1])['cheese'].size, dwarves.__file__)"
    size, place = run(sys.executable, "-c", script, BUILD / "examples/swiss_cheese",
                      env={"PYTHONPATH": "site"}).stdout.split()
    assert size == "72" and "/site/" in place
