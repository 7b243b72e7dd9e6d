"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const [view, detail, filter, outcome] = ["view", "detail", "filter", "outcome"].map(id => document.getElementById(id));
const OUTCOMES = ["ok", "changed", "pending", "failed"];
const SIGNS = { ok: "", changed: "+", pending: "~", failed: "!" };
const [ROW, NAMES, DAY, MOST_ENTRIES] = [22, 170, 86400000, 200];
// The address holds the view, so that it can be linked to.
const address = new URLSearchParams(location.hash.slice(1));

for (const host of data.hosts) {
  host.states = host.states.map(([column, outcome, text, start, duration, after]) =>
    ({ column, outcome: OUTCOMES[outcome], text, start, duration, after }));
}

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function section(outcome, title, subtitle, text) {
  const lines = element("pre", "");
  const kinds = { "+": "added", "-": "removed", "#": "note", "!": "note" };
  for (const line of text ? text.split("\n") : []) lines.append(element("span", kinds[line[0]] ?? "", line || " "));
  const whole = element("section", outcome);
  whole.append(element("h2", "", title), element("p", "", subtitle), lines);
  return whole;
}

function showDetail(host, states) {
  const about = state => `${state.outcome} on ${host.id}, ${Math.round(state.duration)} ms`;
  detail.replaceChildren(
    section(host.outcome, host.id, host.outcome, host.errors),
    ...states.slice(0, MOST_ENTRIES).map(state => section(state.outcome, data.columns[state.column], about(state), data.texts[state.text])));
  detail.hidden = false;
  address.set("host", host.id);
}

function hasOutcome(found) {
  return !outcome.value || { failed: ["failed", "unreachable"], changed: ["changed", "pending"] }[outcome.value].includes(found);
}

const matches = text => text.toLowerCase().includes(filter.value.toLowerCase());

// The hosts that the filter leaves, each with its states that it leaves.
function filtered() {
  const [columns, texts] = [data.columns.map(matches), data.texts.map(matches)];
  return data.hosts.flatMap(host => {
    const isNamed = matches(host.id) || matches(host.errors);
    const states = host.states.filter(state => hasOutcome(state.outcome) && (isNamed || columns[state.column] || texts[state.text]));
    return states.length || (isNamed && hasOutcome(host.outcome)) ? [{ host, states }] : [];
  });
}

function changes() {
  const found = data.changes.filter(one => hasOutcome(one.outcome) && [one.title, one.text, ...one.hosts].some(matches));
  view.append(...found.slice(0, MOST_ENTRIES).map(one => section(one.outcome, one.title, one.folded, one.text)));
  const rest = found.length - MOST_ENTRIES;
  if (!found.length || rest > 0) view.append(section("ok", rest > 0 ? `${rest} more: use the filter` : "No change or failure", "", ""));
}

