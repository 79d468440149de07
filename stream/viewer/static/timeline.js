// The pose paper's Figure 6, live: a lane for each limb of each person, and for each detected action.

import { PARTS, reconcile, spoken, write } from "./common.js";

const LETTER = 0.036; // the share of a lane that one letter takes

function timelinesOf({ people, spans, activities }) {
  const acts = spans.filter((span) => span.parts);
  const tubes = spans.filter((span) => !span.parts);
  const inView = people.map((each) => each.person).sort((a, b) => a - b);
  const timelines = [...new Set([...inView, ...acts.map((span) => span.person)])].map((person) => ({
    title: `Person ${person}`,
    activity: activities[person],
    lanes: PARTS.map((name) => ({
      name,
      spans: acts.filter((span) => span.person === person && span.parts.includes(name)),
    })),
  }));
  const lanes = [...new Set(tubes.map((span) => span.label))]
    .sort()
    .map((name) => ({ name, spans: tubes.filter((span) => span.label === name) }));
  return lanes.length ? [...timelines, { title: "In the picture", lanes }] : timelines;
}

export function showTimelines(parent, panel, history, colour) {
  const share = (time) => Math.max(0, 1 - (panel.now - time) / history);
  const showSpan = (element, span) => {
    const [from, to] = [share(span.start), share(span.end ?? panel.now)];
    write(element, spoken(span.label));
    element.title = `${span.label}, ${Math.round(100 * span.score)}%`;
    const length = ((span.end ?? panel.now) - span.start) / history;
    element.classList.toggle("narrow", length < LETTER * Math.min(span.label.length, 5));
    Object.assign(element.style, {
      left: `${100 * from}%`,
      width: `${100 * (to - from)}%`,
      background: colour(span.label),
    });
  };
  const showLane = (element, { name, spans }) => {
    write(element.firstElementChild, spoken(name));
    reconcile(element.lastElementChild, "span", spans, (span) => span.id, showSpan);
  };
  reconcile(parent, "timeline", timelinesOf(panel), (each) => each.title, (element, timeline) => {
    write(element.querySelector("h2 span"), timeline.title);
    write(element.querySelector(".activity"), spoken(timeline.activity ?? ""));
    reconcile(element.querySelector(".lanes"), "lane", timeline.lanes, (lane) => lane.name, showLane);
  });
}
