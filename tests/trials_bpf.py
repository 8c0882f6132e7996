"""The checks of test_bpf.py on a kernel with sessions and multi links. trials_watch.py attaches on arm64."""

from test_bpf import check_attaching


def test_attaching_on_a_newer_kernel():
    check_attaching("6.12")
