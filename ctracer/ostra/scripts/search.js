// The search in every page's header: methods, members, their named values, objects and tasks.

const MOST_RESULTS = 40;

// Entries of { kind, label, also: more text to match, href }.
function searchIndex(objects) {
  const inList = (query) => `objects-0.html${addressOf([["q", query]])}`;
  return [
    ...trace.methods.map(({ name, file, isCalled }, i) =>
      ({ kind: isCalled ? "method" : "never called", label: name, also: file, href: isCalled ? `method-${i}.html` : undefined })),
    ...trace.members.map(({ label, name, type }, i) => ({ kind: "member", label, also: `${name} ${type}`, href: `member-${i}.html` })),
    ...trace.members.flatMap(({ label, names, kind }) => (kind !== "enum" ? [] : names.map((name) =>
      ({ kind: `value of ${label}`, label: name, href: inList(`${label}=${name}`) })))),
    ...objects.address.map((address, i) => ({ kind: "object", label: objectTitle(i), also: address, href: `object-${i}-0.html` })),
    ...trace.lanes.map((label, i) => ({ kind: "task", label, href: `timeline.html#lane=${i}` })),
  ].map((entry) => ({ ...entry, name: entry.label.toLowerCase(), text: `${entry.label} ${entry.also ?? ""}`.toLowerCase() }));
}

function searchResults(index, query) {
  const words = wordsOf(query), whole = words.join(" ");
  const rank = ({ name, href }) => (name === whole || name.endsWith(` ${whole}`) ? 0 : !href ? 4
    : name.startsWith(whole) ? 1 : name.includes(whole) ? 2 : 3);
  const found = index.filter(({ text }) => words.every((word) => text.includes(word))).sort((a, b) => rank(a) - rank(b));
  if (!words.some((word) => parseCondition(word)?.member !== undefined)) return found;
  return [{ kind: "objects", label: query, href: `objects-0.html${addressOf([["q", query]])}` }, ...found];
}

function searchBox() {
  const results = element("div", { id: "results", hidden: "" });
  const search = () => busily(async () => {
    index ??= searchIndex(await load("objects"));
    const found = searchResults(index, input.value);
    results.hidden = !input.value.trim();
    fill(results, found.slice(0, MOST_RESULTS).map(({ kind, label, href, name, also }) =>
      element(href ? "a" : "p", { href }, element("code", label), " ",
        element("span.dim", wordsOf(input.value).every((word) => name.includes(word)) || !also ? kind : `${kind}, ${also}`))),
    element("p.dim", { role: "status" }, !found.length ? "Nothing in the report matches."
      : found.length > MOST_RESULTS && `and ${digits(found.length - MOST_RESULTS)} more`));
  });
  const input = element("input", {
    id: "search", type: "search", placeholder: "Search the report ( / )", "aria-label": "Search the report",
    autocomplete: "off", spellcheck: "false", oninput: search, onfocus: search,
  });
  const box = element("div.search", { role: "search", onkeydown: (event) => {
    const stops = [input, ...results.querySelectorAll("a")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.indexOf(event.target) + step]?.focus();
    else if (event.key === "Enter" && event.target === input) stops[1]?.click();
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
  } }, input, results);
  let index;

  function close() {
    results.hidden = true;
    document.activeElement.blur();
  }

  for (const kind of ["pointerdown", "focusin"])
    addEventListener(kind, ({ target }) => box.contains(target) || (results.hidden = true));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || isTyping(event)) return;
    event.preventDefault();
    input.select();
  });
  return box;
}

const isTyping = (event) => hasModifier(event) || event.target.matches("input:not([type=checkbox]), select");
