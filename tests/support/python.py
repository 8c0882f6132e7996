"""Running scripts that use the Python package of the build."""

import importlib.util
import json
import sys
import textwrap
from pathlib import Path

from .commands import BUILD, SANITIZE, SETTINGS, run

PRELUDE = "import dwarves, json, sys\ndef answer(value): print(json.dumps(value))\n"


def python_environment():
    """Python itself has no sanitizer, so that must be loaded before it, and its own leaks are not ours."""
    settings = {"PYTHONPATH": str(BUILD / "python"), "PYTHONDONTWRITEBYTECODE": "1"}
    if SANITIZE:
        runtime = "libtsan.so" if SANITIZE == "thread" else "libasan.so"
        settings |= {"LD_PRELOAD": run("gcc", f"-print-file-name={runtime}").stdout.strip(), "PYTHONMALLOC": "malloc",
                     "ASAN_OPTIONS": SETTINGS["ASAN_OPTIONS"] + ":detect_leaks=0"}
    return settings


def python(script, *arguments, env=None):
    """What the script passes to answer()."""
    done = run(sys.executable, "-c", PRELUDE + textwrap.dedent(script), *arguments,
               env=python_environment() | (env or {}))
    return json.loads(done.stdout)


COMPARE_WITH_JSON = """
    import subprocess
    path, build, flags = *sys.argv[1:], ["--show_private_classes"]
    def items(command, *words):
        done = subprocess.run([f"{build}/{command}", "--json", *words, path], stdout=subprocess.PIPE, check=True)
        return json.loads(done.stdout)["items"]
    MEMBER = "name role offset size bit_offset bit_size alignment hole_bytes hole_bits shared_bits bitfield".split()
    model = dwarves.load(path)
    ours = {(each.name, each.size, each.alignment, each.summary.padding,
             tuple((m.type.spelling, *(getattr(m, key) for key in MEMBER)) for m in each.members))
            for each in model if each.name and each.summary}
    theirs = {(each["name"], each["size"], each["alignment"], each["summary"]["padding"],
               tuple((m["type"], *(m[key] for key in MEMBER)) for m in each["members"]))
              for each in items("pahole", *flags) if each["name"] and "summary" in each}
    saved = {(each.name, each.size, plan.saved_bytes) for each in model
             if each.name and each.summary and (plan := each.reorganize()).saved_bytes}
    packable = {(each["name"], each["size"], each["saved_bytes"]) for each in items("pahole", "--packable", *flags)}
    functions = {(each.name, each.size) for each in model.functions}
    listed = {(each["name"], each["size"]) for each in items("pfunct", "--sizes")}
    model = dwarves.load(path, declarations=True)
    PLACE = "section offset size address writable thread_local per_cpu".split()
    variables = {(each.name, each.symbol, each.external, *(getattr(each.place, key) for key in PLACE))
                 for each in model.variables if each.place}
    placed = {(each["name"], each["symbol"], each["external"], *(each[key] for key in PLACE))
              for each in items("pglobal", "--static") if each["section"]}
    pairs = [(ours, theirs), (saved, packable), (functions, listed), (variables, placed)]
    answer([(len(b), sorted(map(str, b - a))[:3]) for a, b in pairs])
"""


def assert_answers_equal_json(path):
    """Of every struct's members, every saving, every function's size and every variable's place."""
    for count, differing in python(COMPARE_WITH_JSON, path, BUILD):
        assert count and differing == []


def guest_python():
    """The programs and files that a guest needs for scripts, and the command that starts one there."""
    listing = """
        import argparse, signal
        argparse.ArgumentParser().format_help()
        answer([getattr(module, "__file__", None) for module in sys.modules.values()])"""
    paths = [Path(each) for each in python(listing) if each]
    compiled = [Path(importlib.util.cache_from_source(path)) for path in paths if path.suffix == ".py"]
    files = [(path.resolve(), str(path)) for path in paths + compiled if path.suffix != ".so" and path.exists()]
    programs = [Path(sys.executable).resolve(), *(path for path in paths if path.suffix == ".so")]
    return programs, files, f"PYTHONPATH={BUILD}/python {programs[0]} -B -S"
