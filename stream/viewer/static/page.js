// Asks for the state, draws it, and asks again.

import { palette, reconcile, spoken, write } from "./common.js";
import { showDesk } from "./desk.js";
import { Stage } from "./stage.js";
import { showTimelines } from "./timeline.js";

const SHORTEST_TURN = 25; // ms
const PATIENCE = 4000; // ms; the server answers within a second
const RETRY = 500; // ms
const STATES = {
  starting: "Waiting for frames…",
  silent: "No frames are coming",
  stuck: "The recogniser is stuck",
  ended: "The stream has ended",
};

const stages = new WeakMap();
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function showLink(text, cut) {
  write(document.getElementById("link"), text);
  document.body.classList.toggle("cut", cut);
}

function showPanel(element, panel, history, colour) {
  const part = (selector) => element.querySelector(selector);
  if (!stages.has(element)) {
    stages.set(element, new Stage(part("canvas")));
    part(".mirror").checked = panel.mirror;
  }
  const options = { picture: part(".picture").checked, mirror: part(".mirror").checked };
  stages.get(element).draw(panel, options, colour);
  part(".picture").parentElement.hidden = !panel.size;

  const doing = new Set(panel.spans.filter((span) => span.end === null).map((span) => span.label));
  reconcile(part(".doing"), "word", [...doing], String, (word, label) => {
    write(word, spoken(label));
    word.style.color = colour(label);
  });
  showTimelines(part(".timelines"), panel, history, colour);
  write(part(".axis span"), `${history} s ago`);

  const { state, rate, dropped, recognisers } = panel.health;
  write(part(".source"), panel.source);
  write(part(".state"), STATES[state] ?? "");
  write(part(".rate"), Math.round(rate));
  write(part(".lag"), Math.ceil(1000 * Math.max(0, ...recognisers.map((each) => each.lag))));
  part(".lag").parentElement.hidden = part(".doing").hidden = !recognisers.length;
  write(part(".dropped"), dropped + Math.max(0, ...recognisers.map((each) => each.dropped)));
}

async function fetchState(after) {
  const response = await fetch(`state?after=${after}`, { signal: AbortSignal.timeout(PATIENCE) });
  if (!response.ok) throw new Error(response.statusText);
  const state = await response.json();
  for (const panel of state.panels.filter((each) => each.picture)) {
    const jpeg = Uint8Array.from(atob(panel.picture), (letter) => letter.charCodeAt(0));
    panel.bitmap = await createImageBitmap(new Blob([jpeg]));
  }
  return state;
}

for (let version = 0, over = false; ; ) {
  const turn = sleep(document.hidden ? 1000 : SHORTEST_TURN);
  const state = await fetchState(version).catch(() => null);
  over = state?.over ?? over;
  version = state?.version ?? 0;
  if (state) {
    const colour = palette(state.labels);
    reconcile(document.getElementById("panels"), "panel", state.panels, (p) => p.source, (element, panel) =>
      showPanel(element, panel, state.history, colour),
    );
    showDesk(state.desk, colour);
  }
  if (over) showLink("The run is over", true);
  else showLink(state ? "Live" : "No connection. Trying again…", !state);
  await (state ? turn : sleep(RETRY));
}
