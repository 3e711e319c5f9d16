// Keyboard, touch and gamepad as the axes of the family's TeleopMap, each from -1 to 1.

import { isForTheFocused } from "./controls.js";

const PERIOD_MS = 40;
const RELEASE_MS = 500; // The pause between two keys is no handing back.
const COMMAND = ["forward", "turn", "left", "up"];
const STICKS = ["left_x", "left_y", "right_x", "right_y"];
const KEYS = {
  KeyW: ["forward", 1], ArrowUp: ["forward", 1], KeyS: ["forward", -1], ArrowDown: ["forward", -1],
  KeyA: ["turn", 1], ArrowLeft: ["turn", 1], KeyD: ["turn", -1], ArrowRight: ["turn", -1],
  KeyJ: ["left", 1], KeyL: ["left", -1], KeyR: ["up", 1], KeyF: ["up", -1],
};
const KEY_REQUESTS = { Enter: "start", Space: "stop" };
// By the browser's standard mapping of gamepads.
const DEAD_MAN = 4;
const BUTTON_REQUESTS = { 9: "start", 1: "stop", 0: "success", 2: "failure", 3: "repositioning" };

const deflection = (axis) => Math.sign(axis) * Math.min(Math.max(Math.abs(axis) - 0.1, 0) / 0.9, 1);

export class Teleop {
  axes = [];
  #keys = new Set();
  #touches = new Map();
  #buttons = new Set();
  #padWasLetGo = false;
  #heldAt = null; // Null unless this page has taken over.

  // `to` has drive(sticks), release(), leave() and request(name).
  constructor(to, sticks) {
    [this.to, this.sticks] = [to, sticks];
    addEventListener("keydown", (event) => this.#press(event));
    addEventListener("keyup", (event) => this.#keys.delete(event.code) && this.#stream());
    for (const name of ["blur", "pagehide", "contextmenu", "gamepaddisconnected"]) {
      addEventListener(name, () => this.drop());
    }
    document.addEventListener("visibilitychange", () => this.drop());
    sticks.forEach((stick) => this.#watch(stick));
    setInterval(() => this.#stream(), PERIOD_MS);
  }

  // Stops the robot without handing it back. Whatever is held must be pressed anew.
  drop() {
    this.#keys.clear();
    this.sticks.forEach((stick) => this.#move(stick, null));
    this.#padWasLetGo = false;
    if (this.#heldAt !== null) this.to.leave();
    this.#heldAt = null;
  }

  #press(event) {
    // By its place or by its letter, whatever has the focus and whatever else is down.
    const isEstop = event.code === "KeyX" || event.key?.toLowerCase() === "x";
    if (!isEstop && isForTheFocused(event)) return;
    const request = isEstop ? "estop" : KEY_REQUESTS[event.code];
    // With a modifier down, some systems never report that a key has come up.
    if ((event.ctrlKey || event.metaKey || event.altKey) && !request?.endsWith("stop")) return this.drop();
    if (!request && !(event.code in KEYS)) return;
    event.preventDefault();
    if (event.repeat) return;
    if (request) return this.to.request(request);
    this.#keys.add(event.code);
    this.#stream();
  }

  #watch(stick) {
    const follow = (event) => {
      const { left, top, width } = stick.getBoundingClientRect();
      const [x, y] = [event.clientX - left, event.clientY - top].map((at) => (2 * at) / width - 1);
      this.#move(stick, [x, y].map((each) => each / Math.max(Math.hypot(x, y), 0.7)));
      this.#stream();
    };
    stick.onpointerdown = (event) => {
      stick.setPointerCapture(event.pointerId);
      follow(event);
    };
    stick.onpointermove = (event) => this.#touches.has(stick) && follow(event);
    stick.onpointerup = () => {
      this.#move(stick, null);
      this.#stream();
    };
    stick.onpointercancel = () => this.drop();
    // A long touch would open a menu.
    stick.oncontextmenu = (event) => {
      event.preventDefault();
      event.stopPropagation();
    };
  }

  #move(stick, offset) {
    if (offset) this.#touches.set(stick, offset);
    else this.#touches.delete(stick);
    stick.classList.toggle("held", Boolean(offset));
    stick.firstElementChild.style.translate = offset ? `${offset[0] * 38}px ${offset[1] * 38}px` : "";
  }

  // The two sticks' x and y, while the dead-man button is held.
  #readPad() {
    const pad = [...(navigator.getGamepads?.() ?? [])].find((each) => each?.mapping === "standard");
    const before = this.#buttons;
    this.#buttons = new Set(pad?.buttons.flatMap((button, index) => (button.pressed ? [index] : [])));
    for (const name of [...this.#buttons].map((index) => !before.has(index) && BUTTON_REQUESTS[index])) {
      if (name === "stop" || (name && document.hasFocus())) this.to.request(name);
    }
    if (!pad || !document.hasFocus()) return null;
    this.#padWasLetGo ||= !this.#buttons.has(DEAD_MAN);
    return this.#padWasLetGo && this.#buttons.has(DEAD_MAN) ? pad.axes.slice(0, 4) : null;
  }

  #stream() {
    const pad = this.#readPad();
    const pushed = pad ?? this.sticks.flatMap((stick) => this.#touches.get(stick) ?? [0, 0]);
    const shares = new Map(this.axes.map(({ name, stick }) => [name, -deflection(pushed[STICKS.indexOf(stick)])]));
    for (const [name, sign] of [...this.#keys].map((code) => KEYS[code])) {
      if (shares.has(name)) shares.set(name, shares.get(name) + sign);
    }
    const sticks = COMMAND.map((name) => shares.get(name) ?? 0);
    const now = performance.now();
    const isHeld = pad || this.#keys.size || this.#touches.size;
    if (sticks.some(Boolean) || (isHeld && this.#heldAt !== null)) this.#heldAt = now;
    if (this.#heldAt === null) return;
    if (now - this.#heldAt < RELEASE_MS) {
      this.to.drive(sticks.map((each) => Math.max(-1, Math.min(each, 1))));
    } else {
      this.#heldAt = null;
      this.to.release();
    }
  }
}
