"""The whole workflow, from an installed copy, in Debian's kernel under QEMU."""

from pathlib import Path

import pytest

from support import run
from support.guest import STATE, check_fetches, report, trace_in_guest

pytestmark = pytest.mark.heavy


def test_sock_in_debians_kernel():
    log = trace_in_guest("sock")
    check_fetches(log)
    assert 'TCP_CLOSE<td class="n">TCP_SYN_SENT<td class="n">20<' in report("sock", log, STATE)
    Path("trace/mine.fields").touch()
    run("make", "-C", "trace", "clean")
    assert [path.name for path in Path("trace").glob("*.fields")] == ["mine.fields"]
    assert [path.name for path in Path("trace").glob("*ctracer*") if not path.is_symlink()] == ["ctracer.log"]
