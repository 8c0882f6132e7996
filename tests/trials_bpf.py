"""The checks of test_bpf.py on the kernels that CI does not boot."""

import pytest

from test_bpf import check_attaching


@pytest.mark.parametrize("kernel", ["6.12", "arm64"])
def test_attaching(kernel):
    check_attaching(kernel)
