// One layout, as a byte map above a tree of members.

const LINE_BITS = 8 * data.cacheline;
const MOST_OPENED = 3000; // rows; spelling out a type can take exponential space
const DEEPEST_OPENED = 32;
const LONGEST_WRAPPED_TYPE = 120; // letters
const BLOCK_LENGTH = 250, USUAL_HEIGHT = 21;

// Fills the scrolling @box with @length items, a block at a time as each comes near or is asked for.
class LazyList {
  constructor(box, length, drawItem, blockLength = BLOCK_LENGTH) {
    Object.assign(this, { length, drawItem, blockLength });
    this.blocks = Array.from({ length: Math.ceil(length / blockLength) }, (_, i) =>
      element("div", { style: `height:${USUAL_HEIGHT * Math.min(blockLength, length - i * blockLength)}px` }));
    this.watcher = new IntersectionObserver((entries) => entries.filter((entry) => entry.isIntersecting)
      .forEach(({ target }) => this.need(this.blocks.indexOf(target) * blockLength)), { root: box, rootMargin: "400px" });
    this.blocks.forEach((block) => this.watcher.observe(block));
  }

  // Make sure that item @index is drawn.
  need(index) {
    const number = Math.floor(index / this.blockLength), block = this.blocks[number], first = number * this.blockLength;
    if (!block?.hasAttribute("style")) return;
    block.removeAttribute("style");
    this.watcher.unobserve(block);
    fill(block, Array.from({ length: Math.min(this.blockLength, this.length - first) }, (_, i) => this.drawItem(first + i)));
  }

  // Take the place of @earlier, with the same blocks drawn, so that nothing moves.
  succeed(earlier) {
    earlier?.watcher.disconnect();
    this.blocks.forEach((_, i) => (i === 0 || earlier?.blocks[i]?.firstChild) && this.need(i * this.blockLength));
    return this;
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
    const { root } = this, scrolls = this.scrolls;
    this.parts = root.visibleParts();
    this.indexes = new Map(this.parts.map((part, i) => [part, i]));
    this.byKey = new Map(this.parts.map((part) => [part.key, part]));
    this.cells = [];
    this.lines = root.lanes.flatMap((lane) => [...(lane.chooser ? [{ title: lane.chooser.label }] : []), ...this.cutIntoLines(root.piecesOf(lane))]);
    this.lineList = new LazyList(this.map, this.lines.length, (i) => this.drawLine(this.lines[i]), 40).succeed(this.lineList);
    fill(this.map, this.drawRuler(), this.lineList.blocks);
    let line = 0;
    const boundaries = this.parts.map((part) => {
      const previous = line;
      line = part.start === null ? line : Math.floor(part.start / LINE_BITS);
      return line > previous && line;
    });
    this.rowList = new LazyList(this.tree, this.parts.length, (i) => [
      boundaries[i] && element("div.boundary", { "aria-hidden": true }, `cacheline ${boundaries[i]}`), this.drawRow(this.parts[i], i),
    ]).succeed(this.rowList);
    fill(this.rows, this.rowList.blocks);
    this.scrolls = scrolls;
  }

  get scrolls() {
    return [this.map.scrollTop, this.tree.scrollTop];
  }

  set scrolls(tops) {
    [this.map.scrollTop, this.tree.scrollTop] = tops;
  }

  // What it takes to come back to where the user is.
  get place() {
    const drawn = (list) => list.blocks.flatMap((block, i) => (block.firstChild ? [i * list.blockLength] : []));
    return { opened: this.parts.filter((part) => part.isOpen).map((part) => part.key), current: this.indexes.get(this.current),
      lines: drawn(this.lineList), rows: drawn(this.rowList), scrolls: this.scrolls };
  }

  set place({ opened, current, lines, rows, scrolls }) {
    const keys = new Set(opened), queue = [...this.root.children];
    for (const part of queue) {
      part.isOpen = keys.has(part.key) && part.canOpen;
      if (part.isOpen) part.unfold();
      for (const child of part.isOpen ? part.children : []) queue.push(child);
    }
    this.draw();
    this.highlight(this.parts[current]);
    lines.forEach((index) => this.lineList.need(index));
    rows.forEach((index) => this.rowList.need(index));
    this.scrolls = scrolls;
  }

  drawRuler() {
    const step = this.rowBits / 64;
    return Number.isInteger(step) &&
           element("div.ruler", Array.from({ length: 8 }, (_, i) => element("span", `+${i * step}`)));
  }

  // Lines of { start, cells }. Those that one part fills are folded into one.
  cutIntoLines(pieces) {
    const lines = [], { rowBits } = this;
    for (const { start, end, part } of pieces) {
      for (let at = start; at < end;) {
        const wholeRows = Math.floor((end - at) / rowBits), isFolded = at % rowBits === 0 && wholeRows > 1;
        const stop = isFolded ? at + wholeRows * rowBits : Math.min(end, (Math.floor(at / rowBits) + 1) * rowBits);
        if (at % rowBits === 0) lines.push({ start: at, folded: isFolded && wholeRows, cells: [] });
        lines.at(-1).cells.push({ part, at, stop });
        at = stop;
      }
    }
    return lines;
  }

  drawLine({ title, start, folded, cells }) {
    const { rowBits } = this;
    if (!cells) return element("div.lane", title);
    return element(`div.line.${folded ? "folded" : ""}`, element("span.offset", { title: `cacheline ${start / rowBits}` }, `${start / 8}`),
      element("div.cells", cells.map(({ part, at, stop }) => {
        const cell = this.drawCell(part, (stop - at) / rowBits, folded && `\u00d7 ${count(folded, "cacheline")}`);
        cell.style.left = `${100 * (at - start) / rowBits}%`;
        cell.style.width = `${100 * Math.min(stop - at, rowBits) / rowBits}%`;
        return cell;
      })));
  }

