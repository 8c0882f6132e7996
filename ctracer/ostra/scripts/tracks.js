// What a chart can show: calls by task, the values of a member, and the durations of calls.

const BAR_HEIGHT = 15, LANE_GAP = 5, PLOT_MARGIN = 10, REACH = 8, MOST_NAMED_LEVELS = 16;
const SERIES_COLOURS = ["#2f7de1", "#e0601a", "#169c6c", "#a45ee5", "#c29a0b", "#e0508f"];

// Calls as bars, each below the one that it runs within. Only tasks with a call in view take room.
class CallTrack {
  // @chosen are rows of @calls, in order of their starts. If there is a @method, the others are pale.
  constructor(calls, chosen, { tallest, method, deepest }) {
    Object.assign(this, { calls, tallest, method, deepest });
    this.end = (i) => calls.start[i] + (calls.duration[i] || 0);
    this.lanes = [...groupBy(chosen, (i) => trace.actors[calls.actor[i]].lane)].map(([lane, own]) => {
      const levels = [], open = [];
      for (const i of own) {
        while (open.length && open.at(-1) <= calls.start[i]) open.pop();
        (levels[open.length] ??= []).push(i);
        open.push(this.end(i));
      }
      return { title: trace.lanes[lane], levels };
    });
    this.canvas = element("canvas", { role: "img", "aria-label": `${count(chosen.length, "call")} over time` });
    this.spacer = element("div", this.canvas);
    this.element = element("div.calls", { onscroll: () => this.chart.drawTrack(this) }, this.spacer);
  }

  firstEndingAfter(level, time, from = 0) {
    return bisect(from, level.length, (at) => this.end(level[at]) >= time);
  }

  arrange(chart) {
    const isInView = (level) => this.calls.start[level[this.firstEndingAfter(level, chart.from)]] <= chart.to;
    let top = 0;
    this.chart = chart;
    for (const lane of this.lanes) {
      Object.assign(lane, { top, depth: lane.levels.slice(0, this.deepest).findLastIndex(isInView) + 1 });
      top += lane.depth && lane.depth * BAR_HEIGHT + LANE_GAP;
    }
    // The height stays, so that what is below does not jump while zooming.
    const whole = this.lanes.reduce((sum, { levels }) => sum + levels.slice(0, this.deepest).length * BAR_HEIGHT + LANE_GAP, 0);
    this.height = Math.max(Math.min(whole, this.tallest), BAR_HEIGHT);
    this.spacer.style.height = `${Math.max(top, this.height)}px`;
    this.canvas.style.height = this.element.style.height = `${this.height}px`;
  }

  shownLanes() {
    const scroll = this.element.scrollTop;
    return this.lanes.filter(({ top, depth }) => depth && top < scroll + this.height && top + depth * BAR_HEIGHT > scroll);
  }

  draw(chart, pen) {
    const scroll = this.element.scrollTop, lanes = this.shownLanes(), ink = themeColour("ink"), rule = themeColour("rule");
    for (const { title, top, depth } of lanes) {
      pen.fillStyle = ink;
      pen.fillText(title, 0, Math.max(top - scroll, 0) + BAR_HEIGHT / 2, chart.left - 4);
      pen.fillStyle = rule;
      pen.fillRect(0, top - scroll + depth * BAR_HEIGHT + 1, chart.right, 1);
    }
    chart.clip(pen);
    for (const { levels, top, depth } of lanes)
      for (let row = 0; row < depth; row++) this.drawLevel(chart, pen, levels[row], top - scroll + row * BAR_HEIGHT, ink);
  }

