"""Random C++ class hierarchies, and their true layouts, which a program reports when it runs."""

from collections import Counter
from dataclasses import dataclass, field

from .commands import run
from .compiler import build

PREAMBLE = """\
struct Target { int value; void act(int); };
template <int> struct Tag {};
enum class Small : unsigned char { one };
int shared_value;

template <class T, class Set> void report_bits(const char *owner, const char *name, Set set)
{
    alignas(T) unsigned char bytes[sizeof(T)] = {};
    int first = -1, count = 0;
    set(*reinterpret_cast<T *>(bytes));
    for (unsigned bit = 0; bit < 8 * sizeof(T); bit++)
        if (bytes[bit / 8] >> bit % 8 & 1 && !count++)
            first = bit;
    __builtin_printf("%s %s %d %d\\n", owner, name, first, count);
}
#define REPORT(owner, name, offset, size) \\
    __builtin_printf("%s %s %ld %ld\\n", #owner, #name, 8 * (long)(offset), 8 * (long)(size));
"""
PLAIN = ["char @", "char @", "bool @", "short @", "int @", "int @", "long @", "double @", "void *@",
         "char @[3]", "short @[3]", "Small @"]
UNUSUAL = ["long double @", "wchar_t @", "char16_t @", "decltype(nullptr) @", "int Target::*@",
           "void (Target::*@)(int)", "alignas(16) int @", "Tag<0> @", "mutable float @"]
REFERENCES = ["int &@ = shared_value", "int &&@ = static_cast<int &&>(shared_value)"]
BIT_FIELDS = {"unsigned": 31, "int": 31, "unsigned char": 7, "short": 15, "unsigned long": 63, "bool": 1}
SCOPES = {"": "@", "net::": "namespace net { @ }", "net::wire::": "namespace net { namespace wire { @ } }"}
ASSIGNMENTS = ["@ &operator=(const @ &) = default;", "@ &operator=(const @ &) = delete;",
               "@ &operator=(@ &&) { return *this; }"]
ACCESS = ["public", "protected", "private"]


@dataclass
class Member:
    name: str
    pattern: str  # the declaration, with @ for the name; of a bit-field, only the type
    access: str = "public"
    width: int = 0
    of: "Class | None" = None  # its type, if that is another class of the hierarchy

    def source(self):
        text = f"{self.pattern} {self.name}:{self.width}" if self.width else self.pattern
        return f"{self.access}: {text.replace('@', self.name)};"

    def report(self, owner):
        if self.width:
            return (f'report_bits<{owner}>("{owner}", "{self.name}", '
                    f"[]({owner} &object) {{ object.{self.name} = -1; }});")
        size = "sizeof(void *)" if self.pattern in REFERENCES else f"sizeof({owner}::{self.name})"
        return f"REPORT({owner}, {self.name}, __builtin_offsetof({owner}, {self.name}), {size})"


@dataclass(eq=False)
class Base:
    of: "Class"
    virtual: bool
    access: str


@dataclass(eq=False)
class Class:
    name: str
    keyword: str
    scope: str
    arguments: str  # empty unless it is a template
    bases: list
    members: list = field(default_factory=list)
    extras: list = field(default_factory=list)  # methods and static members, with @ for the class

    @property
    def alias(self):
        return f"{self.name}_t"

    @property
    def dynamic(self):
        return (any("virtual" in extra for extra in self.extras)
                or any(base.virtual or base.of.dynamic for base in self.bases))

    def virtual_bases(self):
        found = [base.of for base in self.bases if base.virtual]
        return list(dict.fromkeys(found + [each for base in self.bases for each in base.of.virtual_bases()]))

    def direct_bases(self):
        """The bases that are not virtual."""
        return [base.of for base in self.bases if not base.virtual]

    def fixed_parts(self):
        return [self, *(part for base in self.direct_bases() for part in base.fixed_parts())]

    def is_unambiguous(self):
        """Whether a cast reaches each base that a layout shows."""
        parts = Counter(part for root in [self, *self.virtual_bases()] for part in root.fixed_parts())
        return all(parts[base] == 1 for base in self.direct_bases() + self.virtual_bases())

    def source(self):
        bases = ", ".join(f"{base.access} {'virtual ' * base.virtual}{base.of.alias}" for base in self.bases)
        body = " ".join(["public:", *(extra.replace("@", self.name) for extra in self.extras),
                         *(member.source() for member in self.members)])
        head = "template <class T, int N> " * bool(self.arguments) + f"{self.keyword} {self.name}"
        definition = SCOPES[self.scope].replace("@", f"{head}{' : ' * bool(bases)}{bases} {{ {body} }};")
        return f"{definition}\nusing {self.alias} = {self.scope}{self.name}{self.arguments};\n"

    def needs(self):
        """The classes that this one is made of, each after those that it needs."""
        parts = [base.of for base in self.bases] + [member.of for member in self.members]
        return list(dict.fromkeys([*(each for part in parts if part for each in part.needs()), self]))

    def reports(self):
        owner = self.alias
        lines = [f"{{ static {owner} object; REPORT({owner}, sizeof, 0, sizeof object)"]
        for base in self.direct_bases() + self.virtual_bases():
            lines.append(f"REPORT({owner}, {base.name}, (char *)({base.alias} *)&object - (char *)&object, "
                         f"__is_empty({base.alias}) ? 0 : sizeof({base.alias}))")
        return "\n".join([*lines, *(member.report(owner) for member in self.members), "}\n"])


