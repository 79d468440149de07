// What the parts of the page share. Users' text reaches it only as textContent or canvas text.

export const PARTS = ["left_arm", "right_arm", "left_leg", "right_leg"];

// Okabe and Ito's colours, which stay apart in colour blindness; the blue is lightened for a dark
// page. Past seven actions they repeat, so an action is always named as well.
const PALETTE = ["#e69f00", "#56b4e9", "#f0e442", "#cc79a7", "#00b386", "#f0702a", "#8f9bff"];

/** A function from a label to its colour, given the labels in order of first appearance. */
export function palette(labels) {
  return (label) => PALETTE[labels.indexOf(label) % PALETTE.length] ?? "#f2f5fa";
}

export const spoken = (label) => label.replaceAll("_", " ");

export function write(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

/** Give `parent` one copy of a template for each item, in order, keeping those that it has. */
export function reconcile(parent, template, items, keyOf, update) {
  const keys = items.map((item) => String(keyOf(item)));
  const kept = new Map();
  for (const child of [...parent.children]) {
    if (keys.includes(child.dataset.key)) kept.set(child.dataset.key, child);
    else child.remove();
  }
  items.forEach((item, index) => {
    const child =
      kept.get(keys[index]) ??
      document.importNode(document.getElementById(template).content.firstElementChild, true);
    child.dataset.key = keys[index];
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
    update(child, item);
  });
}
