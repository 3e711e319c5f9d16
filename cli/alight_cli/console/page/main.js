// Joins the link, the hands, the view and the panels.

import { onPress, wasPointedAt } from "./controls.js";
import { Ground } from "./ground.js";
import { Hands } from "./hands.js";
import { Link } from "./link.js";
import { MotorCut } from "./motors.js";
import { element, make, note, showCamera, showLearning, showStatus } from "./panels.js";
import { Stops } from "./stops.js";
import { Swarm } from "./swarm.js";
import { View } from "./view.js";

const USUAL_SPEED = 0.5;
const MARKS = ["success", "failure", "collision", "repositioning"];
const STOPS = ["stop", "estop", "cut"];
const HINTS = { goal: "Click where it is to go", fence: "Click the corners, and then the first one again" };

let world = null;
let picked = ""; // A drone's name.
let tool = null;
let corners = [];
let isDrawDue = false;

const link = new Link(hear);
const stops = new Stops(link, note);
const motors = new MotorCut(() => order("cut"));
const view = new View(element("view"), click);
const hands = new Hands(
  {
    drive(sticks) {
      const paced = sticks.map((each, axis) => each * (axis === 1 ? Math.sqrt(pace()) : pace()));
      if (!link.send({ do: "drive", robot: picked, sticks: paced })) hands.drop();
    },
    release: () => link.send({ do: "release" }),
    leave: () => link.send({ do: "leave" }),
    order,
  },
  [element("left-stick"), element("right-stick")],
);

const pace = () => Number(element("pace").value);
const send = (what) => link.send(what) || note("There is no connection, so that may not arrive");
const sendIfAlive = (what) => (link.isAlive ? link.send(what) : note("There is no connection, so that was not sent"));

function order(name) {
  if (MARKS.includes(name)) return send({ do: "mark", robot: picked, mark: name });
  if (STOPS.includes(name)) stops.press(name, name === "estop" ? "" : picked);
  hands.drop();
  if (!STOPS.includes(name)) sendIfAlive({ do: name, robot: picked });
  drawSoon();
}

function hear(news) {
  if (news.scene) build(news.scene);
  if (news.settled) stops.settle(news.settled);
  if (news.unseated) hands.drop();
  if (news.note) note(news.note[0]);
  const camera = `${picked}${picked && "/"}camera/image_raw`;
  if (camera in news) showCamera(news[camera]);
  world?.hear(link.state, news);
  drawSoon();
}

function build(scene) {
  if (!world) element("pace").value = USUAL_SPEED / scene.fastest[0];
  hands.flies = Boolean(scene.room);
  world = hands.flies ? new Swarm(view, scene) : new Ground(view, scene);
  document.body.classList.toggle("flies", hands.flies);
  const options = (first, names) => ["", ...names].map((value) => make("option", { value, textContent: value || first }));
  element("drone").replaceChildren(...options("All drones", scene.names));
  element("formation").replaceChildren(...options("Formation…", scene.shapes ?? []));
  element("pace").oninput = () => (element("pace-shown").value = `${(pace() * scene.fastest[0]).toFixed(2)} m/s`);
  element("pace").oninput();
  pick(scene.names.includes(picked) ? picked : "");
}

function pick(name) {
  hands.drop();
  element("drone").value = picked = name;
  link.send({ do: "pick", robot: name });
  showCamera(null);
  motors.aimAt(name);
  element("start").textContent = `Start ${name}`;
  element("stop").textContent = `${hands.flies ? "Land" : "Stop"} ${name}`;
}

function choose(name) {
  [tool, corners] = [name, []];
  for (const each of Object.keys(HINTS)) element(each).setAttribute("aria-pressed", each === tool);
  document.body.classList.toggle("pointing", Boolean(tool));
  note(HINTS[tool] ?? "");
}

function click(pixel) {
  const [point, frame] = [view.onFloor(pixel), link.state.frame ?? link.state.status?.frame ?? "map"];
  const [column, row] = view.project(corners[0] ?? point);
  if (!tool) {
    const drone = world?.droneAt?.(pixel);
    if (drone) pick(drone);
  } else if (tool === "goal") {
    choose(null);
    send({ do: "goal", robot: picked, point, frame });
  } else if (corners.length >= 3 && Math.hypot(column - pixel[0], row - pixel[1]) < 24) {
    send({ do: "fence", corners, frame });
    choose(null);
  } else corners.push(point);
}

function drawSoon() {
  if (!isDrawDue) requestAnimationFrame(draw);
  isDrawDue = true;
}

function draw() {
  const { state } = link;
  isDrawDue = false;
  showStatus(state, picked, link.isAlive, stops.unconfirmed);
  showLearning(state, (version) => send({ do: "use", version }));
  element("recentre").hidden = !view.wasMoved;
  view.begin();
  world?.draw(state, Boolean(tool), picked);
  view.line(state.geofence_in_use ?? [], "operator", { closed: true, dash: [10, 7] });
  view.line(corners, "text");
  corners.forEach((corner, index) => view.ring(corner, "text", index ? 3 : 10));
}

for (const name of ["stop", "estop"]) onPress(element(name), () => order(name));
for (const name of ["start", "lift"]) {
  element(name).onclick = () => {
    element(name).blur(); // The next Space is to stop.
    order(name);
  };
}
for (const button of document.querySelectorAll("[data-mark]")) button.onclick = () => order(button.dataset.mark);
for (const name of Object.keys(HINTS)) element(name).onclick = () => choose(tool === name ? null : name);
element("lift-fence").onclick = () => send({ do: "fence", corners: [], frame: link.state.frame ?? "map" });
element("recentre").onclick = () => {
  view.wasMoved = false;
  world?.recentre();
};
element("drone").onchange = ({ target }) => {
  pick(target.value);
  if (wasPointedAt(target)) target.blur();
};
element("formation").onchange = ({ target }) => {
  send({ do: "form", shape: target.value });
  target.value = "";
  if (wasPointedAt(target)) target.blur();
};
// An open list swallows the keys that come up.
for (const list of document.querySelectorAll("select")) list.onpointerdown = () => hands.drop();
addEventListener("keydown", ({ code }) => code === "Escape" && choose(null));
setInterval(() => link.isAlive || drawSoon(), 250);