  // Of the calls within one pixel, only the first is drawn.
  drawLevel(chart, pen, level, y, ink) {
    const { calls } = this, letter = pen.measureText("m").width;
    for (let at = this.firstEndingAfter(level, chart.from); calls.start[level[at]] <= chart.to;) {
      const i = level[at], left = Math.max(chart.x(calls.start[i]), chart.left);
      const width = Math.max(Math.min(chart.x(this.end(i)), chart.right) - left - 0.5, 1);
      pen.globalAlpha = this.method === undefined || this.method === calls.method[i] ? 1 : 0.25;
      pen.fillStyle = calls.flaw[i] ? themeColour("warn-stripe") : methodColour(calls.method[i]);
      pen.fillRect(left, y, Number.isNaN(calls.duration[i]) ? 3 : width, BAR_HEIGHT - 1);
      pen.fillStyle = ink;
      if (width > 4 * letter) pen.fillText(callName(calls, i).slice(0, (width - 4) / letter), left + 2, y + BAR_HEIGHT / 2);
      at = this.firstEndingAfter(level, chart.timeAt(left + width + (width > 1 ? 0 : 0.5)), at + 1);
    }
  }

  pick(chart, x, y) {
    const down = y + this.element.scrollTop, lane = this.shownLanes().findLast(({ top }) => top <= down);
    const level = lane?.levels.slice(0, lane.depth)[Math.floor((down - lane.top) / BAR_HEIGHT)];
    const at = (slack) => {
      const i = level?.[this.firstEndingAfter(level, chart.timeAt(x - slack))];
      return this.calls.start[i] <= chart.timeAt(x + slack) ? describeCall(this.calls, i) : undefined;
    };
    return at(0) ?? at(3);
  }
}

// Points on a vertical scale that fits those in view.
class Plot {
  constructor(heading, description, height) {
    this.canvas = element("canvas", { role: "img", "aria-label": description });
    this.canvas.style.height = `${height}px`;
    this.element = element("div.plot", heading && element("p.legend", heading), this.canvas);
    this.height = height;
  }

  // @ticks are [level, text], from the lowest.
  scale(chart, pen, low, high, ticks) {
    const reach = this.height - 2 * PLOT_MARGIN, written = [];
    this.y = (level) => PLOT_MARGIN + reach * (high > low ? (high - level) / (high - low) : 0.5);
    pen.textAlign = "right";
    let taken = Infinity;
    for (const [level, text] of ticks) {
      const y = Math.round(this.y(level));
      if (y > taken - 11) continue;
      taken = y;
      written.push(text);
      pen.fillStyle = themeColour("dim");
      pen.fillText(text, chart.left - 4, y, chart.left - 6);
      pen.fillStyle = themeColour("panel");
      pen.fillRect(chart.left, y, chart.right - chart.left, 1);
    }
    this.canvas.setAttribute("aria-description", written.join(", "));
    chart.clip(pen);
  }

  nearest(points, x, y, placeOf) {
    let best, least = REACH;
    for (const i of points) {
      const [pointX, pointY] = placeOf(i), distance = Math.hypot(pointX - x, pointY - y);
      if (distance <= least) [best, least] = [i, distance];
    }
    return best;
  }
}

// The steps of one member: a line for each object, until that was last seen.
class ValueTrack extends Plot {
  // @chosen are rows of @samples, by object and then by time. The objects that change most are in colour.
  constructor(member, samples, chosen, endOf, height) {
    const drawable = chosen.filter((i) => Number.isFinite(samples.numbers[samples.new[i]]));
    const series = [...groupBy(drawable, (i) => samples.object[i])].map(([object, own]) => ({ object, own, end: endOf(object) }))
      .sort((a, b) => b.own.length - a.own.length);
    SERIES_COLOURS.forEach((colour, i) => series[i] && (series[i].colour = colour));
    const swatch = (colour) => element("i", { style: `background:${colour}` });
    const { label, isQuantity, kind } = trace.members[member], others = series.length - SERIES_COLOURS.length;
    const levels = isQuantity ? 0 : Math.min(new Set(drawable.map((i) => samples.new[i])).size, MOST_NAMED_LEVELS);
    super([element("a.name", { href: `member-${member}.html` }, label),
      series.slice(0, SERIES_COLOURS.length).map(({ object, colour }) => element("span", swatch(colour), objectLink(object))),
      others > 0 && element("span", swatch("var(--dim)"), count(others, "other object")),
      drawable.length < chosen.length && element("span", `${digits(chosen.length - drawable.length)} not finite`)],
    `${label} over time`, Math.max(height, levels * 12 + PLOT_MARGIN));
    Object.assign(this, { samples, isQuantity, leastStep: kind === "float" ? 0 : 1, series: series.reverse() });
  }

