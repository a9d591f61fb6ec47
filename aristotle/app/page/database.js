// The second view: the catalogue against the platforms, each at its own sizes.

import { fragmentOf, writeAddress } from "./address.js";
import { ask } from "./api.js";
import { mapFamily, mapPlace } from "./catalogue.js";
import { byId, fill, html, note, put, rowHead, scroller, table } from "./dom.js";
import { badge, shade, shadeLegend, sign, times, verdictOf } from "./figures.js";
import { drawPairs } from "./pairs.js";

const CLASSES = ["gain", "loss", "similar", "varied"];
const OWN_SIZES = [128, 256, 512, 1024, 2048, 4096]; // that `collect` measures
const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
// The open cell is `platform`, `map` and `n`. `only` is the one size shown, and `sort` the column that orders the rows.
let state = {};
let running = new AbortController();

/** Asks afresh each time, as a platform may have been imported since. */
export async function openDatabase(asked) {
  state = asked;
  byId("database-link").href = fragmentOf("database", state);
  const answers = Promise.all([ask("database"), ask("maps")]);
  fill(byId("heat"), answers.then(([columns, maps]) => drawHeat(columns, maps), () => null));
  fill(byId("counts"), answers.then(([columns]) => drawCounts(columns)));
}

function change(more) {
  state = { ...state, ...more };
  writeAddress("database", state, true);
}

const platformName = ({ platform, other_recipe: isOther }) =>
  isOther ? `${platform.replace(/-other-recipe$/, "")} †` : platform;
const ascending = (numbers) => [...new Set(numbers.map(Number))].sort((a, b) => a - b);
const measuredSizes = (column) => column.maps.flatMap((row) => Object.keys(row.speedups));
const sizesOf = (column) => ascending(measuredSizes(column));

function drawCounts(columns) {
  const kinds = columns.some((column) => column.counts.unmeasured) ? [...CLASSES, "unmeasured"] : CLASSES;
  const possible = (column) => column.maps.length * (column.other_recipe ? sizesOf(column) : OWN_SIZES).length;
  const row = (column) =>
    html(
      "tr",
      {},
      rowHead(platformName(column)),
      html("td", { class: "note" }, column.device),
      html("td", { class: "number" }, `${measuredSizes(column).length} of ${possible(column)}`),
      kinds.map((kind) => html("td", { class: "number" }, column.counts[kind])),
    );
  return [
    scroller("Counts", table("counts", ["Platform", "Device", "Pairs measured", ...kinds.map(badge)], columns.map(row))),
    columns.some((column) => column.other_recipe) &&
      note("† Measured by others with another recipe (their own staging code), so what Aristotle writes may gain more or less."),
  ];
}

function drawHeat(columns, maps) {
  const holder = html("div", { class: "scroller" });
  const redraw = () => put(holder, heatTable(columns, maps, redraw));
  const onchange = ({ target }) => {
    change({ only: target.value });
    redraw();
  };
  const option = (value, text) => html("option", { value, selected: String(value) === (state.only ?? "") }, text);
  const sizes = ascending(columns.flatMap(sizesOf));
  const picker = html("select", { onchange }, option("", "Every size"), sizes.map((n) => option(n, `${n}×${n}`)));
  const column = columns.find(({ platform }) => platform === state.platform) ?? columns[0];
  const map = maps.find(({ id }) => id === state.map) ?? maps.find(({ id }) => id === "MAP-408");
  state = { ...state, platform: column.platform, map: map.id, n: state.n ?? sizesOf(column).at(-1) };
  redraw();
  openCell(column, map, redraw);
  return [
    html("div", { class: "actions spread" }, html("label", { class: "slider" }, "Outputs", picker), shadeLegend()),
    note("The time without staging over the time with it, for n×n outputs in blocks of 16×16. Press a size to sort by it.",
      " Choose a cell, by mouse or by the arrow keys and Enter, for its samples and source."),
    holder,
  ];
}

const rowOf = (column, map) => column.maps.find((row) => row.map === map.id);

function openCell(column, map, redraw) {
  running.abort();
  running = new AbortController();
  const cell = { platform: column.platform, map, kind: rowOf(column, map).class, n: Number(state.n) };
  const pairs = ask(`database/pairs?${new URLSearchParams({ platform: column.platform, map: map.id })}`, null, running.signal);
  const onSize = (n) => {
    change({ n });
    redraw();
  };
  return fill(byId("pair"), pairs.then((found) => drawPairs(found, cell, onSize)));
}

