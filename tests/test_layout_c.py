"""C layouts that tools are known to get wrong."""

import pytest

from support import build, clang_for, evaluate, layout, layouts, measure, pahole, run

each_compiler = pytest.mark.parametrize("compiler", ["gcc", "clang"])


@each_compiler
def test_atomic_members_have_their_sizes(compiler):
    source = """
        struct span { int from, to; };
        typedef _Atomic long tally;
        struct gate {
            _Atomic _Bool shut;
            tally entries;
            char *_Atomic owner;
            _Atomic struct span open;
            _Atomic short levels[5];
        } gate;"""
    members = "shut entries owner open levels"
    true = measure(source, "struct gate", members, compiler)
    printed = layout(pahole("-C", "gate", build(source, compiler)))
    assert printed.facts(members) == true
    assert printed.unused_bits == true.unused_bits


@pytest.mark.parametrize("version", [2, 4, 5])
@pytest.mark.parametrize("target", ["powerpc-linux-gnu", "s390x-linux-gnu", "mips64-linux-gnuabi64"])
def test_big_endian_bit_fields_count_in_memory_order(target, version):
    source = "struct reg { unsigned op:5, rate:8, wait:19; unsigned short busy:1, id:9; long at; } reg;"
    members, compiler = "op: rate: wait: busy: id: at", f"{clang_for(target)} -gdwarf-{version}"
    true = measure(source, "struct reg", members, compiler)
    printed = layout(pahole("-C", "reg", build(source, compiler)))
    assert printed.facts(members) == true
    assert printed.unused_bits == true.unused_bits


@each_compiler
@pytest.mark.parametrize("declaration", [
    "const char *const m", "char *const m", "const volatile int *restrict m", "long (*m)[6]",
    "void (*m[4])(char)", "int (**m)(void)", "short m[3][7]", "char *(*(*m)(int, ...))[2]",
    "int (*const m[2])(const char *)", "char *_Atomic m", "const struct tag *const *m[2]"])
def test_a_printed_declaration_has_the_type_of_the_source(declaration, compiler):
    source = f"struct tag; struct holder {{ {declaration}; }} holder;"
    printed = layout(pahole("-C", "holder", build(source, compiler)))
    assert printed.facts("m") == measure(source, "struct holder", "m", compiler)
    again = f"{source} struct again {{ {printed['m'].declaration} }} again;"
    same = "__builtin_types_compatible_p(__typeof__(&holder.m), __typeof__(&again.m))"
    assert evaluate(again, [same], compiler) == [1], printed["m"].declaration


@pytest.mark.parametrize("selection", [[], ["-C", "context"]], ids=["all", "by name"])
def test_two_structs_with_one_name_are_both_shown(selection):
    sources = {"socket live": "struct context { int socket; char live; } net; int main(void) { return 0; }",
               "level at": "struct context { char level; long at; } parser;"}
    objects = [build(source, output=f"part{i}.o") for i, source in enumerate(sources.values())]
    run("gcc", *objects, "-o", "program")
    printed = layouts(pahole(*selection, "program"))
    assert [each.name for each in printed] == ["context", "context"]
    for each, (members, source) in zip(printed, sources.items()):
        assert each.facts(members) == measure(source, "struct context", members)


@pytest.mark.parametrize("inputs", [["first.o", "second.o"], ["both.a"]], ids=" ".join)
def test_a_type_is_found_in_a_later_object(inputs):
    source = "struct wanted { char kind; long bits; } wanted;"
    run("ar", "rc", "both.a", build("struct other { int x; } other;", output="first.o"),
        build(source, output="second.o"))
    printed = layout(pahole("-C", "wanted", *inputs))
    assert printed.facts("kind bits") == measure(source, "struct wanted", "kind bits")


@pytest.mark.parametrize("selection", [[], ["-C", "score_t,point_t"]], ids=["all", "by name"])
def test_types_known_only_by_a_typedef_have_a_body(selection):
    source = """
        typedef struct { char rank; double value; } score_t;
        typedef union { struct { short x, y; } axes; long both; } point_t;
        score_t score;
        point_t point;"""
    text = pahole(*selection, build(source))
    assert layout(text, "score_t").facts("rank value") == measure(source, "score_t", "rank value")
    members = "axes axes.x axes.y both"
    assert layout(text, "point_t").facts(members).places == measure(source, "point_t", members).places
