"""Run by hand as: DWARVES_BUILD=build /usr/bin/python3 -m pytest tests"""

import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def in_own_directory(tmp_path, monkeypatch):
    """Each test starts in an empty directory, so it can use plain file names."""
    monkeypatch.chdir(tmp_path)
