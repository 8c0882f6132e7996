// pheat's page: for each struct its byte map coloured by heat, before and after, its sharing, and its source lines.

const COLD_LINES_SHOWN = 4; // in a row; a longer run becomes one line of text
const samplesOf = (part) => part.reads + part.writes;
const percent = (samples) => `${(100 * samples / (data.samples || 1)).toFixed(1)}%`;
const firstLine = (piece) => Math.floor(piece.offset / data.cacheline);
const lastLine = (piece) => Math.floor((piece.offset + Math.max(piece.size, 1) - 1) / data.cacheline);
const isUsed = (part) => part.hot || part.warm || samplesOf(part) > 0;
const isAdvised = (item) => Boolean(item.repack?.layout);
const verdictOf = (item) => ["false", "true"].find((word) => item.sharing.some((line) => line.verdict === word));

// What a map draws: each member, and over one that is only partly used, those parts.
function piecesOf(layout) {
  return layout.members.flatMap((member) => {
    const used = member.parts.filter(isUsed), isWhole = used.length === 1 && used[0].size === member.size;
    const whole = { ...member, label: member.title, key: `${member.index}` };
    if (isWhole || !used.length) return [whole];
    return [{ ...whole, hot: false, warm: false, reads: 0, writes: 0 },
      ...used.map((part) => ({ ...part, label: part.path, key: whole.key, isPart: true }))];
  });
}

function choose(key) {
  for (const each of document.querySelectorAll("main [data-key]")) {
    if (each.matches(".cell")) each.classList.toggle("chosen", each.dataset.key === key);
    else if (each.dataset.key === key) each.setAttribute("aria-selected", true);
    else each.removeAttribute("aria-selected");
  }
}

function cell(piece, line, most) {
  const start = Math.max(piece.offset - line * data.cacheline, 0);
  const end = Math.min(piece.offset + piece.size - line * data.cacheline, data.cacheline);
  const classes = [isUsed(piece) ? "hot" : "plain", piece.isPart && "part", piece.moved && "moved",
    piece.aligned && line === firstLine(piece) && "aligned"];
  const share = Math.round(15 + 85 * Math.sqrt(samplesOf(piece) / most));
  return element(`div.cell.${classes.filter(Boolean).join(".")}`, {
    style: `left: ${100 * start / data.cacheline}%; width: ${100 * (end - start) / data.cacheline}%; --share: ${share}%`,
    title: `${piece.label}: ${count(piece.size, "byte")} at ${piece.offset}, ` +
           `${count(piece.reads, "read")}, ${count(piece.writes, "write")}`,
    "data-key": piece.key, onclick: () => choose(piece.key),
  }, !piece.isPart && element("span", piece.label));
}

function byteMap(layout, heading, remark) {
  const pieces = piecesOf(layout), most = Math.max(1, ...pieces.map(samplesOf)), rows = [];
  const lines = Math.ceil(layout.size / data.cacheline);
  const marks = [...new Set(pieces.flatMap((piece) => [firstLine(piece), lastLine(piece)]))].sort(compare);
  const row = (line) => element("div.line", element("span.offset", `${line * data.cacheline}`), element("div.cells",
    pieces.filter((piece) => piece.size && firstLine(piece) <= line && line <= lastLine(piece))
      .map((piece) => cell(piece, line, most))));
  marks.forEach((line, i) => {
    const between = (marks[i + 1] ?? lines) - line - 1;
    rows.push(row(line));
    if (between > COLD_LINES_SHOWN) rows.push(element("div.lane", `${count(between, "more cacheline")} of the same`));
    else for (let next = 1; next <= between; next++) rows.push(row(line + next));
  });
  const eighths = Array.from({ length: 8 }, (_, i) => element("span", `${i * data.cacheline / 8}`));
  return element("section", element("h3", heading, " ", remark),
    element("p.measures", `${count(layout.size, "byte")} \u00b7 hot members on ` +
                          `${layout.hot_cachelines.length} of ${count(lines, "cacheline")}`),
    element("div.map", { role: "img", tabindex: 0, "aria-label": `${heading}: the table below has the same` },
      element("div.ruler", eighths), rows));
}

function legend(hasPlan) {
  const entry = (classes, share, text) =>
    element("span", element(`span.cell.${classes}`, { style: `--share: ${share}%` }), text);
  return element("p.key", entry("plain", 0, "cold"), entry("hot", 15, "touched by hot code"),
    entry("hot", 100, "most samples"), hasPlan && [entry("plain.moved", 0, "moved"), entry("plain.aligned", 0, "aligned")]);
}

function sourceLine(source) {
  const place = source.file ? `${source.file.split("/").at(-1)}:${source.line}` : source.dso ?? "unknown binary";
  return element("div.source", element("span.dim", { title: source.file ?? undefined },
    `${source.function ? `${source.function} ` : ""}${place} `), source.text && element("code", source.text));
}

function figures(headings, rows) {
  const heading = (text) => element(text.startsWith("#") ? "th.number" : "th", { scope: "col" }, text.replace("#", ""));
  return element("div.wide", { tabindex: 0 },
    element("table.figures", element("thead", element("tr", headings.map(heading))), element("tbody", rows)));
}

const numbers = (...values) => values.map((value) => element("td.number", `${value}`));

