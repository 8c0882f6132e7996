// The frame of a page of types: a searchable table on the left, and the chosen row's details on the right.

const data = JSON.parse(document.getElementById("data").textContent);
const ROWS_AT_A_TIME = 150;

function amount(bits) {
  const bytes = count(Math.floor(bits / 8), "byte"), rest = count(bits % 8, "bit");
  return bits % 8 === 0 ? bytes : bits < 8 ? rest : `${bytes} ${rest}`;
}

// Give each item an `address` for after the '#': its name, with a number if that is taken.
const addresses = new Map();
function assignAddresses(items, nameOf) {
  const taken = new Map();
  for (const item of items) {
    const name = encodeURIComponent(nameOf(item));
    taken.set(name, (taken.get(name) ?? 0) + 1);
    item.address = taken.get(name) > 1 ? `${name}/${taken.get(name)}` : name;
    addresses.set(item.address, item);
  }
}

// For a narrow column: "map<int> in std", since the end of a qualified name tells most.
function scopeLast(name) {
  let depth = 0, cut = -1;
  for (const { 0: token, index } of name.matchAll(/::|->|[<>()]/g)) {
    if (token === "::" && depth === 0) cut = index;
    depth += "<(".includes(token) - ">)".includes(token);
  }
  if (cut <= 0 || /[^\w:]/.test(name[0])) return name;
  return [name.slice(cut + 2), element("span.dim", ` in ${name.slice(0, cut)}`)];
}

const linkTo = (item, text, tabindex) => element("a", { href: `#${item.address}`, tabindex }, text);

function keyHelp() {
  const keys = [["/", "search"], ["\u2191 \u2193", "move"], ["\u2192 \u2190", "open, close"], ["*", "open all"],
    ["n p", "next, previous hole or change"], ["Enter", "go to the type"], ["Esc", "back to the table"]];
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

  sortBy(column) {
    this.isReversed = this.order === column && !this.isReversed;
    this.order = column;
    this.refresh();
  }

  refresh() {
    const { page, order } = this, query = this.search.value.trim().toLowerCase();
    const words = query.split(/\s+/).filter(Boolean);
    const direction = (order.style === "number") === this.isReversed ? 1 : -1;
    const isExact = (item) => words.length > 0 && item.label.toLowerCase() === words.at(-1);
    this.items = page.items.filter((item) => (!this.only.checked || page.only.test(item)) &&
                                             words.every((word) => page.matches(item, word)));
    this.items.sort((a, b) => isExact(b) - isExact(a) || direction * compare(order.value(a), order.value(b)));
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
  (document.querySelector("main [role=treegrid]") ?? document.querySelector("main")).focus();
}

// @page: { command, summary, problems, noun, hint, items, columns, order, only, matches(), details(), empty }
function startPage(page) {
  const main = element("main", { tabindex: -1 });
  const table = new Table(page, (item, isRemembered) => {
    if (item !== table.current) history[isRemembered ? "pushState" : "replaceState"](null, "", `#${item.address}`);
    show(item);
  });

  function show(item) {
    const hadFocus = main.contains(document.activeElement);
    document.title = [item?.label, data.title, page.command].filter(Boolean).join(" \u00b7 ");
    fill(main, item ? page.details(item) : element("p.empty", page.empty)).scrollTop = 0;
    table.highlight(item)?.scrollIntoView({ block: "nearest" });
    if (hadFocus) focusDetails();
  }

  fill(document.body,
    element("header", element("h1", element("span.dim", `${page.command} `), data.title),
      element("span.dim", { id: "summary" }, page.summary), themeButton()),
    page.problems?.length && element("ul", { id: "problems", role: "alert" },
      page.problems.map((problem) => element("li", `Not read: ${problem}`))),
    element("div.panes", table.element, main), keyHelp());
  table.refresh();

  const first = table.items[0];
  onhashchange = () => show(addresses.get(location.hash.slice(1)) ?? first);
  onhashchange();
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
