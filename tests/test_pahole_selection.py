"""Operands, filters, tables and exit statuses."""

from pathlib import Path

import pytest

from support import build, command, evaluate, layouts, pahole, run

SOURCE = """
struct cheese { char a; int b; char c; long d; short e; };
struct bits { int a:3; long b; };
struct __attribute__((packed)) wire { char a; int b; };
struct open { int count; char data[]; };
struct holds_open { long id; struct open last; };
union either { struct cheese one[2]; struct cheese *other; };
typedef struct { char grade; struct { union either e; } inner; } result_t;
typedef struct cheese cheese_t;
typedef struct bits bits;
struct fridge { const cheese_t *top; struct { struct cheese *left; } door; cheese_t spare; struct unseen *p; };
enum colour { RED, GREEN } colour;
struct { int lone; } nameless;
struct wire wire; struct holds_open holder; result_t result; struct fridge fridge; bits flags;
int main(void) { struct local { int a; } local = { 0 }; return local.a; }"""
EVERYTHING = {"cheese", "bits", "wire", "open", "holds_open", "either", "result_t", "fridge"}


@pytest.fixture(autouse=True)
def program(in_own_directory):
    build(SOURCE)


def rows(*arguments):
    return [line.split("\t") for line in pahole(*arguments).splitlines() if line]


def names(*arguments):
    return [row[0] for row in rows("-s", *arguments)]


@pytest.mark.parametrize("arguments", [
    ["input.o", "cheese"], ["cheese", "input.o"], ["-C", "struct cheese", "input.o"],
    ["input.o", "--class_name=cheese"], ["input.o", "cheese", "input.o", "cheese"]])
def test_ways_to_name_a_type(arguments):
    Path("cheese").mkdir()
    assert [each.name for each in layouts(pahole(*arguments))] == ["cheese"]


@pytest.mark.parametrize("options, expected", [
    ("", EVERYTHING),
    ("--show_private_classes", EVERYTHING | {"local"}),
    ("--unions", {"either"}),
    ("--structs", EVERYTHING - {"either"}),
    ("-y ho", {"holds_open"}),
    ("-x ho", EVERYTHING - {"holds_open"}),
    ("-H 2", {"cheese"}),
    ("-B 1", {"bits"}),
    ("-z 7", {"cheese", "result_t"}),
    ("--padding 5", {"cheese"}),
    ("--packed", {"wire"}),
    ("--with_flexible_array", {"open"}),
    ("--with_embedded_flexible_array", {"holds_open"}),
    ("-P", {"cheese"}),
    ("-D /", set()),
    ("-D /nowhere", EVERYTHING),
    ("-X inp", set()),
    ("--lang rust", set()),
    ("--lang c,c11", EVERYTHING),
    ("--lang_exclude c11", set()),
    ("-C bits,colour", {"bits", "colour"}),
    ("-C cheese,bits -H 2", {"cheese"}),
])
def test_filters(options, expected):
    assert sorted(names("input.o", *options.split())) == sorted(expected)


def test_types_without_any_name():
    assert [names("input.o", *options).count("(null)") for options in ([], ["-a"], ["-A"])] == [0, 1, 3]


def test_sorting():
    assert names("--sort", "input.o") == sorted(EVERYTHING)


def test_tables():
    size, best = evaluate(SOURCE + "struct best { long d; int b; short e; char a, c; };",
                          ["sizeof(struct cheese)", "sizeof(struct best)"])
    assert pahole("-P", "input.o") == f"cheese\t{size}\t{best}\t{size - best}\n"
    assert pahole("-s", "-t", ";", "-y", "chee", "input.o") == f"cheese;{size};2\n"
    assert rows("-n", "input.o", "cheese_t") == [["cheese_t", "5"]]
    assert rows("-N", "input.o", "cheese") == [["cheese", "6"]]


def test_units_that_define_a_type():
    build("struct bits { int a:3; long b; } other; struct second { int a; } s;", output="two.o")
    assert rows("-T", "-C", "bits,cheese", "input.o", "two.o") == [["bits", "2"], ["cheese", "1"]]
    assert pahole("-u", "-C", "bits", "input.o", "two.o") == "input.c\ntwo.c\n"
    assert set(names("--first_obj_only", "input.o", "two.o")) == EVERYTHING


def test_holders_and_pointers():
    assert sorted(pahole("-i", "cheese", "input.o").split()) == ["either", "fridge"]
    assert sorted(pahole("-di", "cheese", "input.o").split()) == ["either", "fridge", "result_t"]
    assert pahole("-Vi", "either", "input.o").startswith("result_t: 1\n\tinner.e: offset ")
    assert sorted(pahole("-f", "cheese", "input.o").splitlines()) == [
        "either: other", "fridge: door.left", "fridge: top"]
    assert pahole("-f", "unseen", "input.o") == "fridge: p\n"


def test_the_enum_of_a_constant():
    assert pahole("--contains_enumerator", "GREEN", "input.o").startswith("enum colour {")


def test_a_prefix_hides_the_rest_of_a_name():
    assert "hol" in names("--kabi_prefix=hol", "input.o")


