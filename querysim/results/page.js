// Users' text reaches the page only through textContent, so markup in a query stays text.
// A cluster's rows are [query, ...totals, ...columns]. A summary has none.
const data = JSON.parse(document.getElementById("data").textContent);
const [map, search, fresh, status, tools, list, more] = "map search fresh status tools list more"
  .split(" ")
  .map((id) => document.getElementById(id));
const PAGE = 100;
const clusters = data.clusters;
const headings = data.previous ? [...data.totals, "growth"] : data.totals;
const percent = new Intl.NumberFormat([], { style: "percent", signDisplay: "exceptZero" });
const show = (number) => number.toLocaleString();
const name = (cluster) => cluster.topic.trim() || "(empty)";
let sortBy = data.volume;
let descending = true;
let found = [];
let shown = PAGE;

// Without case, accents or quotation marks. Marks that are vowels, as in Hindi, stay.
const fold = (text) =>
  text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f\p{Quotation_Mark}]/gu, "");

function add(parent, tag, text, attributes = {}) {
  const child = document.createElementNS(parent.namespaceURI, tag);
  if (text !== undefined) child.textContent = text;
  for (const [key, value] of Object.entries(attributes)) child.setAttribute(key, value);
  return parent.appendChild(child);
}

// Searching

const sum = (lists, offset = 0) =>
  data.totals.map((_, at) => lists.reduce((total, list) => total + list[offset + at], 0));

// Sets the cluster's matching rows and their totals, and tells whether it is to be listed.
function match(cluster, terms) {
  const holds = (folded) => terms.every((term) => folded.includes(term));
  const rows = (cluster.rows ??= []);
  cluster.matches = terms.length ? rows.filter((row) => holds((row.folded ??= fold(row[0])))) : rows;
  // A topic is correctly spelt, so it may match where none of its queries does.
  const named = cluster.matches.length ? true : holds(fold(`${cluster.topic} ${cluster.label}`));
  if (named && !cluster.matches.length) cluster.matches = rows;
  cluster.whole = cluster.matches.length === rows.length;
  // Growth is known for whole clusters only.
  cluster.values = cluster.whole ? [...cluster.totals, cluster.growth] : sum(cluster.matches, 1);
  return named && (cluster.new || !fresh.checked);
}

function render() {
  const terms = fold(search.value).split(/\s+/).filter(Boolean);
  found = clusters.filter((cluster) => {
    cluster.listed = match(cluster, terms);
    cluster.circle?.classList.toggle("dim", !cluster.listed);
    return cluster.listed;
  });
  // A cluster that grew from nothing grew most. One whose growth is unknown goes last.
  const sign = descending ? -1 : 1;
  const key = (it) => sign * (it.values[sortBy] ?? (it.whole ? Infinity : sign * Infinity));
  found.sort((a, b) => key(a) - key(b) || 0);
  const totals = sum(found.map((cluster) => cluster.values));
  const parts = data.totals.map((total, at) => `${total}:\u00a0${show(totals[at])}.`);
  const count = found.filter((cluster) => cluster.totals[0]).length;
  status.textContent = [`clusters:\u00a0${show(count)}.`, ...parts]
    .map((part) => part[0].toUpperCase() + part.slice(1))
    .join(" ");
  list.querySelectorAll("th").forEach((cell, at) => {
    cell.ariaSort = at - 1 !== sortBy ? null : descending ? "descending" : "ascending";
  });
  fillList();
  labelMap();
}

// The search is kept in the address, so that it survives Back and can be bookmarked.
function remember() {
  const state = { q: search.value, sort: headings[sortBy] };
  if (!descending) state.up = 1;
  if (fresh.checked) state.new = 1;
  shown = PAGE;
  for (const cluster of clusters) cluster.others = false;
  render();
  history.replaceState(null, "", `#${new URLSearchParams(state)}`);
}

function recall() {
  const state = new URLSearchParams(location.hash.slice(1));
  search.value = state.get("q") ?? "";
  fresh.checked = state.has("new") && Boolean(data.previous);
  sortBy = headings.includes(state.get("sort")) ? headings.indexOf(state.get("sort")) : data.volume;
  descending = !state.has("up");
  render();
}

// The table. Rows come a page at a time: a log can hold far more than a browser lays out.

