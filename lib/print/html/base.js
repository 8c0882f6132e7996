// What every page and report of the suite starts from: making elements, keys, and the theme.
// Whatever comes from the data goes into the document as text nodes and attribute values, never as markup.

// element("td.number", { title: "bytes" }, "8"). Attributes are optional; children may be nested or falsy.
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) {
    for (const [key, value] of Object.entries(children.shift())) {
      if (typeof value === "function") made[key] = value;
      else if (value !== undefined) made.setAttribute(key, value);
    }
  }
  return fill(made, children);
}

function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) parent.append(child);
  return parent;
}

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const signed = (number) => (number > 0 ? `+${number}` : number < 0 ? `\u2212${-number}` : "0");
const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

// The first index from @low to @high for which @isPast holds, as it does for all later ones.
function bisect(low, high, isPast) {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;

// Where a key moves to from @index in a list of @length; undefined if it is no such key.
function indexAfter(key, index, length) {
  const step = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: 15, PageUp: -15, End: length, Home: -length };
  return step[key] && Math.max(0, Math.min(length - 1, index + step[key]));
}

// A browser may deny storage to a file, or to a frame. Then a choice lasts as long as the page.
function recall(key, storage = "localStorage") {
  try {
    return window[storage].getItem(`dwarves:${key}`);
  } catch {
    return null;
  }
}

// A @value of null forgets.
function remember(key, value, storage = "localStorage") {
  try {
    if (value === null) window[storage].removeItem(`dwarves:${key}`);
    else window[storage].setItem(`dwarves:${key}`, value);
  } catch {
    // As for recall().
  }
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (systemIsDark.matches ? "dark" : "light");
const otherTheme = () => (document.documentElement.dataset.theme === "dark" ? "light" : "dark");

// What draws on a canvas listens for "themechange", on the window.
function applyTheme(theme = recall("theme") ?? systemTheme()) {
  document.documentElement.dataset.theme = theme;
  dispatchEvent(new Event("themechange"));
}

systemIsDark.onchange = () => applyTheme();
addEventListener("pageshow", (event) => event.persisted && applyTheme());
applyTheme();

// Choosing the system's own theme goes back to following the system.
function themeButton() {
  const button = element("button", { id: "theme", onclick: () => {
    const theme = otherTheme();
    remember("theme", theme === systemTheme() ? null : theme);
    applyTheme(theme);
  } });
  const label = () => (button.textContent = otherTheme() === "dark" ? "Dark" : "Light");
  addEventListener("themechange", label);
  label();
  return button;
}
