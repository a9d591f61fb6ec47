// The first view: keeps the form and the address in step, asks about the kernel, and has each answer drawn.

import { fragmentOf, writeAddress } from "./address.js";
import { drawAdvice } from "./advice.js";
import { ask } from "./api.js";
import { drawBanks } from "./banks.js";
import { drawDevices } from "./devices.js";
import { drawGenerated, drawRewrite, drawTuned } from "./diff.js";
import { byId, fill, html, put } from "./dom.js";
import { markHints } from "./editor.js";
import { enter, listChoices, markField, onChange, readRequest, readState, showState, stateOf } from "./form.js";
import { drawHints, isAdvice, isFault } from "./hints.js";
import { drawStaging } from "./staging.js";
import { drawSweep } from "./sweep.js";
import { drawTouches } from "./touches.js";
import { said } from "./wording.js";

const SECTIONS = ["faults", "verdict", "tuned", "devices", "staging", "hints", "touches", "banks", "sweep", "rewrite"];
const form = byId("question");
let loading = null;
let lists = null;
// What the user chose beside the form.
let choices = {};
// The user's latest question, to which "Your own" returns from an example.
let own = {};
// Whether the address holds a question that was asked, so that an edit must not overwrite it.
let isAsked = false;
let running = new AbortController();

const state = () => ({ ...choices, ...readState() });

/** An answer that is still on its way must not land on a later question. */
function restart() {
  running.abort();
  running = new AbortController();
  return running.signal;
}

/** Nothing in a stale answer can be pressed, or it would copy the kernel before. */
function say(text, isStale = false) {
  byId("status").textContent = text;
  byId("predict-view").classList.toggle("stale", isStale);
  byId("results").inert = byId("hints").inert = isStale;
}

function clear(error = null) {
  for (const id of SECTIONS) byId(id).hidden = true;
  const pick = (name) => html("button", { type: "button", onclick: () => (enter(error.field, name), submit()) }, name);
  const message = error?.choices?.length
    ? [`The source has ${error.choices.length} kernels. Which one?`, html("span", { class: "actions" }, error.choices.map(pick))]
    : error && said(error.message);
  put(byId("problem"), message);
  markField(error?.field);
  say("");
}

/** The table of devices is drawn anew when one is chosen, and the keyboard must not lose its place there. */
async function analyse(isFromDevices = false) {
  const signal = restart();
  isAsked = true;
  say("Analysing…", true);
  try {
    const request = readRequest();
    const answer = (route) => ask(route, { ...request, platform: choices.platform }, signal);
    const [prediction, hints] = await Promise.all([answer("predict"), request.source ? answer("lint") : []]);
    clear();
    await explain(request, prediction, hints, answer, isFromDevices);
    say(`Answered for ${prediction.platform}.`);
  } catch (error) {
    if (error.name !== "AbortError") clear(error);
  }
}

/** Returns once the verdict is drawn. The rest follows. */
function explain(request, prediction, hints, answer, isFromDevices) {
  const { source } = request;
  const judged = hints.filter((hint) => !hint.kernel || !prediction.kernel || hint.kernel === prediction.kernel);
  const faults = judged.filter(isFault);
  const isRead = prediction.maps.length > 0 || !source;
  const tuning = () => answer(`tune?free_launch=${Boolean(choices.free)}`).then(drawTuned);
  byId("free").checked = Boolean(choices.free);
  byId("free").onchange = ({ target }) => choose({ free: target.checked && "yes" }, () => fill(byId("tuned"), tuning()));
  markHints(hints);
  if (faults.some(({ message }) => message.includes("with -D"))) markField("defines");
  const drawn = [
    fill(byId("faults"), faults.length ? drawHints(faults, source) : null),
    fill(byId("verdict"), drawAdvice(prediction, prediction.best?.without_local ? answer("candidates") : null)),
  ];
  const others = judged.filter((hint) => !isFault(hint) && !(prediction.best?.advice && isAdvice(hint)));
  fill(byId("hints"), source && (others.length || !judged.length) ? drawHints(others, source) : null);
  fill(byId("tuned"), source && isRead ? tuning() : null);
  const onPlatform = (platform) => choose({ platform }, () => analyse(true));
  const compared = answer("compare").then((all) => drawDevices(all, prediction, lists.sheets, onPlatform));
  fill(byId("devices"), compared).then(() => {
    // The user may be typing elsewhere by now.
    if (isFromDevices && document.activeElement === document.body) byId("devices").querySelector(":checked")?.focus();
  });
  fill(byId("staging"), drawStaging(prediction));
  const picture = answer("picture");
  fill(byId("touches"), picture.then(drawTouches));
  fill(byId("banks"), picture.then(drawBanks));
  fill(byId("rewrite"), source ? answer("rewrite").then(drawRewrite) : answer("generate").then(drawGenerated));
  fill(byId("sweep"), isRead ? answer("sweep").then((points) => drawSweep(points, prediction)) : null);
  return Promise.all(drawn);
}

function choose(more, then) {
  choices = { ...choices, ...more };
  writeAddress("predict", state(), true);
  then();
}

async function submit() {
  writeAddress("predict", state(), isAsked);
  await analyse();
  const first = [byId("problem"), byId("faults"), byId("verdict")].find((part) => part.offsetParent);
  const { top } = first?.getBoundingClientRect() ?? {};
  if (top < 0 || top > innerHeight / 2) first.scrollIntoView();
}

function show(shown, isStep) {
  try {
    choices = { platform: shown.platform, free: shown.free };
    showState(shown);
  } catch (error) {
    restart();
    return clear(error);
  }
  if (!shown.example) own = state();
  writeAddress("predict", state(), isStep);
  if (shown.source || shown.maps) return analyse();
  restart();
  clear();
}

async function load() {
  const [examples, maps, sheets] = await Promise.all([ask("examples"), ask("maps"), ask("sheets").catch(() => [])]);
  listChoices(maps, examples);
  byId("example").addEventListener("change", ({ target }) => {
    const example = examples.find(({ title }) => title === target.value);
    show({ ...(example ? stateOf(example) : own), ...choices }, true);
  });
  return { examples, sheets };
}

export async function openKernel(asked) {
  const isFirst = !lists;
  try {
    lists = await (loading ??= load());
  } catch (error) {
    loading = null;
    return clear(error);
  }
  const now = fragmentOf("predict", state());
  if (Object.keys(asked).length) {
    if (isFirst || now !== fragmentOf("predict", asked)) show(asked, false);
  } else if (now === "#predict") {
    show(stateOf(lists.examples[0]), false);
  } else {
    // Someone quick has pasted already.
    writeAddress("predict", state(), false);
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  submit();
});
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  submit();
});
onChange(() => {
  const changed = state();
  restart();
  say("Changed. Analyse again, or press Ctrl+Enter.", true);
  writeAddress("predict", changed, isAsked);
  [own, isAsked] = [{ ...changed, example: "" }, false];
});
