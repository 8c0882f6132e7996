"""pprobe's events in a running kernel. trials_pprobe.py does the same on newer kernels and on arm64."""

import pytest

from support.probe_guests import check_manners, check_values, probe_in_guest


@pytest.mark.guest
def test_events_fire_with_the_right_values_and_leave_others_alone():
    outcome, cases = probe_in_guest("6.1")
    check_values(outcome, cases)
    check_manners(outcome)
