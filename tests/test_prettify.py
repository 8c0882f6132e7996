"""pahole --prettify. The data is what a compiler made of an initializer, or is packed by hand."""

import os
import re
import struct
from pathlib import Path

import pytest

from support import Elf, build, clang_for, command, evaluate, pahole
from support.seeds import each_seed, generator


def squeezed(text):
    return " ".join(text.split())


def round_trip(declarations, initializer, compiler="gcc", *flags):
    """What is printed for the bytes of a `struct s` with this initializer."""
    path = build(f"{declarations}\nextern struct s v; struct s v = {initializer};", compiler)
    Path("data").write_bytes(Elf(path).constants()["v"])
    return pahole("-C", "s", "--prettify", "data", *flags, path)


def test_a_struct_may_have_its_own_byte_order():
    source = 'struct __attribute__((scalar_storage_order("big-endian"))) s { short a; int b:4, c:12; float d; };'
    initializer = "{ .a = 80, .b = -3, .c = 700, .d = 1.5, }"
    assert squeezed(round_trip(source, initializer)) == initializer + ","


def test_a_long_double_of_an_unknown_machine_stays_bytes():
    path = build("struct s { long double a; } v = { 1.5 };")
    data = Elf(path).constants()["v"]
    Path("data").write_bytes(data)
    pahole("--btf_features=default", "--btf_encode_detached", "raw.btf", path)
    assert " ".join(f"{byte:#04x}" for byte in data) in pahole("-C", "s", "--prettify", "data", "raw.btf")


def random_struct(rng, bits_of, names, depth=0):
    """The members of a struct, and an initializer for them as --prettify spells it."""
    def number(kind, width):
        least = 0 if kind.startswith("unsigned") else -1 << width - 1
        return str(rng.choice([least + 1, least + (1 << width) - 1, least + 1 + rng.getrandbits(width - 1)]))

    members, values = [], []
    for _ in range(rng.randint(1, 8) if depth else 150):
        name, kind, shape = f"m{next(names)}", rng.choice([*bits_of]), rng.randrange(8 if depth < 2 else 6)
        if shape < 3:
            width = rng.randint(2, bits_of[kind] - 1)
            member, value = f"{kind} {name}:{width}", number(kind, width)
        elif shape == 3:
            member, value = f"{kind} {name}", number(kind, bits_of[kind])
        elif shape == 4:
            elements = ", ".join(number(kind, bits_of[kind]) for _ in range(3))
            member, value = f"{kind} {name}[3]", f"{{ {elements} }}"
        elif shape == 5:
            member, value = f"{rng.choice(['float', 'double'])} {name}", f"{rng.randint(-9999, 9999) / 10:g}"
        else:
            body, value = random_struct(rng, bits_of, names, depth + 1)
            member = f"struct {rng.choice(['', '__attribute__((packed))'])} {{ {body} }} {name}"
        members.append(member + ";")
        values.append(f".{name} = {value},")
    return " ".join(members), f"{{ {' '.join(values)} }}"


@each_seed
@pytest.mark.parametrize("compiler, formats", [
    *[(compiler, "dwarf") for compiler in ("gcc", "gcc -m32 -gdwarf-2", clang_for("s390x-linux-gnu"),
                                           clang_for("mips-linux-gnu"), clang_for("armv7-linux-gnueabihf"))],
    (clang_for("bpfel"), "btf"), (clang_for("bpfeb"), "btf")])
def test_random_initializers_come_back(compiler, formats, seed):
    kinds = [f"{sign} {size}" for sign in ("signed", "unsigned")
             for size in ("char", "short", "long", "long long")]
    bits_of = dict(zip(kinds, evaluate("", [f"8 * sizeof({kind})" for kind in kinds], compiler)))
    members, initializer = random_struct(generator(seed, compiler), bits_of, iter(range(10 ** 6)))
    printed = round_trip(f"struct s {{ {members} }};", initializer, compiler, "-F", formats)
    assert printed.split() == (initializer + ",").split()


