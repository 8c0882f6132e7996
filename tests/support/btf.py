"""BTF as bpftool reads it, and descriptions of its entries that do not depend on their numbers."""

import functools
import json
import shutil
import struct
from pathlib import Path

from .commands import run
from .elf import Elf

BPFTOOL = shutil.which("bpftool") or "/usr/sbin/bpftool"
TAGGED = ("STRUCT", "UNION", "ENUM", "ENUM64")


def dump(path, base=None):
    """The entries of a file, without those of its base."""
    return json.loads(run(BPFTOOL, "--json", *(["-B", base] if base else []), "btf", "dump", "file",
                          path).stdout)["types"]


class Btf:
    def __init__(self, path, base=None):
        self.path = path
        self.entries = dump(path, base and base.path)
        self.by_id = (base.by_id if base else {0: {"kind": "VOID", "name": "void"}}) | {
            entry["id"]: entry for entry in self.entries}
        self.shape = functools.cache(self._shape)

    def all(self, kind, name=None):
        return [entry for entry in self.entries if entry["kind"] == kind and name in (None, entry["name"])]

    def one(self, kind, name):
        [entry] = self.all(kind, name)
        return entry

    def names(self, kind):
        return sorted(entry["name"] for entry in self.all(kind))

    def target(self, entry):
        return self.by_id[entry["type_id"]]

    def _shape(self, number, by_name=False):
        """A hash of all that an entry says. Behind a pointer, a struct, union or enum is only its name."""
        entry = self.by_id[number]
        kind = entry["kind"]
        if kind == "FWD":
            return hash((entry["fwd_kind"].upper(), entry["name"]))
        if by_name and kind in TAGGED and entry["name"] != "(anon)":
            return hash((kind.removesuffix("64"), entry["name"]))
        return self._describe(entry, kind not in TAGGED and (by_name or kind in ("PTR", "FUNC_PROTO")))

    def _describe(self, item, by_name):
        parts = []
        for key, value in item.items():
            if key in ("type_id", "ret_type_id"):
                parts.append(self.shape(value, by_name))
            elif isinstance(value, list):
                parts.append(tuple(self._describe(each, by_name) for each in value))
            elif key not in ("id", "index_type_id", "linkage"):
                parts.append(value)
        return hash(tuple(parts))

    def shapes(self, *kinds, with_base=False):
        """The (kind, name, shape) of the entries of these kinds."""
        entries = self.by_id.values() if with_base else self.entries
        return {(entry["kind"], entry["name"], self.shape(entry["id"]))
                for entry in entries if entry["kind"] in kinds}

    def strip(self, number):
        entry = self.by_id[number]
        return self.strip(entry["type_id"]) if entry["kind"] in ("TYPEDEF", "CONST") else number

    def prototypes(self, bare=False):
        """For each name, the types that its functions return and take. `bare` strips them."""
        found = {}
        for function in self.all("FUNC"):
            prototype = self.target(function)
            numbers = [prototype["ret_type_id"], *(each["type_id"] for each in prototype["params"])]
            numbers = map(self.strip, numbers) if bare else numbers
            found.setdefault(function["name"], set()).add(tuple(self.shape(each, True) for each in numbers))
        return found


def section_bytes(path, name):
    elf = Elf(path)
    return elf.image[elf.sections[name].offset:][:elf.sections[name].size]


class RawBtf:
    """Little-endian BTF, put together word by word."""

    KINDS = {"INT": 1, "PTR": 2, "STRUCT": 4, "ENUM": 6, "TYPEDEF": 8, "FUNC": 12}

    def __init__(self, base=None):
        self.words = []
        self.count = base.count if base else 0
        self.first_string = len(base.strings) if base else 0
        self.strings = b"" if base else b"\0"
        self.offsets = {"": 0}

    def string(self, text):
        if text not in self.offsets:
            self.offsets[text] = self.first_string + len(self.strings)
            self.strings += text.encode() + b"\0"
        return self.offsets[text]

    def add(self, kind, name, size_or_type, rest=(), items=0):
        self.words += [self.string(name), self.KINDS.get(kind, kind) << 24 | items, size_or_type, *rest]
        self.count += 1
        return self.count

    def write(self, path, layout=None):
        """`layout` gives for some kinds the bytes after the head, once and for each item."""
        types = struct.pack(f"<{len(self.words)}I", *self.words)
        table = b"".join(struct.pack("<BBH", *layout.get(kind, (0, 0)), 0)
                         for kind in range(max(layout) + 1)) if layout else b""
        parts = [0, len(types), len(types + table), len(self.strings)]
        parts += [len(types), len(table)] if layout else []
        header = struct.pack(f"<HHI{len(parts)}I", 0xEB9F, 1, 8 + 4 * len(parts), *parts)
        Path(path).write_bytes(header + types + table + self.strings)
        return path
