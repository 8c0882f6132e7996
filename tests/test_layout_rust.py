"""Rust layouts. The program under test reports the truth when it runs."""

import re

import pytest

from support import build, layout, pahole, run

SOURCE = """
use std::mem::size_of;
pub enum Order { Wait, Steer(u16), Drive { distance: u64, pace: u32 } }
pub struct Mixed { small: u8, large: u64, medium: u16 }
pub enum Link { End, Next(&'static u64) }

fn main() {
    let orders = [Order::Wait, Order::Steer(1), Order::Drive { distance: 2, pace: 3 }];
    let links = [Link::End, Link::Next(&7)];
    let mixed = Mixed { small: 1, large: 2, medium: 3 };
    let start = &mixed as *const _ as usize;
    println!("Order {}\\nLink {}\\nMixed {}", size_of::<Order>(), size_of::<Link>(), size_of::<Mixed>());
    println!("small {}", &mixed.small as *const _ as usize - start);
    println!("large {}", &mixed.large as *const _ as usize - start);
    println!("medium {}", &mixed.medium as *const _ as usize - start);
}"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(SOURCE, "rustc", tmp_path_factory.mktemp("rust") / "sample")


@pytest.fixture(scope="module")
def truth(program):
    return {name: int(value) for name, value in map(str.split, run(program).stdout.splitlines())}


@pytest.mark.parametrize("name, variants, payload", [
    ("Order", ["Wait", "Steer", "Drive"], 8 + 4), ("Link", ["End", "Next"], 8)])
def test_an_enum_shows_its_variants(program, truth, name, variants, payload):
    printed = layout(pahole("-C", f"sample::{name}", program))
    assert printed.size == truth[name]
    assert set(variants) <= set(re.findall(r"\w+", printed.text))
    assert printed.totals.get("padding", 0) <= printed.size - payload


def test_reordered_fields_are_listed_by_offset(program, truth):
    printed = layout(pahole("-C", "sample::Mixed", program))
    assert printed.size == truth["Mixed"]
    assert [(row.offset, row.name) for row in printed.members] == sorted(
        (truth[name], name) for name in ("small", "large", "medium"))
    assert printed.accounting_faults() == []


def test_a_layout_that_rustc_chose_gets_no_advice(program):
    printed = layout(pahole("-k", "-C", "sample::Mixed", program))
    assert "/* No advice: " in printed.text
    assert printed.members == layout(pahole("-C", "sample::Mixed", program)).members