function fillList() {
  const focused = document.activeElement;
  const drawn = found.filter((cluster, at) => at < shown || cluster.open);
  list.replaceChildren(list.tHead, ...drawn.map(drawCluster));
  more.textContent = `Show more (${show(found.length - drawn.length)} left)`;
  more.hidden = drawn.length === found.length;
  if (list.contains(focused)) focused.focus({ preventScroll: true });
}

// A cluster's elements are made once and then updated, so that its buttons keep the focus.
function makeCluster(cluster) {
  const body = add(list, "tbody");
  const row = add(body, "tr", undefined, { class: "cluster" });
  const first = add(row, "td");
  const button = add(first, "button", name(cluster), { dir: "auto", title: `No. ${cluster.cluster}` });
  if (cluster.new) add(first, "mark", "new");
  const sample = add(first, "small");
  const cells = headings.map(() => add(row, "td"));
  const last = add(body, "tr", undefined, { class: "tools" });
  const bar = add(last, "td", undefined, { colspan: headings.length + 1 });
  const [further, others] = [0, 1].map(() => add(bar, "button", "", { class: "link" }));
  addExports(bar, () => [cluster], () => `cluster-${cluster.cluster}`);
  row.onclick = () => setOpen(cluster, !cluster.open);
  further.onclick = () => {
    cluster.shown += PAGE;
    drawCluster(cluster);
    if (further.hidden) bar.lastChild.focus();
  };
  others.onclick = () => {
    cluster.others = !cluster.others;
    cluster.shown = PAGE + (cluster.others ? cluster.matches.length : 0);
    drawCluster(cluster);
  };
  cluster.shown = PAGE;
  return { body, button, sample, cells, last, further, others };
}

function drawCluster(cluster) {
  const { body, button, sample, cells, last, further, others } = (cluster.view ??=
    makeCluster(cluster));
  const examples = cluster.rows.length ? cluster.matches.slice(0, 4) : [[cluster.label]];
  const texts = new Set(examples.map((row) => row[0]));
  texts.delete(cluster.topic);
  sample.textContent = [...texts].slice(0, 3).join(" · ");
  cells.forEach((cell, at) => {
    const value = cluster.values[at];
    cell.textContent = value == null ? "" : at < data.totals.length ? show(value) : percent.format(value);
  });
  button.ariaExpanded = body.classList.toggle("open", Boolean(cluster.open));
  body.querySelectorAll(".member").forEach((row) => row.remove());
  last.hidden = !cluster.open;
  if (!cluster.open) return body;

  const rows = members(cluster);
  const rest = cluster.rows.length - cluster.matches.length;
  rows.slice(0, cluster.shown).forEach((member, at) => {
    const row = add(body, "tr", undefined, { class: "member" });
    row.classList.toggle("other", at >= cluster.matches.length);
    const first = add(row, "td");
    add(first, "bdi", member[0]);
    member.slice(1 + data.totals.length).forEach((cell, column) => {
      if (cell) add(first, "small", `${data.columns[column]}: ${cell}`);
    });
    headings.forEach((_, at) => add(row, "td", at < data.totals.length ? show(member[1 + at]) : ""));
    last.before(row);
  });
  further.textContent = `Show more (${show(rows.length - cluster.shown)} left)`;
  further.hidden = rows.length <= cluster.shown;
  others.textContent = `${cluster.others ? "Hide" : "Show"} the other ${show(rest)}`;
  others.hidden = !rest;
  return body;
}

// The matches and then, if they were asked for, the others, each in the table's order.
function members(cluster) {
  const column = 1 + (sortBy < data.totals.length ? sortBy : data.volume);
  const sorted = (rows) => [...rows].sort((a, b) => (descending ? -1 : 1) * (a[column] - b[column]));
  const matches = new Set(cluster.matches);
  const others = cluster.others ? cluster.rows.filter((row) => !matches.has(row)) : [];
  return [...sorted(cluster.matches), ...sorted(others)];
}

function setOpen(cluster, open) {
  cluster.open = open;
  cluster.circle?.classList.toggle("open", open);
  drawCluster(cluster);
}

// Copy and download

