"""A reader of pahole's layout text."""

import re
from dataclasses import dataclass, field

from .compiler import Facts

PLACE = re.compile(r"/\* +(\d+)(?:: *(\d+))? +(\d+|\?) \*/$")
BASE = re.compile(r"/\* (?:(?:struct|class) )?(.*?) +<(virtual )?ancestor>; \*/")
COMMENT = re.compile(r"/\*.*?\*/")
ATTRIBUTE = re.compile(r" *__attribute__ ?\(\((?:[^()]|\([^()]*\))*\)\)")
INSIDE_TYPE_NAME = re.compile(r"<[^<>]*>|\(anonymous namespace\)|decltype\(nullptr\)")
HEADING = re.compile(r"(?:(?:typedef|const|volatile|_Atomic) )*"
                     r"(struct|class|union|enum)\b ?(.*?)(?: : .*)? ?{")
NAME = re.compile(r"(_vptr[.$]\w*)|(\w+) *(?:[\[)]|$)")
HOLE = re.compile(r"/\* XXX (\d+) (bit|byte)s? hole")
TOTAL = re.compile(r"(?:/\*|,) ([a-z_ ]+): (\d+)")


@dataclass
class Layout:
    """A type, or one member of it. A member whose type is spelled out has members too."""

    name: str = ""  # a base goes by its type; empty if anonymous
    kind: str = "member"  # or base, virtual base; for a type: struct, class, union, enum
    declaration: str = ""  # of a member: its line without comments, spaces squeezed
    bit: int = 0  # from the start of the outermost type
    size: int | None = None  # in bytes; of the storage unit for a bit-field; None if not printed
    width: int | None = None  # of a bit-field
    members: list = field(default_factory=list)
    holes: list = field(default_factory=list)  # in bits, one for each note
    totals: dict = field(default_factory=dict)  # the footer: "size", "padding", "sum holes", ...
    text: str = field(default="", repr=False)  # of a type: its lines, and the comments before them

    @property
    def offset(self):
        return self.bit // 8

    @property
    def bits(self):
        return 8 * self.size if self.width is None else self.width

    @property
    def names(self):
        return [member.name for member in self.members]

    @property
    def unused_bits(self):
        """What the text calls holes and padding."""
        return sum(self.holes) + 8 * self.totals.get("padding", 0) + self.totals.get("bit_padding", 0)

    def visible_members(self):
        """The members, with those of anonymous members in their place."""
        for member in self.members:
            yield from [member] if member.name else member.visible_members()

    def __getitem__(self, path):
        """The member "a", or "a.b" inside it."""
        first, _, rest = path.partition(".")
        found = [member for member in self.visible_members() if member.name == first]
        assert len(found) == 1, f"{len(found)} members named {first}:\n{self.text}"
        return found[0][rest] if rest else found[0]

    def facts(self, members):
        """What the text claims, in the form that measure() gives."""
        names = [word.rstrip(":[]") for word in members.split()]
        return Facts(self.size, {name: (self[name].bit, self[name].bits) for name in names})

    def spans(self):
        """The (first bit, end) of the members that take room.

        One of unknown size reaches to the next. A byte that overlaps a bit-field is an empty object.
        """
        bit_field_bytes = {member.offset for member in self.members if member.width}
        for member in self.members:
            if member.size is None:
                later = [other.bit for other in self.members if other.bit > member.bit]
                yield member.bit, min(later, default=8 * self.size)
            elif member.width or member.size != 1 or member.offset not in bit_field_bytes:
                yield member.bit, member.bit + member.bits

    def covered_bits(self):
        """The number of bits that belong to some member. Shared ones count once."""
        total = end = 0
        for start, stop in sorted(self.spans()):
            total += max(0, stop - max(start, end))
            end = max(end, stop)
        return total

    def accounting_faults(self):
        """The ways in which the rows, the notes and the footer of a struct contradict each other."""
        faults = []
        if self.covered_bits() + self.unused_bits != 8 * self.size:
            faults.append(f"{self.covered_bits()} bits in members and {self.unused_bits} unused "
                          f"are not {self.size} bytes")
        if any(end > 8 * self.size for _, end in self.spans()):
            faults.append("a member ends past the end")
        if 8 * self.totals.get("sum holes", 0) + self.totals.get("sum bit holes", 0) != sum(self.holes):
            faults.append(f"the footer's holes are not the {sum(self.holes)} bits of the notes")
        summed = 8 * self.totals.get("sum members", 0) + self.totals.get("sum bitfield members", 0)
        summed += 8 * self.totals.get("bytes of members of unknown size or offset", 0)
        if "sum members" in self.totals and summed != self.covered_bits():
            faults.append(f"the footer's members are {summed} bits, not {self.covered_bits()}")
        return faults


def declared_name(code):
    """The (name, bit-field width) in a declaration without comments."""
    code = ATTRIBUTE.sub("", code).rstrip("; ")
    removed = True
    while removed:
        code, removed = INSIDE_TYPE_NAME.subn("", code)
    rest, colon, width = code.rpartition(":")
    is_bit_field = colon and width.isdigit()
    found = NAME.search(rest if is_bit_field else code)
    return (found[1] or found[2] if found else ""), int(width) if is_bit_field else None


def read_row(member, line, code, place):
    member.bit = 8 * int(place[1]) + int(place[2] or 0)
    member.size = None if place[3] == "?" else int(place[3])
    if base := BASE.search(line):
        member.name, member.kind = base[1], "virtual base" if base[2] else "base"
    else:
        member.kind, member.declaration = "member", " ".join(code.split())
        member.name, member.width = declared_name(code)
    return member


def read_comment(owner, line):
    if hole := HOLE.match(line):
        owner.holes.append(int(hole[1]) * (8 if hole[2] == "byte" else 1))
    else:
        for key, value in TOTAL.findall(line):
            owner.totals.setdefault(key, int(value))


def layouts(text):
    """Every outermost type in the text, in order."""
    found, stack, lines = [], [], []
    for raw in text.splitlines():
        lines.append(raw)
        line = raw.strip()
        if not line or line.startswith(("/* vtable has", "} */")):
            continue
        code = COMMENT.sub("", line).strip()
        place = PLACE.search(line)
        if code.endswith("{"):
            heading = HEADING.fullmatch(code)
            stack.append(Layout(heading[2], heading[1]) if heading else Layout())
        elif code.startswith("}") and len(stack) == 1:
            top = stack.pop()
            top.name = top.name or declared_name(code)[0]
            top.size, top.text, lines = top.totals.get("size"), "\n".join(lines).strip("\n"), []
            found.append(top)
        elif stack:
            member = stack.pop() if code.startswith("}") else Layout()
            if place and not code.startswith("static "):
                stack[-1].members.append(read_row(member, line, code, place))
            elif not code:
                read_comment(stack[-1], line)
    assert not stack, "the text ends inside a type"
    return found


def layout(text, name=None):
    """The only type in the text, or the only one with this name."""
    found = [each for each in layouts(text) if name in (None, each.name)]
    assert len(found) == 1, f"{len(found)} layouts of {name or 'any name'} in:\n{text[:4000]}"
    return found[0]
