// Lists of objects, with the values of chosen members, and a filter such as "state=TCP_LISTEN dport>1023".

const MOST_STEPS_LISTED = 3, MOST_STATES_LISTED = 9;

// { name, member, operator, text }, or undefined if @word is no condition. Its member may be undefined.
function parseCondition(word) {
  const [, name, operator, text] = word.match(/^([^=!<>]+)(!=|<=|>=|==?|<|>)(.*)$/) ?? [];
  return name && { name, member: memberCalled(name), operator, text };
}

// The objects that had such a value at some time; for "!=", those that never had it.
function objectsThatMeet({ operator, text }, samples) {
  const texts = samples.texts.map((each) => each.toLowerCase()), named = texts.indexOf(text);
  const number = named === NONE ? Number(text) : samples.numbers[named];
  const isEqual = (value) => texts[value] === text || texts[value].endsWith(`_${text}`) || (named === NONE && samples.numbers[value] === number);
  const orders = { "<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1] }[operator];
  const meets = texts.map((_, value) => (orders ? orders.includes(Math.sign(samples.numbers[value] - number)) : isEqual(value)));
  const found = new Set(samples.object.filter((_, i) => meets[samples.new[i]]));
  return operator === "!=" ? new Set(samples.object.filter((object) => !found.has(object))) : found;
}

function memberColumn(member, samples) {
  const own = groupBy(upTo(samples.time.length), (i) => samples.object[i]), textOf = (i) => samples.texts[samples.new[i]];
  const { kind, names } = trace.members[member], most = kind === "enum" ? MOST_STATES_LISTED : MOST_STEPS_LISTED;
  // A list of states is long enough without the "TCP_" of each.
  const prefix = names[0]?.match(/^[^_]+_/)?.[0], isCommon = prefix && names.every((name) => name.startsWith(prefix));
  const brief = (i) => (isCommon ? textOf(i).replace(prefix, "") : textOf(i));
  const steps = (rows) => (rows.length <= most ? rows.map(brief) : [brief(rows[0]), "\u2026", brief(rows.at(-1))]);
  return {
    label: trace.members[member].label, style: "values", key: (object) => samples.numbers[samples.new[own.get(object)?.at(-1)]],
    cell: (object) => (!own.has(object) ? UNKNOWN : element("a", {
      href: `member-${member}.html#objects=${object}`, title: own.get(object).slice(0, 50).map(textOf).join(" \u2192 "),
    }, steps(own.get(object)).join(" \u2192 "))),
    texts: (object) => own.get(object)?.map(textOf) ?? [],
  };
}

function objectColumns(objects, memberColumns) {
  const { first, address, calls, end } = objects, taskOf = (i) => trace.actors[first.actor[i]].name;
  const percent = (time) => `${(99 * time / trace.span).toFixed(1)}%`;
  return [
    { label: "Object", key: (i) => i, cell: objectLink, texts: (i) => [objectTitle(i)] },
    ...memberColumns,
    { label: "Calls", style: "number", key: (i) => calls[i], cell: (i) => digits(calls[i]) },
    { label: "Seen for", style: "number", key: (i) => end[i] - first.start[i], cell: (i) => duration(end[i] - first.start[i]) },
    { label: "When", style: "span", key: (i) => first.start[i],
      cell: (i) => element("i", { style: `margin-left:${percent(first.start[i])};width:${percent(end[i] - first.start[i])}` }) },
    { label: "First seen in", style: "task", key: taskOf, cell: taskOf, texts: (i) => [taskOf(i)] },
    { label: "First call", key: (i) => callName(first, i), cell: (i) => methodLink(first.method[i]), texts: (i) => [callName(first, i)] },
    { label: "Address", key: (i) => address[i], cell: (i) => address[i], texts: (i) => [address[i]] },
  ];
}

const loadColumns = (members) => Promise.all(members.map(async (member) => memberColumn(member, await load(`member-${member}`))));

async function indexPage() {
  const holder = document.getElementById("objects"), objects = await load("objects"), most = Number(holder.dataset.most);
  const table = new PagedTable(most), busiest = upTo(objects.calls.length).sort((a, b) => objects.calls[b] - objects.calls[a]);
  table.show(objectColumns(objects, await loadColumns(tellingMembers())).slice(0, -2), busiest.slice(0, most));
  fill(holder, table.element);
}

async function objectsPage() {
  const holder = document.getElementById("objects"), objects = await load("objects"), all = upTo(objects.calls.length);
  const table = new PagedTable(Number(holder.dataset.size), Number(holder.dataset.page));
  const chooser = element("span.choices"), status = element("span", { id: "status", role: "status" });
  const change = (changes) => {
    changeSettings(changes);
    table.page = 0;
    busily(draw);
  };

  async function draw() {
    const address = location.hash, words = wordsOf((settings().get("q") ?? "").replace(/\s*([=!<>]+)\s*/g, "$1"));
    const conditions = words.map(parseCondition).filter(Boolean), known = conditions.filter(({ member }) => member !== undefined);
    const chosen = settingRows("members", trace.members.length) ?? tellingMembers();
    const columns = objectColumns(objects, await loadColumns([...new Set([...chosen, ...known.map(({ member }) => member)])]));
    if (address !== location.hash) return;
    const sets = known.filter(({ text }) => text).map((condition) => objectsThatMeet(condition, pieces.get(`member-${condition.member}`)));
    const has = (i, word) => columns.some((column) => column.texts?.(i).some((text) => text.toLowerCase().includes(word)));
    const plain = words.filter((word) => !parseCondition(word)), stranger = conditions.find(({ member }) => member === undefined);
    const items = stranger ? [] : all.filter((i) => sets.every((set) => set.has(i)) && plain.every((word) => has(i, word)));
    const isSome = items.length < all.length;
    fill(status, stranger ? `\u201c${stranger.name}\u201d names no member, or several.`
      : `${isSome ? `${digits(items.length)} of ` : ""}${count(all.length, "object")}`,
    isSome && items.length > 0 && [" \u00b7 ", element("a", { href: `timeline.html#objects=${items}` }, "on the timeline")]);
    fill(chooser, memberChooser("Show", upTo(trace.members.length), chosen, (members) => change({ members })));
    table.show(columns, items);
  }

  const example = trace.members[tellingMembers()[0] ?? 0]?.label;
  fill(holder, element("div.tools", element("input", {
    id: "filter", type: "search", placeholder: `Filter: any text${example ? `, or ${example}=\u2026` : ""}`, "aria-label": "Filter",
    spellcheck: "false", value: settings().get("q") ?? "", oninput: ({ target }) => change({ q: target.value || null }),
  }), chooser, status), table.element);
  await draw();
}
