// Tables that sort and filter, and the controls that several pages share.

// What is unknown comes last in either direction.
function byKey(keyOf, isDescending) {
  const isUnknown = (key) => key === undefined || Number.isNaN(key);
  return (a, b) => {
    const one = keyOf(a), other = keyOf(b);
    return isUnknown(one) - isUnknown(other) || compare(one, other) * (isDescending ? -1 : 1);
  };
}

function cellKey(cell) {
  const text = cell.dataset.key ?? cell.textContent.trim(), number = Number(text.replaceAll(",", ""));
  if (text === "" || text === UNKNOWN) return undefined;
  return cell.matches(".number") && !Number.isNaN(number) ? number : text;
}

// For a table that came with the page.
function makeSortable(table) {
  const headings = [...table.tHead.rows[0].cells];
  for (const heading of headings) {
    fill(heading, element("button.link", { onclick: () => {
      const order = heading.getAttribute("aria-sort");
      const isDescending = order ? order === "ascending" : heading.matches(".number");
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
      for (const body of table.tBodies)
        fill(body, [...body.rows].sort(byKey((row) => cellKey(row.cells[heading.cellIndex]), isDescending)));
    } }, heading.textContent));
  }
}

function filterRows(text) {
  const words = wordsOf(text);
  for (const row of document.querySelectorAll("tbody tr"))
    row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
}

// @addressOf or @choose says what a page's number does.
function pager(current, pages, { addressOf, choose }) {
  const near = upTo(pages).filter((page) => page === 0 || page === pages - 1 || Math.abs(page - current) <= 2);
  return pages > 1 && element("span.pager", "Page", near.map((page, i) => [i > 0 && page > near[i - 1] + 1 && "\u2026",
    element(addressOf ? "a" : "button.link", {
      href: addressOf?.(page), onclick: choose && (() => choose(page)), "aria-current": page === current ? "page" : undefined,
    }, `${page + 1}`)]));
}

// A table of any length, drawn a page at a time. A column is { label, style, key(item), cell(item) }.
class PagedTable {
  constructor(pageSize, page = 0) {
    Object.assign(this, { pageSize, page, element: element("div") });
  }

  show(columns, items) {
    Object.assign(this, { columns, items });
    const order = columns.find((column) => column.label === this.order);
    if (order) items.sort(byKey(order.key, this.isDescending));
    const pages = Math.ceil(items.length / this.pageSize), page = Math.max(0, Math.min(this.page, pages - 1));
    const direction = this.isDescending ? "descending" : "ascending";
    fill(this.element, element("div.wide", element("table",
      element("thead", element("tr", columns.map((column) => element(`th.${column.style ?? ""}`,
        { "aria-sort": column === order ? direction : undefined },
        column.key ? element("button.link", { onclick: () => this.sortBy(column) }, column.label) : column.label)))),
      element("tbody", items.slice(page * this.pageSize, (page + 1) * this.pageSize).map((item) => element("tr",
        columns.map((column) => element(`td.${column.style ?? ""}`, column.cell(item)))))))),
    pager(page, pages, { choose: (chosen) => this.turnTo(chosen) }));
  }

  turnTo(page) {
    this.page = page;
    this.show(this.columns, this.items);
    if (this.element.getBoundingClientRect().top < 0) this.element.scrollIntoView();
  }

  sortBy(column) {
    this.isDescending = this.order === column.label ? !this.isDescending : column.style === "number";
    this.order = column.label;
    this.turnTo(0);
    this.element.querySelector("[aria-sort] button").focus();
  }
}

// A menu to add a member to @chosen, and a button to remove each. @candidates are indexes of members too.
function memberChooser(verb, candidates, chosen, onChange) {
  const labelOf = (index) => trace.members[index].label;
  const others = candidates.filter((index) => !chosen.includes(index)).sort((a, b) => compare(labelOf(a), labelOf(b)));
  return [
    element("select.chooser", { "aria-label": `${verb} a member`, onchange: ({ target }) => onChange([...chosen, Number(target.value)]) },
      element("option", `${verb} a member\u2026`), others.map((index) => element("option", { value: index }, labelOf(index)))),
    chosen.map((index) => element("button.chip", {
      title: "Remove", onclick: () => onChange(chosen.filter((other) => other !== index)),
    }, `${labelOf(index)} \u00d7`))];
}

// A field for the numbers of objects, kept in the address.
function objectChooser(onChange) {
  return element("input", {
    id: "chosen", type: "search", placeholder: "Objects, such as 3, 7", "aria-label": "The numbers of the objects to show",
    value: chosenObjects().join(", "), oninput: ({ target }) => {
      changeSettings({ objects: target.value.match(/\d+/g)?.join(",") ?? null });
      onChange();
    },
  });
}

const chosenObjects = () => settingRows("objects", trace.kindOf.length) ?? [];
