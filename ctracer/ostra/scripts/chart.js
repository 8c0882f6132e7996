// Tracks above one another, on one axis of time that zooms and pans.
// A track has a `canvas`, an `element` that holds it, draw(chart, pen), and pick(chart, x, y) -> { lines, href }.

const NARROWEST_VIEW = 100; // nanoseconds
const RIGHT_MARGIN = 8, AXIS_HEIGHT = 20, DRAG_THRESHOLD = 5;

// 1, 2 or 5 times a power of ten, and at least @least.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return upTo(Math.min(Math.max(Math.floor(high / step) - first + 1, 0), 100)).map((i) => (first + i) * step);
}

const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// The same for a method on every page.
function methodColour(index) {
  const hue = (index * 137.5) % 360;
  return document.documentElement.dataset.theme === "dark" ? `hsl(${hue} 38% 35%)` : `hsl(${hue} 60% 80%)`;
}

// Clear @canvas and return its context, in which a unit is a CSS pixel.
function penFor(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(pen, { font: `10.5px ${themeColour("code")}`, textBaseline: "middle" });
}

function withMargins(from, to) {
  const margin = Math.max((to - from) / 200, NARROWEST_VIEW / 2);
  return [from - margin, to + margin];
}

class Chart {
  // @from and @to are the view at its widest.
  constructor(from, to) {
    this.limits = withMargins(from, to);
    this.tracks = [];
    this.axis = element("canvas.axis", { height: AXIS_HEIGHT });
    this.range = element("output");
    this.tip = element("div.tip", { hidden: "" });
    this.band = element("div.band", { hidden: "" });
    this.holder = element("div");
    this.area = element("div.tracks", {
      onpointerdown: (event) => this.onPress(event), onpointermove: (event) => this.onMove(event),
      onpointerup: (event) => this.onRelease(event), onpointercancel: () => this.endDrag(),
      onpointerleave: () => (this.tip.hidden = true),
    }, this.axis, this.holder, this.band, this.tip);
    this.area.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    this.actions = { w: () => this.zoom(0.5), s: () => this.zoom(2), a: () => this.pan(-0.25), d: () => this.pan(0.25),
      0: () => this.view(...this.limits) };
    const buttons = [["w", "+", "Zoom in"], ["s", "\u2212", "Zoom out"], ["a", "\u2190", "Earlier"], ["d", "\u2192", "Later"],
      [0, "All", "Show all"]].map(([key, text, title]) => element("button", { title, "aria-label": title, onclick: this.actions[key] }, text));
    this.element = element("div.chart", element("div.tools", buttons, this.range,
      element("span.hint", "Drag to zoom, Shift+drag to pan; or Ctrl+wheel, or W A S D")), this.area);
    addEventListener("keydown", (event) => isTyping(event) || this.actions[event.key.toLowerCase()]?.());
    addEventListener("themechange", () => this.redraw());
    new ResizeObserver(() => this.redraw()).observe(this.axis);
    const asked = settingList("view")?.map(Number);
    this.place(...(asked?.length === 2 && asked[0] < asked[1] ? asked : this.limits));
  }

  show(tracks) {
    this.tracks = tracks;
    fill(this.holder, tracks.map((track) => track.element));
    this.draw();
  }

  x(time) {
    return this.left + (time - this.from) / (this.to - this.from) * (this.right - this.left);
  }

  timeAt(x) {
    return this.from + (x - this.left) / (this.right - this.left) * (this.to - this.from);
  }

  place(from, to) {
    const [first, last] = this.limits, length = Math.min(Math.max(to - from, NARROWEST_VIEW), last - first);
    this.from = Math.max(first, Math.min(from, last - length));
    this.to = this.from + length;
    return length === last - first;
  }

  // The view that goes with a choice of objects needs no place in the address.
  fit(from, to) {
    this.place(...withMargins(from, to));
    if (settings().has("view")) changeSettings({ view: null });
  }

  view(from, to) {
    const isAll = this.place(from, to);
    this.redraw();
    // Browsers limit how often an address may change.
    clearTimeout(this.timer);
    this.timer = setTimeout(() => changeSettings({ view: isAll ? null : [this.from, this.to].map(Math.round) }), 150);
  }

  zoom(factor, centre = this.area.matches(":hover") && this.pointed ? this.timeAt(this.pointed) : (this.from + this.to) / 2) {
    const length = this.to - this.from, scale = Math.max(factor, NARROWEST_VIEW / length);
    this.view(centre - (centre - this.from) * scale, centre + (this.to - centre) * scale);
  }

