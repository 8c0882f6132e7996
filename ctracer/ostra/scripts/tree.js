// An object's page: the story of its states, its timeline, and its calls as a tree with the changes of each.

const MOST_CHIPS = 6, MOST_STORY_STEPS = 24, DEEPEST_INDENT = 24;

class CallTree {
  // @piece has all calls of the object, each before its children. Those of @page are drawn.
  constructor(index, piece, page) {
    const { calls, samples } = piece, changes = upTo(samples.time.length).filter((i) => samples.old[i] !== NONE);
    Object.assign(this, piece, { index, page, changes, opened: new Set(), spelledOut: new Set(), found: [] });
    this.first = page * trace.callsPerPage;
    this.last = Math.min(this.first + trace.callsPerPage, calls.id.length);
    this.linked = groupBy(changes, (i) => samples.call.id[i]);
    this.rows = element("div");
    this.element = element("div.tree", { role: "tree", tabindex: 0, "aria-label": "Calls", onkeydown: (event) => this.onKey(event) },
      element("div.heading", { "aria-hidden": true }, element("time", "Seconds"), element("small", "Task [CPU]"), element("code", "Call"),
        element("data.total", "Duration"), element("data.self", "Self"), element("span.changes", "Changed by the call ", element("i", "or meanwhile"))),
      this.rows);
  }

  hasChildren(i) {
    return i + 1 < this.last && this.depth[i + 1] > this.depth[i];
  }

  parentOf(i) {
    for (let above = i - 1; above >= this.first && this.depth[i]; above--) if (this.depth[above] < this.depth[i]) return above;
    return undefined;
  }

  reveal(i) {
    while ((i = this.parentOf(i)) !== undefined) this.opened.add(i);
  }

  // The changes that call @i made, or else those that nobody is known to have made and that it saw.
  changesOf(i, areOwn) {
    return (this.linked.get(this.calls.id[i]) ?? []).filter((change) => !this.samples.reason[change] === areOwn);
  }

  chip(member, steps, style) {
    const shown = steps.length > 4 ? [...steps.slice(0, 2), NONE, steps.at(-1)] : steps;
    return element(`a.change.${style}`, { href: `member-${member}.html#objects=${this.index}` }, `${trace.members[member].label} `,
      element("b", shown.map((value) => this.samples.texts[value] ?? "\u2026").join(" \u2192 ")));
  }

  // [member, its values one after the other] for @changes. A value that came about otherwise is left out.
  stepsOf(changes) {
    const { member, old, new: value } = this.samples;
    return [...groupBy(changes, (i) => member[i])].map(([index, own]) => [index,
      own.flatMap((i, at) => (at && old[i] === value[own[at - 1]] ? [value[i]] : [...(at ? [NONE] : []), old[i], value[i]]))]);
  }

  // Enums say the most, so they go first. Of many, the rest come on a click.
  chips(key, groups) {
    const all = groups.flatMap(([steps, style]) => steps.map(([member, values]) => ({ member, values, style })))
      .sort((a, b) => (trace.members[b.member].kind === "enum") - (trace.members[a.member].kind === "enum"));
    const shown = this.spelledOut.has(key) || this.query || all.length <= MOST_CHIPS + 1 ? all : all.slice(0, MOST_CHIPS);
    return [shown.map(({ member, values, style }) => this.chip(member, values, style)),
      shown.length < all.length && element("button.link.more", { onclick: () => this.spelledOut.add(key) && this.draw() },
        `${all.length - shown.length} more`)];
  }

  // How the object differs from entry to exit, in the members that the call did not change itself.
  othersChanges(i, own) {
    const { changes, samples } = this, after = (record) => bisect(0, changes.length, (at) => samples.record[changes[at]] > record);
    if (this.entry[i] === NONE || this.exit[i] === NONE) return [];
    return this.stepsOf(changes.slice(after(this.entry[i]), after(this.exit[i])))
      .filter(([member, values]) => values[0] !== values.at(-1) && !own.some(([other]) => other === member))
      .map(([member, values]) => [member, [values[0], values.at(-1)]]);
  }