// As in the command's own CSV, an apostrophe keeps a spreadsheet from running a cell as a formula.
function delimited(chosen, separator) {
  const cell = (value) => {
    if (typeof value !== "string") return value ?? "";
    const number = /^[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?%?$/.test(value);
    const text = /^'*( *=|[+\-@\t\r\n\0])/.test(value) && !number ? `'${value}` : value;
    return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const trend = data.previous ? [data.previous, "growth", "new"] : [];
  const head = data.summary
    ? ["label", ...data.totals, ...trend]
    : ["query", "rows", ...data.totals.slice(1), ...data.columns];
  const rows = chosen.flatMap((it) =>
    (data.summary ? [[it.label, ...it.totals, ...trend.map((key) => it[key])]] : members(it)).map(
      (row) => [...row, it.cluster, it.topic],
    ),
  );
  const lines = [[...head, "cluster", "topic"], ...rows].map((row) => row.map(cell).join(separator));
  return `${lines.join("\r\n")}\r\n`;
}

function addExports(parent, chosen, fileName) {
  const copy = add(parent, "button", "Copy", { class: "link" });
  copy.onclick = async () => {
    try {
      await navigator.clipboard.writeText(delimited(chosen(), "\t"));
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "The browser refuses to copy";
    }
    setTimeout(() => (copy.textContent = "Copy"), 2000);
  };
  add(parent, "button", "Download", { class: "link" }).onclick = () => {
    const link = document.createElement("a");
    // Excel needs the byte-order mark to read UTF-8.
    link.href = URL.createObjectURL(new Blob(["\ufeff", delimited(chosen(), ",")], { type: "text/csv" }));
    link.download = `${fileName()}.csv`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  };
}

// The map

function reveal(cluster) {
  if (!cluster.listed) {
    search.value = "";
    fresh.checked = false;
    remember();
  }
  setOpen(cluster, true);
  fillList();
  cluster.view.button.focus({ preventScroll: true });
  cluster.view.button.scrollIntoView({ block: "center" });
}

// Labels go on the clusters that lead the table, wherever they would not cover another label.
// They keep their size on the screen however small the map is drawn.
function labelMap() {
  map.querySelectorAll("text").forEach((text) => text.remove());
  const size = 13 / map.getScreenCTM().a;
  const frame = map.viewBox.baseVal;
  const taken = [];
  map.style.fontSize = `${size}px`;
  for (const cluster of found.filter((cluster) => cluster.place)) {
    const [x, y] = cluster.place;
    const letters = [...name(cluster)];
    const short = letters.length > 24 ? `${letters.slice(0, 23).join("")}…` : name(cluster);
    const text = add(map, "text", short, { y });
    const half = (text.getComputedTextLength() + size) / 2;
    const centre = Math.min(Math.max(x, frame.x + half), frame.x + frame.width - half);
    const covers = ([a, b, reach]) => Math.abs(a - centre) < reach + half && Math.abs(b - y) < 1.5 * size;
    text.setAttribute("x", centre);
    text.onclick = () => reveal(cluster);
    if (taken.some(covers)) text.remove();
    else taken.push([centre, y, half]);
  }
}

// Setting up

for (const cluster of clusters.filter((cluster) => cluster.place)) {
  const [cx, cy, r] = cluster.place;
  cluster.circle = add(map, "circle", undefined, { cx, cy, r, class: cluster.new ? "new" : "" });
  add(cluster.circle, "title", `${name(cluster)}: ${show(cluster.totals[data.volume])}`);
  cluster.circle.onclick = () => reveal(cluster);
}
const box = map.getBBox();
map.setAttribute("viewBox", [box.x - 30, box.y - 30, box.width + 60, box.height + 60].join(" "));

add(list.tHead.rows[0], "th", "topic");
headings.forEach((heading, at) => {
  add(add(list.tHead.rows[0], "th"), "button", heading).onclick = () => {
    descending = at !== sortBy || !descending;
    sortBy = at;
    remember();
  };
});
more.onclick = () => {
  const next = found[shown];
  shown += PAGE;
  fillList();
  next.view.button.focus();
};
addExports(tools, () => found, () => "clusters");
fresh.parentNode.hidden = !data.previous;
search.oninput = fresh.onchange = remember;
window.onhashchange = recall;
window.onresize = labelMap;
recall();
