"""The checks of test_pheat_record.py on the kernels that CI does not boot."""

import pytest

from test_pheat_record import check_in_guest


@pytest.mark.parametrize("kernel", ["6.12", "arm64"])
def test_recording(kernel):
    check_in_guest(kernel)
