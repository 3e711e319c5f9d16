// Everything that is not the view. What the robot says is only ever set as text.

import { colour, fit } from "./view.js";

export const element = (id) => document.getElementById(id);
export const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

const DRIVERS = { policy: "The policy drives", recovery: "Recovering", stopped: "Stopped" };
const STOPS = { cut: "The motor cut", estop: "The emergency stop", stop: "The stop" };
const SHOWN_VERSIONS = 8;
const shown = new Map();
let noteTimer;

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function setText(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

// Only when its content changes: a button that is replaced loses its click.
function fill(id, content, build) {
  const key = JSON.stringify(content);
  if (shown.get(id) !== key) element(id).replaceChildren(...content.map(build));
  shown.set(id, key);
}

function row(cells) {
  const line = make("tr");
  for (const cell of cells) line.insertCell().append(cell);
  return line;
}

export function note(text) {
  setText("note", text);
  clearTimeout(noteTimer);
  noteTimer = setTimeout(() => setText("note", ""), 4000);
}

function headline({ seated }, status, isAlive) {
  if (!isAlive) return ["trouble", "No connection", "The robot may still be moving"];
  if (!status) return ["trouble", "The pilot is silent", "Waiting for its status"];
  if (status.reason === "emergency stop") return ["trouble", "Emergency stop", "Lift it, then press Start"];
  const operator = seated ? "You drive" : "Another person drives";
  return [status.driver, DRIVERS[status.driver] ?? operator, status.reason.replace("call start", "press Start")];
}

// One alert for each kind of the [kind, robot] that nobody has confirmed.
function stopAlerts(unconfirmed) {
  return Object.entries(STOPS).flatMap(([kind, title]) => {
    const robots = [...new Set(unconfirmed.filter(([each]) => each === kind).map(([, robot]) => robot))];
    const whose = robots.includes("") ? "" : ` for ${robots.join(", ")}`;
    return robots.length ? [[`${title} is not confirmed${whose}. It is being sent again.`, "help"]] : [];
  });
}

export function showStatus(state, picked, isAlive, unconfirmed) {
  const status = picked ? state.status?.drones?.[picked] : state.status;
  const [driver, title, reason] = headline(state, status, isAlive);
  document.body.dataset.driver = driver;
  setText("driver", picked ? `${picked}: ${title}` : title);
  setText("reason", reason);
  element("view").classList.toggle("stale", !isAlive || !status);
  element("lift").hidden = !(state.holds_estop ?? status?.reason === "emergency stop");
  element("start").disabled = Boolean(state.holds_estop);
  element("lift-fence").hidden = !state.geofence_in_use?.length;

  const { help, warning } = state.status ?? {};
  const problems = Object.values(state.problems ?? {}).filter((text) => ![help, warning, status?.reason].includes(text));
  const told = [[help, "help"], [warning], ...problems.map((text) => [text])].filter(([text]) => text);
  const alerts = [...stopAlerts(unconfirmed), ...told];
  fill("alerts", alerts, ([textContent, className = ""]) => make("p", { textContent, className }));
  document.title = help ? "Help! alight" : "alight";

  const units = state.scene?.room ? ["ahead", "left", "up", "turn"] : ["m/s", "rad/s"];
  const commands = [["Policy", status?.proposed], ["Person", status?.human], ["Sent", status?.command]];
  const rows = commands.map(([name, values]) => [name, ...units.map((_, i) => values?.[i].toFixed(2) ?? "–")]);
  fill("commands", [["", ...units], ...rows], row);

  const battery = state.battery_state ? `battery ${Math.round(100 * state.battery_state)}%` : "";
  const version = state.status?.policy_digest ? `policy version ${state.status.policy_version}` : "";
  const namespace = state.scene?.namespace.slice(1);
  setText("about", [state.scene?.robot, namespace, version, battery].filter(Boolean).join(" · "));
}

export function showCamera(url) {
  element("camera").hidden = !url;
  if (url) element("camera").src = url;
}

function curve(id, points, top, name) {
  const [pen, width, height] = fit(element(id));
  const end = points.at(-1)?.[0] || 1;
  pen.beginPath();
  for (const [minutes, value] of points) pen.lineTo((width * minutes) / end, 2 + (height - 4) * (1 - value / top));
  [pen.strokeStyle, pen.lineWidth] = [colour(name), 2];
  pen.stroke();
}

export function showLearning({ tally, totals, history = [], versions = [], learner }, use) {
  if (!tally) return;
  setText("success", tally.success === null ? "–" : `${Math.round(100 * tally.success)}%`);
  setText("goals", `unassisted, of ${tally.goals < totals.goals ? "the last " : ""}${counted(tally.goals, "goal")}`);
  const incidents = `${counted(totals.collisions, "collision")}, ${counted(totals.takeovers, "takeover")}`;
  setText("totals", `In all: ${totals.unassisted} of ${counted(totals.goals, "goal")} unassisted, ${incidents}.`);
  setText("rate", tally.rate.toFixed(1));
  const rates = history.map(([minutes, , rate]) => [minutes, rate]);
  curve("success-curve", history.filter(([, success]) => success !== null), 1, "goal");
  curve("rate-curve", rates, Math.max(2, ...rates.map(([, rate]) => rate)), "operator");

  const idle = versions.length ? "The learner has not reported yet." : "Launch with finetune:=true to learn from corrections.";
  setText("learner", learner ? `Learned from ${learner.steps} steps, ${learner.human_steps} of them corrections.` : idle);
  const tried = versions.filter((each, i) => each.verdict !== "not tried" || !i);
  const listed = tried.filter((each, i) => !i || i >= tried.length - SHOWN_VERSIONS || each.verdict === "in use");
  fill("versions", listed.reverse(), ({ version, verdict, goals, unassisted }) => {
    const button = make("button", { textContent: "Use", disabled: verdict === "in use", onclick: () => use(version) });
    button.setAttribute("aria-label", `Use version ${version}`);
    return row([`v${version}`, verdict, `${unassisted} of ${goals}`, button]);
  });
}
