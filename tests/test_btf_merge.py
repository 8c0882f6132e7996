"""Merging duplicates, and what a module shares with its base. libbpf's btf__dedup() says what is right."""

import struct
from pathlib import Path

import pytest

from support import build, command, pahole, real_input, run
from support.btf import Btf, RawBtf, section_bytes
from support.btf_rules import kernel_faults
from support.seeds import each_seed, generator

# usage: dedup WHOLE OUTPUT [BASE]
DEDUP = r"""
#include <bpf/btf.h>
#include <stdio.h>
int main(int argc, char **argv)
{
    struct btf *whole = btf__parse(argv[1], NULL);
    struct btf *merged = argc > 3 ? btf__new_empty_split(btf__parse(argv[3], NULL)) : whole;
    unsigned size;

    if (!merged || (merged != whole && btf__add_btf(merged, whole) < 0) || btf__dedup(merged, NULL))
        return 1;
    const void *bytes = btf__raw_data(merged, &size);
    return fwrite(bytes, size, 1, fopen(argv[2], "w")) != 1;
}
"""


@pytest.fixture(scope="module")
def dedup(tmp_path_factory):
    return build(DEDUP, "gcc -lbpf", tmp_path_factory.mktemp("libbpf") / "dedup")


def encode(path, output, *options):
    command("pahole", "--btf_features=default", f"--btf_encode_detached={output}", *options, path)
    return output


def assert_merged_as_by_libbpf(dedup, module, base):
    run(dedup, encode(module, "whole.btf"), "theirs.btf", base.path)
    ours = encode(module, "ours.btf", "--btf_base", base.path)
    assert Btf(ours, base).entries == Btf("theirs.btf", base).entries
    assert len(Path(ours).read_bytes()) <= len(Path("theirs.btf").read_bytes())


def random_header(rng, count=14):
    """Definitions by name, of types that point to each other in cycles."""
    def member(index):
        other = rng.randrange(count)
        return rng.choice([f"struct s{other} *m{index};", f"const struct s{other} **m{index}[2];",
                           f"int (*m{index})(struct s{other} *, long);", f"unsigned m{index} : 3;",
                           f"union {{ struct s{other} *u{index}; char c{index}; }};", f"mode m{index};"])

    return {f"s{number}": " ".join(map(member, range(rng.randint(1, 3)))) for number in range(count)}


def random_unit(rng, header, name, changed_share):
    """It defines most of the header, some of that in its own way, and only declares the rest."""
    text = "typedef enum { OFF, ON } mode;" + "".join(f"struct {tag};" for tag in header)
    for tag, members in header.items():
        if rng.random() < 0.8:
            extra = "short extra;" if rng.random() < changed_share else ""
            text += f"struct {tag} {{ {members} {extra} }}; int {name}_{tag}(struct {tag} *p) {{ return 0; }}"
    return text


@each_seed
@pytest.mark.parametrize("round_", range(6))
def test_random_modules_are_merged_as_libbpf_does_it(dedup, seed, round_):
    rng = generator(seed, round_, "merge")
    header = random_header(rng)
    base = Btf(encode(build(random_unit(rng, header, "base", 0), "gcc", "base.o"), "base.btf"))
    assert_merged_as_by_libbpf(dedup, build(random_unit(rng, header, "module", 0.05 * round_)), base)
    assert kernel_faults(Path("ours.btf").read_bytes(), Path("base.btf").read_bytes()) == []


def test_types_that_differ_only_in_what_btf_lacks_become_one(dedup):
    source = "struct in { long a %s; }; struct out { struct in in; struct out *next; }; struct out %s[2];"
    run("ld", "-r", build(source % ("", "one"), "gcc", "one.o"),
        build(source % ("__attribute__((aligned(8)))", "two"), "gcc", "two.o"), "-o", "both.o")
    ours = Btf(encode("both.o", "ours.btf"))
    assert ours.names("STRUCT") == ["in", "out"] and len(ours.all("ARRAY")) == 1
    run(dedup, "ours.btf", "again.btf")
    assert Btf("again.btf").entries == ours.entries


def test_unnamed_enums_are_told_apart_by_their_constants():
    def source(numbers):
        return "".join(f"enum {{ E{i} = {i} }} v{i};" for i in numbers)

    base = Btf(encode(build(source(range(3000)), "clang", "base.o"), "base.btf"))
    module = Btf(encode(build(source(range(2990, 3010)), "clang"), "ours.btf", "--btf_base=base.btf"), base)
    assert len(base.all("ENUM")) == 3000
    assert [each["values"][0]["val"] for each in module.all("ENUM")] == list(range(3000, 3010))


def test_a_base_that_refers_to_nothing_is_refused_where_it_is_read():
    base = RawBtf()
    base.add("STRUCT", "box", 8, [base.string("content"), 1000, 0], items=1)
    path = build("struct box { long content; } box;")
    said = command("pahole", "-J", "--btf_base", base.write("base.btf"), path, status=1).stderr
    assert "its base is damaged" in said


@pytest.mark.parametrize("compiler", ["clang --target=s390x-linux", "clang"])
def test_a_base_in_either_byte_order_and_at_any_offset(compiler):
    shared = "struct device { int id; struct device *parent; } root;"
    pahole("-J", build(shared, compiler, "base.o"))
    data, order = section_bytes("base.o", ".BTF"), ">" if "s390x" in compiler else "<"
    Path("shifted.btf").write_bytes(data[:4] + struct.pack(order + "I", 25) + data[8:24] + b"\0" + data[24:])
    path = build(shared + "struct card { struct device device; } card;", compiler)
    for base in "base.o", "shifted.btf":
        assert Btf(encode(path, "ours.btf", "--btf_base", base), Btf("base.o")).names("STRUCT") == ["card"]


@pytest.mark.heavy
def test_debians_modules_are_merged_as_libbpf_does_it(dedup):
    base = Btf(real_input("vmlinux"))
    for module in sorted(real_input("modules").rglob("*.ko"))[::280]:
        assert_merged_as_by_libbpf(dedup, module, base)
