"""Which descriptions are one type, which are several, and which of them a pointer means."""

import itertools
import json
import re

import pytest

from support import build, command, layout, layouts, measure, pahole, run

CXX = ["g++", "clang++"]


def items(*arguments):
    return json.loads(pahole("--json", *arguments))["items"]


def objects(compiler, *sources):
    return [build(source, compiler + " -fPIC", f"unit{number}.o") for number, source in enumerate(sources)]


def bodies(text, name):
    """The text of each top-level definition of that name."""
    return re.findall(rf"^(?:struct|class) [^\n{{]*?\b{name}\b[^\n]*{{\n.*?^}}", text, re.M | re.S)


PLAIN_BASE = "namespace { struct Base { long id; char state; }; }\n"


@pytest.mark.parametrize("compiler", CXX)
@pytest.mark.parametrize("rival", ["Base() {} long id; char state;", "long id = 1; char state;"])
def test_advice_ignores_another_files_anonymous_base(compiler, rival):
    derived = "struct Derived : Base { %s }; void *plain() { static Derived d; return &d; }"
    filler = "".join(f"struct F{i} {{ int a; }} f{i};" for i in range(1500))
    files = objects(compiler, PLAIN_BASE + derived % "long value; char mark;" + filler,
                    "namespace { struct Base { %s }; }\nvoid *built() { return new Base; }" % rival)
    other_order = measure(PLAIN_BASE + derived % "char mark; long value;", "Derived", "", compiler).size
    run("gcc", "-shared", *files, "-o", "both.so")
    for inputs in files, files[::-1], ["-j1", "both.so"], ["-j2", "both.so"], ["-j4", "both.so"]:
        assert [plan["new_size"] for plan in items("-k", "-C", "Derived", *inputs)] == [other_order]


@pytest.mark.parametrize("compiler", CXX)
@pytest.mark.parametrize("wrap", ["namespace { %s } void *use%d() { return new V; }",
                                  "static void *make() { %s return new V; } auto use%d = make;"])
@pytest.mark.parametrize("methods", [("alpha()", "beta()"), ("visit(int)", "visit(double)")])
def test_private_classes_keep_their_own_methods(compiler, wrap, methods):
    files = objects(compiler, *(wrap % (f"struct V {{ virtual void {method} {{}} int x; }};", number)
                                for number, method in enumerate(methods)))
    found = bodies(pahole("-C", "V", *files), "V")
    assert len(found) == 2
    for body, method in zip(found, methods):
        (virtual,) = re.findall(r"virtual void (\w+)\([^,]*(?:, (\w+))?\);", body)
        assert "%s(%s)" % virtual == method


@pytest.mark.parametrize("compiler", CXX)
def test_unnamed_classes_keep_their_own_methods(compiler):
    source = """typedef struct { int fd; void read() {} } Reader; typedef struct { int fd; void write() {} } Writer;
                Reader in; Writer out; void use() { in.read(); out.write(); }"""
    build(source, compiler)
    assert re.findall(r"void (\w+)\(", pahole("-C", "Reader,Writer", "input.o")) == ["read", "write"]


@pytest.mark.parametrize("compiler", CXX)
def test_a_headers_anonymous_class_is_listed_once(compiler):
    header = """namespace { struct Node { Node *next; int get() { return 1; } }; }
                template <class T> struct Box { T held; }; struct Holder { Box<Node> box; };"""
    files = objects(compiler, header + "Holder one;", header + "Holder two;")
    assert sorted(item["name"] for item in items(*files)) == sorted(item["name"] for item in items(files[0]))


@pytest.mark.parametrize("compiler", CXX)
@pytest.mark.parametrize("target", ["Impl", "Box<Impl>"])
def test_a_declaration_is_not_bound_to_another_files_anonymous_class(compiler, target):
    box = "template <class T> struct Box { T held; };"
    files = objects(compiler, f"{box} namespace {{ struct Impl; }} struct Handle {{ {target} *impl; }} handle;",
                    f"{box} namespace {{ struct Impl {{ double unrelated; }}; }} void *f() {{ return new {target}; }}")
    assert "unrelated" not in pahole("-p", "-C", "Handle", *files)


