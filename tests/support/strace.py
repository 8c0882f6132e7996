"""strace as the judge of stracer. Both trace one run of a program, so even addresses and times must agree.

The two spell values differently, so each argument is cut into atoms: strings, numbers other than 0, and names of
constants, which may lack their prefix. `O_WRONLY|O_CREAT` and `WRONLY|CREAT` have the same atoms.
"""

import codecs
import ipaddress
import os
import re
import stat
from collections import defaultdict
from typing import NamedTuple

OPTIONS = "-f -y -v -e abbrev=execve,getdents64 -e signal=none -qq"

STRING = r'"(?:[^"\\]|\\.)*"'
OPEN_FILE = r'(?<=[\dD])<(?:[^<>"\\]|\\.|(?<=-)>|' + STRING + r")*>(?:\(deleted\))?"
TOKEN = re.compile(rf"{STRING}(?:\.\.\.)?|{OPEN_FILE}|\w+ ?[=:](?![=>:])|-?\b\d\w*|[A-Za-z_]\w*|[~@]")


class Call(NamedTuple):
    name: str
    arguments: list
    result: str  # a number, an error's name, or "?"


def split_arguments(text):
    arguments, depth, start = [], 0, 0
    for token in re.finditer(rf"{STRING}|{OPEN_FILE}|[][(){{}},]", text):
        depth += (token[0] in "[({") - (token[0] in "])}")
        if token[0] == "," and depth == 0:
            arguments.append(text[start:token.start()].strip())
            start = token.end()
    return [*arguments, text[start:].strip()] if text else []


def their_calls(text):
    """{thread: [Call]}. A call belongs to the thread in which it ends."""
    threads, unfinished = defaultdict(list), {}
    for line in text.splitlines():
        thread, line = line.split(maxsplit=1)
        if (moved := re.match(r"\+\+\+ superseded by execve in pid (\d+)", line)) and moved[1] in unfinished:
            unfinished[thread] = unfinished.pop(moved[1])
        if line.startswith("+++"):
            continue
        if pending := re.fullmatch(r"(.*) <(?:unfinished|pid changed to \d+) \.\.\.>", line):
            unfinished[thread] = pending[1]
            continue
        if resumed := re.match(r"<\.\.\. \w+ resumed>", line):
            line = unfinished.pop(thread) + line[resumed.end():]
        name, arguments, result = re.fullmatch(r"(\w+)\((.*)\) += (.*?)", line).groups()
        error = re.match(r"(?:-1|\?) (E\w+)", result)
        number = re.match(r"\w+", result)
        name = re.sub(r"^syscall_(0x\w+)", lambda found: f"syscall_{int(found[1], 16)}", name)
        threads[int(thread)].append(Call(name, split_arguments(re.sub(r" ?/\* .*? \*/", "", arguments)),
                                         error[1] if error else str(to_number(number[0])) if number else "?"))
    return threads


def our_calls(items):
    threads = defaultdict(list)
    for item in items:
        is_childs_return = item["name"] in ("clone", "clone3", "fork", "vfork") and item["result"] == 0
        if not is_childs_return:
            result = item["error"] or ("?" if item["result"] is None else str(item["result"]))
            arguments = [argument["text"] for argument in item["arguments"]]
            threads[item["tid"]].append(Call(item["name"], arguments, result))
    return threads


def to_number(text):
    return int(text, 8) if re.fullmatch(r"0\d+", text) else int(text, 0)


def unescaped(text):
    return codecs.escape_decode(text.encode("utf-8", "surrogateescape"))[0]


def open_file(text):
    path = unescaped(re.sub(r"^<|>$", "", text.replace(">(deleted)", " (deleted)>")))
    return b"<socket" if re.match(rb"(socket|TCP|UDP|UNIX|NETLINK|RAW)[-\w]*:\[", path) else b"<" + path


def address_atom(text):
    return f'"{ipaddress.ip_address(text)}"'


def mode_bits(text):
    return int(text, 8) if text.isdigit() else getattr(stat, "S_" + text.removeprefix("S_"))


