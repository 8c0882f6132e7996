"""Random C structs and unions, and their true layouts."""

import itertools
from dataclasses import dataclass, field

from .compiler import Probe, build, evaluate
from .text import Layout

PREAMBLE = """\
typedef __UINT8_TYPE__ byte;
typedef __INT32_TYPE__ s32;
typedef __UINT64_TYPE__ u64;
typedef short lanes8 __attribute__((vector_size(8)));
typedef float lanes16 __attribute__((vector_size(16)));
typedef short strict_short __attribute__((aligned(8)));
typedef long long loose_long __attribute__((aligned(2)));
enum mode { MODE_READ, MODE_WRITE };
enum __attribute__((packed)) flag { FLAG_OFF, FLAG_ON };
enum mask { MASK_LOW = 1, MASK_HIGH = 1ULL << 50 };
struct hidden;
"""
INTEGERS = ["char", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long",
            "unsigned long", "long long", "byte", "s32", "u64", "enum mode", "_Bool"]
PLAIN = INTEGERS + ["char", "char", "float", "double", "long double", "enum flag", "enum mask"]
UNUSUAL = ["_Atomic char", "_Atomic int", "_Atomic long long", "_Atomic double", "_Complex float",
           "_Complex double", "lanes8", "lanes16", "const int", "volatile short", "const volatile u64"]
POINTERS = ["void *@", "const char *const @", "struct hidden *@", "long **@", "short *@[3]", "int (*@)[5]",
            "void (*@)(void)", "int (*@[2])(const char *, ...)", "char *(*(*@)(int))[2]"]


@dataclass
class Field:
    name: str  # empty for an unnamed bit-field
    pattern: str = "@"  # the declaration, with @ for the name; it follows the body, if there is one
    type: str = ""  # of a bit-field
    width: int | None = None
    body: "Record | None" = None
    anonymous: bool = False

    @property
    def flexible(self):
        return self.pattern.endswith("[]")

    def source(self, named=False):
        """With `named`, anonymous members get their names, so that offsetof reaches them."""
        if self.width is not None:
            return f"{self.type} {self.name}:{self.width};"
        declarator = "" if self.anonymous and not named else self.pattern.replace("@", self.name)
        return f"{self.body.specifier(named)} {declarator};" if self.body else f"{declarator};"


@dataclass
class Record:
    keyword: str
    tag: str
    fields: list
    attributes: str = ""
    pack: int = 0  # for #pragma pack
    helpers: list = field(default_factory=list)  # the tagged records that it holds

    @property
    def type(self):
        return f"{self.keyword} {self.tag}"

    def specifier(self, named):
        members = " ".join(each.source(named) for each in self.fields)
        return f"{self.keyword} {self.attributes}{self.tag} {{ {members} }}"

    def source(self, named=False):
        definition = f"{self.specifier(named)} {self.tag}_object;\n"
        if self.pack:
            definition = f"#pragma pack({self.pack})\n{definition}#pragma pack()\n"
        return "".join(helper.source(named) for helper in self.helpers) + definition


