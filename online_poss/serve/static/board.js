// The ward board. Patients' text reaches the page only through textContent, so it stays text.

const POLL_MS = 2000;
const TIMEOUT_MS = 6000; // a service that is silent for three polls counts as lost
const STATES = { act: "Act", unknown: "The model does not know", no_action: "No action" };
const TRENDS = { rising: "↗ rising", falling: "↘ falling", steady: "→ steady" };
const REASONS = {
  too_few: "Too few patients like this one.",
  toss_up: "A true toss-up: close to the line.",
  no_risk: "It gives no risk. Start the service with a classifier and --positive.",
};

const $ = (selector, root = document) => root.querySelector(selector);
const rows = new Map(); // by patient; a row is kept between updates, so that it keeps the focus
let updatedAt = null;

function write(selector, text, root = document) {
  const element = $(selector, root);
  if (element.textContent !== text) element.textContent = text; // else a screen reader repeats it
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

// A risk is never rounded to 0% or 100%, which would claim certainty. A rare outcome needs a decimal.
const percent = (p) => (p < 0.001 ? "<0.1%" : p > 0.99 ? ">99%" : `${(100 * p).toFixed(p < 0.0095 ? 1 : 0)}%`);
// Where the interval rules out next to nothing, a bold number would only mislead.
const hasRisk = (stay) => stay.risk !== null && stay.upper - stay.lower <= 0.9;
const interval = (stay) => (stay.risk === null ? "" : `${percent(stay.lower)} to ${percent(stay.upper)}`);
const value = (v) => (typeof v === "number" ? String(Math.abs(v) < 1000 ? +v.toPrecision(4) : Math.round(v)) : String(v ?? "–"));
const selected = () => new URLSearchParams(location.hash.slice(1)).get("patient");
const polyline = (points) => [points[0], ...points].join(" "); // one point then shows as a dot

function ago({ seconds_since_measured: seconds, measured }) {
  if (seconds === null && measured === null) return "not known";
  if (seconds === null) return "before the last restart";
  if (seconds < -60) return "dated in the future";
  const units = [[86400, "d"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= (size > 60 ? 2 * size : size)) ?? [];
  return size ? `${Math.floor(seconds / size)} ${unit} ago` : "just now";
}

function moment(time, column) {
  if (time === null) return "";
  if (typeof time !== "string") return column ? `${column} ${value(time)}` : `row ${time + 1}`;
  return new Date(time).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
}

function showState(stay, root) {
  const reasons = stay.unfamiliar;
  const names = (why) => Object.keys(reasons).filter((name) => reasons[name] === why).join(", ");
  const strange = [...new Set(Object.values(reasons))].map((why) => `${names(why)}: ${why}`);
  const words = [strange.length ? `A strange value. ${strange.join("; ")}.` : "", REASONS[stay.why]];
  $(".badge", root).className = `badge ${stay.state}`;
  write(".badge", STATES[stay.state], root);
  write(".why", words.join(" ").trim(), root);
  write(".risk", hasRisk(stay) ? percent(stay.risk) : "?", root);
}

function showRow(stay) {
  const name = stay.patient;
  if (!rows.has(name)) rows.set(name, $("#stay").content.firstElementChild.cloneNode(true));
  const row = rows.get(name);
  const draw = (selector, path) => $(selector, row).setAttribute("d", stay.risk === null ? "" : path);
  write("a", name, row);
  $("a", row).href = `#${new URLSearchParams({ patient: name })}`;
  $("a", row).ariaCurrent = name === selected();
  showState(stay, row);
  write(".interval", interval(stay), row);
  draw(".range", `M${100 * stay.lower} 5H${100 * stay.upper}`);
  draw(".point", hasRisk(stay) ? `M${100 * stay.risk} 0V10` : "");
  draw(".threshold", `M${100 * stay.threshold} -2V12`);
  const top = Math.max(...stay.recent, 2 * stay.threshold);
  const points = stay.recent.map((risk, i) => [62 - 6 * (stay.recent.length - 1 - i), 22 - (20 * risk) / top]);
  $("polyline", row).setAttribute("points", polyline(points));
  write(".trend", TRENDS[stay.trend] ?? "", row);
  write(".age", ago(stay), row);
  write(".moment", moment(stay.measured, stay.time_column), row);
  return row;
}

function showWard(stays) {
  const focused = document.activeElement;
  const shown = new Set(stays.map(showRow));
  for (const [name, row] of rows) {
    if (!shown.has(row)) rows.delete(name), row.remove();
  }
  [...shown].forEach((row, i) => {
    const there = $("#stays").children[i] ?? null;
    if (there !== row) $("#stays").insertBefore(row, there);
  });
  focused.focus({ preventScroll: true }); // a row that moves loses the focus
  for (const [state, words] of Object.entries(STATES)) {
    write(`#counts .${state}`, `${words}: ${stays.filter((stay) => stay.state === state).length}`);
  }
  const stay = stays.find((stay) => stay.risk !== null && stay.threshold !== null);
  write("#about", stay ? `The risk that ${stay.risk_of}. Act from ${value(100 * stay.threshold)}%, the dashed line.` : "");
  search();
}

function search() {
  const wanted = $("#search").value.trim().toLowerCase();
  for (const [name, row] of rows) row.hidden = !name.toLowerCase().includes(wanted);
  const none = wanted ? "No patient matches your search." : "No stay is open.";
  write("#empty", $("#stays tr:not([hidden])") ? "" : none);
}

function showHistory({ history, threshold, time_column }) {
  const place = (point) => (typeof point.time === "string" ? Date.parse(point.time) : point.time);
  const [first, last] = [history[0], history.at(-1)];
  const top = Math.min(Math.ceil(10 * Math.max(1.2 * threshold, ...history.map((p) => p.upper ?? p.risk))) / 10, 1);
  const x = (point) => 510 - (466 * (place(last) - place(point))) / (place(last) - place(first) || 1);
  const y = (risk) => 160 - (150 * risk) / top;
  const line = (key) => history.filter((point) => point[key] !== null).map((point) => [x(point), y(point[key])]);
  $("#history polyline").setAttribute("points", polyline(line("risk")));
  $("#history .band").setAttribute("points", [...line("upper"), ...line("lower").reverse()].join(" "));
  $("#history .threshold").setAttribute("d", `M44 ${y(threshold)}H510`);
  write("#top", `${Math.round(100 * top)}%`);
  write("#middle", `${Math.round(50 * top)}%`);
  write("#first", first === last ? "" : moment(first.time, time_column));
  write("#last", last ? moment(last.time, time_column) : "");
}

function showPatient(stay) {
  write("#closed", stay ? "" : "This patient has no open stay.");
  $("#details").hidden = !stay;
  if (!stay) return;
  showState(stay, $("#details"));
  const band = stay.risk === null ? "" : `that ${stay.risk_of}. Its 95% interval is ${interval(stay)}. `;
  write("#answer", `${band}Last measured: ${ago(stay)}.`);
  showHistory(stay);
  const drivers = stay.drivers.map(({ feature, change }) => {
    const effect = `${change > 0 ? "raises" : "lowers"} the risk by ${Math.abs(100 * change).toFixed(1)} points`;
    return element("li", element("b", feature), ` ${effect}`);
  });
  const compared = stay.risk !== null && stay.chart.some((entry) => entry.usual !== null);
  const none = compared ? "No measurement stands out." : "There is nothing to compare with yet.";
  $("#drivers").replaceChildren(...(drivers.length ? drivers : [element("li", none)]));
  const cells = ({ feature, last, time, mean, usual }) =>
    [feature, last, moment(time, stay.time_column), mean, usual].map((v) => element("td", value(v)));
  $("#chart").replaceChildren(...stay.chart.map((entry) => element("tr", ...cells(entry))));
}

async function get(path) {
  const url = new URL(path, location.origin + location.pathname); // fetch refuses a URL with a password
  const reply = await fetch(url, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (reply.status === 404) return null;
  if (!reply.ok) throw new Error(`the service answered ${reply.status}`);
  return reply.json();
}

async function refresh() {
  const name = selected();
  let lost = "";
  try {
    const [stays, stay] = await Promise.all([get("patients"), name && get(`patients/${encodeURIComponent(name)}`)]);
    showWard(stays);
    if (name && name === selected()) showPatient(stay);
    updatedAt = new Date().toLocaleTimeString();
    write("#updated", `Updated at ${updatedAt}.`);
  } catch (error) {
    console.error(error);
    lost = `The board has lost the service, and keeps trying. ${updatedAt ? `What you see is from ${updatedAt}, and may be out of date.` : ""}`;
  }
  write("#lost", lost);
  document.body.classList.toggle("lost", lost !== "");
}

function navigate() {
  const [before, name] = [$("#name").dataset.patient, selected()];
  $("#patient").hidden = !name;
  $("#details").hidden = true; // never one patient's values under another's name
  $("#name").dataset.patient = name;
  write("#name", `Patient ${name}`);
  write("#closed", "");
  (name ? $("#name") : rows.get(before)?.querySelector("a"))?.focus();
}

function onKey(event) {
  const links = [$("#search"), ...document.querySelectorAll("#stays tr:not([hidden]) a")];
  const here = links.indexOf(event.target);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "Escape" && selected()) location.hash = "";
  else if (event.key === "/" && here !== 0) $("#search").focus();
  else if (event.key === "Enter" && here === 0) links[1]?.click();
  else if (step && (here >= 0 || !selected())) links[Math.max(here, 0) + step]?.focus();
  else return;
  event.preventDefault();
}

addEventListener("keydown", onKey);
addEventListener("hashchange", () => (navigate(), refresh()));
$("#search").addEventListener("input", search);
navigate();
while (true) {
  await refresh();
  await new Promise((resume) => setTimeout(resume, POLL_MS));
}
