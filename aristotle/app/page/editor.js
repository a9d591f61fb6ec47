// The source's box with its line numbers, and the hints on their lines.

import { byId, html, note, prose, put } from "./dom.js";

const FEWEST_ROWS = 10;
const LONGEST_EXCERPT = 160;
const SEVERITY_SIGNS = { error: "✕", warning: "!", information: "i" };
const source = byId("source");

export function redrawEditor(hints = []) {
  const lines = source.value.split("\n").length;
  const hinted = new Set(hints.map((hint) => hint.line));
  source.rows = Math.max(FEWEST_ROWS, lines + 1);
  const numbers = Array.from({ length: lines }, (_, index) => index + 1);
  put(byId("gutter"), numbers.map((line) => html("div", { class: hinted.has(line) && "hinted" }, line)));
}

/** Columns count characters, where JavaScript's strings count halves of some. */
function parts(line, hint) {
  const characters = [...line];
  const [start, end] = [hint.column - 1, hint.end_line === hint.line ? hint.end_column - 1 : characters.length];
  return [characters.slice(0, start), characters.slice(start, end), characters.slice(end)].map((own) => own.join(""));
}

function select(lines, hint) {
  const [before, marked] = parts(lines[hint.line - 1] ?? "", hint);
  const start = lines.slice(0, hint.line - 1).reduce((sum, line) => sum + line.length + 1, before.length);
  source.focus();
  source.setSelectionRange(start, start + marked.length);
  byId("gutter").children[hint.line - 1]?.scrollIntoView({ block: "center" });
}

export function drawHints(hints, text) {
  const lines = text.split("\n");
  if (text === source.value) redrawEditor(hints);
  if (!hints.length) return note("No rule has anything to say about this kernel.");
  const item = (hint) => {
    const [before, marked, after] = parts(lines[hint.line - 1] ?? "", hint);
    const excerpt = [before.trimStart().slice(-LONGEST_EXCERPT), html("mark", {}, marked), after.slice(0, LONGEST_EXCERPT)];
    return html(
      "li",
      { class: hint.severity },
      html(
        "button",
        { type: "button", class: "excerpt", onclick: () => select(lines, hint) },
        html("span", { class: "line" }, `line ${hint.line}`),
        html("code", {}, excerpt),
      ),
      html(
        "p",
        {},
        html("span", { class: "severity", role: "img", "aria-label": hint.severity }, SEVERITY_SIGNS[hint.severity]),
        html("b", {}, hint.code),
        prose(` ${hint.message}`),
      ),
    );
  };
  return html("ul", { class: "hints" }, hints.map(item));
}

source.addEventListener("input", () => redrawEditor());