  // Values that are no quantities are evenly spaced, in order.
  fit(chart, pen, values) {
    const { numbers, texts } = this.samples, sorted = [...values].sort((a, b) => numbers[a] - numbers[b]);
    const ranks = new Map(sorted.map((value, rank) => [value, rank]));
    this.level = (value) => (this.isQuantity ? numbers[value] : ranks.get(value));
    const low = this.level(sorted[0]), high = this.level(sorted.at(-1));
    const step = low < high && Math.max(roundStep((high - low) * 30 / this.height), this.leastStep);
    const ticks = this.isQuantity && sorted.length > 4 && step > Math.abs(high) * 1e-12
      ? multiples(step, low, high).map((level) => [level, level.toLocaleString("en", { maximumSignificantDigits: 15 })])
      : sorted.map((value) => [this.level(value), texts[value]]);
    this.scale(chart, pen, low, high, ticks);
  }

  draw(chart, pen) {
    const { time, new: value } = this.samples, values = new Set();
    const shown = this.series.filter(({ own, end }) => end >= chart.from && time[own[0]] <= chart.to).map((series) => {
      const after = (moment) => bisect(0, series.own.length, (at) => time[series.own[at]] > moment);
      return { ...series, own: series.own.slice(Math.max(after(chart.from) - 1, 0), after(chart.to)) };
    });
    this.points = shown.flatMap(({ own }) => own);
    for (const i of this.points) values.add(value[i]);
    this.fit(chart, pen, values);
    const grey = themeColour("dim"), xOf = (moment) => Math.max(Math.min(chart.x(moment), chart.right), 0);
    for (const { own, end, colour } of shown) {
      Object.assign(pen, { strokeStyle: colour ?? grey, fillStyle: colour ?? grey, globalAlpha: colour ? 1 : 0.35 });
      pen.beginPath();
      own.forEach((i, at) => {
        const y = this.y(this.level(value[i]));
        pen.lineTo(xOf(time[i]), y);
        pen.lineTo(xOf(time[own[at + 1]] ?? end), y);
        pen.fillRect(xOf(time[i]) - 1.5, y - 1.5, 3, 3);
      });
      pen.stroke();
    }
  }

  pick(chart, x, y) {
    const { samples } = this;
    const i = this.nearest(this.points, x, y, (at) => [chart.x(samples.time[at]), this.y(this.level(samples.new[at]))]);
    if (i === undefined) return undefined;
    const lines = samples.old[i] === NONE ? [samples.texts[samples.new[i]], "its first value"] : [stepText(samples, i), authorText(samples, i)];
    return { href: callAddress(samples.call, i), lines: [...lines, `${objectTitle(samples.object[i])} \u00b7 at ${seconds(samples.time[i])} s`] };
  }
}

// A dot for each call, on a logarithmic scale.
class DurationTrack extends Plot {
  constructor(calls) {
    super(null, "The duration of each call, over time", 200);
    this.calls = calls;
    this.powers = calls.duration.map((time) => Math.log10(Math.max(time, 1)));
  }

  draw(chart, pen) {
    const { calls, powers } = this;
    this.points = upTo(powers.length).filter((i) => calls.start[i] >= chart.from && calls.start[i] <= chart.to);
    const low = Math.floor(this.points.reduce((least, i) => Math.min(least, powers[i]), Infinity));
    const high = Math.floor(this.points.reduce((most, i) => Math.max(most, powers[i]), -Infinity)) + 1;
    this.scale(chart, pen, low, high, this.points.length ? multiples(1, low, high).map((power) => [power, duration(10 ** power)]) : []);
    pen.fillStyle = SERIES_COLOURS[0];
    for (const i of this.points) pen.fillRect(chart.x(calls.start[i]) - 1.5, this.y(powers[i]) - 1.5, 3, 3);
  }

  pick(chart, x, y) {
    const i = this.nearest(this.points, x, y, (at) => [chart.x(this.calls.start[at]), this.y(this.powers[at])]);
    return i === undefined ? undefined : describeCall(this.calls, i);
  }
}
