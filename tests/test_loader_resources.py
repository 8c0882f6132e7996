"""The loader with files that change or close under it, and with its threads."""

import os
import re
import resource
import shutil
from pathlib import Path

import pytest

from support import ROOT, SANITIZE, Elf, build, command, layout, pahole, real_input, run


@pytest.fixture(scope="module")
def interposed(tmp_path_factory):
    """The environment that preloads support/interpose.c."""
    library = tmp_path_factory.mktemp("interpose") / "interpose.so"
    run("gcc", "-shared", "-fPIC", ROOT / "tests/support/interpose.c", "-o", library)
    return {"LD_PRELOAD": str(library),
            "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0:allocator_may_return_null=1"}


def units(count):
    return [build(f"struct s{i} {{ char a; long b[{i + 1}]; }} v{i};", output=f"{i}.o") for i in range(count)]


@pytest.mark.parametrize("name", ["pahole", "pfunct"])
@pytest.mark.parametrize("action, cause", [(": >input", "cut short"),
                                           ("printf x >>input", "changed while it was read")])
def test_input_that_changes_while_it_is_read(interposed, name, action, cause):
    """The sections are left uncompressed, so that they are read from the file's own pages."""
    run("objcopy", "--decompress-debug-sections", real_input("python"), "input")
    done = command(name, "-j1", "input", env=interposed | {"ON_RELEASE": action}, status=1)
    assert re.fullmatch(f"{name}: .*input: .*{cause}.*\n", done.stderr)


def test_input_that_is_replaced_while_it_is_read_has_not_changed(interposed):
    run("objcopy", "--decompress-debug-sections", real_input("python"), "input")
    shutil.copy(build("int other;"), "new")
    assert layout(pahole("-j1", "input", env=interposed | {"ON_RELEASE": "mv new input"}), "_object")
    assert not os.path.exists("new")


@pytest.mark.parametrize("name", ["pahole", "pfunct", "pglobal"])
def test_nothing_points_into_a_closed_file(interposed, name):
    """A unit that names no producer, in an object that follows one which does."""
    first, second = units(2)
    data = bytearray(Path(second).read_bytes())
    abbreviations = Elf(second).sections[".debug_abbrev"].offset
    # DW_TAG_compile_unit, with children, and DW_AT_producer, which becomes DW_AT_description.
    data[data.index(b"\x11\x01\x25", abbreviations) + 2] = 0x5a
    Path(second).write_bytes(data)
    run("ar", "rc", "all.a", first, second)
    flags = ["-v"] if name == "pglobal" else []
    assert command(name, "-j1", *flags, "all.a", env=interposed).stdout == command(name, *flags, "all.a").stdout


@pytest.mark.parametrize("count", [1, 3])
def test_no_more_threads_than_units(interposed, count):
    objects = units(count)
    run("gcc", "-shared", "-nostdlib", *objects, "-o", "all.so")
    for inputs in (objects, ["all.so"]):
        done = command("pahole", "-j64", *inputs, env=interposed | {"COUNT_THREADS": "1"})
        assert 1 <= done.stderr.count("thread\n") <= count


if not SANITIZE:  # Sanitizers reserve terabytes.
    def test_threads_leave_the_address_space_to_the_job(interposed):
        def limit():
            resource.setrlimit(resource.RLIMIT_AS, (1 << 30,) * 2)

        path = real_input("python")
        assert pahole("-j64", path, preexec_fn=limit) == pahole("-j1", path)