  pan(share) {
    const shift = share * (this.to - this.from);
    this.view(this.from + shift, this.to + shift);
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => this.draw());
  }

  draw() {
    this.frame = undefined;
    const width = this.axis.clientWidth;
    if (!width) return;
    this.area.style.setProperty("--chart-width", `${width}px`);
    Object.assign(this, { left: width < 600 ? 96 : 136, right: width - RIGHT_MARGIN });
    const step = roundStep((this.to - this.from) * (width < 600 ? 75 : 105) / (this.right - this.left)), [unit, size] = unitOf(this.to);
    const decimals = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9)), pen = penFor(this.axis);
    const label = (time, more = 0) => `${(Math.max(time, 0) / size).toFixed(size > 1 ? decimals + more : 0)} ${unit}`;
    this.ticks = multiples(step, Math.max(this.from, 0), this.to);
    this.range.value = `${label(this.from, 1)} to ${label(Math.min(this.to, trace.span), 1)}`;
    Object.assign(pen, { fillStyle: themeColour("dim"), textAlign: "center" });
    for (const time of this.ticks) {
      const half = pen.measureText(label(time)).width / 2;
      pen.fillText(label(time), Math.min(this.x(time), width - half), AXIS_HEIGHT / 2);
    }
    for (const track of this.tracks) {
      track.arrange?.(this);
      this.drawTrack(track);
    }
  }

  drawTrack(track) {
    const pen = penFor(track.canvas), height = track.canvas.clientHeight;
    pen.fillStyle = themeColour("panel");
    for (const time of this.ticks) pen.fillRect(Math.round(this.x(time)), 0, 1, height);
    track.draw(this, pen);
    this.clip(pen);
    Object.assign(pen, { fillStyle: themeColour("bad"), globalAlpha: 0.22 });
    for (const [start, end] of trace.gaps) pen.fillRect(this.x(start), 0, Math.max(this.x(end) - this.x(start), 1.5), height);
  }

  // From now on @pen leaves the labels at the left alone.
  clip(pen) {
    pen.beginPath();
    pen.rect(this.left, 0, this.right - this.left, pen.canvas.clientHeight);
    pen.clip();
  }

  offsetOf(event) {
    return event.clientX - this.area.getBoundingClientRect().left;
  }

  pick(event) {
    const track = this.tracks.find(({ canvas }) => canvas === document.elementFromPoint(event.clientX, event.clientY));
    const x = this.offsetOf(event), time = this.timeAt(x);
    if (!track || x < this.left) return undefined;
    return track.pick(this, x, event.clientY - track.canvas.getBoundingClientRect().top) ??
           (trace.gaps.some(([start, end]) => start < time && time < end) ? { lines: ["Records were lost here."] } : undefined);
  }

  onPress(event) {
    if (event.button || !event.target.matches("canvas")) return;
    this.drag = { x: this.offsetOf(event), last: this.offsetOf(event), isPan: event.shiftKey || event.pointerType === "touch" };
    this.area.setPointerCapture(event.pointerId);
  }

  onMove(event) {
    const { drag, tip } = this, x = (this.pointed = this.offsetOf(event));
    const picked = !drag && this.pick(event);
    tip.hidden = !picked;
    this.area.classList.toggle("on-link", Boolean(picked?.href));
    if (picked) {
      fill(tip, picked.lines.map((line) => line && element("div", line)));
      tip.style.left = `${Math.max(0, Math.min(x + 12, this.right - tip.offsetWidth))}px`;
      tip.style.top = `${event.clientY - this.area.getBoundingClientRect().top + 16}px`;
    }
    if (!drag || !(drag.hasMoved ||= Math.abs(x - drag.x) > DRAG_THRESHOLD)) return;
    if (drag.isPan) this.pan((drag.last - x) / (this.right - this.left));
    drag.last = x;
    this.band.hidden = drag.isPan;
    this.band.textContent = duration(Math.abs(this.timeAt(x) - this.timeAt(drag.x)));
    Object.assign(this.band.style, { left: `${Math.min(x, drag.x)}px`, width: `${Math.abs(x - drag.x)}px` });
  }

  onRelease(event) {
    const { drag } = this;
    this.endDrag();
    if (drag && !drag.hasMoved) {
      const href = this.pick(event)?.href;
      if (href && hasModifier(event)) open(href);
      else if (href) location.assign(href);
    } else if (drag && !drag.isPan) {
      this.view(...[drag.x, drag.last].map((x) => this.timeAt(x)).sort(compare));
    }
  }

  endDrag() {
    this.drag = undefined;
    this.band.hidden = true;
  }

  // A pinch on a touchpad comes as Ctrl and the wheel.
  onWheel(event) {
    const lines = event.deltaMode ? 20 : 1;
    if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(event.deltaY * lines / 250), this.timeAt(this.offsetOf(event)));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(event.deltaX * lines / this.right);
    else return;
    event.preventDefault();
  }
}
