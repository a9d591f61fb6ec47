// The speed-up for each group shape and size.

import { html, note, rowHead, scroller, table } from "./dom.js";
import { duration, shade, shadeLegend, shape, sign, times } from "./figures.js";

function sizeText({ group, grid, ...sizes }) {
  const names = Object.keys(sizes).sort();
  const values = new Set(Object.values(sizes));
  const named = values.size === 1 ? [`${names.join(" = ")} = ${[...values]}`] : names.map((name) => `${name} = ${sizes[name]}`);
  return [grid && `grid ${shape(grid)}`, ...named].filter(Boolean).map((part) => part.replaceAll(" ", "\u00a0")).join(", ");
}

export function drawSweep(points, asked) {
  if (!points.some((point) => point.speedup)) return null;
  const groupOf = (point) => shape(point.sweep.group);
  const groups = [...new Set(points.map(groupOf))];
  const sizes = [...new Set(points.map((point) => sizeText(point.sweep)))];
  const isAskedSize = (point) => shape(point.grid) === shape(asked.grid);
  const cell = (point) => {
    if (!point) return html("td");
    const isAsked = isAskedSize(point) && shape(point.group) === shape(asked.group);
    const title = point.speedup ? `${duration(point.naive_us)} → ${duration(point.staged_us)}` : point.reason;
    return html(
      "td",
      { class: shade(point.speedup), "aria-current": isAsked && "true", title },
      sign(point.verdict),
      point.speedup ? point.speedup.toFixed(2) : html("span", { class: "unseen" }, "unknown"),
    );
  };
  const row = (size) => {
    const own = points.filter((point) => sizeText(point.sweep) === size);
    return html("tr", {}, rowHead(size), groups.map((group) => cell(own.find((point) => groupOf(point) === group))));
  };
  return [
    note(`The speed-up of staging on ${asked.platform}, by size and group shape. Your launch is outlined.`),
    scroller("Speed-up by size and group", table("heat", ["Size", ...groups], sizes.map(row))),
    shadeLegend(),
    fastest(points.filter((point) => point.speedup && isAskedSize(point))),
  ];
}

/** A large speed-up may only mean that the group suits the naive kernel badly. */
function fastest(points) {
  if (points.length < 2) return null;
  const [naive, staged] = ["naive_us", "staged_us"].map((time) => points.reduce((a, b) => (b[time] < a[time] ? b : a)));
  return html(
    "p",
    {},
    `At your size the fastest naive kernel has a group of ${shape(naive.group)} (${duration(naive.naive_us)}),`,
    ` and the fastest staged one ${shape(staged.group)} (${duration(staged.staged_us)}): `,
    html("b", {}, times(naive.naive_us / staged.staged_us)),
    " between them.",
  );
}
