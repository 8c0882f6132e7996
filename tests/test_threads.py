"""Each command gives the same bytes with one thread and with several. ThreadSanitizer watches these runs."""

from pathlib import Path

import pytest

from support import command, real_input

pytestmark = pytest.mark.threads

JOBS = [
    "pahole -I -T {python}", "pahole -k --json {python}", "pahole -C _object,_typeobject {python}",
    "pahole --top 20 -V {xfs.ko}", "pahole --show_private_classes {libstdc++.a}", "pahole -P {libstdc++.a}",
    "pahole --btf_encode_detached out.btf --btf_features=default {python}", "pglobal -v {libstdc++.a}",
    "pfunct --locations -f PyDict_SetItem {python}", "pfunct -V {xfs.ko}", "codiff -V {xfs.ko} {python}"]


@pytest.mark.parametrize("job", JOBS)
def test_threads_make_no_difference(job):
    name, *words = [real_input(word[1:-1]) if word[0] == "{" else word for word in job.split()]

    def outcome(threads):
        done = command(name, f"-j{threads}", *words)
        return done.stdout, done.stderr, [path.read_bytes() for path in Path().iterdir()]

    alone = outcome(1)
    assert alone[0] or alone[2]
    assert outcome(5) == alone
