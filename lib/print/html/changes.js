// codiff's page: what changed, each with its old and new layout. docs/codiff.md describes `change`.

const SIDES = [["old", "Old"], ["new", "New"]];
const items = data.changes, drawnBy = new Map(), namedBy = new Map();
const growth = ({ change }) => (change.old?.size === null || change.new?.size === null ? 0
  : (change.new?.size ?? 0) - (change.old?.size ?? 0));

for (const item of items) {
  const { name, kind } = item.change;
  item.label = name;
  item.isType = !["function", "variable", "symbol"].includes(kind);
  if (!namedBy.has(`${kind} ${name}`)) namedBy.set(`${kind} ${name}`, item);
  for (const type of item.drawn.map((number) => data.types[number]))
    if (type?.name === name && item.isType) drawnBy.set(type, item);
}
assignAddresses(items, (item) => item.label);

function causeLink({ kind, name }) {
  const item = namedBy.get(`${kind} ${name}`);
  return item ? linkTo(item, `${kind} ${name}`) : `${kind} ${name}`;
}

// For each of @numbers, the length of the longest rising sequence that ends with it.
function risingLengths(numbers) {
  const lowestEnds = [];
  return numbers.map((number) => {
    const length = bisect(0, lowestEnds.length, (i) => lowestEnds[i] > number);
    lowestEnds[length] = number;
    return length + 1;
  });
}

// Which of the distinct @numbers are out of order: those that some longest rising sequence does without.
// In 0 3 1 2 that is the 3 alone; in 0 2 1 3 both the 2 and the 1.
function outOfOrder(numbers) {
  const before = risingLengths(numbers), after = risingLengths(numbers.map((number) => -number).reverse()).reverse();
  const longest = before.reduce((a, b) => Math.max(a, b), 0), isInOne = (i) => before[i] + after[i] - 1 === longest;
  const rivals = [];
  before.forEach((length, i) => (rivals[length] = (rivals[length] ?? 0) + isInOne(i)));
  return numbers.map((_, i) => !isInOne(i) || rivals[before[i]] > 1);
}

// The marks of the members that have changed places with others, rather than been pushed along by them.
function movedMarks(item) {
  const moved = new Set(), pairs = [item.drawn.map((number) => new Part(null, { body: data.types[number], start: 0, key: "" }))];
  for (const pair of item.drawn.every(Boolean) ? pairs : []) {
    pair.forEach((part) => part.unfold());
    const [old, fresh] = pair.map((part) => part.children.filter((child) => !child.isGap));
    const places = new Map(old.map((part, i) => [part.key, i])), kept = fresh.filter((part) => places.has(part.key));
    outOfOrder(kept.map((part) => places.get(part.key))).forEach((isMoved, i) => {
      const both = [old[places.get(kept[i].key)], kept[i]], isUnnamed = (part) => part.kind === "variant" || part.body?.name === null;
      if (isMoved) moved.add(kept[i].mark);
      if (both.every(isUnnamed) && pairs.length < MOST_OPENED) pairs.push(both);
    });
  }
  return moved;
}

// A word for each of the members of an item's change.
function changeWords(item) {
  item.moved ??= movedMarks(item);
  return item.change.members.map(({ status, aspects }, i) => {
    if (status !== "changed" || aspects.some((aspect) => aspect !== "offset" && aspect !== "bit_offset")) return status;
    return item.moved.has(item.marks[i][1]) ? "moved" : "shifted";
  });
}

function view(item, side) {
  const words = new Map(changeWords(item).map((word, i) => [item.marks[i][side], word]));
  // A variable is drawn by its type, whose members have a change of their own.
  const typeChange = drawnBy.get(data.types[item.drawn[side]]);
  if (typeChange && typeChange !== item && !words.size) return view(typeChange, side);
  const delta = growth(item);
  return new View(data.types[item.drawn[side]], {
    heading: SIDES[side][1], link: (type) => drawnBy.get(type), change: (part) => part.mark && words.get(part.mark),
    rowBits: scaleFor(item.drawn.map((number) => data.types[number])),
    opens: (part) => part.held?.name === null,
    remark: side && item.drawn[0] && delta &&
            element(delta > 0 ? "span.waste" : "span.saving", `${signed(delta)} byte${Math.abs(delta) > 1 ? "s" : ""}`),
  });
}

function partText(part) {
  if (!part) return "";
  if ("value" in part) return `${part.value}`;
  if ("slot" in part) return `${part.type}${part.slot === null ? "" : `, slot ${part.slot}`}`;
  const place = part.bit_offset === null ? "?" : amount(part.bit_offset);
  return `${part.type}: ${amount(part.bit_size)} at ${place.replace(/ bytes?$/, "")}`;
}

