"""Building inputs, and asking the compiler for true layouts.

A compiler is named by a string with its flags, such as "gcc -m32" or "clang++ -gdwarf-4".
Answers are read from the constants of an object file: no code runs, so any target will do.
"""

import os
from pathlib import Path
from typing import NamedTuple

import pytest

from .commands import run
from .elf import Elf

SUFFIXES = {"rustc": ".rs", "gfortran": ".f90"}
# Debian 12 lacks these. The variables name C drivers, which compile C++ but do not link it.
NEW_COMPILERS = {"gcc-16": "NEW_GCC", "g++-16": "NEW_GCC", "clang-22": "NEW_CLANG", "clang++-22": "NEW_CLANG"}


class Facts(NamedTuple):
    size: int  # in bytes
    places: dict  # member: (first bit in memory order, number of bits)

    @property
    def unused_bits(self):
        """Right only if every member was asked for, and none overlap."""
        return 8 * self.size - sum(bits for _, bits in self.places.values())


def clang_for(target, clang="clang"):
    return f"{clang} --target={target}"


def driver(program):
    """The words that run a compiler."""
    if program not in NEW_COMPILERS:
        return [program]
    return [os.environ[NEW_COMPILERS[program]], *["--no-default-config"] * program.startswith("clang")]


def with_compilers(compilers, name="compiler"):
    """Parametrize a test. Each string that names gcc 16 or clang 22 gets the marker for those."""
    def marks(compiler):
        return [pytest.mark.new_compilers] * any(word in NEW_COMPILERS for word in compiler.split())
    return pytest.mark.parametrize(name, [pytest.param(each, marks=marks(each)) for each in compilers])


def build(source, compiler="gcc", output="input.o"):
    """Compile text with debug info, and return `output`: an object if it ends in .o, else a program.

    The text is kept beside it, as input.c, input.cc or input.rs for the default name.
    """
    program, *flags = compiler.split()
    path = Path(output).with_suffix(".cc" if "++" in program else SUFFIXES.get(program, ".c"))
    path.write_text(source + "\n")
    if str(output).endswith(".o"):
        flags.append("--emit=obj" if program == "rustc" else "-c")
    run(*driver(program), "-g", "-Awarnings" if program == "rustc" else "-w", path, *flags, "-o", output)
    return output


class Probe:
    """Puts many questions to one run of the compiler. Each returns a key to the answers."""

    def __init__(self, source):
        self._lines = [source]
        self._expressions = []
        self._bit_fields = []

    def number(self, expression):
        """Ask for the value of a constant expression, which must fit in 32 unsigned bits."""
        self._expressions.append(expression)
        return expression

    def bit_field(self, type_name, member):
        """Ask for the (first bit, number of bits) of a bit-field."""
        self._lines.append(f"extern const {type_name} probe_bits{len(self._bit_fields)};\n"
                           f"const {type_name} probe_bits{len(self._bit_fields)} = {{ .{member} = -1 }};")
        self._bit_fields.append((type_name, member))
        return type_name, member

    def answers(self, compiler, output="probe.o"):
        table = ",\n".join([*self._expressions, "0"])
        source = "\n".join([*self._lines, "extern const __UINT32_TYPE__ probe_numbers[];",
                            f"const __UINT32_TYPE__ probe_numbers[] = {{ {table} }};"])
        elf = Elf(build(source, compiler, output))
        constants = elf.constants()
        found = {expression: int.from_bytes(constants["probe_numbers"][4 * i:4 * i + 4], elf.byte_order)
                 for i, expression in enumerate(self._expressions)}
        for i, key in enumerate(self._bit_fields):
            image = constants[f"probe_bits{i}"]
            mask = int.from_bytes(image, elf.byte_order)
            below = (mask & -mask).bit_length() - 1
            first = below if elf.byte_order == "little" else 8 * len(image) - mask.bit_length()
            found[key] = first, mask.bit_count()
        return found


def evaluate(source, expressions, compiler="gcc"):
    """The values of constant expressions that follow `source`."""
    probe = Probe(source)
    keys = [probe.number(expression) for expression in expressions]
    answers = probe.answers(compiler)
    return [answers[key] for key in keys]


def measure(source, type_name, members, compiler="gcc"):
    """The true Facts of a type.

    `members` is a string of names: "a" is plain, "a:" a bit-field, "a[]" a flexible array,
    and "a.b" lies inside a. Layout.facts takes the same string.
    """
    probe = Probe(source)
    size = probe.number(f"sizeof({type_name})")
    keys = {}
    for word in members.split():
        name = word.rstrip(":[]")
        if word.endswith(":"):
            keys[word] = [probe.bit_field(type_name, name)]
        else:
            bits = "0" if word.endswith("[]") else f"8 * sizeof((({type_name} *)0)->{name})"
            keys[word] = [probe.number(f"8 * __builtin_offsetof({type_name}, {name})"), probe.number(bits)]
    answers = probe.answers(compiler)
    places = {word.rstrip(":[]"): answers[key[0]] if word.endswith(":") else tuple(answers[k] for k in key)
              for word, key in keys.items()}
    return Facts(answers[size], places)
