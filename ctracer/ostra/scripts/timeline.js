// The timeline of the whole trace, or of chosen objects; and the plot on a method's page.

const MOST_FULL_LANES = 8; // with more, only the outer calls are shown at first

async function timelinePage() {
  const [calls, objects] = await Promise.all([load("timeline"), load("objects")]);
  const [method] = settingRows("method", trace.methods.length) ?? [], [lane] = settingRows("lane", trace.lanes.length) ?? [];
  const chart = new Chart(0, trace.span), chooser = element("span.choices");
  const changing = membersThat(({ changes }) => changes);
  const depth = element("select", { id: "depth", "aria-label": "Levels of calls", onchange: () => {
    changeSettings({ depth: depth.value });
    busily(() => draw(false));
  } }, [1, 2, 4, 8].map((value) => element("option", { value }, count(value, "level"))), element("option", { value: "all" }, "All levels"));

  async function draw(fitsView) {
    const members = settingRows("members", trace.members.length) ?? stateMembers();
    const samples = await Promise.all(members.map((member) => load(`member-${member}`)));
    const wanted = new Set(chosenObjects()), isWanted = (object) => !wanted.size || wanted.has(object);
    const chosen = upTo(calls.id.length).filter((i) => isWanted(calls.object[i]) &&
                                                       (lane === undefined || trace.actors[calls.actor[i]].lane === lane));
    const isCrowded = trace.lanes.length > MOST_FULL_LANES && !wanted.size && lane === undefined && method === undefined;
    depth.value = settings().get("depth") ?? (isCrowded ? "2" : "all");
    const track = new CallTrack(calls, chosen,
      { tallest: Math.max(innerHeight - 230 - 170 * members.length, 260), method, deepest: Number(depth.value) || undefined });
    if (fitsView && chosen.length) chart.fit(calls.start[chosen[0]], chosen.reduce((end, i) => Math.max(end, track.end(i)), 0));
    fill(chooser, memberChooser("Plot", changing, members, (changed) => {
      changeSettings({ members: changed });
      busily(() => draw(false));
    }));
    chart.show([track, ...members.map((member, at) => new ValueTrack(member, samples[at],
      upTo(samples[at].time.length).filter((i) => isWanted(samples[at].object[i])), (object) => objects.end[object], 130))]);
  }

  const narrowing = [method !== undefined && `${trace.methods[method].name} stands out`, lane !== undefined && `only ${trace.lanes[lane]}`];
  fill(document.getElementById("timeline"), element("div.tools", objectChooser(() => busily(() => draw(true))), depth, chooser,
    narrowing.map((text) => text && element("a.chip", { href: "timeline.html", title: "Show all" }, `${text} \u00d7`))), chart.element);
  await draw(!settings().has("view"));
}

const pictureLink = (name) => element("a", { href: `${name}.png`, title: "The whole plot, as a picture" }, "PNG");

async function methodPage() {
  const holder = document.getElementById("plot"), name = `method-${holder?.dataset.index}`;
  if (!holder) return;
  const chart = new Chart(0, trace.span);
  fill(holder, element("h2", "Duration of each call ", pictureLink(name)), chart.element);
  chart.show([new DurationTrack(await load(name))]);
}
