"""Putting a report in place of an earlier one, in a directory where the user may keep files too."""

import errno
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Its first line is the heading, and each other one the name of a file of the report.
MARKER = ".ostra-report"
HEADING = "ostra-report 1"
# The first release left the marker empty. These are all the names that it wrote.
UNLISTED_NAMES = re.compile(r"(index|methods|members|(objects|method|member)-\d+|object-\d+-\d+)\.html"
                            r"|(method|member)-\d+\.png|report\.(css|js)|trace\.json")


def is_fit_for_report(directory: Path) -> bool:
    return not directory.exists() or (directory / MARKER).exists() or not any(directory.iterdir())


def earlier_files(directory: Path) -> set[str]:
    if not (directory / MARKER).exists():
        return set()
    present = set(os.listdir(directory))
    listed = (directory / MARKER).read_text(encoding="utf-8", errors="replace").splitlines()
    if not listed:
        return set(filter(UNLISTED_NAMES.fullmatch, present))
    return present.intersection(listed[1:])


def list_files(directory: Path, staging: Path, names: set[str]) -> None:
    with open(staging / MARKER, "w", encoding="utf-8") as marker:
        marker.write("\n".join([HEADING, *sorted(names)]) + "\n")
        marker.flush()
        os.fsync(marker.fileno())
    (staging / MARKER).replace(directory / MARKER)


def move_in(staging: Path, directory: Path) -> None:
    old, new = earlier_files(directory), set(os.listdir(staging))
    for name in sorted(new - old):
        if os.path.lexists(directory / name):
            raise FileExistsError(errno.EEXIST, "is no part of the earlier report: move it, or use another -o",
                                  str(directory / name))
    # Whatever interrupts this, the next run knows every file that is ours.
    list_files(directory, staging, old | new)
    for name in new:
        (staging / name).replace(directory / name)
    for name in old - new:
        (directory / name).unlink()
    list_files(directory, staging, new)


@contextmanager
def replacing_report(directory: Path) -> Iterator[Path]:
    """Yield a directory to write into. The earlier report stays unless that succeeds, and other files always."""
    is_new = not directory.exists()
    directory.mkdir(exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=".ostra-", dir=directory))
    try:
        if not (directory / MARKER).exists():
            list_files(directory, staging, set())
        yield staging
        move_in(staging, directory)
        is_new = False
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        if is_new and os.listdir(directory) == [MARKER]:
            shutil.rmtree(directory)
