"""Our decoder for arm64 agrees with LLVM's disassembler on random words."""

import json
import re
import struct
from collections import Counter
from pathlib import Path

from support.accesses import ATOMIC, PREFETCH, READ, WRITE
from support.commands import output_of, run
from support.seeds import assert_no_faults, each_seed, generator

FEATURES = "+v8.4a,+sve,+fullfp16"
NO_REGISTER, IMAGE_BASE, UNKNOWN = 32, 33, 39
BRANCH, JUMP, INDIRECT_JUMP, CALL, STOP = range(1, 6)
SIZES = {"b": 1, "h": 2, "s": 4, "w": 4, "d": 8, "x": 8, "q": 16}
# Bits that are fixed, and their values: groups that random words would rarely hit.
GROUPS = [(0, 0), (0x0a000000, 0x08000000), (0x3f007c00, 0x08007c00), (0xbe3f0000, 0x0c000000),
          (0x3f200c00, 0x38200000), (0xff9ffc1f, 0xd61f0000), (0x5f20fc00, 0x1e200000), (0x1e000000, 0x1a000000)]
LINE = re.compile(r"^ +(\w+): +\t([a-z]\S*)\t?([^<\n]*?) *(?:<.*|//.*)?$", re.M)
ATOMICS = r"cas|swp|(ld|st)(add|clr|eor|set|[su]max|[su]min)"
NO_RESULT = r"st(?!l?x)|cm[pn]$|ccm|tst|[ct]bn?z|b[lr]|ret|msr|sys$|prf|dc|ic|at$|tlbi|rmif|setf|cterm"


def number(name):
    return 31 if name in ("sp", "wsp") else NO_REGISTER if name[1:] == "zr" else int(name[1:])


def signed(word):
    return word - (word >> 63 << 64)


def expected_access(mnemonic):
    if re.match(ATOMICS, mnemonic):
        return READ | WRITE | ATOMIC
    exclusive = ATOMIC * bool(re.match(r"(lda?|stl?)x", mnemonic))
    return (READ if mnemonic.startswith("ld") else WRITE) | exclusive


def expected_width(mnemonic, registers):
    if match := re.match(r"\{ (.*)\.(\d*)(\w) \}", registers):
        lanes = int(match[2]) if match[2] and not mnemonic.endswith("r") else 1
        return (match[1].count(",") + 1) * lanes * SIZES[match[3]]
    count = 2 if re.search(r"p(sw)?$|^casp", mnemonic) and mnemonic != "swp" else 1
    narrow = re.search(r"(sw|b|h)$", mnemonic) if mnemonic != "ldrab" else None
    return count * SIZES[narrow[1][-1] if narrow else registers.split(", ")[-2][0]]


def expected_of_access(mnemonic, operands):
    registers, _, address = operands.rpartition("[")
    base, *rest = address.partition("]")[0].split(", ")
    wanted = {"access": expected_access(mnemonic)}
    if mnemonic.startswith("prf"):
        return {"access": READ | PREFETCH} if mnemonic in ("prfm", "prfum") else {}
    if re.search(r"\b[zp]\d", operands):  # SVE: what is not a plain base and index need only be marked as unknown
        if re.search(r"\bz\d", address):
            return wanted | {"base": UNKNOWN}
        if "mul vl" in address:
            return wanted | {"base": number(base), "index": UNKNOWN}
        if re.match("ld1r[qo]", mnemonic):
            return wanted
    else:
        wanted["width"] = expected_width(mnemonic, registers)
    wanted |= {"base": number(base), "index": NO_REGISTER, "displacement": 0}
    if rest and rest[0].startswith("#"):
        wanted["displacement"] = int(rest[0][1:], 0)
    elif rest:
        wanted["index"] = number(rest[0])
        wanted["scale"] = 1 << int(rest[1].partition("#")[2] or "0", 0) if rest[1:] else 1
    return wanted


