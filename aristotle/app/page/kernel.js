// The first view: asks about the form's kernel, and hands each answer to what draws it.

import { ask } from "./api.js";
import { drawBanks } from "./banks.js";
import { drawGenerated, drawRewrite } from "./diff.js";
import { byId, fill, html } from "./dom.js";
import { drawHints, redrawEditor } from "./editor.js";
import { times } from "./figures.js";
import { listMaps, readRequest, showExample, showProblem } from "./form.js";
import { drawSweep } from "./sweep.js";
import { drawTouches } from "./touches.js";
import { drawVerdict } from "./verdict.js";

const DETAILS = ["hints", "touches", "banks", "sweep", "rewrite"];
const form = byId("question");
let platform = null;
let running = new AbortController();
let isOpen = false;

/** An answer that is still on its way must not land on a later question. */
function restart() {
  running.abort();
  running = new AbortController();
  return running.signal;
}

function hide(ids) {
  for (const id of ids) byId(id).hidden = true;
}

function say(text, isStale = false) {
  byId("status").textContent = text;
  byId("predict-view").classList.toggle("stale", isStale);
  byId("verdict").inert = isStale;
}

async function analyse() {
  const signal = restart();
  showProblem(null);
  redrawEditor();
  say("Analysing…", true);
  try {
    const request = readRequest();
    const predictions = await ask("compare", request, signal);
    const answered = predictions.find((own) => own.platform === platform) ?? predictions[0];
    hide(DETAILS);
    await fill(byId("verdict"), drawVerdict(predictions, answered, (chosen) => explain(request, chosen)));
    explain(request, answered);
  } catch (error) {
    if (error.name === "AbortError") return;
    hide(["verdict", ...DETAILS]);
    showProblem(error);
    say("");
  }
}

function explain(request, prediction) {
  platform = prediction.platform;
  const signal = restart();
  const answer = (route) => ask(route, { ...request, platform }, signal);
  const isRead = prediction.maps.length > 0 || !request.source;
  say(`${prediction.verdict}${prediction.speedup ? ` ${times(prediction.speedup)}` : ""} on ${platform}`);
  fill(byId("hints"), request.source ? answer("lint").then((hints) => drawHints(hints, request.source)) : null);
  const picture = answer("picture");
  fill(byId("touches"), picture.then(drawTouches));
  fill(byId("banks"), picture.then(drawBanks));
  const rewrite = () => (request.source ? answer("rewrite").then(drawRewrite) : answer("generate").then(drawGenerated));
  fill(byId("rewrite"), rewrite());
  fill(byId("sweep"), isRead ? answer("sweep").then((points) => drawSweep(points, prediction)) : null);
}

export async function openKernel() {
  if (isOpen) return;
  isOpen = true;
  redrawEditor();
  try {
    // An answer that names no platform is for the server's usual one.
    const usual = ask("predict", { maps: ["MAP-108"] }).catch(() => null);
    const [examples, maps, answer] = await Promise.all([ask("examples"), ask("maps"), usual]);
    platform ??= answer?.platform;
    listMaps(maps);
    byId("example").append(...examples.map((example, index) => html("option", { value: index }, example.title)));
    const choose = () => {
      const example = examples[byId("example").value];
      showExample(example);
      if (example) return analyse();
      restart();
      hide(["verdict", ...DETAILS]);
      showProblem(null);
      say("");
    };
    byId("example").addEventListener("change", choose);
    // Someone quick may have pasted already.
    if (!byId("source").value) {
      byId("example").value = 0;
      choose();
    }
  } catch (error) {
    isOpen = false;
    showProblem(error);
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  analyse();
});
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  analyse();
});
form.addEventListener("input", ({ target }) => {
  if (target.id === "example") return;
  restart();
  say("Changed. Analyse again, or press Ctrl+Enter.", true);
});