def test_reorganizing_without_a_type_covers_all_that_can_shrink():
    assert [each.name for each in layouts(pahole("-k", "input.o"))] == ["cheese"]
    assert pahole("-R", "input.o", "cheese_t") == pahole("-k", "input.o")


@pytest.mark.parametrize("content", [
    b"wire\nbits\n", b"\xef\xbb\xbfwire\r\n\r\n  bits\t", b"# ours\rwire\rbits\r", "wire\r\nbits".encode("utf-16")])
def test_names_from_a_file(content):
    Path("list").write_bytes(content)
    assert names("-C", "file://list", "input.o") == ["wire", "bits"]
    Path("list").write_text("# nothing\n")
    assert command("pahole", "-C", "file://list", "input.o").stderr == "pahole: list: the list has no names\n"


def test_cxx_names():
    build("""namespace a { inline namespace v1 { template <class K, int N> struct Map { K k[N]; }; }
                           struct Frame { int x; }; }
             struct Frame { char y; } f; a::Frame g; a::Map<a::Frame, 2> m; a::Map<char, 3> n;""", "g++")
    assert names("-C", "a::Map<a::Frame,2>,::Frame", "input.o") == ["a::v1::Map<a::Frame, 2>", "Frame"]
    assert len(names("input.o", "Map")) == len(names("input.o", "Frame")) == 2
    assert names("input.o", "class a::Frame") == ["a::Frame"]


@pytest.mark.parametrize("arguments, status, message", [
    ("input.o chese", 1, "pahole: type 'chese' not found; did you mean 'cheese'?\n"),
    ("input.o unseen", 1, "type 'unseen' is only declared"),
    ("--skip_missing -C zzz input.o", 0, "pahole: type 'zzz' not found\n"),
    ("-i zzz input.o", 1, "type 'zzz' not found"),
    ("--contains_enumerator BLUE input.o", 1, "enumerator 'BLUE' not found"),
    ("-C file://absent input.o", 1, "absent: No such file"),
    ("--lang klingon input.o", 1, "unknown language 'klingon'"),
    ("-H many input.o", 64, "--holes takes a number"),
    ("-c 0 input.o", 64, "--cacheline_size takes a number"),
    ("--hashbits=12 input.o", 64, "--hashbits is not supported: the tables size themselves"),
    ("-Z input.o", 64, "--ctf_encode is not supported"),
    ("-s -n input.o", 64, "one report at a time"),
    ("--no_such_option input.o", 64, "pahole: unrecognized option"),
])
def test_failures(arguments, status, message):
    done = command("pahole", *arguments.split(), status=status)
    assert message in done.stderr and done.stdout == ""


def test_a_missing_name_does_not_hide_the_others():
    done = command("pahole", "-s", "-C", "zzz,wire", "input.o", status=1)
    assert done.stdout.startswith("wire\t")


def test_versions():
    assert (pahole("--version"), pahole("--numeric_version")) == ("v1.31\n", "131\n")
    assert pahole("--release").startswith("pahole (dwarves) ")


@pytest.mark.parametrize("suffix, tool, source", [
    (".s", "gcc -g -c", "f: nop\n"),
    (".f90", "gfortran -g -c", "module m\ntype t\ncharacter(3) :: a\nreal(8), allocatable :: b(:)\nend type\n"
                               "type(t) :: v\nend module\n"),
])
def test_other_languages_load_without_noise(suffix, tool, source):
    Path("other" + suffix).write_text(source)
    run(*tool.split(), "other" + suffix)
    assert set(names("input.o", "other.o")) >= EVERYTHING


def test_types_that_differ_only_behind_a_typedef_are_shown_once():
    holder = "struct file { lock_t *lock; int fd; }"
    objects = [build(f"typedef {lock} lock_t; {holder} {name};", output=f"{name}.o")
               for name, lock in [("one", "void"), ("two", "struct { int owner; }")]]
    assert len(layouts(pahole("-C", "file", *objects))) == 1
    assert pahole("-T", "-yfile", *objects) == "file\t2\n"


def test_a_program_may_be_named_like_its_type():
    build("struct cheese { char a; } v; struct other { int b; } w; int main(void) {}", output="cheese")
    assert [each.name for each in layouts(pahole("cheese", "cheese"))] == ["cheese"]


def test_debug_info_without_types_is_no_silent_success():
    done = command("pahole", build("struct s { char a; } v; int f(void) { return v.a; }", "gcc -g1"), status=1)
    assert "input.o: the debug info has no types" in done.stderr


def test_packable_tells_of_types_that_it_cannot_judge():
    source = "struct Far { Far(); long x; }; struct s { char a; Far b; char c; } v;"
    done = command("pahole", "-P", build(source, "clang++"))
    assert done.stdout == "" and "1 type was not judged" in done.stderr and "-fstandalone-debug" in done.stderr


@pytest.mark.parametrize("option", ["-w5", "-d", "--source_dir=.", "--pin="])
def test_options_that_would_do_nothing_are_usage_errors(option):
    command("pahole", option, build("struct s { char a; } v;"), status=64)