TEMPLATES = r"""
    namespace ns { enum Policy { single, atomic }; enum class Colour : short { red = -1, green }; struct Thing {}; }
    typedef enum { low, high } level_t;
    template <class...> struct T { long held; };
    template <auto> struct V { long held; };
    template <template <class...> class> struct TT { long held; };
    struct All {
        T<long, unsigned long, short, unsigned short, long long, unsigned long long, signed char> integers;
        T<unsigned, unsigned __int128, long double, bool, wchar_t, decltype(nullptr)> others;
        T<const char *, char *const, const volatile int, const ns::Thing &, int &&, const T<long> *const *> qualified;
        T<void(long), int (*)(const char *, ...), long[3], int (*)[2][3], void (&)()> derived;
        T<long ns::Thing::*, void (ns::Thing::*)(long) const> members;
        T<T<T<long>>> nested; T<> empty; TT<T> of_template;
        V<3UL> v1; V<(short)-4> v2; V<'a'> v3; V<'\n'> v4; V<(unsigned char)200> v5; V<(signed char)-5> v6;
        V<true> v7; V<ns::atomic> v8; V<ns::Colour::red> v9; V<L'b'> v10; V<-7LL> v11; V<'>'> v12; V<8U> v13;
        V<high> v14; V<(ns::Policy)0> v15; V<u'\u20ac'> v16;
    } all;"""


def own_sizes(*files):
    """The compilers differ in which classes of the standard library they define."""
    return [line for line in pahole("-s", *files).splitlines() if line[0].isupper() or line.startswith("ns::")]


@pytest.mark.parametrize("other", ["clang++", "clang++-19"])
def test_both_compilers_together_give_what_one_does(other):
    source = TEMPLATES + """
        struct Shape { virtual long area(unsigned long) const { return 0; } const int sides[2] = {}; int &count;
                       Shape(int &c) : count(c) {} };
        #include <map>
        #include <string>
        #include <vector>
        template <class X> struct Outer { struct Inner {}; };
        T<Outer<std::map<std::string, std::vector<const char *>>>::Inner> elided_by_gcc;
        Outer<std::map<std::string, std::vector<const char *>>> outer;
        struct Uses { decltype(elided_by_gcc) *p; } uses;
        struct alignas(16) Wide { long a; }; struct Holds { Wide wide; struct { short s; } inner; char tail[]; };
        Holds *holds = new Holds; int n; Shape shape(n);"""
    files = [build(source, compiler + " -std=c++17 -x c++", f"{number}.o")
             for number, compiler in enumerate(["g++", other])]
    for first, second in files, files[::-1]:
        assert own_sizes(first, second) == own_sizes(first)
        assert pahole("-C", "Shape", first, second).count("area(") == 2  # declared, and in the vtable


def test_a_type_is_found_in_either_compilers_spelling():
    for compiler, name in itertools.product(CXX, ["Box<unsigned long>", "Box<long unsigned int>"]):
        build("template <class T> struct Box { T v; }; Box<unsigned long> a; Box<char> b;", compiler)
        assert [item["size"] for item in items("-C", name, "input.o")] == [8]


@pytest.mark.parametrize("compilers", [CXX, CXX[::-1], ["g++", "g++", "clang++"]])
def test_a_declared_member_is_completed_by_the_other_compiler(compilers):
    header = "template <class T> struct Keyed { virtual void key(); T v; }; extern template struct Keyed<long>;"
    user = header + "struct User { char before; Keyed<long> keyed; char after; }; int f(User *u) { return u->after; }"
    key = header + "template <class T> void Keyed<T>::key() {} template struct Keyed<long>;"
    files = [build(key if number else user, compiler, f"{number}.o") for number, compiler in enumerate(compilers)]
    assert layout(pahole("-C", "User", *files)).facts("before keyed after") == measure(
        user, "User", "before keyed after", "g++")


def test_a_third_compiler_merges_no_types_of_the_first():
    files = objects("gcc", "typedef int id; struct s { id v; } a;", "struct s { int v; } b;")
    assert len(layouts(pahole("-C", "s", *files, build("int c;", "clang")))) == 2


@pytest.mark.parametrize("compiler", ["clang++", "clang++-19"])
@pytest.mark.parametrize("flag", ["-gsimple-template-names", "-Xclang -gsimple-template-names=mangled"])
def test_simple_template_names_are_rebuilt_as_the_compiler_writes_them(compiler, flag):
    source = TEMPLATES + """
        #include <map>
        #include <string>
        std::map<std::string, long> real;"""
    full = build(source, compiler + " -std=c++17 -x c++", "full.o")
    simple = build(source, f"{compiler} -std=c++17 -x c++ {flag}", "simple.o")
    # With simple names, clang also defines some classes that are only template arguments.
    assert set(pahole("-s", simple).splitlines()) >= set(pahole("-s", full).splitlines())


