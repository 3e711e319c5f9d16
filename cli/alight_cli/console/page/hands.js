// Keyboard, touch and gamepad as four sticks: forward, turn, left and up, each from -1 to 1.

import { isForTheFocused } from "./controls.js";

const PERIOD_MS = 40;
const RELEASE_MS = 500; // The pause between two keys is no handing back.
const KEYS = {
  KeyW: [0, 1], ArrowUp: [0, 1], KeyS: [0, -1], ArrowDown: [0, -1],
  KeyA: [1, 1], ArrowLeft: [1, 1], KeyD: [1, -1], ArrowRight: [1, -1],
  KeyJ: [2, 1], KeyL: [2, -1], KeyR: [3, 1], KeyF: [3, -1],
};
const KEY_ORDERS = { Enter: "start", Space: "stop" };
// By the browser's standard mapping of gamepads.
const DEAD_MAN = 4;
const BUTTON_ORDERS = { 9: "start", 1: "stop", 0: "success", 2: "failure", 3: "repositioning" };

const deflection = (axis) => Math.sign(axis) * Math.min(Math.max(Math.abs(axis) - 0.1, 0) / 0.9, 1);

export class Hands {
  flies = false;
  #keys = new Set();
  #touches = new Map();
  #buttons = new Set();
  #padWasLetGo = false;
  #heldAt = null; // Null unless this page has taken over.

  // `to` has drive(sticks), release(), leave() and order(name).
  constructor(to, sticks) {
    this.to = to;
    this.sticks = sticks;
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
    const order = isEstop ? "estop" : KEY_ORDERS[event.code];
    // With a modifier down, some systems never report that a key has come up.
    if ((event.ctrlKey || event.metaKey || event.altKey) && !order?.endsWith("stop")) return this.drop();
    if (!order && !(event.code in KEYS)) return;
    event.preventDefault();
    if (event.repeat) return;
    if (order) return this.to.order(order);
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
    for (const name of [...this.#buttons].map((index) => !before.has(index) && BUTTON_ORDERS[index])) {
      if (name === "stop" || (name && document.hasFocus())) this.to.order(name);
    }
    if (!pad || !document.hasFocus()) return null;
    this.#padWasLetGo ||= !this.#buttons.has(DEAD_MAN);
    return this.#padWasLetGo && this.#buttons.has(DEAD_MAN) ? pad.axes.slice(0, 4) : null;
  }

  #stream() {
    const pad = this.#readPad();
    const axes = pad ?? this.sticks.flatMap((stick) => this.#touches.get(stick) ?? [0, 0]);
    const [left, forward, turn, up] = axes.map((axis) => -deflection(axis));
    const sticks = this.flies ? [forward, turn, left, up] : [forward, left, 0, 0];
    for (const [axis, sign] of [...this.#keys].map((code) => KEYS[code])) {
      if (axis < 2 || this.flies) sticks[axis] += sign;
    }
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
