"""The library, as a program of another's calls it: dwarves_types.h, and all entries on a small stack."""

import re

import pytest

from support import BUILD, ROOT, build, run
from support.tracing import SANITIZER_FLAGS


def client(name):
    run("gcc", "-g", "-Wall", "-Werror", *SANITIZER_FLAGS, f"-I{ROOT}", f"-I{ROOT}/include", "-pthread",
        ROOT / f"tests/api/{name}.c", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-ldwarves", "-lcmocka", "-o", name)
    return f"./{name}"


def test_what_types_tell():
    plain = build("""
        struct priv { char c; } priv;
        struct __attribute__((scalar_storage_order("big-endian"))) wire { short port; } wire;
        struct plain {
            float real; unsigned whole; int grid[2][5]; int lanes __attribute__((vector_size(16)));
            int (*print)(int, char *, ...); void (*old)(); struct priv *private; char tail[];
        } plain;""", output="plain.o")
    classes = build("""
        enum class Colour : short { red, green, blue } colour;
        namespace app { inline namespace v1 { namespace { struct Hidden { struct Inner {} inner; } hidden; } } }
        void *use() { static struct Local {} local; return local = {}, &app::hidden; }
        class Shape {
            static int count;
        protected:
            void gone();
        public:
            virtual void draw(); virtual long area(int) = 0; static void make();
            int Shape::*field; void (__attribute__((ms_abi)) *windows)();
        };
        void Shape::draw() {}""", "clang++ -gdwarf-5", "classes.o")
    other = build("struct priv { short s; } other;\n"
                  "enum Wide : unsigned __int128 { too_wide = (unsigned __int128)1 << 100 } w;", "g++", "other.o")
    assert "PASSED" in run(client("types_client"), plain, classes, other, "missing.o").stderr


def chain(count, link):
    return "".join(link.format(this=number, before=number - 1) for number in range(1, count + 1))


def top(member):
    return f"struct top {{ char first; {member}; char last; }};"


# Each leads from struct top down to struct s0.
DEEP = {
    "structs": chain(9000, "struct s{this} {{ struct s{before} in; }};") + top("struct s9000 in"),
    "a deep neighbour": (chain(9000, "struct s{this} {{ struct s{before} in; }};").replace("struct s0 in", "int in")
                         + top("struct s9000 neighbour; _Atomic struct s0 in")),
    "pointers": chain(3000, "struct s{this} {{ struct s{before} *in; }};") + top("struct s3000 *in"),
    "anonymous members": top("struct {" * 400 + "struct s0 in; int deepest;" + "};" * 399 + "}"),
    "prototypes": top("void (*" + "in" + ")(" + "void (*)(" * 2000 + "struct s0 *" + ")" * 2001),
    "many members": top("struct s0 in;" + chain(1500, "char c{this}; long l{this};") + "char c"),
}


@pytest.mark.heavy
@pytest.mark.parametrize("shape", DEEP)
def test_no_entry_overflows_a_small_stack(shape):
    rest = DEEP[shape] + "void f(struct top *t, typeof(t->in) *i) {}"
    files = [build(f"struct s0 {{ char a; long b; {last} c; }}; {rest}",
                   output=f"{last}.o") for last in ("char", "long")]
    done = run(client("small_stack_client"), *files, "top", "s0", status=None)
    assert done.stdout.splitlines()[-1] == "done" and done.returncode == 0
    assert not re.search("refused dwarves_(model_load|type_print|emit|diff_models)", done.stdout)