function memberTable({ layout, repack }) {
  const placed = new Map(repack?.layout?.members.map((member) => [member.index, member]));
  const rows = layout.members.flatMap((member) => member.parts.filter(isUsed).map((part) =>
    element("tr", { "data-key": `${member.index}`, onclick: () => choose(`${member.index}`) },
      element("td", part.path || member.title, part.hot && element("span.tag.hot", "hot"),
        part.warm && element("span.tag", "warm"),
        ["moved", "aligned"].map((word) => placed.get(member.index)?.[word] && element("span.tag.moved", word))),
      numbers(part.offset, part.size, part.reads, part.writes, part.threads.length),
      element("td", part.sources.slice(0, 3).map(sourceLine)))));
  return [element("h3", "Members that are used"),
    figures(["Member", "#Offset", "#Size", "#Reads", "#Writes", "#Threads", "Source"], rows)];
}

function sharingTable(line) {
  const names = new Map(line.threads.map((thread) => [thread.tid, thread.comm]));
  const rows = line.accesses.flatMap((access) => access.users.map((user, i) => element("tr",
    element("td", !i && [access.member, access.shared && element(`span.tag.${access.shared}`, access.shared)]),
    numbers(i ? "" : access.byte), element("td", `${user.tid} ${names.get(user.tid) ?? ""}`),
    element("td", `${user.access}s`), numbers(samplesOf(user)), element("td", user.sources.slice(0, 2).map(sourceLine)))));
  const facts = [`${count(line.samples, "sample")} (${percent(line.samples)})`,
    line.cachelines > 1 && `on ${count(line.cachelines, "cacheline")}`, count(line.threads.length, "thread"),
    line.overlap !== null && `overlapping ${Math.round(100 * line.overlap)}% of the time`, line.in_turns && "in turns"];
  return element("section.sharing",
    element("h3", element(`span.tag.${line.verdict}`, `${line.verdict} sharing`), " ", facts.filter(Boolean).join(" \u00b7 ")),
    line.cures.map((cure) => element("p.facts", cure.replace(/: see `.*/, "."))),
    figures(["Member", "#Byte", "Thread", "Access", "#Samples", "Source"], rows));
}

function advice({ repack }) {
  if (!repack) return element("p.facts", "Too few samples or objects, or too small a gain, for advice. pheat repack with its name searches anyway.");
  if (repack.refusal) return element("p.note", { id: "advice" }, `No advice: ${repack.refusal}.`);
  return [element("p.saving", { id: "advice" }, repack.summary),
    repack.notes.map((note) => element(note.startsWith("Warning") ? "p.note.warning" : "p.note", note))];
}

function details(item) {
  const { layout } = item;
  if (!layout) return [element("h2", item.label), item.sharing.map(sharingTable)];
  const facts = [`${count(item.samples, "sample")} (${percent(item.samples)})`,
    layout.objects && `${count(layout.objects, "object")} seen, at multiples of ${layout.object_alignment}`];
  return [element("h2", item.title), element("p.facts", facts.filter(Boolean).join(" \u00b7 ")), advice(item),
    element("div.maps", byteMap(layout, "As declared"), isAdvised(item) && byteMap(item.repack.layout, "Repacked")),
    legend(isAdvised(item)), item.sharing.map(sharingTable), memberTable(item)];
}

const claimed = new Set(data.types.flatMap((type) => type.lines));
const items = [
  ...data.types.map((type) => ({ ...type, label: type.layout.name, samples: type.layout.samples,
    sharing: type.lines.map((index) => data.lines[index]) })),
  ...data.lines.filter((line, index) => !data.is_selection && !claimed.has(index)).map((line) =>
    ({ label: line.name ?? line.variable ?? "(no known type)", samples: line.samples, sharing: [line] })),
];
assignAddresses(items, (item) => item.label);

const columns = [
  { label: "Type", style: "name", value: (item) => item.label, cell: (item) => scopeLast(item.label) },
  { label: "Samples", style: "number", value: (item) => item.samples, cell: (item) => percent(item.samples) },
  { label: "Lines", title: "Cachelines that its hot members span", style: "number",
    value: (item) => item.layout?.hot_cachelines.length ?? 0, cell: (item) => `${item.layout?.hot_cachelines.length ?? ""}` },
  { label: "Sharing", style: "number", value: (item) => ({ false: 2, true: 1 })[verdictOf(item)] ?? 0,
    cell: (item) => verdictOf(item) && element(`span.tag.${verdictOf(item)}`, verdictOf(item)) },
];

const hasMember = (item, word) => item.layout?.members.some((member) => member.title.toLowerCase().includes(word));

startPage({
  command: "pheat", noun: "type", items, columns, order: columns[1], details,
  matches: (item, word) => (word.startsWith(".") ? hasMember(item, word.slice(1)) : item.label.toLowerCase().includes(word)),
  summary: [count(data.samples, "sample"), `${count(items.filter(isAdvised).length, "type")} would gain`,
    !data.addressed_samples && "no data addresses, so no verdict on sharing",
    data.left_out && `${count(data.left_out, "colder type")} left out`, `${data.cacheline}-byte cachelines`,
  ].filter(Boolean).join(" \u00b7 "),
  hint: "Search: name or .member", only: { label: "would gain", test: isAdvised },
  keys: [["/", "search"], ["\u2191 \u2193", "move"], ["Enter", "go to the type"], ["Esc", "back to the table"]],
  problems: data.problems, empty: "No sample is in a struct.",
});
