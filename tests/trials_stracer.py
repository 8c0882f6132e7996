"""stracer on the kernels that CI does not boot."""

import pytest

from support import stracer


@pytest.mark.parametrize("kernel", ["6.12", "arm64"])
def test_tracing(kernel):
    stracer.check_all(stracer.ask_guest(kernel, rounds=3), kernel)
