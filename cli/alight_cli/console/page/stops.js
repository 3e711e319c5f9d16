// Orders to stop. Each is kept, also through a reload, and repeated until the robot's side has confirmed it.

const REPEAT_MS = 250;
const REQUEST_EVERY_MS = 500; // A browser opens six connections to a host, and queues any more.
const REQUEST_PATIENCE_MS = 2000;
const USUAL_WAIT_MS = 400;
const STORED_AS = "unconfirmed stops";

// Storage may be forbidden or full, and that must not keep a stop from being sent.
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

export class Stops {
  #orders = withStorage((storage) => [...JSON.parse(storage.getItem(STORED_AS))]) ?? [];
  #requestedAt = -Infinity;
  #waitingSince = null;

  constructor(link, tell) {
    [this.link, this.tell] = [link, tell];
    setInterval(() => this.#repeat(), REPEAT_MS);
    addEventListener("pagehide", () => this.#orders.forEach((order) => this.#request(order)));
  }

  // The [kind, robot] of all that has taken longer than usual, whichever page ordered it.
  get unconfirmed() {
    const { isAlive, state } = this.link;
    const told = (isAlive && state.unconfirmed) || [];
    const all = told.length ? told : this.#orders.map((order) => [order.do, order.robot]);
    this.#waitingSince = all.length ? (this.#waitingSince ?? performance.now()) : null;
    return !isAlive || performance.now() - this.#waitingSince > USUAL_WAIT_MS ? all : [];
  }

  press(kind, robot) {
    const id = crypto.getRandomValues(new Uint32Array(3)).join("-");
    const order = { do: kind, robot, id, run: this.link.run, pressed: this.link.now };
    if (!this.link.send(order)) this.#request(order);
    this.#keep([...this.#orders.filter((each) => each.do !== kind || each.robot !== robot), order]);
  }

  // `settled` has a remark, or none, by the id of each order that is done with.
  settle(settled) {
    for (const { id } of this.#orders) if (settled[id]) this.tell(settled[id]);
    this.#keep(this.#orders.filter(({ id }) => !(id in settled)));
  }

  #keep(orders) {
    this.#orders = orders;
    withStorage((storage) => storage.setItem(STORED_AS, JSON.stringify(orders)));
  }

  #repeat() {
    const isRequestDue = performance.now() - this.#requestedAt >= REQUEST_EVERY_MS;
    for (const order of this.#orders) {
      this.link.send(order);
      if (isRequestDue) this.#request(order);
    }
  }

  // A socket may look open and lead nowhere, and a browser is slow to open one after failures.
  #request(order) {
    this.#requestedAt = performance.now();
    const headers = { "Alight-Order": JSON.stringify(order) };
    fetch("halt", { headers, cache: "no-store", keepalive: true, signal: AbortSignal.timeout?.(REQUEST_PATIENCE_MS) }).catch(() => {});
  }
}