class Maker:
    """Makes records for one compiler.

    Debug info does not record packing or unnamed bit-fields, so advice can be held to account only
    for records made without `unrecorded`.
    """

    def __init__(self, rng, compiler, unrecorded):
        self.rng, self.unrecorded = rng, unrecorded
        self.alignments = not compiler.startswith("avr-gcc")  # version 5 does not record them
        self.numbers = itertools.count()
        self.helpers, self.bit_field_share = [], 0
        # clang 14 describes a bit-field as wide as its type as a plain member, and loses its position.
        sizes = evaluate(PREAMBLE, [f"sizeof({name})" for name in INTEGERS], compiler)
        self.widest = {name: 8 * size - 1 for name, size in zip(INTEGERS, sizes)} | {"_Bool": 1}

    def one_in(self, count):
        return self.rng.randrange(count) == 0

    def record(self, least, most, keyword="struct"):
        self.helpers, self.bit_field_share = [], self.rng.choice([0, 0, 0.3, 0.7])
        record = self.body(keyword, self.rng.randint(least, most), depth=0)
        record.tag, record.helpers = f"top{next(self.numbers)}", self.helpers
        if keyword == "struct" and len(record.fields) > 2 and self.one_in(8):
            record.fields[-1] = Field(self.name(), self.rng.choice(PLAIN) + " @[]")
        if self.unrecorded and self.one_in(8):
            record.pack = self.rng.choice([1, 2, 4, 8])
        return record

    def name(self):
        return f"f{next(self.numbers)}"

    def body(self, keyword, count, depth):
        record = Record(keyword, "", [])
        for _ in range(count):
            if self.rng.random() >= self.bit_field_share:
                record.fields.append(self.member(depth))
                continue
            record.fields.append(self.bit_field(self.name()))
            if self.unrecorded and self.one_in(4):
                record.fields.append(self.bit_field(""))
        if self.unrecorded and self.one_in(8):
            record.attributes = "__attribute__((packed)) "
        if self.alignments and self.one_in(20):
            record.attributes += f"__attribute__((aligned({2 << self.rng.randrange(6)}))) "
        return record

    def bit_field(self, name):
        kind = self.rng.choice(INTEGERS)
        width = self.rng.randint(1, min(self.widest[kind], self.rng.choice([2, 10, 63])))
        return Field(name, type=kind, width=0 if not name and self.one_in(2) else width)

    def member(self, depth):
        if depth < 3 and self.one_in(6):
            return self.nested(depth + 1)
        pattern = self.pattern()
        # Before DWARF 5, clang has a typedef's alignment only on members, where an attribute hides it.
        if self.alignments and self.one_in(25) and not pattern.startswith("strict_short"):
            pattern += f" __attribute__((aligned({2 << self.rng.randrange(5)})))"
        elif self.unrecorded and self.one_in(40):
            pattern += " __attribute__((packed))"
        return Field(self.name(), pattern)

    def nested(self, depth):
        inner = self.body(self.rng.choice(["struct", "struct", "union"]), self.rng.randint(1, 4), depth)
        if not self.one_in(3):
            return Field(self.name(), body=inner, anonymous=self.one_in(2))
        inner.tag = f"inner{next(self.numbers)}"
        self.helpers.append(inner)
        return Field(self.name(), inner.type + self.rng.choice([" @", " @", " @[2]"]))

    def pattern(self):
        choose = self.rng.choice
        if self.one_in(7):
            return choose(POINTERS)
        if self.one_in(8):
            return choose(UNUSUAL) + " @"
        if self.one_in(25):
            return choose(["enum { @_on, @_off } @", *["loose_long @"] * self.unrecorded,
                           *["strict_short @", "_Alignas(16) int @"] * self.alignments])
        if self.one_in(5):
            return f"{choose(PLAIN)} @[{self.rng.randint(2, 9)}]{choose(['', '', '[2]'])}"
        return choose(PLAIN) + " @"


def source_of(records, named=False):
    return PREAMBLE + "".join(record.source(named) for record in records)


def build_records(records, compiler):
    return build(source_of(records), compiler)


def ask(probe, top, record, path=""):
    """Ask where the members of `record` lie in `top`. Returns a function from the answers to Layouts."""
    def ask_field(each):
        member = path + each.name
        if each.width is not None:
            place, size = probe.bit_field(top.type, member), probe.number(f"sizeof({each.type})")
            return lambda told: Layout(each.name, bit=told[place][0], size=told[size], width=told[place][1])
        offset = probe.number(f"__builtin_offsetof({top.type}, {member})")
        size = probe.number("0" if each.flexible else f"sizeof({top.tag}_object.{member})")
        inner = ask(probe, top, each.body, member + ".") if each.body else lambda told: []
        return lambda told: Layout("" if each.anonymous else each.name, bit=8 * told[offset],
                                   size=told[size], members=inner(told))

    readers = [ask_field(each) for each in record.fields if each.name]
    return lambda told: [read(told) for read in readers]


def true_layouts(records, compiler):
    probe = Probe(source_of(records, named=True))
    asked = [(probe.number(f"sizeof({record.type})"), ask(probe, record, record)) for record in records]
    told = probe.answers(compiler + " -g0")
    return [Layout(record.tag, record.keyword, size=told[size], members=members(told))
            for record, (size, members) in zip(records, asked)]


def places(layout):
    """Every member, nested ones too, as (name, first bit, bytes, width)."""
    return [place for member in layout.members
            for place in [(member.name, member.bit, member.size, member.width), *places(member)]]


def difference(printed, true):
    """How the printed members differ from the true ones, or None."""
    for claim, fact in itertools.zip_longest(places(printed), places(true)):
        if claim != fact:
            return f"(name, bit, size, width) printed as {claim}, is {fact}"
    return None
