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

function changeWord({ status, aspects }) {
  if (status !== "changed") return status;
  return aspects.every((aspect) => aspect === "offset" || aspect === "bit_offset") ? "shifted" : "changed";
}

function view(item, side) {
  const words = new Map(item.marks.map((marks, i) => [marks[side], changeWord(item.change.members[i])]));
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
  const { change } = item, views = [0, 1].filter((side) => item.drawn[side]).map((side) => view(item, side));
  const memberRows = change.members.map((member) => [
    [member.name, member.cause && [" (because of ", causeLink(member.cause), ")"]],
    partText(member.old), partText(member.new), changeWord(member)]);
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
    views.length && sideBySide(views, ["added", "removed", "changed", "shifted"]),
  ];
}

const sizeColumn = ([side, label]) => ({
  label, title: "Bytes", style: "number", value: ({ change }) => change[side]?.size ?? -1,
  cell: ({ change }) => (change[side] ? `${change[side].size ?? "?"}` : "\u2013"),
});
const columns = [
  { label: "Name", style: "name", value: (item) => item.label,
    cell: (item) => [element("span.dim", `${item.change.kind} `), scopeLast(item.label)] },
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
  summary: `${tally("changed")} changed, ${tally("added")} added, ${tally("removed")} removed` +
           ` \u00b7 ${data.cacheline}-byte cachelines`,
  matches: ({ change }, word) => word === change.kind || word === change.status ||
    change.name.toLowerCase().includes(word) || (/[/.]/.test(word) && change.unit?.toLowerCase().includes(word)),
  hint: "Search: name, kind or path/", only: { label: "grew", test: (item) => item.change.old && growth(item) > 0 },
  empty: "The two builds do not differ.",
});
