"""An open file answers as a whole model, libdw and binutils do, and reads few units to do so."""

import re
from pathlib import Path

import pytest

from support import BUILD, Elf, build, clang_for, real_input, run
from support.seeds import each_seed, generator

NO_DEBUG_INFO, UNSUPPORTED = 4, 6
SCALARS = ["char", "short", "int", "long", "double", "void *"]


class Program:
    """Random units that share a header, and reuse a few names for different things.

    Some names are the tails of others, which the linker merges, and some are so short that gcc holds them in
    place.
    """

    NAMES = ["s", "io", "sock", "tcp_sock", "raw_tcp_sock", "page", "entry", "list_entry", "node"]

    def __init__(self, rng, is_cxx):
        self.rng, self.is_cxx = rng, is_cxx
        self.shared = rng.sample(self.NAMES, 5)
        self.private = [name for name in self.NAMES if name not in self.shared]

    def body(self, held):
        choices = [*SCALARS, *(f"struct {name}" for name in held), *(f"struct {name} *" for name in self.NAMES),
                   "union { int x@; struct { char y@, z@; } w@; }", "count_t"]
        members = [f"{self.rng.choice(choices)} m@;".replace("@", str(i)) for i in range(self.rng.randint(1, 5))]
        return "{ " + " ".join(members) + " }"

    def header(self):
        lines = ["typedef unsigned long count_t;", *(f"struct {name};" for name in self.NAMES)]
        lines += [f"struct {name} {self.body(self.shared[:i])};" for i, name in enumerate(self.shared)]
        lines += ["int sink(long);", "static inline int twice(int page) { return sink(page) + sink(page * 2); }",
                  "static inline int thrice(int n) { for (int i = 0; i < 3; i++) n += twice(i); return n; }"]
        if self.is_cxx:
            lines += ["namespace ns { struct Keyed { virtual ~Keyed(); long id; char tag; };",
                      "template <class T> struct Box { T item; static int made; template <class U> int as() "
                      "{ return sink(sizeof(U)); } };", "struct Holder : Keyed { char more; Box<Keyed> box; }; }"]
        return "\n".join(lines) + "\n"

    def unit(self, number):
        choose = self.rng.choice
        own, local, used = *self.rng.sample(self.private, 2), choose(self.shared)
        lines = ['#include "shared.h"', f"struct {own} {self.body(self.shared[:2])};",
                 f"static struct {own} kept[2]; struct {used} global{number};",
                 "static __attribute__((noinline)) int helper(int n, int unused) { return sink(n) + 1; }",
                 f"int work{number}(struct {own} *entry, int n) {{",
                 f"struct {local} {self.body([])} made = {{}}; static int calls[{number + 1}];",
                 f"if (__builtin_expect(n < 0, 0)) {{ {choose(['twice', 'thrice'])}(n); __builtin_abort(); }}",
                 "return sink((long)&made) + sink((long)&kept[n]) + calls[n]++ + helper(n, 7) + twice(n); }"]
        if self.is_cxx and number == 1:
            lines += ["ns::Keyed::~Keyed() {}", '__attribute__((visibility("hidden"))) void *__dso_handle;']
        elif self.is_cxx:
            lines += [f"ns::Holder holder{number}; ns::Box<{choose(SCALARS)}> box{number};",
                      f"int use{number}() {{ return holder{number}.box.as<{choose(SCALARS)}>(); }}"]
        return "\n".join(lines)

    def link(self, compilers, *flags):
        Path("shared.h").write_text(self.header())
        objects = [build(self.unit(i), f"{compilers[i % len(compilers)]} -fPIC", f"unit{i}.o") for i in range(4)]
        run(*compilers[0].split(), "-g", "-nostdlib", *(flags or ["-shared"]), *objects, "-o", "program")
        return "program"


def compare_with_whole_model(path, seed, most, threads):
    """Returns how many answers of each kind had something in them."""
    return [int(count) for count in run(BUILD / "tests/test_open_files", path, seed, most, threads).stdout.split()]