  origin(i) {
    const { outer } = this, isElsewhere = outer.id[i] !== NONE && (this.caller[i] || outer.object[i] !== this.index);
    const whose = isElsewhere && outer.object[i] !== this.index && trace.kinds[trace.kindOf[outer.object[i]]].endsWith("#");
    if (isElsewhere) {
      return element("a.from", { href: callAddress(outer, i) },
        `${this.caller[i] ? "interrupts" : "\u2190"} ${callName(outer, i)}${whose ? ` #${outer.object[i]}` : ""}`);
    }
    return this.caller[i] === trace.unknownCaller && element("mark", "caller unknown");
  }

  unattributedRow(i, changes) {
    const { samples } = this;
    return changes.length > 0 && element("div.unattributed", element("time", seconds(samples.time[changes[0]])),
      element("code", { style: this.indent(i) }, element("span.twist"), trace.authors[samples.reason[changes[0]]]),
      element("span.changes", this.chips(`at ${samples.record[changes[0]]}`, [[this.stepsOf(changes), "loose"]])));
  }

  indent(i) {
    return `--depth:${Math.min(this.depth[i], DEEPEST_INDENT)}`;
  }

  callRow(i) {
    const { calls } = this, actor = trace.actors[calls.actor[i]], isOpen = this.opened.has(i), result = this.results[this.result[i]];
    const own = this.stepsOf(this.changesOf(i, true)), id = `c${calls.id[i]}`;
    return element(`div.call.${this.foundHere.has(i) ? "found" : ""}`, {
      id, role: "treeitem", "aria-level": this.depth[i] + 1, "aria-selected": i === this.current,
      "aria-expanded": this.hasChildren(i) ? isOpen : undefined,
      onclick: ({ target }) => target.closest("a, button") || this.choose(i, !isOpen),
    }, element("time", element("a", { href: `#${id}`, title: "The link to this call" }, seconds(calls.start[i]))),
    element(`small.${actor.isInterrupt ? "interrupt" : ""}`, !this.depth[i] && `${actor.name} [${actor.cpu}]`),
    element("code", { style: this.indent(i) }, element("span.twist"), methodLink(calls.method[i]), result && element("span.dim", ` = ${result}`),
      " ", calls.flaw[i] && [element("mark", trace.flaws[calls.flaw[i]]), " "], this.origin(i)),
    element("data.total", callDuration(calls, i)), element("data.self", duration(this.self[i])),
    element("span.changes", this.chips(i, [[own, "own"], [isOpen ? [] : this.othersChanges(i, own), "other"]])));
  }

  // What nobody is known to have changed has a row before the call that saw it, or after that call's children.
  draw() {
    const rows = [], closing = [], seenAt = (i, ends) => this.changesOf(i, false).filter((change) => this.samples.record[change] === ends[i]);
    const closeTo = (depth) => {
      while (closing.length && this.depth[closing.at(-1)] >= depth) {
        const i = closing.pop();
        rows.push(this.unattributedRow(i, seenAt(i, this.exit)));
      }
    };
    this.foundHere = new Set(this.found);
    this.visible = [];
    for (let i = this.first, hiddenBelow = Infinity; i < this.last; i++) {
      if (this.depth[i] > hiddenBelow) continue;
      closeTo(this.depth[i]);
      hiddenBelow = this.opened.has(i) ? Infinity : this.depth[i];
      rows.push(this.unattributedRow(i, seenAt(i, this.entry)), this.callRow(i));
      closing.push(i);
      this.visible.push(i);
    }
    closeTo(0);
    fill(this.rows, rows);
    this.element.setAttribute("aria-activedescendant", this.current === undefined ? "" : `c${this.calls.id[this.current]}`);
  }

  // Make @i the current call, and put its link in the address.
  choose(i, isOpen = this.opened.has(i), block = "nearest") {
    const anchors = [...settings().keys()].filter((key) => /^c\d+$/.test(key)), id = `c${this.calls.id[i]}`;
    changeSettings({ ...Object.fromEntries(anchors.map((key) => [key, null])), [id]: "" });
    this.opened[isOpen && this.hasChildren(i) ? "add" : "delete"](i);
    this.current = i;
    this.reveal(i);
    this.draw();
    document.getElementById(id).scrollIntoView({ block });
  }

  followAddress() {
    const id = location.hash.match(/[#&]c(\d+)/)?.[1], i = this.calls.id.indexOf(Number(id));
    if (i >= this.first && i < this.last) this.choose(i, undefined, "center");
    else if (i !== NONE) location.replace(`object-${this.index}-${this.calls.page[i]}.html${location.hash}`);
  }

  openWhere(isWanted) {
    this.opened.clear();
    for (let i = this.first; i < this.last; i++) if (isWanted(i)) this.reveal(i);
    this.draw();
  }

  // In all pages: by method, result, task, or a change that the call made or saw.
  find(query) {
    const { calls, samples } = this, words = wordsOf(query);
    const textOf = (i) => [callName(calls, i), this.results[this.result[i]], trace.actors[calls.actor[i]].name,
      ...(this.linked.get(calls.id[i]) ?? []).map((change) => `${trace.members[samples.member[change]].label} ${stepText(samples, change)}`),
    ].join(" ").toLowerCase();
    this.query = words.length > 0;
    this.found = !this.query ? [] : upTo(calls.id.length).filter((i) => words.every((word) => textOf(i).includes(word)));
    const found = new Set(this.found);
    this.openWhere((i) => found.has(i));
  }

  goToNextFound() {
    const i = this.found.find((each) => each > (this.current ?? this.first - 1)) ?? this.found[0];
    if (i >= this.first && i < this.last) this.choose(i, undefined, "center");
    else if (i !== undefined) location.assign(`${callAddress(this.calls, i)}&${addressOf([["q", settings().get("q")]]).slice(1)}`);
  }

  onKey(event) {
    if (hasModifier(event) || event.target !== this.element) return;
    const at = indexAfter(event.key, this.visible.indexOf(this.current), this.visible.length), i = this.current ?? this.first;
    if (at !== undefined) this.choose(this.visible[at]);
    else if (event.key === "ArrowRight") this.choose(i, true);
    else if (event.key === "ArrowLeft") this.choose(this.opened.has(i) ? i : this.parentOf(i) ?? i, false);
    else return;
    event.preventDefault();
  }
}

function story(member, samples, own) {
  const steps = own.slice(1, 1 + MOST_STORY_STEPS), textOf = (i) => samples.texts[samples.new[i]];
  return element("p.story", element("b", trace.members[member].label), ` ${textOf(own[0])}`,
    steps.map((i) => [" \u2192 ", element("a", {
      href: callAddress(samples.call, i), title: `${authorText(samples, i)}, at ${seconds(samples.time[i])}`,
    }, textOf(i))]), own.length > 1 + steps.length && ` and ${count(own.length - 1 - steps.length, "more change")}`);
}

function valueTable(index, samples, byMember) {
  const textOf = (i) => samples.texts[samples.new[i]], table = new PagedTable(Infinity);
  const members = [...byMember].filter(([, own]) => own.length > 1 || samples.numbers[samples.new[own[0]]] !== 0);
  table.show([
    { label: "Member", key: ([member]) => trace.members[member].label,
      cell: ([member]) => element("a", { href: `member-${member}.html#objects=${index}` }, trace.members[member].label) },
    { label: "First", style: "number", cell: ([, own]) => textOf(own[0]) },
    { label: "Last", style: "number", cell: ([, own]) => textOf(own.at(-1)) },
    { label: "Changes", style: "number", key: ([, own]) => own.length, cell: ([, own]) => digits(own.length - 1) },
  ], members);
  return members.length && element("details.values", element("summary", "First and last values of the members that were not always 0"), table.element);
}

function objectChart({ calls, samples }, byMember) {
  const track = new CallTrack(calls, upTo(calls.id.length).sort((a, b) => calls.id[a] - calls.id[b]), { tallest: 190 });
  const end = calls.id.reduce((latest, _, i) => Math.max(latest, track.end(i)), samples.time.at(-1) ?? 0);
  const chart = new Chart(calls.start[0], end), chooser = element("span.choices");
  const changing = [...byMember].filter(([, own]) => own.length > 1).map(([member]) => member);

  function plot(members) {
    fill(chooser, memberChooser("Plot", changing, members, (changed) => {
      changeSettings({ members: changed });
      plot(changed);
    }));
    chart.show([track, ...members.map((member) => new ValueTrack(member, samples, byMember.get(member) ?? [], () => end, 100))]);
  }

  chart.element.querySelector("output").after(chooser);
  plot(settingRows("members", trace.members.length) ?? []);
  return element("details", { open: recall("timeline") === "closed" ? undefined : "",
    ontoggle: ({ target }) => remember("timeline", target.open ? null : "closed") }, element("summary", "Timeline"), chart.element);
}

async function objectPage() {
  const holder = document.getElementById("object"), index = Number(holder.dataset.index), page = Number(holder.dataset.page);
  const piece = await load(`object-${index}`), { samples } = piece, tree = new CallTree(index, piece, page);
  const byMember = groupBy(upTo(samples.time.length), (i) => samples.member[i]), status = element("span", { id: "status", role: "status" });
  const button = (id, text, isWanted) => element("button", { id, onclick: () => tree.openWhere(isWanted) }, text);

  function find(query) {
    tree.find(query);
    const elsewhere = tree.found.filter((i) => i < tree.first || i >= tree.last).length;
    status.textContent = !tree.query ? "" : `${digits(tree.found.length)} found${elsewhere ? `, ${digits(elsewhere)} on other pages` : ""}`;
  }

  fill(holder,
    [...byMember].filter(([member, own]) => trace.members[member].kind === "enum" && own.length > 2).map(([member, own]) => story(member, samples, own)),
    valueTable(index, samples, byMember), objectChart(piece, byMember),
    element("div.tools", element("input", {
      id: "calls", type: "search", placeholder: "Find a method, member or value", "aria-label": "Find a method, member or value",
      title: "Enter goes to the next", value: settings().get("q") ?? "",
      onkeydown: ({ key }) => {
        if (key === "Enter") tree.goToNextFound();
      },
      oninput: ({ target }) => {
        changeSettings({ q: target.value || null });
        find(target.value);
      },
    }), button("expand", "Expand all", () => true), button("changing", "Expand to changes", (i) => tree.linked.has(piece.calls.id[i])),
    button("collapse", "Collapse all", () => false), status,
    pager(page, Math.ceil(piece.depth.length / trace.callsPerPage), { addressOf: (other) => `object-${index}-${other}.html` })),
    tree.element);
  find(settings().get("q") ?? "");
  tree.followAddress();
  onhashchange = () => tree.followAddress();
}