MIXED = """enum e { LOW = -2, HIGH = 7 };
struct s { int n; enum e known, other, narrow:4; _Bool b; void *p; union { short h; unsigned short u; };
           struct { char c; } in[2]; short grid[2][2]; char text[8], full[2];
           _Complex float z; char rest[]; };"""
MIXED_VALUE = r"""{ -5, HIGH, 3, LOW, 1, (void *)4096, { -1 }, { { 65 }, { 66 } }, { { 1, 2 }, { 3, 4 } },
                    "\"\33\0\n", "ab", 1.5f - 2.0if }"""


@pytest.mark.parametrize("compiler", ["gcc", clang_for("s390x-linux-gnu")])
def test_the_form_of_each_kind_of_member(compiler):
    assert round_trip(MIXED, MIXED_VALUE, compiler).replace("\t", "  ") == r"""{
  .n = -5,
  .known = HIGH,
  .other = 3,
  .narrow = LOW,
  .b = 1,
  .p = 0x1000,
  .h = -1,
  .u = 65535,
  .in = {
    {
      .c = 65,
    },
    {
      .c = 66,
    },
  },
  .grid = { { 1, 2 }, { 3, 4 } },
  .text = "\"\033\000\n",
  .full = "ab",
  .z = { 1.5, -2 },
  .rest = "",
},
"""


def test_hex():
    printed = round_trip("struct s { short a; int b:5; unsigned char c[2]; };", "{ -2, -1, { 0, 171 } }",
                         "gcc", "--hex")
    assert squeezed(printed) == "{ .a = 0xfffe, .b = 0x1f, .c = { 0, 0xab }, },"


@pytest.mark.parametrize("compiler, kind, value, text", [
    ("gcc", "__int128", "(__int128)1 << 127", str(-1 << 127)),
    (clang_for("s390x-linux-gnu"), "unsigned __int128", "-2", str((1 << 128) - 2)),
    ("gcc", "long long", "-9223372036854775807 - 1", str(-1 << 63)),
    ("gcc", "double", "0.1 + 0.2", "0.30000000000000004"),
    ("gcc", "float", "-__builtin_inff()", "-inf"),
    ("gcc", "long double", "-1.1e1000L", "-1.1e+1000"),
    ("gcc -m32", "long double", "0.1L", "0.1"),
    ("gcc", "long double", '__builtin_nanl("")', "nan"),
    ("gcc", "__float128", "-0x1.23456789abcdef0123456789abcdp+5Q", "-0x1.23456789abcdef0123456789abcdp+5"),
    (clang_for("s390x-linux-gnu"), "long double", "3", "0x1.8000000000000000000000000000p+1"),
    ("gcc", "_Float16", "1", "0x00 0x3c"),
])
def test_wide_and_unusual_numbers(compiler, kind, value, text):
    printed = round_trip(f"struct s {{ {kind} n; }};", f"{{ {value} }}", compiler)
    assert squeezed(printed) == f"{{ .n = {text}, }},"


def test_bases_of_a_class():
    printed = round_trip("struct a { int i; }; struct s : a { char c; static int shared; };",
                         "{ { 1 }, 2 }", "g++")
    assert squeezed(printed) == "{ .a = { .i = 1, }, .c = 2, },"


def test_a_rust_enum_shows_its_variant():
    path = build("""pub enum Shape { Dot, Line(u16), Box { w: u8 } }
        #[no_mangle] pub static V: [Shape; 3] = [Shape::Line(300), Shape::Dot, Shape::Box { w: 9 }];""",
                 "rustc --crate-type=lib")
    Path("data").write_bytes(Elf(path).constants()["V"])
    assert squeezed(pahole("-C", "Shape", "--prettify", "data", path)) == (
        "{ .Line = { .__0 = 300, }, }, { .Dot = { }, }, { .Box = { .w = 9, }, },")