  styleOf(part) {
    if (part.isGap) return `gap.${part.kind}.${part.isInner ? "inner" : ""}`;
    return `${part.kind}.${part.innerWaste ? "wasteful" : ""}.${this.change(part) ?? ""}`;
  }

  // @share is of a row's width. A number needs half the room of a name.
  drawCell(part, share, suffix) {
    const text = !part.isGap ? part.label : part.bits % 8 ? "" : `${part.bits / 8}`;
    const room = 64 * share * (part.isGap ? 2 : 1);
    const cell = element(`div.cell.${this.styleOf(part)}.${room < 4 ? "narrow" : ""}.${this.current?.contains(part) ? "chosen" : ""}`, {
      title: part.description, onclick: () => this.onClick(part), ondblclick: () => this.toggle(part),
    }, room >= 2 && element("span", text), suffix && element("span.times", suffix));
    this.cells.push([cell, part]);
    return cell;
  }

  remarksOn(part) {
    const waste = part.innerWaste, change = this.change(part);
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
      element(`span.type.${part.type.length > LONGEST_WRAPPED_TYPE ? "long" : ""}`,
        target ? linkTo(target, part.type, -1) : !part.isAnonymous && part.type),
      this.remarksOn(part)]);
    what.style.setProperty("--indent", `${12 * Math.min(part.depth, DEEPEST_OPENED)}px`);
    part.row = element(`div.row.${this.styleOf(part)}`, {
      id: `${this.heading.replaceAll(" ", "-")}-${index}`, role: "row", "aria-level": part.depth + 1,
      "aria-expanded": part.canOpen ? part.isOpen : undefined, title: part.description,
      onclick: (event) => event.target.matches("a") || this.onClick(part), ondblclick: () => this.toggle(part),
    }, element("span.offset.number", cell, part.place), element("span.size.number", cell, part.extent), what);
    return part.row;
  }

  // Make @part the current one, and point it out in the other version too, or at least show where it would be.
  choose(part) {
    this.highlight(part);
    for (const peer of this.peers) {
      peer.highlight(peer.counterpart(part));
      if (peer.current) continue;
      const index = this.indexes.get(part), isShared = (other) => peer.counterpart(other);
      const neighbour = this.parts.slice(0, index).findLast(isShared) ?? this.parts.find(isShared);
      if (neighbour) peer.scrollTo(peer.counterpart(neighbour));
    }
  }

  counterpart(part) {
    return part.key && this.byKey.get(part.key);
  }

  highlight(part) {
    let isStale = false;
    for (let inner = part; inner?.parent; inner = inner.parent) {
      isStale ||= Boolean(inner.chooses && inner.parent.parent && inner.parent.lane !== inner.chooses);
      inner.parent.lane = inner.chooses ?? inner.parent.lane;
    }
    if (isStale) this.draw();
    this.current?.row?.removeAttribute("aria-selected");
    this.current = this.indexes.has(part) ? part : undefined;
    if (this.current) this.scrollTo(part);
    for (const [cell, owner] of this.cells) cell.classList.toggle("chosen", Boolean(this.current?.contains(owner)));
    this.tree.setAttribute("aria-activedescendant", this.current?.row.id ?? "");
    this.current?.row.setAttribute("aria-selected", true);
  }

  scrollTo(part) {
    const line = this.lines.findIndex(({ cells }) => cells?.some((cell) => part.contains(cell.part))), index = this.indexes.get(part);
    // With what is around them, which would otherwise push them out of view when it is drawn.
    for (const reach of [-30, 0, 30]) {
      this.lineList.need(line + reach);
      this.rowList.need(index + reach);
    }
    const { blocks, blockLength } = this.lineList;
    reveal(this.map, blocks[Math.floor(line / blockLength)]?.children[line % blockLength], this.map.querySelector(".ruler")?.offsetHeight ?? 0);
    reveal(this.tree, part.row, this.tree.firstChild.offsetHeight);
  }

  onClick(part) {
    this.choose(this.indexes.has(part) ? part : part.parent.lane.chooser);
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
  skip(direction) {
    const isWanted = (part) => (part.isGap && part.kind !== "spare") || this.isNews(part);
    const parts = direction > 0 ? this.parts : [...this.parts].reverse(), after = parts.indexOf(this.current) + 1;
    const found = parts.slice(after).find(isWanted) ?? parts.find(isWanted);
    if (found) this.choose(found);
  }

  onKey(event) {
    if (hasModifier(event) || !this.parts.length) return;
    const index = indexAfter(event.key, this.parts.indexOf(this.current), this.parts.length);
    const part = this.current ?? this.parts[0], link = part.row?.querySelector("a");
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

let shownViews = [];
const placeOfViews = () => shownViews.map((view) => view.place);

// Without @places, a type opens where the two versions first differ.
function returnToViews(places) {
  if (places?.length === shownViews.length) {
    shownViews.forEach((view, i) => (view.place = places[i]));
    return;
  }
  const firsts = shownViews.map((view) => [view, view.parts.find((part) => view.isNews(part))]).filter(([, part]) => part).reverse();
  const [view, part] = firsts.sort(([, a], [, b]) => compare(a.start, b.start))[0] ?? [];
  view?.choose(part);
}

// One or two views that follow each other, and the key to their colours. @changes are words of View.change.
function sideBySide(views, changes) {
  for (const view of views) view.peers = views.filter((other) => other !== view);
  shownViews = views;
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
