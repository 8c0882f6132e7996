// Sorting, filtering and folding. Every page can be read without them.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const on = (id, event, handler) => document.getElementById(id)?.addEventListener(event, handler);
const fold = (open) => all(".tree details").forEach((details) => (details.open = open));

function reveal(row) {
	let details = (row.tagName === "SUMMARY" ? row.parentElement : row).parentElement;
	for (; details.tagName === "DETAILS"; details = details.parentElement) details.open = true;
}

function sortKey(cell) {
	const text = cell.dataset.key ?? cell.textContent.trim();
	const number = Number(text.replaceAll(",", ""));
	return text === "" || Number.isNaN(number) ? text : number;
}

function sortBy(heading) {
	const body = heading.closest("table").tBodies[0];
	const descending = heading.ariaSort ? heading.ariaSort === "ascending" : heading.matches(".n");
	const rows = [...(body?.rows ?? [])].map((row) => [sortKey(row.cells[heading.cellIndex]), row]);
	rows.sort(([a], [b]) => ((a > b) - (a < b)) * (descending ? -1 : 1));
	all("th", heading.parentElement).forEach((other) => (other.ariaSort = null));
	heading.ariaSort = descending ? "descending" : "ascending";
	body?.append(...rows.map(([, row]) => row));
}

function findCalls(text) {
	fold(false);
	for (const row of all(".tree [id]")) {
		const links = all("code > a:first-child, span > a", row);
		const found = text !== "" && links.some((link) => link.textContent.includes(text));
		row.classList.toggle("found", found);
		if (found) reveal(row);
	}
	document.querySelector(".found")?.scrollIntoView({ block: "nearest" });
}

function showTarget() {
	const row = document.querySelector(".tree :target");
	if (!row) return;
	reveal(row);
	row.scrollIntoView();
}

all("th").forEach((heading) => heading.addEventListener("click", () => sortBy(heading)));
on("rows", "input", ({ target }) =>
	all("tbody tr").forEach((row) => (row.hidden = !row.textContent.includes(target.value))));
on("calls", "input", ({ target }) => findCalls(target.value));
on("expand", "click", () => fold(true));
on("collapse", "click", () => fold(false));
on("changing", "click", () => {
	fold(false);
	all(".tree span > a").forEach((change) => reveal(change.closest("[id]")));
});
addEventListener("hashchange", showTarget);
addEventListener("load", showTarget);
