// All calls merged by their paths: as a flame graph, and as a tree of callees.

const SUMS = ["calls", "total", "totalKnown", "self", "selfKnown"];
const NARROWEST_FRAME = 0.002, DEEPEST_FRAME = 200, FRAME_HEIGHT = 18;

const makeNode = (parent, key, label) => ({
  parent, key, label, depth: parent ? parent.depth + 1 : 0, children: new Map(), ...Object.fromEntries(SUMS.map((sum) => [sum, 0])),
});

// All nodes, each after its parent. With a @method, the root is that, wherever it was called from.
function mergeGraph(graph, method) {
  const nodes = [makeNode(null, "all", "all calls")], nodeOf = [];
  const childOf = (parent, key, label) => parent.children.get(key) ??
    parent.children.set(key, nodes[nodes.push(makeNode(parent, key, label)) - 1]).get(key);
  graph.parent.forEach((parent, i) => {
    const key = graph.method[i];
    let above = nodeOf[parent];
    if (!above && method === undefined) above = childOf(nodes[0], parent, trace.roots[parent]);
    else if (!above && key === method) above = nodes[0];
    if (!above) return;
    const node = (nodeOf[i] = childOf(above, key, trace.methods[key].name));
    if (!(graph.longestTime[i] <= node.longestTime)) Object.assign(node, { longest: i, longestTime: graph.longestTime[i] || 0 });
    for (const sum of SUMS) node[sum] += graph[sum][i];
  });
  return nodes;
}

// A node is at least as wide as its children, even if its own calls are not whole.
function weigh(nodes, isByCalls) {
  for (const node of nodes) node.inner = 0;
  for (const node of [...nodes].reverse()) {
    node.weight = isByCalls ? node.calls + node.inner : Math.max(node.total, node.inner);
    node.sorted = [...node.children.values()].sort((a, b) => b.weight - a.weight);
    if (node.parent) node.parent.inner += node.weight;
  }
}

function sumText(node, sum) {
  const known = node[`${sum}Known`];
  return !node.calls ? "" : !known ? UNKNOWN : `${known < node.calls ? "\u2265 " : ""}${duration(node[sum])}`;
}

const pathOf = (node) => (node.parent ? [...pathOf(node.parent), node] : []);
const describeNode = (node) => (!node.calls ? node.label
  : `${node.label}: ${count(node.calls, "call")}, ${sumText(node, "total")} in all, ${sumText(node, "self")} self`);

class CallGraph {
  constructor(graph) {
    const [method] = settingRows("method", trace.methods.length) ?? [];
    Object.assign(this, { graph, nodes: mergeGraph(graph, method), opened: new Set(), flames: element("div.flames"), rows: element("tbody") });
    this.top = method === undefined ? this.nodes[0] : this.nodes[1] ?? this.nodes[0];
    this.focus = (settingList("path") ?? []).reduce((node, key) => node?.children.get(Number(key)), this.nodes[0]) ?? this.top;
    if (this.focus.depth < this.top.depth) this.focus = this.top;
    this.status = element("span", { id: "status", role: "status" });
    const change = (changes) => {
      changeSettings(changes);
      this.draw();
    };
    this.element = element("div", element("div.tools",
      element("input", { id: "frames", type: "search", placeholder: "Highlight methods", "aria-label": "Highlight methods",
        value: settings().get("q") ?? "", oninput: ({ target }) => change({ q: target.value || null }) }),
      element("select", { id: "measure", "aria-label": "Width", onchange: ({ target }) => change({ by: target.value }) },
        ["time", "calls"].map((value) => element("option", { value, selected: settings().get("by") === value ? "" : undefined }, `Width by ${value}`))),
      method !== undefined && element("a.chip", { href: "graph.html", title: "Show all" }, `from ${trace.methods[method].name} \u00d7`),
      this.status, element("span.hint", "Click a frame to zoom. Times include sleep and interrupts.")),
    this.flames, element("div.wide", element("table", { id: "callees" }, element("thead", element("tr", element("th", "Method and callees"),
      ["Calls", "Total", "Self", "Longest"].map((label) => element("th.number", label)))), this.rows)));
    addEventListener("themechange", () => this.draw());
    this.draw();
  }

  zoomTo(node) {
    this.focus = node;
    changeSettings({ path: node === this.top ? null : pathOf(node).map(({ key }) => key) });
    this.draw();
    this.flames.querySelector(".focus").focus({ preventScroll: true });
  }

  frame(node, left, width) {
    const colour = this.matches(node) ? "var(--mark-fill)" : node.calls && !this.words.length ? methodColour(node.key) : "var(--plain)";
    return element(`button.frame.${node === this.focus ? "focus" : ""}.${this.matches(node) ? "found" : ""}`, {
      title: describeNode(node), onclick: () => this.zoomTo(node), tabindex: width < 0.02 ? -1 : undefined,
      style: `left:${100 * left}%;width:${100 * width}%;top:${(node.depth - this.top.depth) * FRAME_HEIGHT}px;background:${colour}`,
    }, width > 0.015 && node.label);
  }

  drawFlames() {
    const { focus, top } = this, placed = [[focus, 0, 1]];
    for (const [node, start] of placed) {
      let left = start;
      for (const child of node.depth < focus.depth + DEEPEST_FRAME ? node.sorted : []) {
        const width = child.weight / focus.weight;
        if (width >= NARROWEST_FRAME) placed.push([child, left, width]);
        left += width;
      }
    }
    this.flames.style.height = `${(placed.at(-1)[0].depth - top.depth + 1) * FRAME_HEIGHT}px`;
    for (let node = focus; node !== top; node = node.parent) placed.unshift([node.parent, 0, 1]);
    fill(this.flames, placed.map((place) => this.frame(...place)));
  }

  drawRows() {
    const rows = [], pending = [this.focus];
    while (pending.length) {
      const node = pending.pop(), isOpen = (node === this.focus || !node.calls) !== this.opened.has(node), at = rows.length;
      const toggle = () => {
        if (!this.opened.delete(node)) this.opened.add(node);
        this.drawRows();
        this.rows.children[at].querySelector("button").focus({ preventScroll: true });
      };
      rows.push(element(`tr.${this.matches(node) ? "found" : ""}`,
        element("td.node", { style: `--depth:${node.depth - this.focus.depth}` },
          node.sorted.length ? element("button.link.twist", { "aria-expanded": isOpen, "aria-label": "Callees", onclick: toggle }) : element("span.twist"),
          node.calls ? methodLink(node.key) : node.label),
        [node.calls && digits(node.calls), sumText(node, "total"), sumText(node, "self"),
          node.calls && element("a", { href: callAddress(this.graph.longest, node.longest) }, node.totalKnown ? duration(node.longestTime) : UNKNOWN),
        ].map((content) => element("td.number", content))));
      if (isOpen) pending.push(...[...node.sorted].reverse());
    }
    fill(this.rows, rows);
  }

  matches(node) {
    return this.words.length > 0 && node.calls > 0 && this.words.every((word) => node.label.toLowerCase().includes(word));
  }

  draw() {
    this.words = wordsOf(settings().get("q") ?? "");
    weigh(this.nodes, settings().get("by") === "calls");
    const found = this.nodes.filter((node) => this.matches(node));
    this.status.textContent = !this.words.length ? ""
      : `${count(found.reduce((sum, node) => sum + node.calls, 0), "call")} on ${count(found.length, "path")}`;
    this.drawFlames();
    this.drawRows();
  }
}

async function graphPage() {
  fill(document.getElementById("graph"), new CallGraph(await load("graph")).element);
}