// Only the rows in sight are in the page, which keeps a thousand hosts quick.
function sheet(rows, width, top, drawHeading, drawRow) {
  const area = element("div", "sheet");
  Object.assign(area.style, { width: `${width}px`, height: `${top + rows.length * ROW}px` });
  view.append(area);
  const place = (className, text, x, y, width, height) => {
    const box = area.appendChild(element("div", className, text));
    Object.assign(box.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
    return box;
  };
  view.onscroll = () => {
    area.replaceChildren();
    const [x, y, first] = [view.scrollLeft, view.scrollTop, Math.floor(view.scrollTop / ROW)];
    place("corner", `${rows.length} of ${data.hosts.length} hosts`, x, y, NAMES, top);
    drawHeading(place, x, y);
    rows.slice(first, first + view.clientHeight / ROW + 1).forEach((row, index) => {
      const y = top + (first + index) * ROW;
      const name = place(`host ${row.host.outcome}`, row.host.id, x, y, NAMES, ROW - 1);
      name.title = row.host.id;
      name.onclick = () => showDetail(row.host, row.states.filter(state => state.outcome != "ok"));
      drawRow(place, row, y, (state, x, width, sign) => {
        const cell = place(`cell ${state.outcome}`, sign, x, y + 1, width, ROW - 3);
        cell.title = `${data.columns[state.column]}: ${state.outcome}`;
        cell.onclick = () => showDetail(row.host, [state]);
      });
    });
  };
  view.onscroll();
}

function hosts() {
  const [rows, used] = [filtered(), new Set()];
  rows.forEach(row => row.states.forEach(state => used.add(state.column)));
  const lefts = new Map([...used].sort((a, b) => a - b).map((column, index) => [column, NAMES + index * ROW]));
  const isInSight = left => left > view.scrollLeft && left < view.scrollLeft + view.clientWidth;
  sheet(rows, NAMES + used.size * ROW, 210,
    (place, x, y) => lefts.forEach((left, column) => {
      if (isInSight(left)) place("column", data.columns[column], left, y, ROW, 210).title = data.columns[column];
    }),
    (place, row, y, cell) => row.states.forEach(state => {
      if (isInSight(lefts.get(state.column))) cell(state, lefts.get(state.column), ROW - 3, SIGNS[state.outcome]);
    }));
}

// A host's clock is its own, so its states are placed to end when its turn did.
function timeline() {
  const [rows, room] = [filtered(), view.clientWidth - NAMES - 20];
  const since = (host, state) => state.start === null ? 0 : (state.start - host.states[0].start + DAY) % DAY;
  const length = host => host.states.reduce((most, state) => Math.max(most, since(host, state) + state.duration), 0);
  const span = host => host.span ?? [0, length(host)];
  const whole = data.hosts.reduce((most, host) => Math.max(most, span(host)[1]), 1);
  const left = time => NAMES + time / whole * room;
  sheet(rows, NAMES + room, ROW,
    (place, x, y) => [0, 1, 2, 3, 4].forEach(n => place("tick", `${(whole * n / 5000).toFixed(2)} s`, left(whole * n / 5), y, room / 5, ROW)),
    (place, { host, states }, y, cell) => {
      const [[begun, ended], own] = [span(host), length(host)];
      place("span", "", left(begun), y + 9, left(ended) - left(begun), 3);
      const isSeen = state => state.outcome != "ok" || state.duration / whole * room >= 1;
      for (const state of states.filter(isSeen)) {
        const width = Math.max(3, state.duration / whole * room - 1);
        cell(state, left(Math.max(begun, ended - own) + since(host, state)), width, width > 60 ? data.columns[state.column] : "");
      }
    });
}

function graph() {
  const rows = filtered().filter(row => row.states.length);
  const row = rows.find(row => row.host.id == address.get("host")) ?? rows.find(row => row.host.outcome == "failed") ?? rows[0];
  if (!row) return view.append(section("ok", "No states", "", ""));
  const [WIDTH, STEP, { host }] = [250, 300, row];
  const draw = (parent, tag, attributes) => {
    const shape = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
    Object.entries(attributes).forEach(([name, value]) => shape.setAttribute(name, value));
    return shape;
  };
  view.append(section(host.outcome, `The states of ${host.id}`, "Each stands to the right of its requisites. Filter by a host to see its graph.", ""));
  const [picture, places, heights] = [draw(view, "svg", {}), new Map(), []];
  for (const state of row.states) {
    const before = state.after.map(index => places.get(host.states[index])).filter(Boolean);
    const level = before.reduce((most, place) => Math.max(most, place.level + 1), 0);
    heights[level] = Math.max(heights[level] ?? 0, before[0]?.y ?? 0);
    const [x, y] = [16 + level * STEP, heights[level] || 2];
    heights[level] = y + 32;
    places.set(state, { level, x, y });
    for (const from of before) draw(picture, "path", { d: `M${from.x + WIDTH},${from.y + 12} C${x - 20},${from.y + 12} ${x - 30},${y + 12} ${x},${y + 12}` });
    const box = draw(picture, "rect", { class: state.outcome, x, y, width: WIDTH, height: 24, rx: 4 });
    const title = data.columns[state.column];
    draw(box, "title", {}).textContent = title;
    box.onclick = () => showDetail(host, [state]);
    draw(picture, "text", { x: x + 6, y: y + 16 }).textContent = title.length > 36 ? `${title.slice(0, 35)}…` : title;
  }
  picture.setAttribute("width", heights.length * STEP);
  picture.setAttribute("height", Math.max(...heights));
}

function show() {
  const views = new Map(Object.entries({ changes, hosts, timeline, graph }));
  const name = views.has(address.get("view")) ? address.get("view") : "changes";
  for (const button of document.querySelectorAll("button")) button.ariaPressed = button.dataset.view == name;
  view.onscroll = null;
  view.replaceChildren();
  views.get(name)();
}

function choose(key, value) {
  address.set(key, value);
  history.replaceState(null, "", `#${address}`);
  detail.hidden = true;
  show();
}

document.title = document.getElementById("title").textContent = data.title;
document.getElementById("about").textContent = data.about.filter(Boolean).join(" · ");
for (const button of document.querySelectorAll("button")) button.onclick = () => choose("view", button.dataset.view);
for (const field of [filter, outcome]) {
  field.value = address.get(field.id) ?? "";
  field.oninput = () => choose(field.id, field.value);
}
const linked = data.hosts.find(host => host.id == address.get("host"));
if (linked) showDetail(linked, linked.states.filter(state => state.outcome != "ok"));
window.onresize = show;
show();
