// One layout, as a byte map above a tree of members. Positions are in bits from the start of the outermost type.

const LINE_BITS = 8 * data.cacheline;
const MOST_OPENED = 3000; // rows; spelling out a type can take exponential space
const DEEPEST_OPENED = 32;
const GAP_WORDS = {
  hole: "hole", padding: "padding", spare: "not used by this alternative",
  unknown: "may belong to a member whose offset is not known",
};

const wastedBits = (layout) => (layout.holeBits ?? 0) + (layout.paddingBits ?? 0);
const cachelines = (size) => Math.ceil(size / data.cacheline);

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

// The bits across a map of @layouts: a cacheline, or for small types a part of one, so that their names fit.
function scaleFor(layouts) {
  const largest = Math.max(8, ...layouts.map((layout) => layout?.size ?? (layout ? Infinity : 0)));
  let bytes = data.cacheline;
  while (bytes % 2 === 0 && bytes / 2 >= largest) bytes /= 2;
  return 8 * bytes;
}

// A map and its tree.
// @options: { heading, remark, rowBits, change(part): a word or undefined, link(type): an item, opens(part) }
class View {
  constructor(layout, options) {
    Object.assign(this, options, { peers: [] });
    this.root = new Part(null, { body: layout, start: 0, key: "" });
    this.root.unfold();
    this.openWithin(this.root, (part) => part.isAnonymous || part.kind === "variant" || options.opens?.(part));
    this.map = element("div.map", { "aria-hidden": true, tabindex: -1 });
    this.rows = element("div");
    this.tree = element("div.tree", {
      role: "treegrid", tabindex: 0, "aria-label": `Members: ${options.heading}`,
      onkeydown: (event) => this.onKey(event), onfocus: () => this.current || this.onFirstFocus(),
    }, element("div.row.heading", { role: "row" }, [["offset.number", "Offset"], ["size.number", "Size"], ["what", "Member"]]
      .map(([style, text]) => element(`span.${style}`, { role: "columnheader" }, text))), this.rows);
    this.element = element("section.side",
      element("h3", options.heading, " ", options.remark), element("p.measures", measures(layout)),
      this.map, this.tree);
    this.draw();
  }

  onFirstFocus() {
    if (this.tree.matches(":focus-visible") && this.parts.length) this.choose(this.parts[0]);
  }

  openWithin(top, wanted) {
    const queue = top.parent ? [top] : [...top.children];
    for (let i = 0; i < queue.length && (i === 0 || queue.length < MOST_OPENED); i++) {
      const part = queue[i];
      if (!part.canOpen || !wanted(part) || part.depth > top.depth + DEEPEST_OPENED) continue;
      part.unfold();
      part.isOpen = true;
      for (const child of part.children) queue.push(child);
    }
  }

  draw() {
    const { root } = this, scrolls = [this.map.scrollTop, this.tree.scrollTop];
    this.parts = root.visibleParts();
    this.cells = [];
    fill(this.map, this.drawRuler(), root.lanes.map((lane) => [
      lane.chooser && element("div.lane", lane.chooser.label), this.drawLane(root.piecesOf(lane))]));
    let line = 0;
    fill(this.rows, this.parts.map((part, i) => {
      const previous = line;
      line = part.start === null ? line : Math.floor(part.start / LINE_BITS);
      return [line > previous && element("div.boundary", { "aria-hidden": true }, `cacheline ${line}`),
        this.drawRow(part, i)];
    }));
    [this.map.scrollTop, this.tree.scrollTop] = scrolls;
  }

  drawRuler() {
    const step = this.rowBits / 64;
    return Number.isInteger(step) &&
           element("div.ruler", Array.from({ length: 8 }, (_, i) => element("span", `+${i * step}`)));
  }

  drawLane(pieces) {
    const lines = [], { rowBits } = this;
    let cells;
    for (const { start, end, part } of pieces) {
      for (let at = start; at < end;) {
        const row = Math.floor(at / rowBits), wholeRows = Math.floor((end - at) / rowBits);
        const isFolded = at % rowBits === 0 && wholeRows > 1;
        const stop = isFolded ? at + wholeRows * rowBits : Math.min(end, (row + 1) * rowBits);
        if (at % rowBits === 0) {
          cells = element("div.cells");
          lines.push(element(`div.line.${isFolded ? "folded" : ""}`,
            element("span.offset", { title: `cacheline ${row}` }, `${at / 8}`), cells));
        }
        const cell = this.drawCell(part, (stop - at) / rowBits, isFolded ? `\u00d7 ${count(wholeRows, "cacheline")}` : "");
        cell.style.left = `${100 * (at % rowBits) / rowBits}%`;
        cell.style.width = `${100 * Math.min(stop - at, rowBits) / rowBits}%`;
        cells.append(cell);
        at = stop;
      }
    }
    return lines;
  }

