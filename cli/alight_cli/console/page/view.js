// A canvas that shows the world in metres: from above, or from an orbit. Drag, pinch and scroll move it.

const styles = getComputedStyle(document.documentElement);
export const colour = (name) => styles.getPropertyValue(`--${name}`) || styles.getPropertyValue("--stopped");

// A point in the frame of a pose, in the frame that the pose is in.
export const placed = ([x, y, yaw], [ahead, left]) => [
  x + ahead * Math.cos(yaw) - left * Math.sin(yaw),
  y + ahead * Math.sin(yaw) + left * Math.cos(yaw),
];

export function fit(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const size = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.lineJoin = pen.lineCap = "round";
  return [pen, width, height];
}

export class View {
  #pointers = new Map();
  #dragged = 0;

  constructor(canvas, onClick) {
    this.canvas = canvas;
    this.reset();
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#dragged = this.#pointers.size ? Infinity : 0;
      this.#pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    };
    canvas.onpointermove = (event) => this.#pointers.has(event.pointerId) && this.#drag(event);
    canvas.onpointercancel = (event) => this.#pointers.delete(event.pointerId);
    canvas.onpointerup = (event) => {
      const wasDown = this.#pointers.delete(event.pointerId);
      if (wasDown && this.#dragged < 8 && !event.button) onClick([event.offsetX, event.offsetY]);
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.#zoom(Math.exp(event.deltaY / 600));
    };
  }

  // `span` is the metres across the shorter side.
  reset() {
    Object.assign(this, { centre: [0, 0, 0], span: 6, yaw: 0, pitch: Math.PI / 2, orbits: false, wasMoved: false });
  }

  begin() {
    [this.pen, this.width, this.height] = fit(this.canvas);
    this.scale = Math.min(this.width, this.height) / this.span;
  }

  // Pixels, and the depth behind the centre.
  project([x, y, z = 0]) {
    const [dx, dy, dz] = [x - this.centre[0], y - this.centre[1], z - this.centre[2]];
    const [cos, sin] = [Math.cos(this.yaw), Math.sin(this.yaw)];
    const [across, away] = [dx * cos + dy * sin, dy * cos - dx * sin];
    const up = away * Math.sin(this.pitch) + dz * Math.cos(this.pitch);
    return [this.width / 2 + across * this.scale, this.height / 2 - up * this.scale, away];
  }

  onFloor([column, row]) {
    const [across, up] = [(column - this.width / 2) / this.scale, (this.height / 2 - row) / this.scale];
    const away = (up + this.centre[2] * Math.cos(this.pitch)) / Math.sin(this.pitch);
    const [cos, sin] = [Math.cos(this.yaw), Math.sin(this.yaw)];
    return [this.centre[0] + across * cos - away * sin, this.centre[1] + across * sin + away * cos];
  }

  line(points, name, style = {}) {
    this.pen.beginPath();
    for (const point of points) this.pen.lineTo(...this.project(point).slice(0, 2));
    if (style.closed) this.pen.closePath();
    this.#paint(name, style);
  }

  dots(points, name, size, alpha = 1) {
    [this.pen.fillStyle, this.pen.globalAlpha] = [colour(name), alpha];
    for (const point of points) {
      const [x, y] = this.project(point);
      this.pen.fillRect(x - size / 2, y - size / 2, size, size);
    }
  }

  ring(point, name, radius, { isFilled = false, alpha = 1 } = {}) {
    this.pen.beginPath();
    this.pen.arc(...this.project(point).slice(0, 2), radius, 0, 2 * Math.PI);
    this.#paint(name, isFilled ? { fill: alpha, alpha: 0 } : { alpha });
  }

  label(point, text) {
    const [x, y] = this.project(point);
    Object.assign(this.pen, { globalAlpha: 1, fillStyle: colour("text"), font: "12px system-ui" });
    this.pen.fillText(text, x + 11, y - 8);
  }

  // Over those bounds, or else over all that is seen from above.
  grid([left, near, right, far] = [...this.onFloor([0, this.height]), ...this.onFloor([this.width, 0])], finest = 1) {
    const step = finest * 10 ** Math.max(0, Math.ceil(Math.log10((right - left) / finest / 80)));
    const faint = { width: 1, alpha: 0.45 };
    for (let x = Math.ceil(left / step) * step; x <= right; x += step) this.line([[x, near], [x, far]], "line", faint);
    for (let y = Math.ceil(near / step) * step; y <= far; y += step) this.line([[left, y], [right, y]], "line", faint);
  }

  #paint(name, { width = 2, alpha = 1, fill = 0, dash = [] }) {
    const pen = Object.assign(this.pen, { fillStyle: colour(name), strokeStyle: colour(name), globalAlpha: fill });
    if (fill) pen.fill();
    Object.assign(pen, { globalAlpha: alpha, lineWidth: width }).setLineDash(dash);
    if (alpha) pen.stroke();
  }

  #zoom(factor) {
    this.span = Math.max(1, Math.min(this.span * factor, 300));
  }

  #drag(event) {
    const [before, now] = [this.#pointers.get(event.pointerId), [event.offsetX, event.offsetY]];
    const other = [...this.#pointers].find(([id]) => id !== event.pointerId)?.[1];
    const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    this.#pointers.set(event.pointerId, now);
    this.#dragged += apart(before, now);
    if (other) return this.#zoom((apart(before, other) + 1) / (apart(now, other) + 1));
    if (this.#dragged < 8) return;
    this.wasMoved = true;
    if (this.orbits) {
      this.yaw -= (now[0] - before[0]) / 200;
      this.pitch = Math.max(0.2, Math.min(this.pitch + (now[1] - before[1]) / 200, Math.PI / 2));
    } else {
      const [from, to] = [this.onFloor(before), this.onFloor(now)];
      this.centre = [this.centre[0] + from[0] - to[0], this.centre[1] + from[1] - to[1], 0];
    }
  }
}
