// A member's page: its plot, and each of its changes with a link to the call.

const CHANGES_PER_PAGE = 25;

async function memberPage() {
  const holder = document.getElementById("plot"), member = Number(holder?.dataset.index), name = `member-${member}`;
  if (!holder) return;
  const [samples, objects] = await Promise.all([load(name), load("objects")]);
  const chart = new Chart(0, trace.span), table = new PagedTable(CHANGES_PER_PAGE), list = document.getElementById("changes");
  const narrowings = { by: (i) => authorText(samples, i), step: (i) => stepText(samples, i) };
  const valueColumn = (label, side) => ({ label, style: "number", key: (i) => samples.numbers[samples[side][i]],
    cell: (i) => samples.texts[samples[side][i]] });
  const columns = [
    { label: "At", style: "number", key: (i) => samples.time[i], cell: (i) => seconds(samples.time[i]) },
    { label: "Object", key: (i) => samples.object[i], cell: (i) => objectLink(samples.object[i]) },
    valueColumn("From", "old"), valueColumn("To", "new"),
    { label: "In", key: narrowings.by, cell: (i) => element("a.call", { href: callAddress(samples.call, i) }, authorText(samples, i)) },
  ];
  let chosen;

  function narrow(key, value) {
    changeSettings({ by: null, step: null, [key]: value });
    table.page = 0;
    drawList();
    list.scrollIntoView({ block: "nearest" });
  }

  function drawList() {
    const asked = [...settings()].filter(([key]) => key in narrowings);
    const changes = chosen.filter((i) => samples.old[i] !== NONE && asked.every(([key, value]) => narrowings[key](i) === value));
    table.show(columns, changes.sort((a, b) => samples.time[a] - samples.time[b]));
    fill(list, element("h2", count(changes.length, "change"), " ", asked.map(([key, value]) =>
      element("button.chip", { title: "Show all", onclick: () => narrow(key, null) }, `${value} \u00d7`))), table.element);
  }

  function draw(fitsView) {
    const wanted = chosenObjects();
    chosen = upTo(samples.time.length).filter((i) => !wanted.length || wanted.includes(samples.object[i]));
    if (fitsView && wanted.length) chart.fit(Math.min(...wanted.map((i) => objects.first.start[i])), Math.max(...wanted.map((i) => objects.end[i])));
    else if (fitsView) chart.fit(0, trace.span);
    chart.show([new ValueTrack(member, samples, chosen, (object) => objects.end[object], 240)]);
    if (list) drawList();
  }

  for (const key in narrowings) {
    for (const link of document.querySelectorAll(`[data-${key}]`)) {
      link.replaceWith(element("button.link.narrow", { title: "List these", onclick: () => narrow(key, link.dataset[key]) }, link.textContent));
    }
  }
  fill(holder, element("div.tools", objectChooser(() => draw(true)), pictureLink(name)), chart.element);
  draw(!settings().has("view"));
}