# name: (the compilers of the units, flags for the link, a command to run on the result)
BUILDS = {
    "gcc": (["gcc -O2"], [], ""),
    "dwarf 2": (["gcc -O1 -gdwarf-2"], [], ""),
    "dwarf 64": (["gcc -O2 -gdwarf64"], [], ""),
    "clang": (["clang -O2"], [], ""),
    "mixed": (["gcc -O2", "clang -O2 -gdwarf-4", "clang -O1"], [], ""),
    "big-endian": ([clang_for("powerpc64-linux-gnu -O2 -gdwarf-4")], ["-shared", "-fuse-ld=lld"], ""),
    "module": (["gcc -O2"], ["-r"], ""),
    "arm64 module": ([clang_for("aarch64-linux-gnu -O2")], ["-r", "-fuse-ld=lld"], ""),
    "zstd": (["gcc -O2"], [], "objcopy --compress-debug-sections=zstd program"),
    "dwz": (["gcc -O2 -gdwarf-4"], [], "dwz program"),
    "lto": (["gcc -O2 -flto"], [], ""),
    "split": (["gcc -O2 -gsplit-dwarf", "clang -O2 -gsplit-dwarf -gdwarf-4"], [], ""),
    "g++": (["g++ -O2"], [], ""),
    "clang++": (["clang++ -O2"], [], ""),
    "type units": (["g++ -O1 -fdebug-types-section -gdwarf-4"], [], ""),
}


@each_seed
@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.threads] * (name in ("gcc", "clang++")))
                                  for name in BUILDS])
def test_lazy_answers_equal_eager_ones(seed, name):
    compilers, flags, finish = BUILDS[name]
    path = Program(generator(seed, name), "++" in compilers[0]).link(compilers, *flags)
    if finish:
        run(*finish.split())
    for order, threads in enumerate([1, 4]):
        filled = compare_with_whole_model(path, seed * 2 + order, 40, threads)
        del filled[2]  # The first type is not always known early.
        assert all(filled)


def test_lazy_answers_in_rust():
    """Its names have scopes, brackets and spaces in them."""
    path = build("""
        pub static mut COUNT: u8 = 0;
        pub fn show(pair: (u8, &mut String), each: &mut dyn FnMut(usize) -> bool) -> Box<dyn std::fmt::Debug> {
            Box::new(pair.0 + each(pair.1.len()) as u8)
        }""", "rustc -O --crate-type=lib")
    assert all(compare_with_whole_model(path, 1, 200, 1)[:2])


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["python", "xfs.ko"])
def test_lazy_answers_on_real_inputs(name):
    assert all(compare_with_whole_model(real_input(name), 1, 3, 2))


def compare_with_libdw(path, step=1):
    assert all(map(int, re.findall(r"\d+", run(BUILD / "tests/test_locations", path, step).stdout)))


FLOATS = """
int sink(long);
struct pair { long first; double second; };
static inline double mix(struct pair pair, float scale) { sink(1); return pair.second * scale + pair.first; }
double blend(long a, double b, signed char c) {
    struct pair pair = { a - 200, b }; const long double half = 0.5; int small = -3, twice = c * 2;
    sink(a); float narrow = b; sink(small); return mix(pair, 2.5f) + half;
}"""


@each_seed
@pytest.mark.parametrize("compiler", ["gcc -O2 -gdwarf-2", "gcc -O2 -gdwarf-4", "gcc -O2 -gdwarf-5", "gcc -O2 -m32",
                                      "clang -O2 -gdwarf-4", "clang -O2 -gdwarf-5"])
def test_lists_ranges_and_expressions_are_libdws(seed, compiler):
    compare_with_libdw(Program(generator(seed, compiler), False).link([compiler], "-shared",
                                                                      build(FLOATS, f"{compiler} -fPIC")))


@pytest.mark.heavy
def test_lists_of_a_real_input_are_libdws():
    compare_with_libdw(real_input("python"), 20)


def ask(path, *words):
    return [line.strip() for line in run(BUILD / "tests/test_questions", path, *words).stdout.splitlines()]


def refusal(path, *words):
    return run(BUILD / "tests/test_questions", path, *words, status=1).stderr


def symbols(path):
    """{name: (address, size)}"""
    rows = map(str.split, run("llvm-nm", "-S", "--defined-only", path).stdout.splitlines())
    return {row[3]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4}


def many_units(compiler, count=12):
    """Each has a struct, a function and a variable of its own, and its own struct state."""
    objects = [build(f"""
        struct only_{i} {{ char bytes[{i + 1}]; }} variable_{i};
        struct state {{ long words[{i % 2 + 1}]; }};
        static inline int inner_{i}(int n) {{ return variable_{i}.bytes[n] * n; }}
        int function_{i}(struct state *state)
        {{ return inner_{i}(state->words[0]); }}""", f"{compiler} -O2 -fPIC", f"unit{i}.o") for i in range(count)]
    # Small string offsets would be found by chance among the references and sizes.
    objects.insert(0, build(f"int {'x' * 70000};", output="padding.o"))
    run("gcc", "-shared", "-nostdlib", "-Wl,--build-id", *objects, "-o", "many.so")
    return "many.so"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_question_reads_only_its_units(compiler):
    path = many_units(compiler)
    function, variable = (hex(symbols(path)[name][0]) for name in ("function_7", "variable_7"))
    for question, answer in [(("types", "only_7"), "8"), (("inlined", "inner_7"), "function_7:6"),
                             (("variable", variable), "variable_7"), (("where", function), "function_7 unit7.c:6")]:
        answers = ask(path, *question, "units", "", *question, "units", "")
        assert answers[0].endswith(answer) and answers[2:] == answers[:2]
        assert 1 <= int(answers[1]) <= 3


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_pointer_means_the_struct_of_its_unit(compiler):
    assert ask(many_units(compiler, 4), "target", "function_2", "target", "function_3") == ["8", "16"]


