// A warp's worst request to each tile, as words stacked on their banks.

import { html, svg } from "./dom.js";
import { count } from "./figures.js";

const ROLES = { unpadded: "Unpadded", planned: "As Aristotle lays it out", written: "As written", mended: "With the suggested padding" };
const BOX = 16;
const TALLEST = 8;

export function drawBanks({ tiles }) {
  if (!tiles.length) return null;
  return tiles.map(({ name, bytes, layouts }) => [
    html("h3", {}, html("code", {}, name), bytes && html("span", { class: "note" }, ` ${count(bytes)} bytes`)),
    layouts.map(figure),
  ]);
}

function figure({ role, pitch, access_bytes: bytes, degree, banks }) {
  const levels = Math.min(degree, TALLEST);
  const outcome = degree > 1 ? `${degree}-way conflict` : "no conflict";
  const stack = (words, bank) => {
    const isCut = words.length > TALLEST;
    const box = (lanes, level) => {
      const [x, y] = [bank * BOX, (levels - 1 - level) * BOX];
      return [
        svg("rect", { class: level ? "waits" : "served", x: x + 0.5, y: y + 0.5, width: BOX - 1, height: BOX - 1, rx: 2 }),
        svg("text", { x: x + BOX / 2, y: y + 11 }, lanes[0]),
        isCut && level === TALLEST - 1 && more(bank, y, words.length - TALLEST),
      ];
    };
    return [
      svg("rect", { class: "bank", x: bank * BOX + 0.5, y: levels * BOX + 1, width: BOX - 1, height: 3 }),
      bank % 4 === 0 && svg("text", { class: "label", x: bank * BOX + BOX / 2, y: levels * BOX + 14 }, bank),
      words.slice(0, TALLEST).map(box),
    ];
  };
  const drawing = svg(
    "svg",
    { class: "banks", viewBox: `0 0 ${32 * BOX} ${levels * BOX + 16}`, role: "img", "aria-label": `32 banks, ${outcome}` },
    banks.map(stack),
  );
  const caption = html(
    "figcaption",
    {},
    `${ROLES[role]}${pitch ? `, pitch ${pitch}` : ""}: `,
    html("b", {}, outcome),
    bytes > 4 && `. Each access is ${bytes} bytes wide, so ${128 / bytes} work-items are served at a time`,
  );
  return html("figure", {}, caption, drawing);
}

function more(bank, y, words) {
  const isLeft = bank < 16;
  const x = isLeft ? (bank + 1) * BOX + 3 : bank * BOX - 3;
  return svg("text", { class: isLeft ? "after" : "before", x, y: y + 11 }, `and ${words} more`);
}
