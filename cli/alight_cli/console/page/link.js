// The WebSocket to the console's node, which sends only what has changed.

const SILENT_AFTER_MS = 1000;
const DEAD_AFTER_MS = 4000;

export class Link {
  state = {};
  #socket;
  #heardAt = -Infinity;
  #openedAt;

  constructor(onFrame) {
    this.onFrame = onFrame;
    this.#open();
    setInterval(() => this.#revive(), SILENT_AFTER_MS);
  }

  get isAlive() {
    return this.#socket.readyState === WebSocket.OPEN && performance.now() - this.#heardAt < SILENT_AFTER_MS;
  }

  // Returns whether it is likely to arrive. If it arrives late, it is obeyed only if it stops.
  send(order) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify({ ...order, seen: this.state.time }));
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
      socket.send("seen");
      const news = JSON.parse(data);
      Object.assign(this.state, news);
      this.#heardAt = performance.now();
      this.onFrame(news);
    };
  }
}
