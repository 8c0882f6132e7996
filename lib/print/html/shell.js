// The frame of a page of types: a searchable table on the left, and the chosen row's details on the right.

const data = JSON.parse(document.getElementById("data").textContent);
const ROWS_AT_A_TIME = 150, MOST_PLACES_KEPT = 30;

function amount(bits) {
  const bytes = count(Math.floor(bits / 8), "byte"), rest = count(bits % 8, "bit");
  return bits % 8 === 0 ? bytes : bits < 8 ? rest : `${bytes} ${rest}`;
}

const linkTo = (item, text, tabindex) => element("a", { href: `#${item.address}`, tabindex }, text);

// Scroll @box, and nothing around it, until @inner shows below its first @covered pixels, and @share of the rest.
function reveal(box, inner, covered, share = 1 / 3) {
  if (!inner) return;
  const outer = box.getBoundingClientRect(), own = inner.getBoundingClientRect(), margin = (outer.height - covered) * share;
  if (own.top < outer.top + covered) box.scrollTop += own.top - outer.top - covered - margin;
  else if (own.bottom > outer.top + box.clientHeight) box.scrollTop += own.bottom - outer.top - box.clientHeight + margin;
}

const USUAL_KEYS = [["/", "search"], ["\u2191 \u2193", "move"], ["\u2192 \u2190", "open, close"], ["*", "open all"],
  ["n p", "next, previous hole or change"], ["Enter", "go to the type"], ["Esc", "back to the table"]];

function keyHelp(keys = USUAL_KEYS) {
  return element("footer", keys.map(([key, action]) => element("span", element("kbd", key), ` ${action}`)));
}

// The table. Rows are made as they come into reach, so a kernel's cost no more than a small program's.
class Table {
  constructor(page, onChoose) {
    Object.assign(this, { page, onChoose, order: page.order, isReversed: false });
    this.search = element("input", {
      id: "search", type: "search", placeholder: page.hint, "aria-label": page.hint, autocomplete: "off",
      spellcheck: "false", oninput: () => this.refresh(), onkeydown: (event) => this.onSearchKey(event),
    });
    this.only = element("input", { id: "only", type: "checkbox", onchange: () => this.refresh() });
    this.status = element("span", { id: "status", role: "status" });
    this.headings = page.columns.map((column) => element(`th.${column.style}`, { scope: "col" },
      element("button", { title: column.title, onclick: () => this.sortBy(column) }, column.label)));
    this.body = element("tbody");
    this.grid = element("table", {
      id: "table", role: "grid", tabindex: 0, "aria-label": page.noun + "s", onkeydown: (event) => this.onKey(event),
    }, element("thead", element("tr", this.headings)), this.body);
    this.scroller = element("div.scroller", { onscroll: () => this.onScroll() }, this.grid);
    this.element = element("nav",
      element("div.controls", this.search, element("label", this.only, ` ${page.only.label}`), this.status),
      this.scroller);
  }

  get state() {
    const { search, only, isReversed, isSortedByUser } = this;
    return { query: search.value, only: only.checked, column: this.page.columns.indexOf(this.order), isReversed, isSortedByUser };
  }

  restore({ query = "", only = false, column, ...rest } = {}) {
    this.search.value = query;
    this.only.checked = only;
    Object.assign(this, rest, { order: this.page.columns[column] ?? this.order });
    this.refresh();
  }

  // How near the top @item belongs in a search for @word. A column that the user chose yields only to exact names.
  rank(item, word) {
    const [best, name] = namesOf(item).map((own) => [closeness(own, word), own]).reduce((a, b) => (b[0] < a[0] ? b : a));
    item.foundAs = name !== item.label && name;
    const isSameCase = this.search.value.includes(splitScope(name)[1].replace(/<.*/, ""));
    return this.isSortedByUser && best > EXACT_ENOUGH ? Infinity : best - (best <= EXACT_ENOUGH && isSameCase ? 2 : 0);
  }

  sortBy(column) {
    this.isSortedByUser = true;
    this.isReversed = this.order === column && !this.isReversed;
    this.order = column;
    this.refresh();
  }

  refresh() {
    const { page, order } = this, query = this.search.value.trim().toLowerCase();
    const words = query.split(/\s+/).filter(Boolean);
    const direction = (order.style === "number") === this.isReversed ? 1 : -1;
    this.items = page.items.filter((item) => (!this.only.checked || page.only.test(item)) &&
                                             words.every((word) => page.matches(item, word)));
    for (const item of this.items) {
      item.foundAs = false;
      item.rank = words.length && this.rank(item, words.at(-1));
    }
    this.items.sort((a, b) => compare(a.rank, b.rank) || direction * compare(order.value(a), order.value(b)));
    page.columns.forEach((column, i) => this.headings[i].setAttribute("aria-sort",
      column !== order ? "none" : direction > 0 ? "ascending" : "descending"));
    const all = count(page.items.length, page.noun);
    this.status.textContent =
      this.items.length < page.items.length ? `${this.items.length.toLocaleString("en")} of ${all}` : all;
    fill(this.body);
    this.scroller.scrollTop = 0;
    this.extend(ROWS_AT_A_TIME);
    this.highlight(this.current);
  }

