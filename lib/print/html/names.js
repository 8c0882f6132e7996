// The names of the items of a page: as addresses, in searches, and in a narrow column.
// An item has a `label`, and may have `aliases`.

const MOST_SUGGESTIONS = 8;
const addresses = new Map();

// Give each item an `address` for after the '#': its name, with a number if that is taken.
function assignAddresses(items, nameOf) {
  const taken = new Map();
  for (const item of items) {
    const name = nameOf(item);
    taken.set(name, (taken.get(name) ?? 0) + 1);
    item.ordinal = taken.get(name);
    const suffix = item.ordinal > 1 ? `/${item.ordinal}` : "";
    item.address = encodeURIComponent(name).replaceAll("%3A", ":") + suffix;
    addresses.set(name + suffix, item);
  }
}

// ["std", "map<a::b>"] for "std::map<a::b>". The scope is empty if there is none.
function splitScope(name) {
  let depth = 0, cut = -1;
  for (const { 0: token, index } of name.includes("::") ? name.matchAll(/::|->|[<>()]/g) : []) {
    if (token === "::" && depth === 0) cut = index;
    depth += "<(".includes(token) - ">)".includes(token);
  }
  return cut <= 0 || !/^(\w|:|\(anon)/.test(name) ? ["", name] : [name.slice(0, cut), name.slice(cut + 2)];
}

// For a narrow column: "map<int> in std", since the end of a qualified name tells most.
function scopeLast(name) {
  const [scope, own] = splitScope(name);
  return scope ? [own, element("span.dim", ` in ${scope}`)] : name;
}

// "std::map<int, string>" for what the compiler calls it: without the usual default arguments, and their scopes.
function abbreviate(name) {
  const isDefault = /^std::(allocator|less|char_traits|default_delete|equal_to|hash)</;
  let brief = "", depth = 0, skippedDepth; // at which the argument that is being left out lies
  for (const { 0: token, index } of name.matchAll(/, ?|[<>]|[^,<>]+/g)) {
    if (depth === skippedDepth && /^[,>]/.test(token)) skippedDepth = undefined;
    if (token[0] === "," && isDefault.test(name.slice(index + token.length))) skippedDepth ??= depth;
    if (skippedDepth === undefined) brief += depth ? token.replace(/(\(anonymous namespace\)|\w+)::/g, "") : token;
    depth += (token === "<") - (token === ">");
  }
  return brief.replace(/ +>/g, ">").replaceAll("basic_string<char>", "string");
}

// The items whose names have arguments, by what comes before those. Only they could be abbreviated alike.
let instances;

function briefName(item) {
  const templateOf = ({ label }) => label.slice(0, label.indexOf("<") + 1);
  if (item.brief || !templateOf(item)) return item.brief ?? item.label;
  instances ??= groupBy(addresses.values(), templateOf);
  for (const [brief, alike] of groupBy(instances.get(templateOf(item)), ({ label }) => abbreviate(label))) {
    const isAmbiguous = alike.some(({ label }) => label !== alike[0].label);
    for (const each of alike) each.brief = isAmbiguous ? each.label : brief;
  }
  return item.brief;
}

// An item's name in the table. One of more than @room letters does not fit beside the figures, and gets lines of its own.
function nameCell(item, room, kind = "") {
  const name = briefName(item), suffix = `${item.ordinal > 1 ? ` /${item.ordinal}` : ""}${item.foundAs ? ` = ${item.foundAs}` : ""}`;
  const length = kind.length + name.length + suffix.length + 2 * name.includes("::");
  return element(`div.${length > room ? "long" : ""}`, kind && element("span.dim", `${kind} `), scopeLast(name),
    suffix && element("span.dim", suffix));
}

// How well @name answers to @word, which is in lower case. For "map": 0 "Map", 1 "my::map", 2 "std::map<int>",
// 3 "bitmap", 4 "vector<map>", 5 "list".
function closeness(name, word) {
  const whole = name.toLowerCase();
  if (whole === word) return 0;
  if (!whole.includes(word)) return 5;
  const [scope, own] = splitScope(whole), stem = own.replace(/<.*/, ""), qualified = `::${scope}::${stem}`;
  if (whole.endsWith(`::${word}`) && word.length >= own.length) return 1;
  if (qualified.endsWith(`::${word}`)) return 2;
  return stem.includes(word) || (word.includes(":") && !scope.includes("<") && qualified.includes(word)) ? 3 : 4;
}
const EXACT_ENOUGH = 1;

const namesOf = (item) => [item.label, ...item.aliases ?? []];

// The number of letters to add, drop, replace or swap, counted up to 3.
function distance(a, b, spent = 0) {
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  if (same === a.length || same === b.length) return Math.min(spent + Math.abs(a.length - b.length), 3);
  if (spent >= 2 || Math.abs(a.length - b.length) + spent > 2) return 3;
  const isSwap = a[same] === b[same + 1] && a[same + 1] === b[same];
  return Math.min(...[[1, 0], [0, 1], [1, 1], ...(isSwap ? [[2, 2]] : [])]
    .map(([one, other]) => distance(a.slice(same + one), b.slice(same + other), spent + 1)));
}

// What an address means: { item }, or else { name, suggestions }. Spaces, a keyword and outer scopes may be left out.
function lookUp(hash) {
  let name = hash;
  try {
    name = decodeURIComponent(hash);
  } catch {
    // A stray '%' is taken as it stands.
  }
  if (addresses.has(name)) return { item: addresses.get(name) };
  const squeeze = (text) => text.replaceAll(" ", ""), wanted = squeeze(name.replace(/^(struct|class|union|enum) |^::/, ""));
  const items = [...addresses.values()], those = (test) => items.filter((item) => namesOf(item).some((own) => test(squeeze(own))));
  const [same] = those((own) => own === wanted), inScopes = those((own) => own.endsWith(`::${wanted}`));
  if (same || inScopes.length === 1) return { item: same ?? inScopes[0] };
  const last = splitScope(wanted)[1].toLowerCase(), away = (own) => distance(splitScope(own)[1].toLowerCase(), last);
  const near = those((own) => away(own) < Math.min(last.length / 2, 3)).sort((a, b) => away(a.label) - away(b.label));
  return { name, isAmbiguous: inScopes.length > 1, suggestions: (inScopes.length ? inScopes : near).slice(0, MOST_SUGGESTIONS) };
}
