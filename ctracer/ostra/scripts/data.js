// The report's data, which ostra_data.py writes, and the page's address. Times are nanoseconds since the start.

const NONE = -1, UNKNOWN = "\u2013";
const ARRAYS = { i1: Int8Array, i2: Int16Array, i4: Int32Array, f8: Float64Array };
const pieces = new Map(), requests = new Map();
let trace;

function unpack(value) {
  if (value?.packed) {
    const text = atob(value.bytes), bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    return new ARRAYS[value.packed](bytes.buffer);
  }
  if (value?.constructor === Object) for (const key in value) value[key] = unpack(value[key]);
  return value;
}

// Each piece of data is a script that calls this.
function loaded(name, piece) {
  pieces.set(name, unpack(piece));
  trace = pieces.get("trace");
}

function load(name) {
  if (!requests.has(name)) {
    requests.set(name, new Promise((resolve, reject) => document.head.append(element("script", {
      src: `${name}.js`, onload: () => resolve(pieces.get(name)), onerror: () => reject(new Error(`${name}.js is missing`)),
    }))));
  }
  return requests.get(name);
}

// Run @work, which may wait for data, with the page marked as busy.
let pendingWork = 0;
async function busily(work) {
  pendingWork++;
  document.body.setAttribute("aria-busy", true);
  try {
    await work();
  } catch (error) {
    document.querySelector("main").prepend(element("p.note", { role: "alert" }, `Not drawn: ${error.message}`));
    throw error;
  } finally {
    document.body.setAttribute("aria-busy", --pendingWork > 0);
  }
}

// What the user has chosen is in the address, as in "#c12&objects=3,4", so that a link brings it back.
const settings = () => new URLSearchParams(location.hash.slice(1));
const settingList = (key) => settings().get(key)?.split(",").filter(Boolean);
const settingRows = (key, length) => settingList(key)?.map(Number).filter((row) => Number.isInteger(row) && row >= 0 && row < length);
const addressOf = (pairs) => `#${[...pairs].map(([key, value]) =>
  (/^c\d+$/.test(key) ? key : `${key}=${encodeURIComponent(value).replaceAll("%2C", ",")}`)).join("&")}`;

// A value of null removes a setting.
function changeSettings(changes) {
  const pairs = settings();
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) pairs.delete(key);
    else pairs.set(key, value);
  }
  history.replaceState(null, "", addressOf(pairs));
}

const upTo = (length) => Array.from({ length }, (_, i) => i);
const digits = (number) => number.toLocaleString("en");
const seconds = (time) => (time / 1e9).toFixed(6);
const wordsOf = (text) => text.toLowerCase().split(/\s+/).filter(Boolean);

const unitOf = (time) => [["s", 1e9], ["ms", 1e6], ["\u00b5s", 1e3]].find(([, size]) => time >= size) ?? ["ns", 1];

function duration(time) {
  if (Number.isNaN(time)) return UNKNOWN;
  const [unit, size] = unitOf(time), value = time / size;
  return `${value.toFixed(size === 1 || value >= 100 ? 0 : value >= 10 ? 1 : 2)} ${unit}`;
}

function objectTitle(index) {
  const kind = trace.kinds[trace.kindOf[index]];
  return kind.endsWith("#") ? `${kind}${index}` : kind;
}

const objectLink = (index) => element("a", { href: `object-${index}-0.html` }, objectTitle(index));
const methodLink = (index) => element("a", { href: `method-${index}.html` }, trace.methods[index].name);

// These take a table of calls or of samples, and a row.
const callAddress = (calls, i) => `object-${calls.object[i]}-${calls.page[i]}.html#c${calls.id[i]}`;
const callName = (calls, i) => trace.methods[calls.method[i]].name;
const callDuration = (calls, i) => `${calls.flaw[i] === trace.stillOpen ? "\u2265 " : ""}${duration(calls.duration[i])}`;
const stepText = (samples, i) => `${samples.texts[samples.old[i]]} \u2192 ${samples.texts[samples.new[i]]}`;
const authorText = (samples, i) => trace.authors[samples.reason[i]] ?? callName(samples.call, i);

function describeCall(calls, i) {
  return {
    href: callAddress(calls, i),
    lines: [`${callName(calls, i)}  ${callDuration(calls, i)}`, trace.flaws[calls.flaw[i]],
      `${objectTitle(calls.object[i])} \u00b7 ${trace.actors[calls.actor[i]].name} \u00b7 at ${seconds(calls.start[i])} s`],
  };
}

// The member that @name is the name of, or else the only end of a name; ignoring case.
function memberCalled(name) {
  const found = [membersThat((member) => [member.label, member.name].some((own) => own.toLowerCase() === name)),
    membersThat((member) => [".", "_"].some((joint) => member.name.toLowerCase().endsWith(joint + name)))];
  return found.find((candidates) => candidates.length === 1)?.[0];
}

// The members worth showing unasked: the enum that changes most, and ports.
const membersThat = (test) => upTo(trace.members.length).filter((i) => test(trace.members[i]));
const stateMembers = () => membersThat(({ kind, changes, name }) => kind === "enum" && (changes > 0 || name.endsWith("state")))
  .sort((a, b) => trace.members[b].changes - trace.members[a].changes).slice(0, 1);
const tellingMembers = () => [...membersThat(({ name }) => /(skc_num|(^|[._])[sd]?port)$/.test(name)).slice(0, 2), ...stateMembers()];