  styleOf(part) {
    if (part.isGap) return `gap.${part.kind}.${part.isInner ? "inner" : ""}`;
    const hasWaste = part.held && !part.isOpen && this.innerWaste(part);
    return `${part.kind}.${hasWaste ? "wasteful" : ""}.${this.change(part) ?? ""}`;
  }

  // Bits that one element of its type leaves unused, as far as they are its own here.
  innerWaste(part) {
    const isWhole = part.drawnEnd >= part.start + 8 * part.held.size;
    return isWhole ? wastedBits(part.held) : part.kind === "nested" ? part.held.holeBits : 0;
  }

  // @share is of a row's width. A number needs half the room of a name.
  drawCell(part, share, suffix) {
    const text = !part.isGap ? part.label : part.bits % 8 ? "" : `${part.bits / 8}`;
    const room = 64 * share * (part.isGap ? 2 : 1);
    const cell = element(`div.cell.${this.styleOf(part)}.${room < 4 ? "narrow" : ""}`, {
      title: part.description, onclick: () => this.onClick(part), ondblclick: () => this.toggle(part),
    }, room >= 2 && element("span", text), suffix && element("span.times", suffix));
    this.cells.push([cell, part]);
    return cell;
  }

  remarksOn(part) {
    const waste = part.held && !part.isOpen && this.innerWaste(part), change = this.change(part);
    return [change && element(`span.tag.${change}`, change),
      part.kind === "base" && element("span.tag", "base"),
      part.kind === "virtual" && element("span.tag", "virtual base"),
      part.aligned > 8 && element("span.tag", `aligned ${part.aligned}`),
      part.shared && !part.chooses && element("span.tag", `overlaps ${amount(part.shared)}`),
      part.chooses && part.parent.parent && part.parent.lane === part.chooses && element("span.tag", "on the map"),
      part.array && part.isOpen && element("span.tag", "first element"),
      waste && element("span.tag.inner", `${amount(waste)} `,
        element("span.wordy", "unused "), part.array ? "in each" : "inside")];
  }

  drawRow(part, index) {
    const target = part.target && this.link(part.target), cell = { role: "gridcell" };
    const what = element("span.what", cell, element("span.twist", {
      "aria-hidden": true, onclick: (event) => { event.stopPropagation(); this.toggle(part); },
    }), part.isGap ? element("span.label", `${amount(part.bits)}: ${GAP_WORDS[part.kind]}`) : [
      element("span.label", part.isAnonymous && part.isOpen ? part.name : part.label),
      element("span.type", target ? linkTo(target, part.type, -1) : !part.isAnonymous && part.type),
      this.remarksOn(part)]);
    what.style.setProperty("--indent", `${12 * Math.min(part.depth, DEEPEST_OPENED)}px`);
    part.row = element(`div.row.${this.styleOf(part)}`, {
      id: `${this.heading.replaceAll(" ", "-")}-${index}`, role: "row", "aria-level": part.depth + 1,
      "aria-expanded": part.canOpen ? part.isOpen : undefined, title: part.description,
      onclick: (event) => event.target.matches("a") || this.onClick(part), ondblclick: () => this.toggle(part),
    }, element("span.offset.number", cell, part.place), element("span.size.number", cell, part.extent), what);
    return part.row;
  }

  // Make @part the current one, and point it out in the other version too.
  choose(part) {
    this.highlight(part);
    for (const peer of this.peers) peer.highlight(peer.counterpart(part));
  }

  counterpart(part) {
    return part.key && this.parts.find((other) => other.key === part.key);
  }

