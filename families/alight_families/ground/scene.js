// A ground robot from above, in the frame of its pilot's status.

import { placed } from "./view.js";

const ARC_SECONDS = 1.5;
const MOST_TRAIL = 1500;
const REMEMBERED_SCANS = 25;

function arc(pose, [speed, turnRate]) {
  const [points, step] = [[[0, 0]], ARC_SECONDS / 15];
  for (let i = 0; i < 15; i++) points.push(placed([...points[i], turnRate * step * (i + 0.5)], [speed * step, 0]));
  return points.map((point) => placed(pose, point));
}

export class Scene {
  #trail = [];
  #scans = [];
  #picture = new Image();
  #origin = [0, 0, 0];
  #frame = null;
  #scannedAt = 0;

  constructor(view, scene) {
    [this.view, this.scene] = [view, scene];
    view.span = Math.max(5.5, 30 * Math.max(...scene.footprint.flat()));
    if (scene.map) this.#picture.src = scene.map.url;
  }

  hear(state, news) {
    if (news.map) this.#picture.src = news.map.url;
    const status = state.statuses?.[""];
    if (!status || !state.odom) return;
    if (status.frame !== this.#frame || news.statuses?.[""].pose_jumped) [this.#trail, this.#scans] = [[], []];
    [this.#frame, this.#origin] = [status.frame, status.odom_origin];
    this.pose = [...placed(this.#origin, state.odom), this.#origin[2] + state.odom[2]];
    const last = this.#trail.at(-1)?.at;
    if (!last || Math.hypot(last[0] - this.pose[0], last[1] - this.pose[1]) > 0.04) {
      this.#trail = [...this.#trail.slice(-MOST_TRAIL), { at: this.pose.slice(0, 2), driver: status.driver }];
    }
    if (news.scan && news.time - this.#scannedAt > 1) {
      this.#scannedAt = news.time;
      this.#scans = [...this.#scans.slice(-REMEMBERED_SCANS), news.scan.map((point) => placed(this.#origin, point))];
    }
  }

  draw({ statuses, scan, route, map = this.scene.map }, isPointing) {
    const [{ view, pose }, status] = [this, statuses?.[""]];
    if (pose && !view.wasMoved && !isPointing) view.centre = [pose[0], pose[1], 0];
    view.grid();
    if (map && this.#frame !== "odom") this.#drawMap(map);
    else this.#scans.forEach((points) => view.dots(points, "faint", 2, 0.2));
    if (!pose) return;
    this.#drawTrail();
    if (route) view.line(route, "goal", { alpha: 0.8, dash: [2, 6] });
    if (scan) view.dots(scan.map((point) => placed(this.#origin, point)), "scan", 3);
    if (status?.goal) [4, 11].forEach((radius) => view.ring(status.goal, "goal", radius));
    const [outline, driver] = [this.scene.footprint, status?.driver];
    view.line(outline.map((point) => placed(pose, point)), driver, { closed: true, fill: 0.35 });
    view.line([pose.slice(0, 2), placed(pose, [Math.max(...outline.map(([x]) => x)), 0])], driver, { width: 3 });
    if (status?.proposed) view.line(arc(pose, status.proposed), "policy", { width: 7, alpha: 0.55 });
    if (status?.command) view.line(arc(pose, status.command), "text");
  }

  #drawTrail() {
    let start = 0;
    this.#trail.forEach(({ driver }, index, trail) => {
      if (trail[index + 1]?.driver === driver) return;
      this.view.line(trail.slice(start, index + 1).map(({ at }) => at), driver, { alpha: 0.55 });
      start = index;
    });
  }

  #drawMap({ origin, resolution }) {
    const { pen, scale } = this.view;
    if (!this.#picture.naturalWidth) return;
    pen.save();
    pen.translate(...this.view.project(origin.slice(0, 2)).slice(0, 2));
    pen.scale(scale * resolution, -scale * resolution);
    pen.rotate(origin[2]);
    [pen.globalAlpha, pen.imageSmoothingEnabled] = [1, scale * resolution < 1];
    pen.drawImage(this.#picture, 0, 0);
    pen.restore();
  }
}