def expected_writes(mnemonic, operands):
    names = re.findall(r"\b([wx](?:\d+|zr)|w?sp|[a-z]\w*)\b", operands.partition("[x")[0].partition("[sp")[0])
    if re.match(r"swp|ld(add|clr|eor|set|[su]max|[su]min)", mnemonic):
        names = names[1:2]
    else:
        is_pair = re.match(r"ld(n|x|ax)?p|casp", mnemonic)
        names = [] if re.match(NO_RESULT, mnemonic) else names[:2 if is_pair else 1]
    if re.search(r"\[(x\d+|sp)\], |\]!$", operands):
        names.append(re.search(r"\[(x\d+|sp)", operands)[1])
    numbers = {number(name) for name in names if re.fullmatch(r"[wx]\d+|w?sp", name)}
    return sum(1 << each for each in numbers | ({30} if re.match("bl", mnemonic) else set()))


def expected(mnemonic, operands):
    wanted = {"invalid": 0, "written": expected_writes(mnemonic, operands)}
    target = re.search(r"0x(\w+)$", operands)
    immediate = re.fullmatch(r"\w+, \w+, #(\w+)(, lsl #12)?", operands)
    if re.search(r"\[(x\d|sp|z\d)", operands) and mnemonic != "adr":
        return wanted | expected_of_access(mnemonic, operands)
    if re.match("ldr|prfm", mnemonic):
        return wanted | {"base": IMAGE_BASE, "displacement": signed(int(target[1], 16))}
    for pattern, flow in [(r"b\.|[ct]bn?z", BRANCH), ("b$", JUMP), ("bl$", CALL)]:
        if re.match(pattern, mnemonic):
            return wanted | {"access": 0, "flow": flow, "target": int(target[1], 16)}
    flows = [("br(a|$)", INDIRECT_JUMP), ("blr", CALL), ("e?ret|brk|drps", STOP), ("", 0)]
    wanted |= {"access": 0, "flow": next(flow for pattern, flow in flows if re.match(pattern, mnemonic))}
    if immediate and wanted["written"] and mnemonic in ("add", "sub", "and"):
        constant = int(immediate[1], 0) << 12 * bool(immediate[2])
        wanted["constant"] = -constant if mnemonic == "sub" else signed(constant)
    if immediate and wanted["written"] and mnemonic == "lsl" and 0 < int(immediate[1], 0) < 31:
        wanted["factor"] = 1 << int(immediate[1], 0)
    return wanted


@each_seed
def test_random_words_decode_as_llvm_does(seed):
    random = generator(seed, "arm64")
    words = [random.getrandbits(32) & ~mask | value for mask, value in GROUPS for _ in range(3000 if mask else 20000)]
    Path("words").write_bytes(struct.pack(f"<{len(words)}I", *words))
    run("clang", "--target=aarch64-linux-gnu", "-c", "-xassembler", "-", "-o", "words.o",
        input="".join(f".inst {word:#x}\n" for word in words))
    listing = run("llvm-objdump", "-dz", "--no-show-raw-insn", f"--mattr={FEATURES}", "words.o").stdout
    with open("words") as stream:
        decoded = [json.loads(line) for line in output_of("tests/decode_arm64", stdin=stream).splitlines()]
    faults, seen = [], Counter()
    for address, mnemonic, operands in LINE.findall(listing):
        if mnemonic in ("udf", "svc", "sysl", "dc"):
            continue
        ours, wanted = decoded[int(address, 16) // 4], expected(mnemonic, operands)
        seen[mnemonic] += 1
        if any(ours[key] != value for key, value in wanted.items()):
            faults.append(f"{mnemonic} {operands}: {ours}, not {wanted}")
    assert_no_faults(faults)
    assert seen.total() > 10000 and {"ldaddal", "casal", "swpal", "stlr", "stlxr", "ld1w", "ld4", "ldp"} <= set(seen)