// Rows of [label, old, new, style], as a table.
function comparison(rows) {
  return element("table.comparison",
    element("thead", element("tr", ["", "Old", "New"].map((text) => element("th", { scope: "col" }, text)))),
    element("tbody", rows.map(([label, old, fresh, style]) => element(`tr.${style}`,
      element("th", { scope: "row" }, label), element("td", old), element("td", fresh)))));
}

function factRows(change) {
  const labels = { type: "type", size: change.kind === "function" ? "bytes of code" : "size",
    alignment: "alignment", linkage: "linkage" };
  return Object.entries(labels).filter(([key]) => (change.old?.[key] ?? change.new?.[key]) !== undefined)
    .map(([key, label]) => {
      const [old, fresh] = SIDES.map(([side]) => (change[side] ? `${change[side][key] ?? "?"}` : ""));
      return [label, old, fresh, old === fresh ? "" : change.status];
    });
}

function findingText(verdict, { symbol, demangled, reason, path, waiver }) {
  const steps = path.map((step) => `${step.via ? `${step.via}: ` : ""}${step.kind} ${step.name}`);
  const route = symbol && `Path: ${[demangled ?? symbol, ...steps].join(" \u2192 ")}`;
  return [`${verdict}: ${reason}`, route, waiver && `Waived: ${waiver.reason}`].filter(Boolean).join(". ");
}

function details(item) {
  shownViews = [];
  const { change } = item, views = [0, 1].filter((side) => item.drawn[side]).map((side) => view(item, side));
  const words = changeWords(item), memberRows = change.members.map((member, i) => [
    [member.name, member.cause && [" (because of ", causeLink(member.cause), ")"]],
    partText(member.old), partText(member.new), words[i]]);
  const rows = [...factRows(change), ...memberRows];
  // The maps tell of data members only.
  const isAllDrawn = views.length && item.isType && change.kind !== "typedef" &&
                     change.members.every((member) => member.kind === "member");
  return [
    element("h2", element("span.dim", `${change.kind} `), change.demangled ?? change.name, " ",
      element(`span.tag.${change.status}`, change.status)),
    element("p.facts", [change.unit, change.aspects.join(", ")].filter(Boolean).join(" \u00b7 ")),
    change.causes.length && element("p.facts", change.effect ? "Only because of " : "Partly because of ",
      change.causes.map((cause, i) => [i && ", ", causeLink(cause)])),
    change.abi_break && element("p.note", findingText("Breaks the ABI", change.abi_break)),
    change.abi_waived && element("p.note", findingText("Breaks the ABI", change.abi_waived)),
    change.abi_same_bytes && element("p.note", findingText("Same bytes", change.abi_same_bytes)),
    views.length ? element("div.folds", element("details", { open: isAllDrawn ? undefined : "" },
      element("summary", "The changes as a table"), comparison(rows))) : comparison(rows),
    views.length && sideBySide(views, ["added", "removed", "changed", "moved", "shifted"]),
  ];
}

const sizeColumn = ([side, label]) => ({
  label, title: "Bytes", style: "number", value: ({ change }) => change[side]?.size ?? -1,
  cell: ({ change }) => (change[side] ? `${change[side].size ?? "?"}` : "\u2013"),
});
const columns = [
  { label: "Name", style: "name", value: (item) => item.label,
    cell: (item) => nameCell(item, 22, item.change.kind) },
  ...SIDES.map(sizeColumn),
  { label: "Growth", title: "Bytes", style: "number", value: growth,
    cell: (item) => growth(item) && element(growth(item) > 0 ? "span.waste" : "span.saving", signed(growth(item))) },
];

// At first: the types where changes began, then those that followed, then the rest; each by its growth.
const rank = (item) => (!item.isType ? 0 : item.change.status !== "changed" ? 1 : item.change.effect ? 2 : 3);
items.sort((a, b) => Math.abs(growth(b)) - Math.abs(growth(a)));

const tally = (status) => items.filter((item) => item.change.status === status).length.toLocaleString("en");

startPage({
  command: "codiff", noun: "change", items, columns, order: { style: "number", value: rank }, details,
  place: placeOfViews, returnTo: returnToViews,
  summary: `${tally("changed")} changed, ${tally("added")} added, ${tally("removed")} removed` +
           ` \u00b7 ${data.cacheline}-byte cachelines`,
  matches: ({ change }, word) => word === change.kind || word === change.status ||
    change.name.toLowerCase().includes(word) || (/[/.]/.test(word) && change.unit?.toLowerCase().includes(word)),
  hint: "Search: name, kind or path/", only: { label: "grew", test: (item) => item.change.old && growth(item) > 0 },
  empty: "The two builds do not differ.",
});
