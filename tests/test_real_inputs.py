"""Debian's own builds of real programs."""

import json
from pathlib import Path

import pytest

from support import build, layouts, pahole, real_input, run
from support.commands import BPFTOOL
from support.seeds import assert_no_faults

PEER = "/usr/bin/pahole"

RUST_SOURCE = """
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet, VecDeque};
fn main() {
    let words: Vec<String> = std::env::args().collect();
    let lengths: HashMap<&str, usize> = words.iter().map(|word| (word.as_str(), word.len())).collect();
    let firsts: BTreeMap<usize, Option<char>> = words.iter().map(|w| (w.len(), w.chars().next())).collect();
    let seen: HashSet<u8> = words[0].bytes().collect();
    let queue: VecDeque<Result<u32, _>> = words.iter().map(|word| word.parse()).collect();
    let heap: BinaryHeap<_> = seen.iter().collect();
    println!("{:?} {:?} {:?} {:?}", lengths, firsts, queue, heap);
}"""


def check_sums(text, expected):
    """Every struct and class adds up, and the `expected` names are among them."""
    found = [each for each in layouts(text) if each.kind in ("struct", "class")]
    assert set(expected) <= {each.name.partition("<")[0] for each in found}
    assert_no_faults([f"{fault}\n{each.text}" for each in found for fault in each.accounting_faults()])


@pytest.mark.heavy
def test_kernel_agrees_with_its_own_btf():
    vmlinux = real_input("vmlinux")
    types = json.loads(run(BPFTOOL, "--json", "btf", "dump", "file", vmlinux).stdout)["types"]
    true = {(each["name"], each["size"], tuple((member["name"], member["bits_offset"])
                                               for member in each["members"]))
            for each in types if each["kind"] == "STRUCT" and each["name"] != "(anon)"}
    text = pahole("-F", "dwarf", "--show_private_classes", vmlinux)
    printed = {(each.name, each.size, tuple((row.name or "(anon)", row.bit) for row in each.members))
               for each in layouts(text)}
    assert len(true) > 7000
    assert_no_faults([f"not printed: {each}" for each in true - printed])
    check_sums(text, ["task_struct"])


@pytest.mark.heavy
def test_advice_is_proven_for_nearly_all_of_the_kernel():
    vmlinux = real_input("vmlinux")
    rows = pahole("-F", "dwarf", "--structs", "--sizes", vmlinux).splitlines()
    Path("names").write_text("".join({row.split("\t")[0] + "\n": None for row in rows}))
    advice = [each for each in layouts(pahole("-F", "dwarf", "-k", "-C", "file://names", vmlinux))
              if each.kind == "struct"]
    reasons = {each.name: each.text.partition("/* No advice: ")[2].partition("*/")[0] for each in advice}
    # A packed struct has no holes to remove.
    unproven = [each.name for each in advice
                if "not proven" in each.text or reasons[each.name] and "packed" not in reasons[each.name]]
    assert len(advice) > 7000
    assert len(unproven) <= len(advice) // 100, unproven


@pytest.mark.parametrize("name", [pytest.param("vmlinux", marks=pytest.mark.heavy), "python", "libstdc++.a"])
def test_output_does_not_depend_on_the_number_of_jobs(name):
    one, two = (pahole("-F", "dwarf", jobs, real_input(name)).splitlines() for jobs in ("-j1", "-j2"))
    assert len(one) == len(two) > 1000
    assert [pair for pair in zip(one, two) if pair[0] != pair[1]][:5] == []


def test_a_module_has_the_sizes_that_the_peer_gives():
    def sizes(table):
        return {tuple(row.split("\t")[:2]) for row in table.splitlines()}

    arguments = "-F", "dwarf", "--sizes", real_input("xfs.ko")
    expected = sizes(run(PEER, *arguments).stdout)
    assert len(expected) > 500
    assert expected - sizes(pahole(*arguments)) == set()


@pytest.mark.heavy
def test_all_modules_in_one_command():
    modules = sorted(real_input("modules").glob("**/*.ko"))
    assert len(modules) > 1000
    check_sums(pahole("-F", "dwarf", *modules), ["xfs_mount", "btrfs_fs_info", "kvm_vcpu"])


def test_the_installed_libc_through_its_debug_package():
    libc = run("gcc", "-print-file-name=libc.so.6").stdout.strip()
    check_sums(pahole(libc), ["malloc_state", "_IO_FILE"])


def test_python():
    check_sums(pahole(real_input("python")), ["_typeobject", "PyListObject"])


def test_the_cxx_library_archive():
    check_sums(pahole("-M", real_input("libstdc++.a")), ["std::basic_iostream", "std::locale::_Impl"])


@pytest.mark.heavy
def test_a_large_cxx_library():
    check_sums(pahole("-M", real_input("librados")), ["Objecter", "ceph::buffer::v15_2_0::list"])


def test_a_rust_program():
    check_sums(pahole(build(RUST_SOURCE, "rustc", "program")),
               ["std::collections::hash::map::HashMap", "alloc::vec::Vec"])