  highlight(part) {
    let isStale = false;
    for (let inner = part; inner?.parent; inner = inner.parent) {
      isStale ||= Boolean(inner.chooses && inner.parent.parent && inner.parent.lane !== inner.chooses);
      inner.parent.lane = inner.chooses ?? inner.parent.lane;
    }
    if (isStale) this.draw();
    this.current?.row.removeAttribute("aria-selected");
    this.current = part;
    for (const [cell, owner] of this.cells) cell.classList.toggle("chosen", Boolean(part?.contains(owner)));
    this.tree.setAttribute("aria-activedescendant", part?.row.id ?? "");
    part?.row.setAttribute("aria-selected", true);
    reveal(this.map, this.map.querySelector(".chosen"), this.map.querySelector(".ruler")?.offsetHeight ?? 0);
    reveal(this.tree, part?.row, this.tree.firstChild.offsetHeight);
  }

  onClick(part) {
    this.choose(part.row ? part : part.parent.lane.chooser);
    this.tree.focus({ preventScroll: true });
  }

  // Open or close @part in both versions.
  toggle(part, isOpen = !part.isOpen) {
    if (!part.canOpen) return;
    for (const view of [this, ...this.peers]) {
      const own = view === this ? part : view.counterpart(part);
      if (!own) continue;
      own.isOpen = false;
      if (isOpen) view.openWithin(own, (inner) => inner === own || inner.isAnonymous);
      view.draw();
    }
    this.choose(part);
  }

  openAll() {
    for (const view of [this, ...this.peers]) {
      view.openWithin(view.root, () => true);
      view.draw();
      view.highlight(view.current);
    }
  }

  // A member that was only pushed along by others is none.
  isNews(part) {
    return ![undefined, "shifted"].includes(this.change(part));
  }

  // Go to the nearest unused stretch or changed member in @direction, around the end if need be.
  skip(direction, isWanted = (part) => (part.isGap && part.kind !== "spare") || this.isNews(part)) {
    const parts = direction > 0 ? this.parts : [...this.parts].reverse(), after = parts.indexOf(this.current) + 1;
    const found = parts.slice(after).find(isWanted) ?? parts.find(isWanted);
    if (found) this.choose(found);
    return found;
  }

  onKey(event) {
    if (hasModifier(event) || !this.parts.length) return;
    const index = indexAfter(event.key, this.parts.indexOf(this.current), this.parts.length);
    const part = this.current ?? this.parts[0], link = part.row.querySelector("a");
    if (index !== undefined) this.choose(this.parts[index]);
    else if (event.key === "ArrowRight") this.toggle(part, true);
    else if (event.key === "ArrowLeft" && part.isOpen) this.toggle(part, false);
    else if (event.key === "ArrowLeft") this.choose(part.depth ? part.parent : part);
    else if (event.key === "n" || event.key === "p") this.skip(event.key === "n" ? 1 : -1);
    else if (event.key === "*") this.openAll();
    else if (event.key === "Enter" && link) link.click();
    else if (event.key === "Enter" || event.key === " ") this.toggle(part);
    else return;
    event.preventDefault();
  }
}

// Scroll @box, and nothing around it, until @inner shows below its first @covered pixels.
function reveal(box, inner, covered) {
  if (!inner) return;
  const outer = box.getBoundingClientRect(), own = inner.getBoundingClientRect(), margin = (outer.height - covered) / 3;
  if (own.top < outer.top + covered) box.scrollTop += own.top - outer.top - covered - margin;
  else if (own.bottom > outer.bottom) box.scrollTop += own.bottom - outer.bottom + margin;
}

// One or two views that follow each other, and the key to their colours. @changes are words of View.change.
function sideBySide(views, changes) {
  for (const view of views) view.peers = views.filter((other) => other !== view);
  // A long type starts where the two differ, once there is something to scroll.
  queueMicrotask(() => [...views].reverse().some((view) => view.skip(1, (part) => view.isNews(part))));
  const key = [["plain", "scalar"], ["pointer", "pointer"], ["nested", "aggregate"], ["bits", "bit-field"],
    ["gap.hole", "hole"], ["gap.padding", "padding"], ["gap.hole.inner", "unused inside a member"],
    ["gap.spare", "unused by this alternative"], ...changes.map((word) => [`plain.${word}`, word])];
  return [element(`div.sides.${views.length > 1 ? "two" : "one"}`, views.map((view) => view.element)),
    element("p.key", { "aria-hidden": true },
      key.map(([style, text]) => element("span", element(`span.cell.${style}`), text)))];
}

// Entries that can be many, folded away under a line of text.
function folded(summary, entries, isOpen = false) {
  return entries.length && element("details", { open: isOpen ? "" : undefined }, element("summary", summary),
    element("ul", entries.map((entry) => element("li", entry))));
}
