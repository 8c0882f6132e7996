"""Our scanner decodes every entry as libdw does. tests/unit/test_scanner.c compares them."""

import pytest

from support import BUILD, build, clang_for, real_input, run

C_SOURCE = """
typedef unsigned long count;
enum level { LOW = -3, HIGH = 1LL << 40 };
struct item {
    struct item *next;
    unsigned ready:1, level:6;
    union { count uses; struct { short row, column; }; };
    const volatile double weights[2][300];
    int (*visit)(struct item *, ...);
    _Alignas(32) _Atomic int lock;
    char name[];
} first;
enum level level;
static const double scale = 2.5;
static inline int doubled(int value) { return value * scale; }
int main(int count, char **words)
{
    int sums[count];
    for (int i = 0; i < count; i++) {
        struct local { int value; } local = { doubled(words[i][0]) };
        sums[i] = local.value + first.visit(&first, sums);
    }
    return sums[0];
}"""
CXX_SOURCE = """
#include <map>
#include <string>
namespace zoo {
struct Animal { virtual ~Animal() {} static const int legs = 4; };
template <class T, int N, class... More> class Pen : public virtual Animal {
    T places[N];
    int Animal::*field;
    std::map<std::string, T> names;
};
}
zoo::Pen<long, 3, char> pen;
int main() { return [](auto &&any) { return sizeof any; }(pen); }"""

each_output = pytest.mark.parametrize("output", ["input.o", "program"])


def compare(path):
    run(BUILD / "tests/test_scanner", path)


@each_output
@pytest.mark.parametrize("flags", ["-gdwarf-2", "-gdwarf-3", "-gdwarf-4", "-gdwarf-5",
                                   "-gdwarf-4 -gdwarf64", "-gdwarf-5 -gdwarf64", "-m32"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_c(compiler, flags, output):
    compare(build(C_SOURCE, f"{compiler} -O2 {flags}", output))


@pytest.mark.parametrize("version, output", [(4, "input.o"), (5, "program")])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cxx(compiler, version, output):
    compare(build(CXX_SOURCE, f"{compiler} -O1 -gdwarf-{version}", output))


@pytest.mark.parametrize("version", [2, 4, 5])
@pytest.mark.parametrize("target", ["powerpc-linux-gnu", "powerpc64-linux-gnu", "s390x-linux-gnu"])
def test_big_endian(target, version):
    compare(build(C_SOURCE, f"{clang_for(target)} -O2 -gdwarf-{version}"))


@pytest.mark.parametrize("name", ["python", "xfs.ko"])
def test_real_input(name):
    compare(real_input(name))