  extend(length) {
    for (let i = this.body.childElementCount; i < Math.min(length, this.items.length); i++) {
      const item = this.items[i];
      this.body.append(element("tr", { id: `row${i}`, onclick: () => this.onChoose(item, true) },
        this.page.columns.map((column) => element(`td.${column.style}`,
          { title: column.style === "name" ? item.label : undefined }, column.cell(item)))));
    }
  }

  onScroll() {
    const { scrollTop, clientHeight, scrollHeight } = this.scroller;
    if (scrollTop + 2 * clientHeight > scrollHeight) this.extend(this.body.childElementCount + ROWS_AT_A_TIME);
  }

  // Returns the item's row, if it has been made.
  highlight(item) {
    this.current = item;
    this.body.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    const row = this.body.children[this.items.indexOf(item)];
    row?.setAttribute("aria-selected", true);
    this.grid.setAttribute("aria-activedescendant", row?.id ?? "");
    return row;
  }

  onSearchKey(event) {
    if (!this.items.length || !["Enter", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    this.onChoose(this.items[0], true);
    if (event.key === "Enter") focusDetails();
    else this.grid.focus({ preventScroll: true });
  }

  onKey(event) {
    if (event.target !== this.grid || hasModifier(event) || !this.items.length) return;
    const index = indexAfter(event.key, this.items.indexOf(this.current), this.items.length);
    if (index !== undefined) {
      this.extend(index + ROWS_AT_A_TIME);
      this.onChoose(this.items[index], false);
    } else if (["Enter", "ArrowRight"].includes(event.key)) {
      focusDetails();
    } else {
      return;
    }
    event.preventDefault();
  }
}

function focusDetails() {
  ["main [role=treegrid]:has([aria-selected])", "main [role=treegrid]", "main"]
    .map((selector) => document.querySelector(selector)).find(Boolean).focus();
}

function notFound({ name, isAmbiguous, suggestions }, noun) {
  return [element("h2", { role: "alert" }, isAmbiguous ? `More than one ${noun} is called ${name}` : `No such ${noun}: ${name}`),
    suggestions.length && [element("p.facts", "Did you mean:"), suggestions.map((item) => element("p", linkTo(item, item.label)))]];
}

// @page: { command, summary, problems, noun, hint, items, columns, order, only, matches(), details(), empty, keys }
// It may also have place(), which describes where the user is in the details, and returnTo(place).
function startPage(page) {
  const main = element("main", { tabindex: -1 }), table = new Table(page, go);
  // The document of a frame, as in a notebook, has no address that could change.
  const hasAddress = location.protocol !== "about:", storageKey = `page:${location.pathname}`;
  const saved = JSON.parse((hasAddress && recall(storageKey, "sessionStorage")) || "{}"), places = new Map(saved.places);
  let shown;

  function go(item, isRemembered) {
    if (hasAddress && item !== shown) history[isRemembered ? "pushState" : "replaceState"](null, "", `#${item.address}`);
    show({ item });
  }

  function keepPlace() {
    if (!shown) return;
    places.delete(shown.address);
    places.set(shown.address, { scroll: [main.scrollTop, scrollY], inside: page.place?.() });
  }

  function show(found) {
    const hadFocus = main.contains(document.activeElement), { item } = found;
    keepPlace();
    shown = item;
    document.title = [item?.label, data.title, page.command].filter(Boolean).join(" \u00b7 ");
    fill(main, item ? page.details(item) : found.name ? notFound(found, page.noun) : element("p.empty", page.empty));
    const place = places.get(item?.address), row = table.highlight(item);
    page.returnTo?.(place?.inside);
    main.scrollTop = place?.scroll[0] ?? 0;
    if (row) reveal(table.scroller, row, table.grid.tHead.offsetHeight, 0);
    if (hadFocus) focusDetails();
    return place;
  }

  document.body.classList.toggle("alone", window !== top && page.items.length === 1);
  fill(document.body,
    element("header", element("h1", element("span.dim", `${page.command} `), data.title),
      element("span.dim", { id: "summary" }, page.summary), themeButton()),
    page.problems?.length && element("ul", { id: "problems", role: "alert" },
      page.problems.map((problem) => element("li", `Not read: ${problem}`))),
    element("div.panes", table.element, main), keyHelp(page.keys));
  table.restore(saved.table);

  const first = table.items[0] ?? page.items[0];
  history.scrollRestoration = "manual";
  onhashchange = () => {
    const place = show(location.hash.length > 1 ? lookUp(location.hash.slice(1)) : { item: first });
    // On a narrow screen the details are below the table.
    if (place) scrollTo(0, place.scroll[1]);
    else if (location.hash) main.firstElementChild.scrollIntoView({ block: "nearest" });
  };
  onhashchange();
  onpagehide = () => {
    keepPlace();
    remember(storageKey, JSON.stringify({ table: table.state, places: [...places].slice(-MOST_PLACES_KEPT) }), "sessionStorage");
  };
  main.onclick = (event) => {
    const address = event.target.closest("a")?.getAttribute("href");
    if (hasAddress || !address?.startsWith("#")) return;
    event.preventDefault();
    show(lookUp(address.slice(1)));
  };
  document.onkeydown = (event) => {
    if (hasModifier(event) || event.target === table.search) return;
    if (event.key === "/") {
      event.preventDefault();
      table.search.focus();
      table.search.select();
    } else if (event.key === "Escape") {
      table.grid.focus({ preventScroll: true });
    }
  };
}
