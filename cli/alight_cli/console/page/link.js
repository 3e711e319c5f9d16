// The WebSocket to the console's node, which sends only what has changed.

const SILENT_AFTER_MS = 1000;

export class Link {
  state = {};
  #socket;
  #heardAt = -Infinity;

  constructor(onFrame) {
    this.onFrame = onFrame;
    this.#open();
  }

  get isAlive() {
    return this.#socket.readyState === WebSocket.OPEN && performance.now() - this.#heardAt < SILENT_AFTER_MS;
  }

  // Nothing is kept for later: an order that arrived late would surprise. Stopping is always tried.
  send(order) {
    const stops = ["estop", "stop", "leave"].includes(order.do);
    const canSend = stops ? this.#socket.readyState === WebSocket.OPEN : this.isAlive;
    if (canSend) this.#socket.send(JSON.stringify(order));
    return canSend;
  }

  #open() {
    const address = new URL("socket", location.href);
    address.protocol = address.protocol.replace("http", "ws");
    const socket = (this.#socket = new WebSocket(address));
    socket.onopen = () => (this.state = {});
    socket.onclose = () => setTimeout(() => this.#open(), 1000);
    socket.onmessage = ({ data }) => {
      const news = JSON.parse(data);
      Object.assign(this.state, news);
      this.#heardAt = performance.now();
      socket.send("seen");
      this.onFrame(news);
    };
  }
}
