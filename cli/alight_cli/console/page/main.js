// Joins the link, teleoperation, the view and the panels.

import { onPress, wasPointedAt } from "./controls.js";
import { Link } from "./link.js";
import { aimMotorCut } from "./motors.js";
import { element, make, note, showLearning, showStatus } from "./panels.js";
import { Stops } from "./stops.js";
import { Teleop } from "./teleop.js";
import { View } from "./view.js";

const USUAL_SPEED = 0.5;
const MARKS = ["success", "failure", "collision", "repositioning"];
const STOPS = ["stop", "estop", "cut"];
const HINTS = { goal: "Click where it is to go", fence: "Click the corners, and then the first one again" };

let config = null;
let scene = null;
let picked = ""; // The name of one robot of a group.
let tool = null;
let corners = [];
let isDrawDue = false;

const link = new Link(hear);
const stops = new Stops(link, note);
const view = new View(element("view"), click);
const teleop = new Teleop(
  {
    drive(sticks) {
      const paced = sticks.map((each, axis) => each * (axis === 1 ? Math.sqrt(pace()) : pace()));
      if (!link.send({ do: "drive", robot: picked, sticks: paced })) teleop.drop();
    },
    release: () => link.send({ do: "release" }),
    leave: () => link.send({ do: "leave" }),
    request,
  },
  [element("left-stick"), element("right-stick")],
);

const pace = () => Number(element("pace").value);
const clickFrame = () => scene?.frame || link.state.statuses?.[""]?.frame || "map";
const send = (what) => link.send(what) || note("There is no connection, so that may not arrive");
const sendPoints = (name, points) => send({ do: name, robot: picked, points, frame: clickFrame() });
const sendIfAlive = (what) => (link.isAlive ? link.send(what) : note("There is no connection, so that was not sent"));

function request(name) {
  if (MARKS.includes(name)) return send({ do: "mark", robot: picked, mark: name });
  if (STOPS.includes(name)) stops.press(name, name === "estop" ? "" : picked);
  teleop.drop();
  if (!STOPS.includes(name)) sendIfAlive({ do: name, robot: picked });
  drawSoon();
}

function hear(news) {
  if (news.config) build(news.config);
  if (news.settled) stops.settle(news.settled);
  if (news.revoked) teleop.drop();
  if (news.note) note(news.note[0]);
  drawSoon();
  scene?.hear?.(link.state, news);
}

async function build(described) {
  const { axes, names, menus, tools, noun, cut_labels } = described;
  if (config?.robot !== described.robot) element("pace").value = USUAL_SPEED / axes[0].fastest;
  [config, scene, teleop.axes] = [described, null, axes];
  for (const stick of teleop.sticks) {
    stick.dataset.does = axes.filter((axis) => axis.stick.startsWith(stick.dataset.side)).map(({ name }) => name).join(", ");
  }
  const has = [...tools, ...axes.map(({ name }) => name), cut_labels && "cut"];
  for (const each of document.querySelectorAll("[data-needs]")) each.hidden = !has.includes(each.dataset.needs);
  element("lists").replaceChildren(
    ...(names[0] ? [list(`Pick a ${noun}`, `All ${noun}s`, names, ({ value }) => pick(value), "robot")] : []),
    ...Object.entries(menus).map(([menu, choices]) => list(menu, `${menu}…`, choices, (target) => {
      send({ do: "choose", robot: picked, menu, choice: target.value });
      target.value = "";
    })),
  );
  pick(names.includes(picked) ? picked : "");
  // Last and by itself, so that no fault of a family's script costs a control. The query gets it anew.
  const { Scene } = await import(`./scene.js?${link.state.time}`);
  view.reset();
  scene = new Scene(view, config.scene);
  scene.hear?.(link.state, link.state);
}

function list(ariaLabel, first, values, act, id = "") {
  // An open list swallows the keys that come up.
  const select = make("select", { id, ariaLabel, onpointerdown: () => teleop.drop() });
  select.append(...["", ...values].map((value) => make("option", { value, textContent: value || first })));
  select.onchange = () => {
    act(select);
    if (wasPointedAt(select)) select.blur();
  };
  return select;
}

function pick(name) {
  teleop.drop();
  picked = name;
  if (element("robot")) element("robot").value = name;
  link.send({ do: "pick", robot: name });
  aimMotorCut(name, config.cut_labels, () => request("cut"));
  element("start").textContent = `Start ${name}`;
  element("stop").textContent = `${config.stop_label} ${name}`;
}

function choose(name) {
  [tool, corners] = [name, []];
  for (const each of Object.keys(HINTS)) element(each).setAttribute("aria-pressed", each === tool);
  document.body.classList.toggle("pointing", Boolean(tool));
  note(HINTS[tool] ?? "");
}

function click(pixel) {
  const point = view.onFloor(pixel);
  const [column, row] = view.project(corners[0] ?? point);
  const robot = scene?.robotAt?.(pixel);
  if (!tool) return robot && pick(robot);
  if (tool === "goal") {
    choose(null);
    sendPoints("goal", [point]);
  } else if (corners.length >= 3 && Math.hypot(column - pixel[0], row - pixel[1]) < 24) {
    sendPoints("fence", corners);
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
  scene?.draw(state, Boolean(tool), picked);
  view.line(state.geofence_in_use ?? [], "operator", { closed: true, dash: [10, 7] });
  view.line(corners, "text");
  corners.forEach((corner, index) => view.ring(corner, "text", index ? 3 : 10));
}

for (const name of ["stop", "estop"]) onPress(element(name), () => request(name));
for (const name of ["start", "lift"]) {
  element(name).onclick = () => {
    element(name).blur(); // The next Space is to stop.
    request(name);
  };
}
for (const button of document.querySelectorAll("[data-mark]")) button.onclick = () => request(button.dataset.mark);
for (const name of Object.keys(HINTS)) element(name).onclick = () => choose(tool === name ? null : name);
element("lift-fence").onclick = () => sendPoints("fence", []);
element("recentre").onclick = () => {
  view.wasMoved = false;
  scene?.recentre?.();
};
addEventListener("keydown", ({ code }) => code === "Escape" && choose(null));
setInterval(() => link.isAlive || drawSoon(), 250);
