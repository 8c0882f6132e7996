"""Whether a base lends its tail padding, for each kind of special member and each compiler."""

import itertools

from support import build, evaluate, run
from support.commands import items_of
from support.compiler import with_compilers

# With each member: whether it can be told from a defaulted one without DW_AT_defaulted.
SPECIAL_MEMBERS = {
    "B();": False, "B(int);": True, "B() = default;": False, "explicit B() = default;": False,
    "B(int) = delete;": True, "explicit B(int) = delete;": True, "B(const B &);": True,
    "B(const B &) = default;": False, "B(const B &) = delete;": True, "B(B &&) = default;": False,
    "~B();": True, "~B() = default;": False, "~B() = delete;": True,
    "B &operator=(const B &);": False, "B &operator=(B);": False, "B &operator=(const B &) = default;": False,
    "B &operator=(const B &) = delete;": True, "B &operator=(B &&);": True, "B &operator=(B &&) = delete;": True,
    "template <class T> B(T) {} static void use() { B(1); }": True,
    "template <class T> void operator=(const T &) {} void use(B &other) { *this = other; }": True,
}


def advice_for(compiler, source, names):
    flags = "-fstandalone-debug" if "clang" in compiler else ""
    return items_of("pahole", "-k", "-C", ",".join(names), build(source, f"{compiler} {flags}"))


@with_compilers(["g++ -std=c++17", "g++ -std=c++20", "clang++", "clang++-19",
                 "clang++-19 -fclang-abi-compat=15 -grecord-command-line", "g++-16 -std=c++17",
                 "g++-16 -std=c++20", "g++-16 -std=c++20 -fabi-version=20", "clang++-22"])
def test_special_members(compiler):
    source = "".join(f"""namespace n{i} {{
        struct B {{ {special} long id; char state; }};
        struct D{i} : B {{ long value; char mark; }};
        struct Best : B {{ char mark; long value; }};
        long get(D{i} *d) {{ return d->value; }}
        {"auto keep = &B::use;" * ("use" in special)}
    }}\n""" for i, special in enumerate(SPECIAL_MEMBERS))
    numbers = range(len(SPECIAL_MEMBERS))
    least_sizes = evaluate(source, [f"sizeof(n{i}::Best)" for i in numbers], compiler)
    plans = advice_for(compiler, source, [f"D{i}" for i in numbers])

    hides_defaulted = compiler in ("clang++-19", "clang++-22")
    assert len(plans) == len(least_sizes)
    for (special, shows), plan, least in zip(SPECIAL_MEMBERS.items(), plans, least_sizes):
        if shows or not hides_defaulted:
            assert plan["new_size"] == least, special
        assert plan["new_size"] >= least, special
        assert plan["new_size"] == least or not plan["proven"], special


@with_compilers(["g++", "clang++"])
def test_a_default_member_initializer_leaves_no_trace_so_nothing_is_proven(compiler):
    source = """struct B { long id = 1; char state; };
                struct D : B { long value; char mark; };
                struct Best : B { char mark; long value; };
                long get(D *d) { return d->value; }"""
    [plan] = advice_for(compiler, source, ["D"])
    assert evaluate(source, ["sizeof(Best)"], compiler)[0] < plan["new_size"]
    assert not plan["proven"] and "'B' is POD" in " ".join(plan["notes"])


def test_a_member_that_stayed_out_of_the_padding_settles_it():
    source = "struct B { long id; char state; }; struct D : B { char mark; long value; } d;"
    [plan] = advice_for("g++", source, ["D"])
    assert plan["proven"] and not plan["notes"]


@with_compilers(["g++", "clang++", "clang++-19"])
def test_a_virtual_base_after_a_doubtful_one_is_never_misplaced(compiler):
    cases = itertools.product(["B() {}", "B() = default;"], ["char last;", "char last[4];", "char last[9];"])
    source = "".join(f"""namespace n{i} {{
        struct B {{ {constructor} int id; char state; }}; struct V {{ {member} }};
        struct D{i} : B, virtual V {{}} d; }}
        long offset{i} = (char *)(n{i}::V *)&n{i}::d - (char *)&n{i}::d;
        """ for i, (constructor, member) in enumerate(cases))
    prints = "".join(f'__builtin_printf("%ld\\n", offset{i});' for i in range(6))
    build(f"{source} int main() {{ {prints} }}", compiler, "program")
    true_offsets = [8 * int(line) for line in run("./program").stdout.split()]

    classes = items_of("pahole", "-C", ",".join(f"D{i}" for i in range(6)), "program")
    offsets = [each["members"][-1]["bit_offset"] for each in classes]
    assert [offset or true for offset, true in zip(offsets, true_offsets)] == true_offsets
    assert offsets.count(None) <= (2 if compiler == "clang++-19" else 0)
