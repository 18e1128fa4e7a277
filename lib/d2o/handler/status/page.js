const SOURCE = `${location.origin}${location.pathname.replace(/\/?$/, "/json")}?show=main,events,live`;
const INTERVAL_MS = 1000;
const POINTS = 120;
const ROWS_SHOWN = 100;
const TROUBLE = /errors|dropped|timeout/;

const find = (selector) => document.querySelector(selector);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const count = (number) => number.toLocaleString("en", { maximumFractionDigits: number < 10 ? 1 : 0 });
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

function duration(micros) {
  if (micros < 1e3) return `${count(micros)} µs`;
  return micros < 1e6 ? `${count(micros / 1e3)} ms` : `${count(micros / 1e6)} s`;
}

function uptime(seconds) {
  const [size, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"]].find(([size]) => seconds >= size) ?? [1, "second"];
  return plural(Math.floor(seconds / size), unit);
}

// Strings become text nodes, so nothing that a client has sent is ever read as markup.
function element(name, children, className) {
  const node = document.createElement(name);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

class Chart {
  #points = [];

  constructor(selector, format) {
    this.part = (name) => find(`${selector} .${name}`);
    this.format = format;
  }

  // A null value is a second in which there was nothing to measure.
  add(value) {
    this.#points = [...this.#points, value ?? 0].slice(-POINTS);
    const peak = Math.max(...this.#points);
    const left = POINTS - this.#points.length;
    const line = this.#points.map((point, i) => `${left + i},${100 - (100 * point) / (peak || 1)}`).join(" ");
    this.part("line").setAttribute("d", `M${line}`);
    this.part("area").setAttribute("d", `M${left},100 ${line} V100`);
    this.part("value").textContent = value === null ? "–" : this.format(value);
    this.part("peak").textContent = `peak ${this.format(peak)}`;
  }

  describe(text) {
    this.part("detail").textContent = text;
  }
}

const charts = { rate: new Chart("#rate", count), latency: new Chart("#latency", duration), errors: new Chart("#errors", count) };

// Buckets map an upper bound in microseconds to a count since the start. Within one, times are taken to be evenly spread.
function percentile(fraction, buckets, earlier = {}) {
  const recent = Object.entries(buckets).map(([bound, total]) => [Number(bound), total - (earlier[bound] ?? 0)]);
  let remaining = fraction * sum(recent.map(([, requests]) => requests));
  if (remaining <= 0) return null;
  const index = recent.sort(([a], [b]) => a - b).findIndex(([, requests]) => (remaining -= requests) <= 0);
  const [upper, requests] = recent[index];
  const lower = recent[index - 1]?.[0] ?? 0;
  return index === recent.length - 1 ? lower : upper + ((upper - lower) * remaining) / requests;
}

const requestsOf = (figures) => sum(Object.values(figures.responses));

function showRates(figures, earlier) {
  const perSecond = (measure) => (1000 * (measure(figures) - measure(earlier))) / (figures.now - earlier.now);
  charts.rate.add(perSecond(requestsOf));
  charts.errors.add(perSecond(({ responses }) => responses["5xx"]));
  charts.latency.add(percentile(0.99, figures.latency, earlier.latency));
}

function showTotals(figures) {
  const { responses, latency } = figures;
  const overall = (fraction) => duration(percentile(fraction, latency) ?? 0);
  charts.rate.describe(`${plural(requestsOf(figures), "request")} in all`);
  charts.latency.describe(`In all: median ${overall(0.5)}, 99th ${overall(0.99)}`);
  charts.errors.describe(`In all: ${count(responses["5xx"])} × 5xx, ${count(responses["4xx"])} × 4xx, ${count(responses.none)} unanswered`);
}

function table({ key, title, total, columns, rows }) {
  const shown = rows.slice(0, ROWS_SHOWN);
  const note = total > shown.length ? `${shown.length} of ${count(total)}` : total ? count(total) : "none";
  const section = element("section", [element("h2", [title, element("span", [note])])]);
  section.id = `table-${key}`;
  if (!shown.length) return section;
  const align = (column) => (typeof shown[0][column] === "number" ? "number" : "");
  const row = (tag, cells) => element("tr", cells.map((cell, i) => element(tag, [typeof cell === "number" ? count(cell) : cell], align(i))));
  section.append(element("table", [row("th", columns), ...shown.map((cells) => row("td", cells))]));
  return section;
}

function troubles(figures) {
  const rows = Object.entries(figures).filter(([name, value]) => TROUBLE.test(name) && value > 0);
  return { key: "errors", title: "Errors by kind", total: rows.length, columns: ["Kind", "Since the start"], rows };
}

function showState(text, mood) {
  Object.assign(find("#state"), { textContent: text, className: mood });
}

let previous = null;
let paused = false;

function show(figures) {
  find("#about").textContent = [
    `Version ${figures["server-version"]}`,
    `up ${uptime(figures.uptime)}`,
    plural(figures["worker-threads"], "event loop"),
    plural(figures.connections, "connection"),
  ].join(" · ");
  find("#tables").replaceChildren(...[...figures.tables, troubles(figures)].map(table));

  // Without a loop's part the totals are too low, and their differences mean nothing.
  const silent = figures["silent-loops"];
  if (silent) return showState(`${plural(silent, "event loop")} not answering`, "trouble");
  const restarted = previous?.["restart-time"] !== figures["restart-time"];
  if (!restarted && figures.now > previous.now) showRates(figures, previous);
  showTotals(figures);
  showState("Live", "live");
  previous = figures;
}

async function refresh() {
  try {
    const response = await fetch(SOURCE, { signal: AbortSignal.timeout(60_000) });
    if (!response.ok) throw new Error(`status ${response.status}`);
    const figures = await response.json();
    if (!paused) show(figures);
  } catch (error) {
    showState(`No figures (${error.message}); retrying`, "trouble");
  }
}

async function poll() {
  if (!paused && !document.hidden) await refresh();
  setTimeout(poll, INTERVAL_MS);
}

find("#pause").addEventListener("click", ({ target }) => {
  paused = !paused;
  target.textContent = paused ? "Resume" : "Pause";
  showState(paused ? "Paused" : "Connecting", "");
});

poll();
