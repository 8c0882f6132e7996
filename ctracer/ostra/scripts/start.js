// What each page of the report does once it is there.

const PAGES = { index: indexPage, timeline: timelinePage, graph: graphPage, objects: objectsPage, object: objectPage,
  method: methodPage, member: memberPage };

addEventListener("DOMContentLoaded", () => busily(async () => {
  document.querySelector("header").append(searchBox(), themeButton());
  document.querySelectorAll("table").forEach(makeSortable);
  document.getElementById("rows")?.addEventListener("input", ({ target }) => filterRows(target.value));
  // A link to this page with other settings does not load it again by itself.
  onhashchange = () => location.reload();
  await PAGES[document.body.dataset.section]?.();
}));
