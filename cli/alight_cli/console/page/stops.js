// Requests to stop. Each is repeated until the robot's side has confirmed it: by this tab, also after a reload,
// and by any other of the browser on the same run of the console, in case this one is closed.

const REPEAT_MS = 250;
const FETCH_EVERY_MS = 500; // A browser opens six connections to a host, and queues any more.
const FETCH_PATIENCE_MS = 2000;
const USUAL_WAIT_MS = 400;
const STORED_AS = "unconfirmed stops";

// Storage may be forbidden or full, and that must not keep a stop from being sent.
function withStorage(use) {
  try {
    return use(sessionStorage, localStorage);
  } catch {
    return null;
  }
}

export class Stops {
  #requests = withStorage((storage) => [...JSON.parse(storage.getItem(STORED_AS))]) ?? [];
  #fetchedAt = -Infinity;
  #waitingSince = null;

  constructor(link, tell) {
    [this.link, this.tell] = [link, tell];
    setInterval(() => this.#repeat(), REPEAT_MS);
    addEventListener("beforeunload", (event) => this.#requests.length && event.preventDefault());
    addEventListener("pagehide", () => this.#requests.forEach((request) => this.#fetch(request)));
  }

  // The [kind, robot] of all that has taken longer than usual, whichever page requested it.
  get unconfirmed() {
    const { isAlive, state } = this.link;
    const told = (isAlive && state.unconfirmed) || [];
    const all = told.length ? told : this.#requests.map((request) => [request.do, request.robot]);
    this.#waitingSince = all.length ? (this.#waitingSince ?? performance.now()) : null;
    return !isAlive || performance.now() - this.#waitingSince > USUAL_WAIT_MS ? all : [];
  }

  press(kind, robot) {
    const id = crypto.getRandomValues(new Uint32Array(3)).join("-");
    const request = { do: kind, robot, id, run: this.link.run, pressed: this.link.now };
    if (!this.link.send(request)) this.#fetch(request);
    this.#keep([...this.#requests.filter((each) => each.do !== kind || each.robot !== robot), request]);
    withStorage((_, shared) => shared.setItem(`${STORED_AS} ${kind} ${robot}`, JSON.stringify(request)));
  }

  // `settled` has a remark, or none, by the id of each request that is done with.
  settle(settled) {
    for (const { id } of this.#requests) if (settled[id]) this.tell(settled[id]);
    this.#keep(this.#requests.filter(({ id }) => !(id in settled)));
  }

  #keep(requests) {
    this.#requests = requests;
    withStorage((storage) => storage.setItem(STORED_AS, JSON.stringify(requests)));
  }

  // What was meant for another run may have been for another robot.
  #adopt(shared) {
    for (const key of Object.keys(shared).filter((each) => each.startsWith(STORED_AS))) {
      const request = JSON.parse(shared.getItem(key));
      if (request.run !== this.link.run || request.id in this.link.state.settled) shared.removeItem(key);
      else if (!this.#requests.some(({ id }) => id === request.id)) this.#keep([...this.#requests, request]);
    }
  }

  #repeat() {
    if (this.link.isAlive) withStorage((_, shared) => this.#adopt(shared));
    const isFetchDue = performance.now() - this.#fetchedAt >= FETCH_EVERY_MS;
    for (const request of this.#requests) {
      this.link.send(request);
      if (isFetchDue) this.#fetch(request);
    }
  }

  // A socket may look open and lead nowhere, and a browser is slow to open one after failures.
  #fetch(request) {
    this.#fetchedAt = performance.now();
    const headers = { "Alight-Request": JSON.stringify(request) };
    fetch("halt", { headers, cache: "no-store", keepalive: true, signal: AbortSignal.timeout?.(FETCH_PATIENCE_MS) }).catch(() => {});
  }
}