def test_a_simple_name_is_not_completed_from_another_instance():
    source = """template <class T> struct Lane { virtual void tick(); T cells[3]; };
                template <class T> void Lane<T>::tick() {}
                extern template struct Lane<long>; template struct Lane<char>;
                struct Road { Lane<long> lane; char open; }; int is_open(Road *r) { return r->open; }"""
    (road,) = items("-C", "Road", build(source, "clang++ -gsimple-template-names"))
    assert road["members"][0]["size"] is None and road["summary"]["holes"] == 0


def two_privs():
    rest = "struct context { struct priv *p; }; struct outer { struct context *c; }; struct priv p%d; struct outer o%d;"
    return objects("gcc", "struct priv { int fd; };" + rest % (1, 1),
                   "struct priv { double weights[4]; };" + rest % (2, 2))


@pytest.mark.parametrize("name", ["context", "outer"])
def test_each_units_pointer_leads_to_its_own_definition(name):
    found = bodies(pahole("-p", "-C", name, *two_privs()), name)
    assert [re.findall("fd|weights", body) for body in found] == [["fd"], ["weights"]]
    assert len(bodies(pahole("-C", name, *two_privs()), name)) == 1


def test_a_pointer_that_no_unit_settles_says_so():
    third = build("struct priv; struct lone { struct priv *p; } lone;")
    text = pahole("-p", "-C", "lone", *two_privs(), third)
    assert "several definitions of priv" in text and not re.search("fd|weights", text)


def test_emitted_c_has_a_struct_for_each_meaning():
    text = pahole("--compile", *two_privs())
    build(text + """_Static_assert(sizeof(*((struct outer *)0)->c->p) == 4, "");
                    _Static_assert(sizeof(*((struct outer___2 *)0)->c->p) == 32, "");""")


def test_thousands_of_namesakes_are_each_found():
    count = 300
    source = "template <int N> struct box { char c[N]; };" + "".join(
        f"namespace n{i} {{ struct s {{ char c[{i}]; }} v; box<{i}> b; }}" for i in range(1, count))
    build(source, "g++")
    for pattern in "n%d::s", "box<%d>":
        names = ",".join(pattern % i for i in range(1, count))
        assert [item["size"] for item in items("-C", names, "input.o")] == list(range(1, count))


def test_only_the_first_missing_names_get_suggestions():
    build("struct name { int a; } v;")
    said = command("pahole", "--skip_missing", "-C", ",".join(f"name{i}" for i in range(30)), "input.o").stderr
    assert said.count("not found") == 30 and said.count("did you mean") == 10


SHORT = {
    "text": "std::string",
    "wide": "std::wstring",
    "table": "std::map<std::string, std::vector<const char*>>",
    "by_pointer": "std::unordered_map<const char*, unsigned long>",
    "owned": "std::unique_ptr<std::set<short>>",
    "reversed": "std::set<int, std::greater<int>>",
    "place": "app::Pool<std::string>::Slot",
    "pools": "std::vector<app::Pool<long>>",
    "other_pool": "app::Pool<long, char>",
    "letter": "app::Tag<'>', 3>",
}


@pytest.mark.parametrize("compiler", ["g++ -femit-class-debug-always", "clang++-19 -fstandalone-debug -x c++"])
def test_short_names_are_those_of_the_source(compiler):
    source = "".join(f"#include <{header}>\n" for header in "map memory set string unordered_map vector".split())
    source += """namespace app { inline namespace v2 {
                     template <class T, class Store = std::vector<T>> struct Pool { struct Slot {} slot; Store store; };
                     template <char C, unsigned long N> struct Tag {};
                 } }
                 struct All {""" + "".join(f"{name} {member};" for member, name in SHORT.items()) + "} all;"
    build(source, compiler)
    (short,), (full,) = items("--short_names", "-C", "All", "input.o"), items("-C", "All", "input.o")
    assert {member["name"]: re.sub("^(class|struct) ", "", member["type"]) for member in short["members"]} == SHORT
    assert short["summary"] == full["summary"]
    for member in full["members"][2:]:
        found = [items(*options, "-C", name, "input.o")[0]["size"]
                 for options, name in [(["--short_names"], member["type"]), (["--short_names"], SHORT[member["name"]])]]
        assert found == [member["size"]] * 2
    assert items("-C", SHORT["table"], "input.o")[0]["size"] == full["members"][2]["size"]
