"""The rules by which Linux takes or rejects BTF, as the test's own reading of kernel/bpf/btf.c.

    assert kernel_faults(Path("out.btf").read_bytes()) == []

They are those for BTF that a program loads, which include those for the kernel's own and a module's.
Where Linux 6.1 and 6.12 differ, the stricter one counts.
test_btf_kernel.py has a running kernel confirm them.
"""

import re
import struct
from collections import namedtuple

(VOID, INT, PTR, ARRAY, STRUCT, UNION, ENUM, FWD, TYPEDEF, VOLATILE, CONST, RESTRICT, FUNC, PROTO, VAR,
 DATASEC, FLOAT, DECL_TAG, TYPE_TAG, ENUM64) = range(20)
# The words after the head: once, and for each item.
WORDS = {INT: (1, 0), ARRAY: (3, 0), STRUCT: (0, 3), UNION: (0, 3), ENUM: (0, 2), PROTO: (0, 2), VAR: (1, 0),
         DATASEC: (0, 3), DECL_TAG: (1, 0), ENUM64: (0, 3)}
MODIFIERS = {TYPEDEF, VOLATILE, CONST, RESTRICT, TYPE_TAG}
SIZED = {INT, STRUCT, UNION, ENUM, ENUM64, FLOAT}
REFERRING = MODIFIERS | {PTR, FUNC, PROTO, VAR, DECL_TAG}
IDENTIFIER = re.compile(rb"[A-Za-z_.][A-Za-z0-9_.]{0,510}")
DEEPEST = 32
WHOLE = 0xffffffff

# `word` is its size, or the type that it refers to.
Record = namedtuple("Record", "kind name flag count word extra items")


class Fault(Exception):
    pass


def need(condition, rule):
    if not condition:
        raise Fault(rule)


