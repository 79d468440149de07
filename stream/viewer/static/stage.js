// The picture or the bare skeletons, with limbs and boxes coloured and named by their actions.

import { PARTS, spoken } from "./common.js";

const [HEAD, NECK, PELVIS] = [0, 1, 3];
const LIMB_ROOTS = [4, 7, 10, 13]; // each is followed by its limb's other two joints
const IDLE = "#8794a8";
const DARK = "#0b0f16";

const middle = (a, b) => a && b && [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

export class Stage {
  #canvas;
  #pen;
  #bitmap = null;
  #view = null; // left, top, right, bottom of what bare skeletons have lately covered
  #tags = [];

  constructor(canvas) {
    this.#canvas = canvas;
    this.#pen = canvas.getContext("2d");
  }

  draw(panel, { picture, mirror }, colour) {
    const canvas = this.#canvas;
    canvas.width = canvas.clientWidth * devicePixelRatio; // which also clears it
    canvas.height = canvas.clientHeight * devicePixelRatio;
    this.#pen.lineCap = this.#pen.lineJoin = "round";
    if (panel.bitmap) {
      this.#bitmap?.close();
      this.#bitmap = panel.bitmap;
    }
    const inPixels = panel.size && (picture || panel.people.every((person) => person.pixels));
    const view = inPixels ? [0, 0, ...panel.size] : this.#follow(panel.people);
    if (!view) return;

    const [left, top, right, bottom] = view;
    const scale = Math.min(canvas.width / (right - left), canvas.height / (bottom - top));
    // Only places are mirrored, so text reads the right way and sides keep their names.
    const across = mirror ? -scale : scale;
    const place = (point) =>
      point && [
        canvas.width / 2 + (point[0] - (left + right) / 2) * across,
        canvas.height / 2 + (point[1] - (top + bottom) / 2) * scale,
      ];
    if (panel.size && picture && this.#bitmap) {
      this.#pen.setTransform(across, 0, 0, scale, ...place([0, 0]));
      this.#pen.drawImage(this.#bitmap, 0, 0, ...panel.size);
      this.#pen.resetTransform();
    }

    const open = panel.spans.filter((span) => span.end === null);
    const tags = [];
    for (const { person, joints, pixels } of panel.people) {
      const points = (inPixels ? pixels : joints)?.map(place);
      const own = open.filter((span) => span.person === person);
      if (points) tags.push(...this.#figure(points, own, colour, panel.people[1] && `${person}`));
    }
    for (const span of inPixels ? open.filter((each) => each.box) : []) {
      tags.push(this.#tube(span, place, colour(span.label)));
    }
    this.#tags = [];
    tags.forEach((tag) => this.#tag(tag));
  }

  /** Poses come in any unit. The view widens at once to hold them, and closes in slowly. */
  #follow(people) {
    const points = people.flatMap((person) => person.joints).filter(Boolean);
    const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
    const box = [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
    const margin = 0.13 * Math.max(box[2] - box[0], box[3] - box[1]);
    if (!(margin > 0)) return this.#view;
    const wanted = box.map((edge, side) => edge + (side < 2 ? -margin : margin));
    const isLost = this.#view?.some((edge, side) => Math.abs(edge - wanted[side]) > 20 * margin);
    this.#view = (isLost || !this.#view ? wanted : this.#view).map((edge, side) => {
      const isOutside = side < 2 ? wanted[side] < edge : wanted[side] > edge;
      return edge + (wanted[side] - edge) * (isOutside ? 0.25 : 0.01);
    });
    return this.#view;
  }

  #figure(points, spans, colour, name) {
    const pen = this.#pen;
    const [leftShoulder, rightShoulder, leftHip, rightHip] = LIMB_ROOTS.map((root) => points[root]);
    const neck = middle(leftShoulder, rightShoulder) ?? points[NECK];
    const pelvis = middle(leftHip, rightHip) ?? points[PELVIS];
    const bones = LIMB_ROOTS.flatMap((root) => [root, root + 1]).map((j) => points.slice(j, j + 2));
    const longest = Math.max(...bones.map(([a, b]) => (a && b ? Math.hypot(a[0] - b[0], a[1] - b[1]) : 0)));
    const width = clamp(longest / 6.5, 3, this.#canvas.height / 30);

    const trunk = [[leftShoulder, rightShoulder], [leftHip, rightHip], [points[HEAD], neck, pelvis]];
    for (const [style, thickness] of [[DARK, 1.4 * width], [IDLE, width]]) {
      trunk.forEach((chain) => this.#stroke(chain, style, thickness));
      this.#stroke([points[HEAD], points[HEAD]], style, thickness + 2 * width);
    }
    const tags = new Map();
    PARTS.forEach((part, limb) => {
      const chain = points.slice(LIMB_ROOTS[limb], LIMB_ROOTS[limb] + 3);
      const span = spans.findLast((each) => each.parts.includes(part));
      const [style, thickness] = span ? [colour(span.label), 1.35 * width] : [IDLE, width];
      this.#stroke(chain, DARK, thickness + 0.4 * width);
      this.#stroke(chain, style, thickness);
      const at = chain[1] ?? chain[0] ?? chain[2];
      if (span && at && !tags.has(span)) {
        const side = Math.sign((chain[0] ?? at)[0] - (neck ?? pelvis ?? at)[0]) || 1;
        const xs = chain.filter(Boolean).map(([x]) => side * x);
        const x = side * (Math.max(...xs) + 1.5 * width);
        tags.set(span, { text: spoken(span.label), style, x, y: at[1], side });
      }
    });
    if (name && points[HEAD]) {
      pen.font = `700 ${2 * width}px system-ui, sans-serif`;
      [pen.textAlign, pen.textBaseline, pen.fillStyle] = ["center", "middle", DARK];
      pen.fillText(name, ...points[HEAD]);
    }
    return tags.values();
  }

  #tube(span, place, style) {
    const width = this.#canvas.height / 110;
    const corners = ([x, y, w, h]) =>
      [[x, y], [x + w, y], [x + w, y + h], [x, y + h], [x, y]].map(place);
    span.part_boxes.forEach((part) => this.#stroke(corners(part), style, width / 3));
    const outline = corners(span.box);
    this.#stroke(outline, DARK, 1.6 * width);
    this.#stroke(outline, style, width);
    const text = `${spoken(span.label)} ${Math.round(100 * span.score)}%`;
    const x = Math.min(outline[0][0], outline[1][0]);
    return { text, style, x, y: outline[0][1] - 5 * width, side: 1 };
  }

  #stroke(chain, style, width) {
    const pen = this.#pen;
    pen.beginPath();
    chain.slice(1).forEach((to, index) => {
      if (!to || !chain[index]) return;
      pen.moveTo(...chain[index]);
      pen.lineTo(to[0] + 0.01, to[1]); // a line of no length would not be drawn
    });
    [pen.strokeStyle, pen.lineWidth] = [style, width];
    pen.stroke();
  }

  /** A name to one `side` of a point, within the canvas and below any that it would cover. */
  #tag({ text, style, x, y, side }) {
    const [pen, canvas] = [this.#pen, this.#canvas];
    const size = Math.min(canvas.height, canvas.width) / 17;
    pen.font = `700 ${size}px system-ui, sans-serif`;
    const [w, h] = [Math.min(pen.measureText(text).width + size, canvas.width), 1.5 * size];
    const left = clamp(side < 0 ? x - w : x, 0, canvas.width - w);
    let top = clamp(y - h / 2, 0, canvas.height - h);
    for (const other of this.#tags.toSorted((a, b) => a.top - b.top)) {
      const meets = left < other.left + other.w && other.left < left + w;
      if (meets && Math.abs(other.top - top) < h) top = other.top + 1.1 * h;
    }
    this.#tags.push({ left, top, w });
    pen.beginPath();
    pen.roundRect(left, top, w, h, size / 3);
    pen.fillStyle = style;
    pen.fill();
    [pen.textAlign, pen.textBaseline, pen.fillStyle] = ["center", "middle", DARK];
    pen.fillText(text, left + w / 2, top + 0.53 * h, w - size / 2);
  }
}
