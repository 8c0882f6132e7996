"""Random C programs whose values are known at many lines.

Built with -DTELL, a program prints what each expression is whenever a marked line is about to run, or a function is
entered. Built without, it has no trace of that, and is the one that is probed.
"""

import collections

INTEGERS = ["signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long", "unsigned long"]
PRELUDE = """\
#ifdef TELL
#include <stdio.h>
#define SEE(number, value) printf((__typeof__((value) + 0))-1 < 0 ? "%d %ld\\n" : "%d %lu\\n", number, (long)(value));
#else
#define SEE(number, value)
#endif
#define TWICE(value) do { use(value); use((value) + 1); } while (0)
extern volatile long one;
void use(long value);
"""
# In a unit of its own, so that a compiler knows nothing of it.
SUPPORT = "volatile long one = 1, sink;\nvoid use(long value) { sink = value; }\n"

Request = collections.namedtuple("Request", "point expression")


class Program:
    def __init__(self, random, function_count=7):
        self.random = random
        self.lines = PRELUDE.splitlines()
        self.requests = []
        self.functions = []
        self.name_count = 0
        self.write_data()
        for number in range(function_count):
            self.write_function(f"f{number}")
        self.lines += ["int main(void)", "{"]
        for function in self.functions:
            self.lines += [f"\tuse({self.call(function, ['one'], f'&r{turn}')});" for turn in range(2)]
        self.lines += ["\treturn 0;", "}"]
        self.text = "\n".join(self.lines) + "\n"

    def write_data(self):
        random = self.random
        members, self.paths = [], []
        for number in range(8):
            kind = random.choice(INTEGERS)
            most = 8 if "char" in kind else 16 if "short" in kind else 64 if "long" in kind else 32
            shape = random.choice(["", "", f":{random.randint(1, most)}", "[2][3]"])
            member = f"{kind} m{number}{shape};"
            members.append(random.choice([member, member, f"struct {{ {member} }};", f"union {{ {member} }};"]))
            self.paths.append(f"m{number}" + (f"[{random.randrange(2)}][{random.randrange(3)}]" * ("[" in shape)))
        packed = random.choice(["", "", "__attribute__((packed)) "])
        self.lines.append(f"struct {packed}record {{ {' '.join(members)} struct record *next; }};")
        self.lines.append("extern struct record r0, r1;")
        for number in range(2):
            values = ", ".join(f".{path} = {random.getrandbits(62) - 2**61}" for path in self.paths)
            self.lines.append(f"struct record r{number} = {{ {values}, .next = &r{1 - number} }};")

    def watched(self, names):
        member = self.random.choice(self.paths)
        return self.random.choice([*names, *names, f"p->{member}", f"p->next->{member}", f"r1.{member}"])

    def observation(self, point, names):
        """The calls of SEE() for a few new requests at the point."""
        expressions = sorted({self.watched(names) for _ in range(2)})
        self.requests += [Request(point, expression) for expression in expressions]
        first = len(self.requests) - len(expressions)
        return "".join(f"SEE({first + index}, {expression})" for index, expression in enumerate(expressions))

    def statement(self, depth, text, names):
        """The observation has a line of its own, which leaves the statement its column."""
        self.lines.append(self.observation(f"program.c:{len(self.lines) + 2}", names))
        self.lines.append("\t" * depth + text)

    def expression(self, names):
        a, b = self.random.choice(names), self.random.choice(names)
        number = self.random.randint(-200, 200)
        return self.random.choice([a, str(number), f"{a} + {number}", f"{a} * {number}", f"{a} - {b}", f"{a} ^ {b}",
                                   f"{a} >> 3", f"{a} / 7", f"{a} & 63", f"one * {number}"])

    def call(self, function, names, pointer="p"):
        name, count = function
        return f"{name}({', '.join([pointer, *(self.expression(names) for _ in range(count))])})"

    def new_name(self):
        self.name_count += 1
        return f"v{self.name_count}"

    def write_block(self, depth, names):
        random, own = self.random, []
        for _ in range(random.randint(2, 4)):
            kind = random.choice(["declare", "declare", "assign", "use", "macro", "call", "if", "for", "block"])
            changeable = [name for name in names if name[0] != "i"]
            if kind == "declare":
                name = random.choice([self.new_name(), *(name for name in changeable if depth > 1 and name not in own)])
                others = [other for other in names if other != name]
                declaration = f"{random.choice(INTEGERS)} {name} = {self.expression(others or ['one'])};"
                self.lines.append("\t" * depth + declaration)
                names, own = [*others, name], [*own, name]
                self.statement(depth, f"use({self.expression(names)});", names)
            elif kind == "assign":
                self.statement(depth, f"{random.choice(changeable)} = {self.expression(names)};", names)
            elif kind == "call" and self.functions and depth < 3:
                self.statement(depth, f"use({self.call(random.choice(self.functions[-3:]), names)});", names)
            elif kind in ("if", "for", "block") and depth < 3:
                counter = f"i{depth}"
                head = {"if": f"if ({random.choice(names)} & {random.choice([1, 2, 4])}) {{", "block": "{",
                        "for": f"for (int {counter} = 0; {counter} < "
                               f"{random.choice(['2', 'one * 3'])}; {counter}++) {{"}
                self.lines.append("\t" * depth + head[kind])
                self.write_block(depth + 1, names + [counter] * (kind == "for"))
                self.lines.append("\t" * depth + "}")
            else:
                self.statement(depth, f"{'TWICE' if kind == 'macro' else 'use'}({self.expression(names)});", names)
        return names

    def write_function(self, name):
        random = self.random
        names = [f"a{number}" for number in range(random.choice([1, 2, 3, 7]))]
        linkage = random.choice(["", "static", "static __attribute__((noinline))", "__attribute__((noinline))",
                                 "static inline __attribute__((always_inline))"])
        parameters = "".join(f", {random.choice(INTEGERS)} {each}" for each in names)
        self.lines += [f"{linkage} long {name}(struct record *p{parameters})".strip(), "{"]
        self.lines.append(self.observation(name, names))
        self.statement(1, f"use(p->{random.choice(self.paths)});", names)
        count, names = len(names), self.write_block(1, names)
        self.statement(1, f"return {self.expression(names)};", names)
        self.lines.append("}")
        self.functions.append((name, count))
