"""Running our commands and other programs."""

import functools
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("DWARVES_BUILD", ROOT / "build")).resolve()
SANITIZE = os.environ.get("DWARVES_SANITIZE", "")
BPFTOOL = shutil.which("bpftool", path=os.environ["PATH"] + ":/usr/sbin")

HANG_SECONDS = 600
# Sanitizers exit with 1 by default, which would pass for a refusal of bad input.
SANITIZER_STATUS = 99
SETTINGS = {
    "LC_ALL": "C",
    "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:allocator_may_return_null=1",
    "TSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:halt_on_error=1",
    "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:print_stacktrace=1",
}


def environment():
    """The user's environment, less what would change the behaviour of our commands."""
    ignored = ("DEBUGINFOD_", "PAHOLE_", "NO_COLOR")
    return {key: value for key, value in os.environ.items() if not key.startswith(ignored)} | SETTINGS


def run(*argv, status=0, env=None, **options):
    """Run a program and return its CompletedProcess, with the output as text.

    `status` is the exit status that it must give, or None for any. `env` adds to the
    environment. Other options go to subprocess.run.
    """
    words = [str(word) for word in argv]
    defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": HANG_SECONDS,
                "encoding": "utf-8", "errors": "surrogateescape"}
    if "input" not in options:
        defaults["stdin"] = subprocess.DEVNULL
    done = subprocess.run(words, env=environment() | (env or {}), **(defaults | options))
    if status is not None and done.returncode != status:
        raise AssertionError(f"{shlex.join(words)[:500]} (in {Path.cwd()}): status {done.returncode}, "
                             f"not {status}\n{(done.stdout or '')[-1000:]}{(done.stderr or '')[:4000]}")
    return done


def command(name, *arguments, **options):
    """Like run, for one of our commands."""
    return run(BUILD / name, *arguments, **options)


def output_of(name, *arguments, **options):
    """The output of one of our commands, which must succeed with nothing on stderr."""
    done = command(name, *arguments, **options)
    assert done.stderr == ""
    return done.stdout


def items_of(name, *arguments):
    return json.loads(output_of(name, "--json", *arguments))["items"]


pahole = functools.partial(output_of, "pahole")


@functools.cache
def real_input(name):
    """The path of an input that scripts/fetch-input knows, downloaded on first use."""
    return Path(run(ROOT / "scripts/fetch-input", name, timeout=None).stdout.rstrip("\n"))