FORMAT = """
enum kind { K_OPEN = 1, K_NAME, K_PLAIN } kind;
enum extra { K_LIST = 64 } extra;
struct hdr { unsigned type; unsigned short id, size; };
struct k_open { struct hdr header; int fd; char path[100]; long late; } k_open;
struct k_name { struct hdr header; char name[]; } k_name;
struct k_list { struct hdr header; short items[]; } k_list;
struct section { unsigned long long offset, size; };
typedef struct { char magic[8]; struct section data, ids, none; } file_t; file_t file;
typedef unsigned short id_t; id_t id;
struct empty {} empty;
"""
BODIES = [(1, struct.pack("<i8s", 3, b"/tmp\0xyz")), (2, b"hello\0\0\0"), (3, b""), (9, b"????"),
          (64, struct.pack("<3h", 1, -2, 3))]
RECORDS = b"".join(struct.pack("<IHH", kind, 10 + i, 8 + len(body)) + body
                   for i, (kind, body) in enumerate(BODIES))
DATA = struct.pack("<8s6Q4H", b"MAGIC", 64, len(RECORDS), 56, 4, 0, 0, 7, 8, 0, 0) + RECORDS + b"junk"
HEADER = "--header_type", "file_t"
IN_DATA = *HEADER, "--range", "data"
BY_KIND = "hdr(sizeof,type,type_enum=kind+extra"


@pytest.fixture
def prettify():
    build(FORMAT)
    Path("data").write_bytes(DATA)
    return lambda *arguments, source="data", **options: command("pahole", "input.o", "--prettify", source,
                                                                *arguments, **options)


def ids(done):
    return [int(each) for each in re.findall(r"\.id = (\d+)", done.stdout)]


def test_the_header_alone(prettify):
    assert squeezed(prettify("--header", "file_t").stdout).startswith(
        f'{{ .magic = "MAGIC", .data = {{ .offset = 64, .size = {len(RECORDS)}, }},')


def test_records_choose_their_own_type_and_length(prettify):
    assert squeezed(prettify(*IN_DATA, "-C", BY_KIND + ")").stdout) == squeezed("""
        { .header = { .type = K_OPEN, .id = 10, .size = 20, }, .fd = 3, .path = "/tmp", },
        { .header = { .type = K_NAME, .id = 11, .size = 16, }, .name = "hello", },
        { .type = K_PLAIN, .id = 12, .size = 8, },
        { .type = 9, .id = 13, .size = 12, },
        { .header = { .type = K_LIST, .id = 14, .size = 14, }, .items = { 1, -2, 3 }, },""")


@pytest.mark.parametrize("arguments, expected", [
    ([*HEADER, "-C", "hdr(sizeof=size,range=data)"], [10, 11, 12, 13, 14]),
    ([*HEADER, "--seek_bytes=$header.data.offset", "--size_bytes=$header.data.size", "hdr(sizeof)"],
     [10, 11, 12, 13, 14]),
    (["--seek_bytes=0x54", "--size_bytes=24", "-C", "struct hdr(sizeof)"], [11, 12]),
    ([*IN_DATA, "--skip=1", "--count=2", "-C", "hdr(sizeof)"], [11, 12]),
    ([*IN_DATA, "-C", BY_KIND + ",filter=type==K_LIST)"], [14]),
    ([*IN_DATA, "-C", "hdr( sizeof, filter=id != 0xa )", "--skip=1"], [12, 13, 14]),
    ([*HEADER, "-C", "hdr(range=none)"], []),
])
def test_choosing_records_in_a_file_and_in_a_pipe(prettify, arguments, expected):
    assert ids(prettify(*arguments)) == expected
    assert ids(prettify(*arguments, source="-", input=DATA.decode(errors="surrogateescape"))) == expected


def test_several_types_and_going_back(prettify):
    arguments = *HEADER, "-C", "file_t,hdr(sizeof,range=data),id_t(range=ids)"
    printed = prettify(*arguments).stdout
    assert printed.startswith('{\n\t.magic = "MAGIC"') and printed.endswith("\t.size = 14,\n},\n7,\n8,\n")
    piped = prettify(*arguments, source="-", input=DATA.decode(errors="surrogateescape"), status=1)
    assert "standard input: cannot go back to byte 56" in piped.stderr


