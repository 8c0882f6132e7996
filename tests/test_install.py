"""What `cmake --install` and CPack give."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from support import BUILD, ROOT, build, layout, measure, run
from support.python import python
from support.tracing import SANITIZER_FLAGS


@pytest.fixture
def prefix():
    """An installation that has been moved since, so no path in it can be absolute."""
    run("cmake", "--install", BUILD, "--prefix", Path("first place").resolve())
    return Path("first place").rename("second place").resolve()


def test_pahole_runs_from_any_prefix(prefix):
    source = "struct s { char a; long b; } s;"
    printed = layout(run(prefix / "bin/pahole", build(source)).stdout)
    assert printed.facts("a b") == measure(source, "struct s", "a b")
    [library] = re.findall(r"libdwarves\S* => (.*) \(0x", run("ldd", prefix / "bin/pahole").stdout)
    assert Path(library).resolve().is_relative_to(prefix)


def test_the_header_stands_alone(prefix):
    for language in "c", "c++":
        run("gcc", "-x", language, "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only",
            prefix / "include/dwarves.h")


def test_the_library_exports_its_header_and_nothing_else(prefix):
    symbols = [run("nm", "--dynamic", "--defined-only", each).stdout for each in prefix.glob("**/libdwarves*.so")]
    rows = map(str.split, "".join(symbols).splitlines())
    exported = {name.partition("@")[0] for _, kind, name in rows if kind != "A"}  # A: a version's name
    header = run("gcc", "-E", "-P", *prefix.glob("include/*.h")).stdout
    declared = set(re.findall(r'visibility\("default"\)\)\)[^;(]*\b(dwarves_\w+)\(', header))
    assert declared and exported == declared


def check_example(program):
    assert "saved 8 bytes" in run(program, BUILD / "examples/swiss_cheese").stdout


def test_the_example_builds_through_pkg_config(prefix):
    [description] = prefix.glob("**/dwarves.pc")
    flags = run("pkg-config", "--cflags", "--libs", "dwarves", env={"PKG_CONFIG_PATH": str(description.parent)})
    run("gcc", *SANITIZER_FLAGS, ROOT / "examples/most_wasteful.c", *shlex.split(flags.stdout),
        f"-Wl,-rpath,{description.parents[1]}")
    check_example("./a.out")


def test_the_example_builds_through_find_package(prefix):
    Path("CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.18)
        project(example C)
        find_package(dwarves 0.1 REQUIRED)
        add_executable(example "{ROOT}/examples/most_wasteful.c")
        target_link_libraries(example dwarves::dwarves)""")
    run("cmake", "-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}",
        f"-DCMAKE_C_FLAGS={' '.join(SANITIZER_FLAGS)}")
    run("cmake", "--build", "out")
    check_example("out/example")


def test_each_command_has_a_man_page_with_all_its_options(prefix):
    for program in (prefix / "bin").iterdir():
        page = (prefix / f"share/man/man1/{program.name}.1").read_text().replace(r"\-", "-")
        options = set(re.findall(r"^ {2,6}(?:-\S+,? )*--([\w-]+)", run(program, "--help").stdout, re.M))
        assert {each for each in options - {"help", "usage"} if not re.search(rf"-{each}\b", page)} == set()


@pytest.mark.parametrize("line, offered", [
    ("pahole --packa", ["--packable"]), ("pahole --cacheline", ["--cacheline_size="]),
    ("pahole input.o che", ["cheese"]),
    ("pahole input.o -C chalk,che", ["chalk,cheese"]), ("pahole inp", []), ("codiff --fail", ["--fail_on="]),
    ("pheat rec", ["record"]), ("pheat report --so", ["--sort="])])
def test_bash_completes(prefix, line, offered):
    build("struct cheese { int a; } a; struct chalk { int b; } b;")
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _dwarves "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    name, *words = line.split()
    completion = prefix / "share/bash-completion/completions" / name
    done = run("bash", "-c", script, completion, prefix / "bin" / name, *words)
    assert done.stdout.split() == offered


def test_zsh_is_told_the_options(prefix):
    script = '_arguments() { print -rl -- "$@" }; words=($1); setopt extended_glob; source $0'
    done = run("zsh", "-fc", script, prefix / "share/zsh/site-functions/_dwarves", prefix / "bin/pahole")
    specifications = {line.partition("[")[0] for line in done.stdout.splitlines()}
    assert {"*--packable", "*-C+", "*--class_name=", "*--jobs=-"} <= specifications and not done.stderr


@pytest.mark.heavy
def test_the_packages_work_where_they_are_unpacked():
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", Path.cwd())
    [package], [tarball] = Path().glob("*.deb"), Path().glob("*.tar.gz")
    assert run("dpkg-deb", "-f", package, "Conflicts").stdout == "pahole, dwarves\n"
    assert "libdw1" in run("dpkg-deb", "-f", package, "Depends").stdout
    run("dpkg-deb", "-x", package, "root")
    run("tar", "xf", tarball)
    for top in Path("root/usr"), Path(tarball.name.removesuffix(".tar.gz")):
        assert "saved 8 bytes" in run(top / "bin/pahole", "-kV", BUILD / "examples/swiss_cheese", "cheese").stdout
        assert "Usage" in run(top / "lib/ctracer/ctracer", "--help").stdout
        for pattern in ("lib/ctracer/Makefile", "share/man/man1/pahole.1*", "**/dwarves.pc", "**/dwarves-config.cmake",
                        "share/zsh/*/_dwarves", "share/bash-completion/completions/pahole"):
            assert list(top.glob(pattern)), pattern
    assert_python_works_from(Path("root/usr/lib/python3/dist-packages"))


def assert_python_works_from(directory):
    size, mapped = python("""
        size = dwarves.load(sys.argv[1])["cheese"].reorganize().saved_bytes
        answer([size, [line.split(None, 5)[5] for line in open("/proc/self/maps") if "dwarves" in line]])""",
                          BUILD / "examples/swiss_cheese", env={"PYTHONPATH": str(directory)})
    assert size == 8 and all(path.startswith(str(Path.cwd())) for path in mapped)


def test_python_imports_from_any_prefix(prefix):
    [directory] = prefix.glob("lib/python3*/*-packages")
    assert_python_works_from(directory)
    assert {"py.typed", "_dwarves.pyi"} <= {path.name for path in (directory / "dwarves").iterdir()}


@pytest.mark.heavy
def test_pip_installs_a_wheel_with_the_libraries_inside():
    """It packs what is built already. tests/trials_python.py starts from a git URL."""
    run(sys.executable, "-m", "pip", "install", "--no-index", "--target=site", f"--config-settings=build-dir={BUILD}",
        ROOT)
    assert_python_works_from(Path("site"))