def respelled(text):
    """Without what only one of the two says, such as the names of macros that build a value."""
    for pattern, replacement in [
        (r"makedev\((\w+), (\w+)\)", lambda found: str(os.makedev(int(found[1], 0), int(found[2], 0)))),
        (r"(\d+)\*1024", lambda found: str(int(found[1]) * 1024)),
        (r"(sin6?_addr: )([\w.:]+)", lambda found: found[1] + address_atom(found[2])),
        (r"\b(htons|htonl|inet_addr|inet_pton\(AF_INET6,)|&sin6_addr| => \{parent_tid=\[\d+\]\}", ""),
        (r"\b(?:(?:S_)?I[FS][A-Z]+\|)+0\d+", lambda found: str(sum(map(mode_bits, found[0].split("|"))))),
        (r"WIF\w+\(s\) && W\w+\(s\) ==", ""),
        (r"\bdata=\{u32=\d+, u64=", "{"),
        (r"\bAT_FDCWD(<[^>]*>)?", "CWD"),
        (r"\bAT_STATX_SYNC_AS_STAT\|?", ""),
        (r"\b(FUTEX_\w+)_PRIVATE\b", r"\1|FUTEX_PRIVATE_FLAG"),
        (r"\bFUTEX_BITSET_MATCH_ANY\b", "0xffffffff"),
        (r"\bSTATX_ALL\b", "STATX_BASIC_STATS|STATX_BTIME"),
        (r"\bSCHED_OTHER\b", "SCHED_NORMAL"),
        (r"\b(SIG)?RTMIN\b", "SIGRT_0"),
        (r"\bWSTOPPED\b", "WUNTRACED"),
        (r"\bST_VALID\b", "0x20"),
        (r"\bNULL\b", "0"),
    ]:
        text = re.sub(pattern, replacement, text)
    return text


def atoms(text):
    found = []
    # Only strace names the descriptors inside structs and arrays.
    is_descriptor = re.fullmatch(r"\d+<.*", text)
    for token in TOKEN.findall(text if text.startswith('"') or is_descriptor else respelled(text)):
        if token[0] == '"':
            found.append(unescaped(token.removesuffix("...")[1:-1]) + b"..." * token.endswith("..."))
        elif token[0] == "<":
            found += [open_file(token)] if is_descriptor else []
        elif re.fullmatch(r"-?\d\w*", token):
            found.append(to_number(token))
        elif token[-1] not in "=:":
            found.append(token)
    return [atom for atom in found if atom not in (0, b"")]


def is_same_atom(ours, theirs):
    if isinstance(ours, int) and isinstance(theirs, int):
        return ours == theirs or (min(ours, theirs) < 0 and (ours - theirs) % 2**32 == 0)
    if isinstance(ours, str) and isinstance(theirs, str):
        return bool(re.fullmatch(rf"(\w*_|E?POLL|W|__W|F)?{ours}", theirs)) or ours == "SIG" + theirs
    # strace applies its limit on buffers to some names too.
    if isinstance(ours, bytes) and isinstance(theirs, bytes) and theirs.endswith(b"..."):
        return ours.startswith(theirs[:-3]) and len(ours) > len(theirs) - 3
    return ours == theirs


def unmatched(ours, theirs):
    """The atoms that only we have, and those that only strace has."""
    ours, left = list(ours), []
    for atom in theirs:
        match = next((candidate for candidate in ours if is_same_atom(candidate, atom)), None)
        if match is None:
            left.append(atom)
        else:
            ours.remove(match)
    return ours, left


# We show more of these: every member of a struct, an address that strace knows to be unused, or what the call wrote
# back. All that strace shows must still be there.
WE_SHOW_MORE = {"clone", "clone3", "statx", "poll", "ppoll", "pselect6", "select", "waitid", "rt_sigtimedwait",
                "splice", "set_thread_area", "rt_sigaction"}
# strace shows more of these, such as the mask that sigreturn() finds on the stack, or what clone() wrote.
THEY_SHOW_MORE = {"rt_sigreturn", "restart_syscall", "sendmmsg"}


def difference(ours, theirs):
    if (ours.name, ours.result) != (theirs.name, theirs.result) and theirs.result != "?":
        return "the call or its result"
    # The thread was killed while strace held it.
    if "<unfinished ...>" in "".join(theirs.arguments):
        return None
    pairs = list(zip(ours.arguments, theirs.arguments))
    if len(ours.arguments) != len(theirs.arguments) or ours.name == "clone":
        pairs = [(ours.arguments, theirs.arguments)]
    else:
        pairs = [([mine], [other]) for mine, other in pairs]
    for mine, other in pairs:
        extra, missing = unmatched(sum(map(atoms, mine), []), sum(map(atoms, other), []))
        if (extra and ours.name not in WE_SHOW_MORE) or (missing and ours.name not in THEY_SHOW_MORE):
            return f"only ours: {extra}, only theirs: {missing}"
    return None


def judge(items, strace_text):
    """Compare stracer's JSON items for `strace PROGRAM` with what that strace wrote.

    Returns the differences, and the names of the calls that were compared.
    """
    ours, theirs = our_calls(items), their_calls(strace_text)
    first_thread = next(iter(theirs))
    start = next(index for index, call in enumerate(ours[first_thread]) if call.name == "execve")
    ours[first_thread] = ours[first_thread][start:]
    faults, names = [], []
    for thread, calls in theirs.items():
        if [call.name for call in ours[thread]] != [call.name for call in calls]:
            faults.append(f"thread {thread}:\n{[call.name for call in ours[thread]]}\n{[call.name for call in calls]}")
            continue
        for mine, other in zip(ours[thread], calls):
            names.append(mine.name)
            if fault := difference(mine, other):
                faults.append(f"{fault}\n  ours:   {mine}\n  theirs: {other}")
    return faults, names
