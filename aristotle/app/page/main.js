import { openDatabase } from "./database.js";
import { byId } from "./dom.js";
import { openKernel } from "./kernel.js";

const VIEWS = { predict: openKernel, database: openDatabase };

function route() {
  const current = location.hash === "#database" ? "database" : "predict";
  for (const name of Object.keys(VIEWS)) {
    byId(`${name}-view`).hidden = name !== current;
    document.querySelector(`nav a[href="#${name}"]`).setAttribute("aria-current", name === current ? "page" : "false");
  }
  VIEWS[current]();
}

addEventListener("hashchange", route);
route();
