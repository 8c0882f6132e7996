#!/usr/bin/python3
"""Count the call chains of each event in a perf.data file, with the fields of the first hit.

    pprobe icmp_rcv
    pheat record -a -g -e probe:icmp_rcv -- ping -c3 localhost
    call_chains.py perf.data
"""

import sys
from collections import Counter

import dwarves


def main(path: str) -> None:
    counts: Counter[tuple[str, ...]] = Counter()
    first: dict[tuple[str, ...], dwarves.Sample] = {}
    for sample in dwarves.Profile(path, members=False).samples():
        key = (sample.event, *map(str, sample.chain), *["..."] * sample.chain_is_cut)
        counts[key] += 1
        first.setdefault(key, sample)
    for key, count in counts.most_common():
        fields = "".join(f" {name}={value!r}" for name, value in first[key].fields.items())
        print(f"{count} x {key[0]}, first in {first[key].comm!r}{fields}", *key[1:], sep="\n\t")


if __name__ == "__main__":
    try:
        main(sys.argv[1] if len(sys.argv) > 1 else "perf.data")
    except dwarves.Error as error:
        sys.exit(f"call_chains: {error}")
