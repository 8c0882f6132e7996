"""The commands of docs/tutorial.md run, and print what it shows."""

import os
import re
import shutil

import pytest

from support import BUILD, ROOT, run


def without_counts(line):
    """What follows from samples varies, and so does the width of its columns."""
    varies = re.search(r"%|hot members|over the limit", line)
    return re.sub(r"[\d. ]+", " ", line).strip() if varies else line.strip()


@pytest.mark.heavy
def test_the_tutorial_works_as_written():
    shutil.copy(ROOT / "examples/server.c", ".")
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    steps = [step.splitlines() for block in blocks for step in re.split(r"^\$ ", block, flags=re.M)[1:]]
    assert len(steps) > 10
    for line, *shown in steps:
        done = run("bash", "-o", "pipefail", "-c", line, env={"PATH": f"{BUILD}:{os.environ['PATH']}"})
        printed = set(map(without_counts, (done.stdout + done.stderr).splitlines()))
        assert set(map(without_counts, shown)) - printed - {"...", ""} == set(), done.stdout