@pytest.mark.parametrize("compiler, finish", [("gcc", ""), ("clang", ""), ("gcc -gdwarf-4", "zlib"), ("gcc", "zstd")])
def test_functions_and_lines_are_llvm_symbolizers(compiler, finish):
    path = Program(generator(1), False).link([f"{compiler} -O2"])
    start, size = symbols(path)["work2"]
    addresses = [hex(address) for address in range(start, start + size, 3)]
    told = run("llvm-addr2line", "-fis", "--functions=short", "-e", path, "-a", *addresses).stdout
    expected = [" ".join(re.sub(r" \(discriminator \d+\)", "", part).split()) for part in re.split("0x.*\n", told)[1:]]
    if finish:
        run("objcopy", f"--compress-debug-sections={finish}", path)
    assert any("twice" in each for each in expected)
    assert ask(path, *(word for address in addresses for word in ("where", address))) == expected


@pytest.mark.parametrize("compiler", ["gcc", "gcc -gdwarf-4", "clang"])
def test_addresses_of_a_line_are_readelfs(compiler):
    path = Program(generator(1), False).link([f"{compiler} -O2"])
    line = 1 + next(i for i, text in enumerate(Path("shared.h").read_text().splitlines()) if "int twice" in text)
    expected = re.findall(rf"shared\.h +{line} +(0x\w+)", run("readelf", "-WwL", path).stdout)
    short, whole, other = ask(path, "line", f"shared.h:{line}", "line", f"{Path.cwd()}/shared.h:{line}",
                              "line", f"ared.h:{line}")
    assert expected and sorted(short.split()) == sorted(expected)
    assert (whole, other) == (short, "")


X86_64 = {"rbx": 3, "rbp": 6, "rsp": 7, "r12": 12, "r13": 13, "r14": 14, "r15": 15, "ra": 16}
ARM64 = {f"x{i}": i for i in range(31)} | {"sp": 31, "ra": 30}


@pytest.mark.parametrize("compiler, numbers, flags", [
    ("gcc -O2", X86_64, "-shared"),
    ("gcc -O2 -g0 -fno-omit-frame-pointer", X86_64, "-shared"),
    ("gcc -O2 -fno-asynchronous-unwind-tables -gz", X86_64, "-shared"),
    ("gcc -O2 -fno-asynchronous-unwind-tables", X86_64, "-c"),
    (clang_for("aarch64-linux-gnu -O2 -fno-unwind-tables -fno-asynchronous-unwind-tables"), ARM64, "-c"),
])
def test_frame_rules_are_readelfs(compiler, numbers, flags):
    source = "long f(long); long g(long a, long b) { long c[9] = { a }; return f(a) + f(b) * f((long)c) + a * b; }"
    path = build(source, f"{compiler} -fPIC -nostdlib {flags}", "input")
    text = run("readelf", "-wNF", path).stdout
    start = symbols(path)["g"][0]
    names, *rows = map(str.split, re.search(rf"pc=0*{start:x}\.\..*\n((?:.+\n)+)", text)[1].splitlines())
    assert len(rows) > 1
    for address, cfa, *saved in rows:
        answer, = ask(path, "frame", f"{'.text+' if flags == '-c' else ''}0x{address}")
        register, offset = cfa.split("+")
        expected = {f"{numbers[name]}={rule}" for name, rule in zip(names[2:], saved) if rule.startswith("c")}
        assert {word for word in answer.split() if not word.endswith("=s")} == {
            f"cfa={numbers[register]}+{offset}", *expected}


@pytest.mark.parametrize("flags", ["-shared", "-shared -fuse-ld=lld -gz", "-static -Wl,-Ttext=0"])
def test_discarded_code_has_no_lines_and_no_frame_rules(flags):
    """It stays at address 0, and is long enough to lie over the live code."""
    source = ("static __attribute__((used)) void dead(void) { volatile long big[99];\n" + "big[1] += 3;\n" * 900
              + "}\nint live(int n) { return n; }")
    compiler = "gcc -O1 -fPIC -ffunction-sections -fno-asynchronous-unwind-tables"
    first = build("int live(int); int first(int n) { return live(n) + 1; }", compiler, "first.o")
    run("gcc", "-nostdlib", "-Wl,--gc-sections,-e,first", *flags.split(), first, build(source, compiler), "-o", "all")
    known = symbols("all")
    live = hex(known["live"][0])
    assert "dead" not in known and known["live"][0] < 900 * 10
    where, frame, dead, entry = ask("all", "where", live, "frame", live, "line", "input.c:2",
                                    "where", hex(known["first"][0]))
    assert (where, frame.split()[0], dead, entry) == ("live input.c:903", "cfa=7+8", "", "first first.c:1")


