// A layout as a tree of parts, which unfolds as far as it is opened. Positions are in bits from the start of the outermost type.

const GAP_WORDS = {
  hole: "hole", padding: "padding", spare: "not used by this alternative",
  unknown: "may belong to a member whose offset is not known",
};

const wastedBits = (layout) => (layout.holeBits ?? 0) + (layout.paddingBits ?? 0);
const cachelines = (size) => Math.ceil(size / data.cacheline);

// A Rust enum without fields is all discriminant.
for (const type of data.types.filter((each) => each?.enumerators)) {
  const bits = 8 * type.size, member = ["<discriminant>", data.spellings.push(`u${bits}`) - 1, "plain", 0, bits];
  type.lanes = [{ members: bits ? [member] : [], stretches: bits ? [bits, 0] : [] }];
}

// The bits in holes and padding among the first @extent of @layout, and in those of its bases.
function unusedWithin(layout, extent) {
  const [{ members, stretches }] = layout.lanes;
  if (layout.alternatives) return extent >= 8 * layout.size ? wastedBits(layout) : 0;
  let unused = 0;
  for (let i = 0, start = 0; i < stretches.length && start < extent; start = stretches[i], i += 2) {
    const what = stretches[i + 1], length = Math.min(stretches[i], extent) - start, [, , kind, offset, , facts] = members[what] ?? [];
    if (what === "hole" || what === "padding") unused += length;
    else if (["base", "virtual"].includes(kind) && offset === start && facts?.holds) unused += unusedWithin(data.types[facts.holds], length);
  }
  return unused;
}

function measures(layout) {
  if (layout.size === null) return "size unknown";
  return [count(layout.size, "byte"), count(cachelines(layout.size), "cacheline"),
    layout.holes && `${amount(layout.holeBits)} in ${count(layout.holes, "hole")}`,
    layout.paddingBits && `${amount(layout.paddingBits)} padding`].filter(Boolean).join(" \u00b7 ");
}

// A line of the tree: a member, a variant or a gap. Its key is the same in another version of the type.
class Part {
  constructor(parent, fields) {
    Object.assign(this, { parent, depth: parent ? parent.depth + 1 : -1, isOpen: false }, fields);
  }

  get canOpen() {
    return Boolean(this.children?.length || this.body?.lanes.some((lane) => lane.members.length));
  }

  // Whether it lies inside a member, so that what it wastes is that member's type's affair.
  get isInner() {
    return this.parent.kind === "variant" ? this.parent.isInner : this.parent.depth >= 0;
  }

  // Bits that one element of its type leaves unused, as far as they are its own here.
  get innerWaste() {
    return this.held && !this.isOpen && this.drawnEnd ? unusedWithin(this.held, this.drawnEnd - this.start) : 0;
  }

  get place() {
    if (this.start === null) return "?";
    const byte = Math.floor(this.start / 8);
    return this.start % 8 || this.kind === "bits" ? `${byte}:${this.start % 8}` : `${byte}`;
  }

  get extent() {
    return this.bits === null ? "?" : this.bits % 8 || this.kind === "bits" ? `:${this.bits}` : `${this.bits / 8}`;
  }

  get description() {
    const size = this.bits === null ? "size unknown" : amount(this.bits);
    if (this.isGap) return `${size} at ${this.place}: ${GAP_WORDS[this.kind]}`;
    return `${this.label}: ${this.type}, ${size} at ${this.place}`;
  }

  // Make `children`, and `lanes`: for each, the `pieces` of the map, and the part that `chooses` it.
  unfold() {
    if (this.children) return;
    const keys = new Map();
    this.lanes = this.body.lanes.map((lane) => this.unfoldLane(lane, keys));
    this.children = this.lanes.flatMap((lane) => (this.body.alternatives ? lane.chooser ?? [] : lane.parts));
    this.lane = this.lanes.reduce((best, lane) => (lane.used > best.used ? lane : best));
    const padding = this.body.alternatives && this.lane.parts.find((part) => part.kind === "padding");
    if (padding?.parent === this) this.children.push(padding);
  }

  unfoldLane(lane, keys) {
    const isVariant = lane.variant !== undefined;
    const owner = !isVariant ? this : new Part(this, {
      kind: "variant", label: lane.variant, key: `${this.key}/${lane.variant}`, mark: lane.mark,
      type: lane.value === undefined ? "variant" : `variant, tag = ${lane.value}`, start: this.start,
    });
    const members = lane.members.map((member) => this.makeMember(owner, member, keys));
    const limit = this.drawnEnd ?? Infinity, pieces = [], gaps = [];
    for (let i = 0, start = this.start; i < lane.stretches.length && start < limit; i += 2) {
      const end = Math.min(this.start + lane.stretches[i], limit), what = lane.stretches[i + 1];
      let part = members[what] ?? this;
      if (typeof what === "string") {
        part = new Part(owner, { kind: what, isGap: true, start, bits: end - start });
        gaps.push(part);
      } else if (part !== this) {
        part.drawnEnd ??= end;
      }
      pieces.push({ start, end, part });
      start = end;
    }
    const parts = [...members.filter(Boolean), ...gaps]
      .sort((a, b) => compare(a.start ?? Infinity, b.start ?? Infinity));
    const used = pieces.reduce((sum, { start, end, part }) => sum + (part.isGap ? 0 : end - start), 0);
    const made = { pieces, parts, used, chooser: isVariant ? owner : this.body.alternatives && members[0] };
    if (isVariant) Object.assign(owner, { children: parts, bits: used });
    if (made.chooser) made.chooser.chooses = made;
    return made;
  }

  makeMember(owner, [name, spelling, kind, offset, bits, facts], keys) {
    // The virtual bases of a base lie elsewhere.
    if (kind === "virtual" && ["base", "virtual"].includes(this.kind)) return undefined;
    const type = data.spellings[spelling], held = data.types[facts?.holds];
    const isAnonymous = facts?.first !== undefined;
    const label = isAnonymous ? `${name} {${facts.first}\u2026}` : name ?? type.replace(/^(struct|class) /, "");
    const key = `${owner.key}/${label}`;
    keys.set(key, (keys.get(key) ?? 0) + 1);
    return new Part(owner, {
      ...facts, name, kind, type, bits, held, isAnonymous, label, key: `${key}#${keys.get(key)}`,
      start: offset === null ? null : this.start + offset,
      body: offset !== null && bits !== null ? held : undefined,
      target: !isAnonymous && (held ?? data.types[facts?.points]),
    });
  }

  // What the map shows of @lane: pieces in order, with open members replaced by their own.
  piecesOf(lane, into = []) {
    for (const piece of lane.pieces) {
      const { part } = piece;
      if (part === this || !part.isOpen || piece.start !== part.start) {
        into.push(piece);
        continue;
      }
      part.piecesOf(part.lane, into);
      // Of an array, only the first element opens.
      const start = part.lane.pieces.at(-1)?.end ?? piece.start;
      if (start < piece.end) into.push({ start, end: piece.end, part });
    }
    return into;
  }

  visibleParts(into = []) {
    for (const child of this.children) {
      into.push(child);
      if (child.isOpen) child.visibleParts(into);
    }
    return into;
  }

  contains(part) {
    while (part && part !== this) part = part.parent;
    return Boolean(part);
  }
}
