// What `record` adds: the prompt, and the latest examples with a way to relabel each.

import { reconcile, spoken, write } from "./common.js";

const banner = document.getElementById("prompt");
const desk = document.getElementById("desk");
const list = desk.querySelector("ol");

async function relabel(number, label) {
  const request = { method: "POST", body: JSON.stringify({ number, label }) };
  const problem = await fetch("relabel", request).then(
    (response) => response.text(),
    () => "Not saved: there is no connection.",
  );
  write(document.getElementById("problem"), problem);
}

function showPrompt(prompt) {
  banner.hidden = !prompt;
  if (!prompt) return;
  banner.dataset.phase = prompt.phase;
  write(banner.querySelector("small"), prompt.heading);
  write(banner.querySelector("strong"), spoken(prompt.text));
  write(banner.querySelector(".note"), prompt.note);
  write(banner.querySelector(".count"), prompt.count ?? "");
  banner.querySelector("progress").value = prompt.progress;
}

function showExample(element, example, labels, colour) {
  const [name, when, button, select] = element.querySelectorAll("b, small, button, select");
  const choices = [null, "", ...(example.label ? labels : [])];
  if (!select.length) {
    const words = (label) => (label === null ? "Not saved" : `Saved as ${spoken(label || "idle")}`);
    select.append(...choices.map((label) => new Option(words(label))));
    select.onchange = () => {
      relabel(example.number, choices[select.selectedIndex]);
      select.blur();
    };
    button.onclick = () => relabel(example.number, "");
  }
  write(name, spoken(example.label || "idle"));
  name.style.color = colour(example.label);
  write(when, `${example.seconds.toFixed(1)} s, ${Math.round(example.age)} s ago`);
  button.disabled = example.saved_as === "";
  if (document.activeElement !== select) select.selectedIndex = choices.indexOf(example.saved_as);
}

export function showDesk(state, colour) {
  showPrompt(state?.prompt);
  desk.hidden = !state;
  if (!state) return;
  write(desk.querySelector("h2"), state.title);
  // A new example would push the one that is being aimed at from under the pointer.
  const isHeld = list.matches(":hover") && performance.now() - moved < 3000;
  const shown = new Set([...list.children].map((child) => child.dataset.key));
  const keyOf = (example) => `${state.session} ${example.number}`;
  const examples = state.examples.filter((example) => !isHeld || shown.has(keyOf(example)));
  reconcile(list, "example", examples, keyOf, (element, example) =>
    showExample(element, example, state.labels, colour),
  );
}

let moved = -Infinity;
list.onpointermove = () => (moved = performance.now());
