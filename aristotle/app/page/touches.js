// Each array's elements, shaded by how often one group touches them, with one warp's request on top.

import { html, note, put, svg } from "./dom.js";
import { count, plural, shape } from "./figures.js";

const SHADE_FROM = [1, 2, 8, 32];
const SHADE_NAMES = ["once", "2–7 times", "8–31", "32 or more"];
const CELL_PIXELS = 7;

export function drawTouches({ arrays, group }) {
  if (!arrays.length) return null;
  const figures = arrays.map(figure);
  const steps = Math.max(...arrays.map((array) => array.requests.length));
  const shown = html("output", { "aria-hidden": "true" });
  const show = (step) => {
    shown.value = `${step} of ${steps}`;
    for (const own of figures) own.show(step - 1);
  };
  const slider = html("input", { type: "range", min: 1, max: steps, value: 1, oninput: () => show(slider.valueAsNumber) });
  show(1);
  const key = (name, level) => html("li", {}, html("span", { class: `shade uses-${level}` }), name);
  const dot = html("li", {}, html("span", { class: "dot" }), "one warp's request");
  return [
    html("div", { class: "figures" }, figures.map((own) => own.element)),
    html(
      "div",
      { class: "actions spread" },
      html("ul", { class: "legend", "aria-label": "Legend" }, SHADE_NAMES.map(key), dot),
      steps > 1 && html("label", { class: "slider" }, "Step through the requests", slider, shown),
    ),
    note(`A group of ${shape(group)} in the middle of the grid, without any staging.`, cuts(arrays)),
  ];
}

function cuts(arrays) {
  const said = (test, text) => {
    const names = arrays.filter(test).map((array) => array.name);
    return names.length > 0 && ` ${text} ${names.join(", ")}.`;
  };
  return [
    said((array) => !array.is_whole, "Only a long loop's first iterations are counted for"),
    said((array) => array.is_cropped, "Cropped to fit:"),
    said((array) => !array.pitch, "One-dimensional, and drawn 32 elements to a row:"),
    said((array) => array.depends_on_data, "The indices depend on data, so random ones are drawn for"),
  ];
}

function figure(array) {
  const [height, width] = [array.uses.length, array.uses[0].length];
  const paths = SHADE_FROM.map(() => []);
  array.uses.forEach((row, y) =>
    row.forEach((uses, x) => paths[SHADE_FROM.findLastIndex((from) => uses >= from)]?.push(`M${x} ${y}h.88v.88h-.88z`)),
  );
  const [dots, request] = [svg("g", { class: "dots" }), html("span")];
  const reuse = Number((array.accesses / array.elements).toPrecision(3));
  const facts = `${plural(array.elements, "element")}, ${reuse === 1 ? "each accessed once" : `accessed ${count(reuse)} times each`}`;
  const drawing = svg(
    "svg",
    {
      viewBox: `-.3 -.3 ${width + 0.5} ${height + 0.5}`,
      width: (width + 0.5) * CELL_PIXELS,
      role: "img",
      "aria-label": `${array.name}: ${facts}, in ${plural(height, "row")}`,
    },
    paths.map((path, level) => svg("path", { class: `uses-${level}`, d: path.join("") })),
    dots,
  );
  const title = html("span", {}, html("code", {}, array.name), ` ${array.is_written ? "written" : "read"}`);
  const show = (step) => {
    const { cells, sectors, fewest_sectors: fewest } = array.requests[Math.min(step, array.requests.length - 1)];
    put(dots, cells.map(([y, x]) => svg("circle", { cx: x + 0.44, cy: y + 0.44, r: 0.42 })));
    const cost = `A request takes ${plural(sectors, "sector")}`;
    put(request, sectors > Math.max(4, 2 * fewest) ? html("b", {}, `${cost} where ${fewest} would do`) : cost);
  };
  return { element: html("figure", {}, html("figcaption", {}, title, html("span", {}, facts), request), drawing), show };
}