def test_without_a_length_a_record_is_as_long_as_its_struct(prettify):
    build("enum e { A, B }; struct h { enum e type; } h; struct b { struct h h; int id; } b;")
    Path("data").write_bytes(struct.pack("<5i", 1, 5, 0, 1, 6))
    assert ids(prettify("-C", "h(type)")) == [5, 6]


def test_verbose_gives_offsets(prettify):
    assert re.findall("//.*", prettify(*IN_DATA, "-VC", "hdr(sizeof)", "--skip=1", "--count=2").stdout) == [
        "// type=hdr, offset=0x54, sizeof=8, real_sizeof=16", "// type=hdr, offset=0x64, sizeof=8"]


@pytest.mark.parametrize("data, arguments, printed, message", [
    (RECORDS[:30], [], [10], "record at byte 20: it has 16 bytes, but the data ends after 10"),
    (RECORDS[:20] + bytes(8), [], [10],
     "record at byte 20: its length is given as 0, but hdr alone has 8 bytes"),
    (RECORDS, ["--size_bytes=30"], [10], "record at byte 20: it has 16 bytes, but the range ends after 10"),
    (RECORDS[:20], ["--size_bytes=36"], [10], "record at byte 20: it has 8 bytes, but the data ends after 0"),
    (RECORDS, ["--seek_bytes=999"], [], "the data ends before byte 999"),
    (DATA[:9], HEADER, [], "header: it has 56 bytes, but the data ends after 9"),
], ids=["cut", "no-length", "range", "short-range", "seek", "header"])
def test_damaged_data_is_printed_up_to_the_damage(prettify, data, arguments, printed, message):
    Path("data").write_bytes(data)
    done = prettify("-C", "hdr(sizeof)", *arguments, status=1)
    assert (ids(done), done.stderr) == (printed, f"pahole: data: {message}\n")


@pytest.mark.parametrize("arguments, status, message", [
    (["-C", "k_opne"], 1, "did you mean 'k_open'"),
    (["-C", "empty"], 1, "has no bytes"),
    (["-C", "hdr(length)"], 1, "unknown modifier 'length'"),
    (["-C", "hdr(sizeof=len)"], 1, "no member 'len'"),
    (["-C", "k_open(sizeof=path)"], 1, "not an integer"),
    (["-C", "hdr(type)"], 1, "name one with type_enum="),
    (["-C", "hdr(type_enum=section)"], 1, "not an enum"),
    (["-C", "hdr(filter=id)"], 1, "MEMBER==VALUE"),
    (["-C", "hdr(filter=id==NONE)"], 1, "neither a number nor a constant"),
    (["-C", "hdr(range=data)"], 1, "no header type was given"),
    (["-C", "hdr", "--seek_bytes=-1"], 1, "neither a number of bytes"),
    (["-C", "hdr", *HEADER, "--range=magic"], 1, "file_t: has no member 'magic.offset'"),
    (["-C", "hdr", *IN_DATA, "--seek_bytes=1"], 64, "cannot be combined"),
    (["-C", "hdr", "--json"], 64, "cannot be combined"),
    ([], 64, "name it with -C"),
])
def test_mistakes_in_the_options(prettify, arguments, status, message):
    done = prettify(*arguments, status=status)
    assert message in done.stderr and done.stdout == ""


def test_record_options_need_prettify():
    assert "need --prettify" in command("pahole", "--count=1", "input.o", status=64).stderr


def test_namesakes_are_not_guessed_between(prettify):
    other = build("struct hdr { char c; } h;", output="other.o")
    assert "several types are called 'hdr'" in prettify("-C", "hdr", other, status=1).stderr


def test_data_that_cannot_be_read_or_written(prettify):
    assert "gone: No such file" in prettify("-C", "hdr", source="gone", status=1).stderr
    assert "Is a directory" in prettify("-C", "hdr", source=os.curdir, status=1).stderr
    with open("/dev/full", "w") as full:
        assert "No space left" in prettify("-C", "hdr", source="/dev/zero", stdout=full, status=1).stderr