def test_function_by_its_alias():
    path = build("""struct s { char bytes[5]; }; int own(struct s *p) { return *p->bytes; }
                    int other(struct s *) __attribute__((alias("own")));""", "gcc -O2 -shared", "alias.so")
    assert ask(path, "target", "other", "target", "own") == ["5", "5"]


def test_registers_that_a_callee_preserves():
    """As the System V ABI for x86-64 lists them."""
    path = build("int leaf(int n) { return n; }", "gcc -O2 -shared", "leaf.so")
    rule, nothing = ask(path, "frame", hex(symbols(path)["leaf"][0]), "frame", "1")
    assert re.findall(r"(\d+)=s", rule) == ["3", "6", "12", "13", "14", "15"] and nothing == ""


def test_eh_frame_of_an_object_is_refused():
    assert refusal(build("int f(int n) { return n; }"), "frame", ".text+0").startswith(f"code {UNSUPPORTED}: input.o")


def test_bytes_and_build_id_need_no_dwarf():
    path = build("int main(void) { return 0; }", "gcc -g0 -no-pie -Wl,--build-id=0x0123456789abcdef", "program")
    text = Elf(path).sections[".text"]
    address = int(re.search(r"\.text +PROGBITS +(\w+)", run("readelf", "-SW", path).stdout)[1], 16)
    code = Path(path).read_bytes()[text.offset:text.offset + text.size].hex()
    assert ask(path, "build-id", "", "bytes", hex(address + 2), "bytes", "1", "offset", text.offset + 5) == [
        "0123456789abcdef", code[4:], "", hex(address + 5)]
    assert refusal(path, "types", "int").startswith(f"code {NO_DEBUG_INFO}: program: no debug info")
    run("llvm-objcopy", "--strip-sections", path)
    assert ask(path, "bytes", hex(address))[0].startswith(code)


def test_stripped_file_has_the_bytes_and_its_debug_file_the_rest():
    path = many_units("gcc", 2)
    address = hex(symbols(path)["function_1"][0])
    questions = ["bytes", address, "where", address, "frame", address, "types", "only_1"]
    expected = ask(path, *questions)
    run("objcopy", "--only-keep-debug", path, "many.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=many.debug", path)
    assert all(expected) and ask(path, *questions) == expected


def test_file_that_is_removed_stays_open():
    assert ask(many_units("gcc", 2), "remove", "many.so", "types", "only_1") == ["", "2"]


def test_archive_is_refused():
    run("ar", "rc", "all.a", build("int n;"))
    assert refusal("all.a").startswith(f"code {UNSUPPORTED}: all.a: is an archive")


def test_damage_fails_only_the_questions_that_it_bears_on():
    path = many_units("gcc")
    data = bytearray(Path(path).read_bytes())
    info = Elf(path).sections[".debug_info"]
    data[info.offset + info.size - 1] = 0x7f  # in place of the last unit's end mark
    Path(path).write_bytes(data)
    assert ask(path, *(word for i in range(11) for word in ("types", f"only_{i}"))) == [
        str(i + 1) for i in range(11)]
    assert re.fullmatch("code 1: many.so: unit at .*damaged\n", refusal(path, "types", "only_11"))


@pytest.mark.parametrize("compiler", ["gcc -O2", "clang -O2"])
def test_random_damage_never_crashes(compiler):
    path = Program(generator(1), False).link([compiler])
    sound, rng, known = Path(path).read_bytes(), generator(1, compiler), symbols(path)
    code = hex(known["work1"][0] + 20)
    questions = [("types", "sock"), ("target", "work1"), ("inlined", "twice"), ("where", code), ("frame", code),
                 ("line", "shared.h:0"), ("variable", hex(known["global1"][0]))]
    sections = [section for name, section in Elf(path).sections.items() if re.match(r"\.debug_|\.eh_frame", name)]
    for _ in range(100):
        data = bytearray(sound)
        for section in rng.sample(sections, 2):
            data[section.offset + rng.randrange(section.size)] = rng.randrange(256)
        Path(path).write_bytes(data)
        words = [word for question in rng.sample(questions, len(questions)) for word in question]
        assert run(BUILD / "tests/test_questions", path, *words, status=None).returncode in (0, 1)