class Rules:
    def __init__(self, data, base, pointer_size):
        self.pointer_size = pointer_size
        self.records = list(base.records) if base else [Record(VOID, 0, 0, 0, 0, (), ())]
        self.first, self.is_split = len(self.records), bool(base)
        self.resolved = set(range(self.first))
        order = "<" if data[:2] == b"\x9f\xeb" else ">"
        magic, version, flags, header, at, size, names_at, names_size = struct.unpack_from(
            order + "HBB5I", data)
        need((magic, version, flags, header) == (0xEB9F, 1, 0, 24), "an unknown header")
        need((at, names_at, header + size + names_size) == (0, size, len(data)), "gaps between the parts")
        names = data[header + size:]
        need(base or (size and names[:1] == b"\0"), "no types, or no empty name")
        need(names[-1:] in (b"", b"\0"), "the last name does not end")
        self.names = (base.names if base else b"") + names
        self.read(struct.unpack_from(f"{order}{size // 4}I", data, header))

    def read(self, words):
        at = 0
        while at < len(words):
            need(at + 3 <= len(words), "a record is cut short")
            name, info, word = words[at:at + 3]
            kind, count = info >> 24 & 0x7f, info & 0xffffff
            need(INT <= kind <= ENUM64 and count <= 0xffff, "an unknown kind, or too many items")
            once, each = WORDS.get(kind, (0, 0))
            start, at = at + 3 + once, at + 3 + once + each * count
            need(at <= len(words), "a record is cut short")
            items = [words[i:i + each] for i in range(start, at, each)] if each else ()
            self.records.append(Record(kind, name, info >> 31, count, word, words[start - once:start], items))

    def text(self, offset):
        need(offset < len(self.names), "a name that is not there")
        return self.names[offset:self.names.index(b"\0", offset)]

    def need_identifier(self, offset, may_be_absent=False):
        need((may_be_absent and not offset) or IDENTIFIER.fullmatch(self.text(offset)), "an invalid name")

    def get(self, number):
        need(number < len(self.records), "a type that is not there")
        return self.records[number]

    def bare(self, number):
        for _ in self.records:
            if self.get(number).kind not in MODIFIERS:
                return self.get(number)
            number = self.get(number).word
        raise Fault("a cycle")

    def size(self, number):
        """None if it has none."""
        record = self.bare(number)
        if record.kind == ARRAY:
            element = self.size(record.extra[0])
            return None if element is None else element * record.extra[2]
        return record.word if record.kind in SIZED else self.pointer_size if record.kind == PTR else None

    def check_head(self, record):
        kind = record.kind
        self.text(record.name)
        if kind in (PTR, ARRAY, VOLATILE, CONST, RESTRICT, PROTO):
            need(not record.name, "a name where none belongs")
        elif kind in (STRUCT, UNION, ENUM, ENUM64, FWD, TYPEDEF, FUNC, VAR):
            self.need_identifier(record.name, may_be_absent=kind in (STRUCT, UNION, ENUM, ENUM64))
        elif kind in (DECL_TAG, TYPE_TAG):
            need(self.text(record.name), "an empty tag")
        need(not record.count or WORDS.get(kind, (0, 0))[1] or (kind == FUNC and record.count == 1),
             "a count where none belongs")
        need(not record.flag or kind in (STRUCT, UNION, ENUM, ENUM64, FWD), "a flag where none belongs")
        need(not record.word or kind not in (ARRAY, FWD), "a size where none belongs")
        if kind in MODIFIERS or kind == PTR:
            need(self.bare(record.word).kind not in (VAR, DATASEC, DECL_TAG, FUNC), "refers to no type")
        if kind in MODIFIERS - {TYPE_TAG}:
            need(self.get(record.word).kind != TYPE_TAG, "a type tag after a modifier")

    def is_regular(self, record):
        return record.kind != INT or record.extra[0] & 0xff00ff in (8, 16, 32, 64, 128)

    def check_int(self, record):
        [data] = record.extra
        bits = (data & 0xff) + (data >> 16 & 0xff)
        need(data >> 24 in (0, 1, 2, 4), "an unknown encoding")
        need(bits <= min(128, 8 * record.word), "an integer of too many bits")

    def check_float(self, record):
        need(record.word in (2, 4, 8, 12, 16), "a float of an odd size")

    def check_array(self, record):
        element, index, length = record.extra
        need(self.bare(index).kind == INT and self.is_regular(self.bare(index)), "an index that is no integer")
        need(self.size(element) is not None and self.is_regular(self.bare(element)), "an unusable element")
        need(self.size(element) * length < 2 ** 32, "an array of 4 GiB")

    def check_enum(self, record):
        need(record.word in (1, 2, 4, 8), "an enum of an odd size")
        for name, *_ in record.items:
            self.need_identifier(name)

    def check_member(self, holder, number, start, width):
        bare, size = self.bare(number), self.size(number)
        need(size is not None, "a member without a size")
        if bare.kind == INT:
            bits, skipped = bare.extra[0] & 0xff, bare.extra[0] >> 16 & 0xff
            need(not holder.flag or (self.is_regular(bare) and width <= bits and (width or not start % 8)),
                 "an unusable bit-field")
            start, width = start + skipped, width or bits
            need(start % 8 + width <= 128, "a bit-field that spans over 128 bits")
        elif width:
            need(bare.kind in (ENUM, ENUM64) and width <= 32, "an unusable bit-field")
        else:
            alignment = min(size, self.pointer_size) if bare.kind == FLOAT else 1
            need(not start % (8 * alignment), "a member that is not aligned")
            if holder.flag and bare.kind in (ENUM, ENUM64):  # Older kernels, such as Debian's 6.1.0-50.
                need(start + 32 <= 8 * holder.word, "a small enum at the end, beside bit-fields")
        need(start + (width or 8 * size) <= 8 * holder.word, "a member outside its holder")

    def check_struct(self, record):
        last = 0
        for name, number, offset in record.items:
            start, width = (offset & 0xffffff, offset >> 24) if record.flag else (offset, 0)
            self.need_identifier(name, may_be_absent=True)
            need(last <= start and not (start and record.kind == UNION), "members out of order")
            self.check_member(record, number, start, width)
            last = start

    def can_be_passed(self, number):
        return self.size(number) is not None or (self.is_split and self.bare(number).kind == FWD)

    def check_prototype(self, record):
        need(not record.word or self.can_be_passed(record.word), "a result without a size")
        is_variadic = record.items and record.items[-1] == (0, 0)
        for name, number in record.items[:-1] if is_variadic else record.items:
            self.need_identifier(name, may_be_absent=True)
            need(self.can_be_passed(number), "a parameter without a size")

    def check_function(self, record):
        prototype = self.get(record.word)
        need(prototype.kind == PROTO, "a function without a prototype")
        need(all(name or not number for name, number in prototype.items), "a parameter without a name")

    def check_variable(self, record):
        need(record.extra[0] <= 1 and self.size(record.word) is not None, "a variable without a size")

    def check_section(self, record):
        self.need_identifier(record.name)
        need(record.word, "an empty section")
        end = 0
        for number, offset, size in record.items:
            need(size and end <= offset and offset + size <= record.word, "variables that overlap")
            need(self.get(number).kind == VAR and (self.size(self.get(number).word) or 0) <= size,
                 "a variable with too few bytes")
            end = offset + size

    def check_tag(self, record):
        target = self.get(record.word)
        need(target.kind in (STRUCT, UNION, FUNC, VAR, TYPEDEF), "a tag on the wrong kind")
        parts = self.get(target.word).items if target.kind == FUNC else target.items
        need(record.extra[0] == WHOLE or record.extra[0] < len(parts), "a tag on a part that is not there")

    CHECKS = {INT: check_int, FLOAT: check_float, ARRAY: check_array, ENUM: check_enum, ENUM64: check_enum,
              STRUCT: check_struct, UNION: check_struct, PROTO: check_prototype, FUNC: check_function,
              VAR: check_variable, DATASEC: check_section, DECL_TAG: check_tag}

    def resolve(self, number, path=(), skipped=()):
        """Follow references as the kernel does: through pointers or through holders, whichever come first."""
        record = self.get(number)
        holders = (STRUCT, UNION, ARRAY)
        if number in self.resolved or record.kind in (*skipped, INT, FLOAT, ENUM, ENUM64, FWD, PROTO, FUNC):
            return
        need(number not in path, "a cycle")
        need(len(path) < DEEPEST, "too deep")
        skipped = skipped or (holders if record.kind == PTR else (PTR,) if record.kind in holders else ())
        if record.kind in (STRUCT, UNION, DATASEC):
            parts = [item[record.kind != DATASEC] for item in record.items]
        else:
            parts = record.extra[:2] if record.kind == ARRAY else [record.word]
        for part in parts:
            self.resolve(part, (*path, number), skipped)
        self.resolved.add(number)

    def faults(self):
        for number, record in enumerate(self.records[self.first:], self.first):
            try:
                self.resolve(number)
                self.check_head(record)
                if record.kind in self.CHECKS:
                    self.CHECKS[record.kind](self, record)
            except (Fault, RecursionError) as fault:
                yield f"[{number}] {self.names[record.name:][:60].split(bytes(1))[0]!r}: {fault}"


def kernel_faults(data, base=None, pointer_size=8):
    """Why the kernel would reject the raw BTF `data`, which is split if it has the raw BTF `base`."""
    try:
        return list(Rules(data, base and Rules(base, None, pointer_size), pointer_size).faults())
    except Fault as fault:
        return [str(fault)]


def function_names(data):
    rules = Rules(data, None, pointer_size=8)
    return {rules.text(record.name).decode() for record in rules.records if record.kind == FUNC}