class Maker:
    def __init__(self, rng):
        self.rng, self.count = rng, 0

    def chance(self, share):
        return self.rng.random() < share

    def name(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def family(self, size):
        """Classes that may derive from, or hold, the earlier ones."""
        virtual_share = self.rng.choice([0, 0, 0.3, 0.7])
        classes = []
        while len(classes) < size:
            chosen = self.rng.sample(classes, min(len(classes), self.rng.choice([0, 1, 1, 1, 2, 2, 3])))
            made = Class(self.name("C"), self.rng.choice(["struct", "class"]), self.rng.choice(list(SCOPES)),
                         self.rng.choice(["", "", "", "<short, 3>", "<Tag<1> *, 2>"]),
                         [Base(each, self.chance(virtual_share), self.access(0.2)) for each in chosen])
            if made.is_unambiguous():
                self.fill(made, classes)
                classes.append(made)
        return classes

    def access(self, share):
        return self.rng.choice(ACCESS) if self.chance(share) else "public"

    def fill(self, made, earlier):
        offers = [(0.3, self.rng.choice(["@() {}", "@() {}", "@() = default;"])),
                  (0.1, self.rng.choice(ASSIGNMENTS)),
                  (0.15, f"virtual void {self.name('run')}() {{}}"),
                  (0.1, self.rng.choice(["~@() {}", "virtual ~@() {}", "~@() = default;"])),
                  (0.2, "int plain(char, long) const { return 0; }"),
                  (0.2, "static long instances; static const int limit = 9;")]
        made.extras = [text for share, text in offers if self.chance(share)]
        hidden_share, bit_field_share = self.rng.choice([0, 0, 0.6]), self.rng.choice([0, 0, 0, 0.5])
        for _ in range(self.rng.choice([0, 0, 1, 2, 2, 3, 4, 5, 6])):
            member = self.bit_field() if self.chance(bit_field_share) else self.member(made, earlier)
            member.access = self.access(hidden_share)
            made.members.append(member)

    def bit_field(self):
        kind = self.rng.choice(list(BIT_FIELDS))
        widest = min(BIT_FIELDS[kind], self.rng.choice([4, 63]))
        return Member(self.name("m"), kind, width=self.rng.randint(1, widest))

    def member(self, owner, earlier):
        name = self.name("m")
        if earlier and self.chance(0.08):
            held = self.rng.choice(earlier)
            return Member(name, f"{held.alias} @", of=held)
        if owner.arguments and self.chance(0.4):
            return Member(name, self.rng.choice(["T @", "T @[N]"]))
        # Debug info does not record the attribute. After another member, and with a type of its own,
        # it always overlaps something, which gives it away.
        if owner.members and self.chance(0.07):
            return Member(name, f"[[no_unique_address]] Tag<{self.count + 1}> @")
        return Member(name, self.rng.choice(UNUSUAL + REFERENCES if self.chance(0.15) else PLAIN))


def build_and_ask(classes, compiler, output):
    """Build a program of the classes, and run it.

    Returns {class name: {name: (first bit, bits)}}, where a name is a member's, a base's or "sizeof".
    An empty base has no bits.
    """
    defined = dict.fromkeys(need for each in classes for need in each.needs())
    source = "".join([PREAMBLE, *(each.source() for each in defined),
                      "int main() {\n", *(each.reports() for each in classes), "}"])
    run("g++", build(source, f"{compiler} -std=c++20 -fno-access-control -fPIC", f"{output}.o"), "-o", output)
    told = {each.name: {} for each in classes}
    for owner, name, first, bits in map(str.split, run(f"./{output}").stdout.splitlines()):
        told[owner.removesuffix("_t")][name] = int(first), int(bits)
    return told
