// The second view: the catalogue against the platforms.

import { ask } from "./api.js";
import { byId, fill, html, note, put, rowHead, scroller, table } from "./dom.js";
import { badge, shade, shadeLegend, sign, times, verdictOf } from "./figures.js";
import { mapFamily, mapPlace } from "./form.js";
import { drawPairs } from "./pairs.js";

const CLASSES = ["gain", "loss", "similar", "varied"];
const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
let chosen = "MAP-408 on h100";
let size = "";
let running = new AbortController();

/** Asks afresh each time, as a platform may have been imported since. */
export async function openDatabase() {
  const answers = Promise.all([ask("database"), ask("maps")]);
  fill(byId("heat"), answers.then(([columns, maps]) => drawHeat(columns, maps), () => null));
  fill(byId("counts"), answers.then(([columns]) => drawCounts(columns)));
}

const platformName = ({ platform, other_recipe: isOther }) =>
  isOther ? `${platform.replace(/-other-recipe$/, "")} †` : platform;

function drawCounts(columns) {
  const kinds = columns.some((column) => column.counts.unmeasured) ? [...CLASSES, "unmeasured"] : CLASSES;
  const row = (column) =>
    html(
      "tr",
      {},
      rowHead(platformName(column)),
      html("td", { class: "note" }, column.device),
      kinds.map((kind) => html("td", { class: "number" }, column.counts[kind])),
    );
  return [
    scroller("Counts", table("counts", ["Platform", "Device", ...kinds.map(badge)], columns.map(row))),
    columns.some((column) => column.other_recipe) &&
      note("† Measured by others with another recipe (their own staging code), so what Aristotle writes may gain more or less."),
  ];
}

function drawHeat(columns, maps) {
  const measured = columns.flatMap((column) => column.maps.flatMap((row) => Object.keys(row.speedups)));
  const sizes = [...new Set(measured)].sort((a, b) => a - b);
  const cells = maps.map((map) => columns.map((column) => cell(column, map, sizes)));
  const draw = () => cells.flat().forEach((own) => own.draw());
  const onchange = ({ target }) => {
    size = target.value;
    draw();
  };
  const option = (value, text) => html("option", { value, selected: value === size }, text);
  const picker = html("select", { onchange }, option("", "Every size"), sizes.map((n) => option(n, `${n}×${n}`)));
  const rows = maps.map((map, index) => [
    map.imap !== maps[index - 1]?.imap &&
      html("tr", { class: "family" }, html("td", { colspan: columns.length + 1 }, mapFamily(map))),
    html(
      "tr",
      {},
      rowHead(html("b", {}, map.id.replace("MAP-", "")), html("span", { class: "note" }, ` ${mapPlace(map)}`)),
      cells[index].map((own) => html("td", {}, own.button)),
    ),
  ]);
  const grid = table("catalogue", ["MAP [row, column]", ...columns.map(platformName)], rows);
  grid.addEventListener("keydown", (event) => move(event, cells));
  draw();
  (cells.flat().find((own) => own.key === chosen) ?? cells[0][0]).choose(grid);
  return [
    html("div", { class: "actions spread" }, html("label", { class: "slider" }, "Outputs", picker), shadeLegend()),
    note(`A cell has one square for each n×n, from ${sizes[0]} to ${sizes.at(-1)}, in groups of 16×16.`,
      " Choose one, by mouse or by the arrow keys and Enter, for its samples and source."),
    html("div", { class: "scroller" }, grid),
  ];
}

function cell(column, map, sizes) {
  const row = column.maps.find((own) => own.map === map.id);
  const key = `${map.id} on ${column.platform}`;
  const button = html("button", { type: "button", tabindex: -1, "aria-pressed": "false" });
  const mark = (n) => sign(row.speedups[n] ? verdictOf(row.speedups[n]) : "unmeasured");
  const draw = () => {
    const speedup = row.speedups[size];
    const strip = sizes.map((n) => html("span", { class: shade(row.speedups[n]) }, mark(n)));
    put(button, size ? html("span", { class: shade(speedup) }, mark(size), speedup?.toFixed(2)) : strip);
    button.title = `${key}: ${!size ? row.class : speedup ? times(speedup) : "unmeasured"}`;
    button.setAttribute("aria-label", button.title);
  };
  const choose = (grid) => {
    chosen = key;
    rove(grid, button);
    for (const other of grid.querySelectorAll("button")) other.setAttribute("aria-pressed", String(other === button));
    running.abort();
    running = new AbortController();
    const route = `database/pairs?${new URLSearchParams({ platform: column.platform, map: map.id })}`;
    const pairs = ask(route, null, running.signal);
    return fill(byId("pair"), pairs.then((found) => drawPairs(found, key, map, row.class)));
  };
  button.addEventListener("click", async () => {
    await choose(button.closest("table"));
    // On a narrow screen the pairs lie far below.
    if (getComputedStyle(byId("pair")).position !== "sticky") byId("pair").focus();
  });
  return { key, button, draw, choose };
}

/** The whole map is one stop of the Tab key. */
function rove(grid, button) {
  for (const other of grid.querySelectorAll("button[tabindex='0']")) other.tabIndex = -1;
  button.tabIndex = 0;
}

function move(event, cells) {
  if (!(event.key in MOVES)) return;
  const [down, right] = MOVES[event.key];
  const isFocused = (own) => own.button === event.target;
  const row = cells.findIndex((own) => own.some(isFocused));
  const next = cells[row + down]?.[cells[row].findIndex(isFocused) + right];
  event.preventDefault();
  if (!next) return;
  rove(event.currentTarget, next.button);
  next.button.focus();
}
