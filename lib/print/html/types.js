// pahole's page: the types by what they waste, each beside its repacked layout.

const MOST_ALIASES = 4;
const types = data.types.slice(1), listed = types.slice(0, data.listed);
const savedBytes = (type) => (type.repacked ? type.size - type.repacked.size : 0);

for (const type of types) type.label = type.name ?? `(unnamed ${type.keyword})`;
for (const { name, of } of data.aliases) if (name !== data.types[of].name) (data.types[of].aliases ??= []).push(name);
assignAddresses(types, (type) => type.label);

// Call @visit with each member of @type, and of the types without a name that it holds.
function eachMember(type, visit, seen = new Set([type])) {
  for (const lane of type.lanes) {
    for (const member of lane.members) {
      const held = data.types[member[5]?.holds];
      visit(member[0], member[5]);
      if (held?.name === null && !seen.has(held) && seen.size < MOST_OPENED) eachMember(held, visit, seen.add(held));
    }
  }
}

for (const type of types) type.users = { holds: [], points: [] };
for (const user of types.filter((type) => type.name !== null)) {
  eachMember(user, (name, facts) => {
    const users = facts?.holds ? data.types[facts.holds].users.holds : data.types[facts?.points]?.users.points;
    if (users && users.at(-1) !== user) users.push(user);
  });
}

const userLinks = (users) => users.sort((a, b) => compare(a.label, b.label)).map((user) => linkTo(user, user.label));

function hasMember(type, text) {
  let isFound = false;
  eachMember(type, (name) => (isFound ||= name?.toLowerCase().includes(text)));
  return isFound;
}

function matches(type, word) {
  if (word.startsWith(".")) return hasMember(type, word.slice(1));
  const isPath = word.includes("/") || /\.\w+$/.test(word);
  return word === type.keyword || namesOf(type).some((name) => name.toLowerCase().includes(word)) ||
         (isPath && type.file?.toLowerCase().includes(word));
}

function verdict(type) {
  if (type.refusal) return `No advice: ${type.refusal}`;
  if (type.unproven) return type.repacked ? "A still smaller order may exist." : "No smaller order was found.";
  return !type.repacked && wastedBits(type) > 0 && !type.alternatives && "No order of the members is smaller.";
}

function partOf(view, step) {
  view.byPlace ??= new Map(view.root.children.filter((part) => !part.isGap).reverse()
    .map((part) => [`${part.start} ${part.isAnonymous ? null : part.name}`, part]));
  return view.byPlace.get(`${step.start} ${step.name}`);
}

function stepList(steps, view) {
  return folded(`${count(steps.length, "step")} to repack`, steps.map((step) => element("button.link",
    { onclick: () => view.choose(partOf(view, step)) }, step.text)), steps.length <= 3);
}

function views(type) {
  const { repacked } = type, changes = new Map();
  const shared = { rowBits: scaleFor([type]), link: (target) => target, change: (part) => changes.get(part.key) };
  if (!repacked) return [new View(type, { heading: "Layout", ...shared })];

  const lines = cachelines(type.size) - cachelines(repacked.size);
  const before = new View(type, { heading: "As declared", ...shared });
  for (const step of repacked.steps) {
    const { key } = partOf(before, step);
    if (!step.retyped || !changes.has(key)) changes.set(key, step.retyped ? "narrowed" : "moved");
  }
  before.draw();
  const saving = `saves ${count(savedBytes(type), "byte")}${lines ? ` and ${count(lines, "cacheline")}` : ""}`;
  return [before, new View(repacked, { heading: "Repacked", remark: element("span.saving", saving), ...shared })];
}

function details(type) {
  const { repacked } = type, sides = views(type);
  const holders = userLinks(type.users.holds), pointers = userLinks(type.users.points);
  const facts = [type.file && `${type.file}${type.line ? `:${type.line}` : ""}`,
    type.aliases && `also called ${[...new Set(type.aliases)].slice(0, MOST_ALIASES).join(", ")}${type.aliases.length > MOST_ALIASES ? ", \u2026" : ""}`,
    type.alignment && `aligned to ${type.alignment}`, type.packed && "packed", verdict(type)];
  return [
    element("h2", element("span.dim", `${type.typedef ? "typedef " : ""}${type.keyword} `), type.name ?? "{...}"),
    element("p.facts", facts.filter(Boolean).join(" \u00b7 ")),
    repacked?.notes.map((note) => element("p.note", note)),
    element("div.folds",
      type.enumerators && folded(`${count(type.enumerators.length, "variant")} without fields`,
        type.enumerators.map(({ name, value }) => `${name} = ${value}`), true),
      folded(`Held by ${count(holders.length, "type")}`, holders),
      folded(`Pointed to by ${count(pointers.length, "type")}`, pointers),
      repacked && stepList(repacked.steps, sides[0])),
    sideBySide(sides, repacked ? ["moved"] : []),
  ];
}

// Whole bytes, or the bits if there is not even one.
const wasteText = (bits) => (bits >= 8 ? `${Math.floor(bits / 8)}` : bits ? `:${bits}` : "");
const columns = [
  { label: "Type", style: "name", value: (type) => type.label, cell: (type) => nameCell(type, 16) },
  { label: "Size", title: "Bytes", style: "number", value: (type) => type.size, cell: (type) => `${type.size ?? "?"}` },
  { label: "Holes", title: "How many, of bytes or of bits", style: "number", value: (type) => type.holes ?? 0,
    cell: (type) => `${type.holes ?? ""}` },
  { label: "Waste", title: "Bytes in holes and padding", style: "number", value: wastedBits,
    cell: (type) => element("span.waste", wasteText(wastedBits(type))) },
  { label: "Saves", title: "Bytes that repacking saves", style: "number", value: savedBytes,
    cell: (type) => element("span.saving", `${savedBytes(type) || ""}`) },
];

startPage({
  command: "pahole", noun: "type", items: listed, columns, order: columns[3], matches, details,
  place: placeOfViews, returnTo: returnToViews,
  summary: `${listed.filter(savedBytes).length.toLocaleString("en")} of ${count(listed.length, "type")} can shrink` +
           ` \u00b7 ${data.cacheline}-byte cachelines`,
  hint: "Search: name, .member or path/", only: { label: "can shrink", test: savedBytes },
  problems: data.problems, empty: "No struct, class or union was selected.",
});
