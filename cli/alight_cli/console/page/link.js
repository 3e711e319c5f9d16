// The WebSocket to the console's node, which sends only what has changed.

const SILENT_AFTER_MS = 1000;
const DEAD_AFTER_MS = 4000;

// One may stand still while the device sleeps, and the other may be set back.
const clocks = () => [performance.now() / 1000, Date.now() / 1000];

export class Link {
  state = {};
  run; // Tells one start of the console from another.
  #socket;
  #heardAt = -Infinity;
  #openedAt;
  #leads = []; // Of the console's clock over each of the page's, in seconds.

  constructor(onFrame) {
    this.onFrame = onFrame;
    this.#open();
    setInterval(() => this.#revive(), SILENT_AFTER_MS);
  }

  get isAlive() {
    return this.#socket.readyState === WebSocket.OPEN && performance.now() - this.#heardAt < SILENT_AFTER_MS;
  }

  // By the console's clock, also while the link is down.
  get now() {
    return this.run && Math.max(...clocks().map((time, i) => time + this.#leads[i]));
  }

  // Returns whether it is likely to arrive. If it arrives late, it is obeyed only if it stops.
  send(request) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify({ ...request, seen: this.state.time }));
    return this.isAlive;
  }

  // A socket whose other end has gone may look open for minutes.
  #revive() {
    const isSilent = performance.now() - Math.max(this.#heardAt, this.#openedAt) > DEAD_AFTER_MS;
    if (!isSilent && this.#socket.readyState !== WebSocket.CLOSED) return;
    this.#socket.close();
    this.#open();
  }

  #open() {
    const address = new URL("socket", location.href);
    address.protocol = address.protocol.replace("http", "ws");
    const socket = (this.#socket = new WebSocket(address));
    this.#openedAt = performance.now();
    socket.onopen = () => (this.state = {});
    socket.onmessage = ({ data }) => {
      if (socket !== this.#socket) return;
      socket.send("seen");
      const news = JSON.parse(data);
      Object.assign(this.state, news);
      this.#heardAt = performance.now();
      if (news.config && news.config.run !== this.run) [this.run, this.#leads] = [news.config.run, []];
      // The frame that was quickest tells the time best.
      this.#leads = clocks().map((time, i) => Math.max(news.time - time, this.#leads[i] ?? -Infinity));
      this.onFrame(news);
    };
  }
}
