"""No command loses a user's file: what outputs go over, and what they keep of it."""

import os
import re
import resource
import struct
from pathlib import Path

import pytest

from support import BUILD, build, command, pahole, run

SOURCE = "struct s { char a; long b; char c; } v; int f(struct s *p) { return p->a; }"
ACL = "system.posix_acl_access"
NO_ID = 0xffffffff
# user::rwx user:999:rwx group::--- mask::rwx other::---
ACL_VALUE = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in [
    (1, 7, NO_ID), (2, 7, 999), (4, 0, NO_ID), (0x10, 7, NO_ID), (0x20, 0, NO_ID)])
NO_LEAK_CHECK = {"LSAN_OPTIONS": "detect_leaks=0"}  # which does not work under strace

WRITERS = [
    "pahole --html {} input.o",
    "codiff --html {} input.o input.o",
    "pahole --btf_encode_detached {} input.o",
]
REWRITERS = [*WRITERS, "pahole -J {}"]


def words(writer, output):
    name, *arguments = writer.format(output).split()
    return BUILD / name, *arguments


def earlier_output(writer):
    build(SOURCE)
    if "-J" in writer:
        os.rename("input.o", "out")
    run(*words(writer, "out"))
    return Path("out")


def attributes(path):
    status = os.stat(path)
    return status.st_mode, status.st_uid, status.st_gid, {name: os.getxattr(path, name) for name in os.listxattr(path)}


def directory_contents():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("writer", REWRITERS)
def test_owner_acl_and_attributes_stay(writer):
    out = earlier_output(writer)
    os.chown(out, *((1234, 5678) if os.geteuid() == 0 else (-1, (os.getgroups() or [-1])[-1])))
    os.setxattr(out, "user.note", b"mine")
    os.setxattr(out, ACL, ACL_VALUE)
    before, inode = attributes(out), out.stat().st_ino
    run(*words(writer, out))
    assert attributes(out) == before and out.stat().st_ino != inode


def test_the_default_acl_of_the_directory_is_not_gained():
    out = earlier_output(WRITERS[0])
    before = attributes(out)
    os.setxattr(".", "system.posix_acl_default", ACL_VALUE)
    run(*words(WRITERS[0], out))
    assert attributes(out) == before


@pytest.mark.parametrize("refused, mode", [("1", 0o2664), ("1+", 0o644)])
def test_a_group_is_kept_without_the_owner_or_else_gains_nothing(refused, mode):
    out = earlier_output(WRITERS[0])
    out.chmod(0o2664)
    run("strace", "-o", "/dev/null", "-e", f"inject=fchown:error=EPERM:when={refused}", *words(WRITERS[0], out),
        env=NO_LEAK_CHECK)
    assert out.stat().st_mode & 0o7777 == mode


@pytest.mark.parametrize("writer", REWRITERS)
def test_bytes_reach_the_disk_before_the_name(writer):
    out = earlier_output(writer)
    calls = run("strace", "-e", "trace=fsync,/rename.*", *words(writer, out), env=NO_LEAK_CHECK).stderr
    assert re.findall("^(fsync|rename)", calls, re.M) == ["fsync", "rename"]


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("name, mode", [("/dev/stdout", "ab"), ("/dev/fd/1", "wb"), ("link", "wb")])
def test_a_log_behind_standard_output_is_continued(writer, name, mode):
    expected = earlier_output(writer).read_bytes()
    os.symlink("/proc/self/fd/1", "link")
    with open("log", mode, buffering=0) as log:
        log.write(b"earlier\n")
        run(*words(writer, name), stdout=log)
        log.write(b"later\n")
    whole = Path("log").read_bytes()
    assert whole.startswith(b"earlier\n" + expected) and whole.endswith(b"later\n")


def test_a_link_to_a_missing_file_is_followed():
    os.mkdir("site")
    os.symlink("page.html", "site/index.html")
    pahole("--html", "site/index.html", build(SOURCE))
    assert os.path.islink("site/index.html") and Path("site/page.html").exists()
    os.symlink("loop", "loop")
    assert "symbolic links" in command("pahole", "--html", "loop", "input.o", status=1).stderr


@pytest.mark.parametrize("writer", WRITERS[:2])
@pytest.mark.parametrize("victim", ["input.c", "input.o", "link.html"])
def test_a_page_goes_over_no_other_kind_of_file(writer, victim):
    os.symlink(build(SOURCE), "link.html")
    before = directory_contents()
    assert victim in run(*words(writer, victim), status=64).stderr
    assert directory_contents() == before


@pytest.mark.parametrize("writer", WRITERS)
def test_a_limit_on_file_size_is_an_error_without_leftovers(writer):
    out = earlier_output(writer)
    before = directory_contents()
    done = run(*words(writer, out), status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)))
    assert "out: " in done.stderr and "File too large" in done.stderr
    assert directory_contents() == before


@pytest.mark.parametrize("control", ["\x1b", "\n", "\x7f", "\x9b", "\udc9b"])
def test_controls_in_a_name_do_not_reach_the_terminal(control):
    assert command("pahole", f"./\u00e9{control}1m.o", status=1).stderr.startswith("pahole: ./\u00e9?1m.o: ")