function heatTable(columns, maps, redraw) {
  const shownSizes = (column) => sizesOf(column).filter((n) => !state.only || n === Number(state.only));
  const shown = columns.filter((column) => shownSizes(column).length);
  const places = shown.flatMap((column) => shownSizes(column).map((n, at) => ({ column, n, key: `${column.platform}:${n}`, class: !at && "first" })));
  const sorting = places.find(({ key }) => key === state.sort);
  const speedup = (map) => rowOf(sorting.column, map).speedups[sorting.n] ?? 0;
  const ordered = sorting ? maps.toSorted((a, b) => speedup(b) - speedup(a)) : maps;
  const refocused = (name) => {
    redraw();
    [...byId("heat").querySelectorAll("button")].find((button) => button.ariaLabel === name)?.focus();
  };
  const sorter = (place) => {
    const name = `Sort by ${place.column.platform} at ${place.n}`;
    const onclick = () => {
      change({ sort: place === sorting ? "" : place.key });
      refocused(name);
    };
    const button = html("button", { type: "button", tabindex: -1, "aria-label": name, onclick }, place.n, place === sorting && " ↓");
    return html("th", { scope: "col", class: place.class, "aria-sort": place === sorting && "descending" }, button);
  };
  const cell = (map, { column, n, ...place }) => {
    const found = rowOf(column, map).speedups[n];
    const name = `${map.id} on ${column.platform} at ${n}: ${found ? times(found) : "unmeasured"}`;
    const isOpen = state.platform === column.platform && state.map === map.id && Number(state.n) === n;
    const onclick = async () => {
      change({ platform: column.platform, map: map.id, n });
      refocused(name);
      const focused = document.activeElement;
      await openCell(column, map, redraw);
      byId("pair").scrollTop = 0;
      if (document.activeElement !== focused) return; // the user has moved on
      // On a narrow screen the pairs lie far below.
      if (getComputedStyle(byId("pair")).position !== "sticky") byId("pair").focus();
      if (byId("pair").getBoundingClientRect().top < 0 || document.activeElement === byId("pair")) byId("pair").scrollIntoView();
    };
    const attributes = { type: "button", class: shade(found), tabindex: -1, title: name, "aria-label": name, "aria-pressed": String(isOpen), onclick };
    return html("td", { class: place.class }, html("button", attributes, sign(found ? verdictOf(found) : "unmeasured"), found?.toFixed(2)));
  };
  const row = (map, index) => [
    !sorting && map.imap !== maps[index - 1]?.imap &&
      html("tr", { class: "family" }, html("td", { colspan: places.length + 1 }, mapFamily(map))),
    html(
      "tr",
      {},
      html("th", { scope: "row", title: mapFamily(map) }, html("b", {}, map.id.replace("MAP-", "")), html("span", { class: "note" }, ` ${mapPlace(map)}`)),
      places.map((place) => cell(map, place)),
    ),
  ];
  const platform = (column) => html("th", { scope: "colgroup", class: "first", colspan: shownSizes(column).length }, platformName(column));
  const head = html(
    "thead",
    {},
    html("tr", {}, html("th", { scope: "col", rowspan: 2 }, "MAP [row, column]"), shown.map(platform)),
    html("tr", {}, places.map(sorter)),
  );
  const grid = html("table", { class: "catalogue", onkeydown: move }, head, html("tbody", {}, ordered.map(row)));
  rove(grid, grid.querySelector("[aria-pressed='true']") ?? grid.querySelector("button"));
  return grid;
}

/** The whole map is one stop of the Tab key. */
function rove(grid, button) {
  for (const other of grid.querySelectorAll("button[tabindex='0']")) other.tabIndex = -1;
  button?.setAttribute("tabindex", 0);
}

function move(event) {
  if (!(event.key in MOVES)) return;
  const [grid, [down, right]] = [event.currentTarget, MOVES[event.key]];
  const rows = [...grid.rows].map((row) => [...row.querySelectorAll("button")]).filter((row) => row.length);
  const row = rows.findIndex((buttons) => buttons.includes(event.target));
  const next = rows[row + down]?.[rows[row].indexOf(event.target) + right];
  event.preventDefault();
  if (!next) return;
  rove(grid, next);
  next.focus();
}
