// A swarm in its room, from an orbit.

import { placed } from "./view.js";

const TRAIL_FRAMES = 45;
const ARROW_SECONDS = 0.7;

export class Scene {
  #trails = new Map();
  #states = {};

  constructor(view, room) {
    [this.view, this.room] = [view, room];
    this.height = Math.min(this.room.height, 3); // Taller pillars would hide the drones.
    this.recentre();
  }

  recentre() {
    const [left, near, right, far] = this.room.bounds;
    const centre = [(left + right) / 2, (near + far) / 2, this.height / 2];
    const { clientWidth, clientHeight } = this.view.canvas;
    const span = (clientWidth > 1.3 * clientHeight ? 1.05 : 1.35) * Math.max(right - left, far - near);
    Object.assign(this.view, { orbits: true, yaw: -1.2, pitch: 0.6, centre, span });
  }

  hear(state, news) {
    this.#states = state["swarm/states"]?.poses ?? {};
    this.frame = state["swarm/states"]?.frame ?? this.frame;
    for (const [name, each] of Object.entries(news["swarm/states"]?.poses ?? {})) {
      this.#trails.set(name, [...(this.#trails.get(name) ?? []).slice(-TRAIL_FRAMES), each]);
    }
  }

  robotAt([x, y]) {
    const gapTo = ([column, row]) => Math.hypot(column - x, row - y);
    const gaps = Object.entries(this.#states).map(([name, state]) => [gapTo(this.view.project(state)), name]);
    return gaps.filter(([gap]) => gap < 28).sort((a, b) => a[0] - b[0])[0]?.[1];
  }

  draw({ statuses }, isPointing, picked) {
    const [view, [left, near, right, far]] = [this.view, this.room.bounds];
    view.grid(this.room.bounds);
    view.line([[left, near], [right, near], [right, far], [left, far]], "faint", { closed: true, width: 1 });
    const things = [
      ...this.room.prisms.map((prism) => [prism[0][0], () => this.#drawPrism(...prism)]),
      ...Object.entries(this.#states).map(([name, state]) => [
        state,
        () => this.#drawDrone(name, state, statuses?.[name] ?? {}, name === picked),
      ]),
    ];
    things.sort((a, b) => view.project(b[0])[2] - view.project(a[0])[2]).forEach(([, draw]) => draw());
  }

  #drawPrism(outline, bottom, top) {
    const [low, high] = [bottom, Math.max(bottom, Math.min(top, this.height))].map((z) => outline.map((at) => [...at, z]));
    outline.forEach((_, i) => {
      const j = (i + 1) % outline.length;
      this.view.line([low[i], low[j], high[j], high[i]], "faint", { fill: 0.12, alpha: 0 });
    });
    // One that goes on above is left open.
    const lid = top > this.height ? { dash: [2, 4] } : { fill: 0.2 };
    this.view.line(high, "faint", { closed: true, alpha: 0.5, width: 1, ...lid });
  }

  #drawDrone(name, [x, y, z, yaw], { driver, goal, proposed, command }, isPicked) {
    const [view, at] = [this.view, [x, y, z]];
    const ahead = ([forward, left, up], seconds) => [...placed([x, y, yaw], [seconds * forward, seconds * left]), z + seconds * up];
    view.line([at, [x, y, 0]], "faint", { width: 1, alpha: 0.35 });
    view.ring([x, y, 0], "faint", 2.5, { isFilled: true, alpha: 0.5 });
    view.line(this.#trails.get(name) ?? [], driver, { alpha: 0.45 });
    if (goal) {
      view.ring(goal, "goal", 5, { alpha: isPicked ? 1 : 0.6 });
      view.line([at, goal], "goal", { width: 1, alpha: isPicked ? 0.9 : 0.3, dash: [2, 5] });
    }
    if (isPicked) {
      if (proposed) view.line([at, ahead(proposed, ARROW_SECONDS)], "policy", { width: 7, alpha: 0.55 });
      if (command) view.line([at, ahead(command, ARROW_SECONDS)], "text");
      view.ring(at, "text", 12);
    }
    view.line([at, ahead([1, 0, 0], 14 / view.scale)], driver, { width: 3 });
    view.ring(at, driver, 6, { isFilled: true });
    if (isPicked || this.#trails.size <= 12) view.label(at, name);
  }
}
