// Everything that is not the view. What the robot says is only ever set as text.

import { colour, fit } from "./view.js";

export const element = (id) => document.getElementById(id);
export const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

const DRIVERS = { policy: "The policy drives", recovery: "Recovering", stopped: "Stopped" };
const STOPS = { cut: "The motor cut", estop: "The emergency stop", stop: "The stop" };
const SHOWN_VERSIONS = 8;
const SHOWN_ACCOUNTS = 2;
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
  const line = make("tr", { className: cells[0] });
  for (const cell of cells) line.insertCell().append(cell);
  return line;
}

export function note(text) {
  setText("note", text);
  clearTimeout(noteTimer);
  noteTimer = setTimeout(() => setText("note", ""), 4000);
}

function headline({ is_driving }, status, isAlive) {
  if (!isAlive) return ["trouble", "No connection", "The robot may still be moving"];
  if (!status) return ["trouble", "The pilot is silent", "Waiting for its status"];
  if (status.reason === "emergency stop") return ["trouble", "Emergency stop", "Lift it, then press Start"];
  const operator = is_driving ? "You drive" : "Another person drives";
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
  const [status, whole] = [state.statuses?.[picked], state.statuses?.[""]];
  const [driver, title, reason] = headline(state, status, isAlive);
  document.body.dataset.driver = driver;
  setText("driver", picked ? `${picked}: ${title}` : title);
  setText("reason", reason);
  element("view").classList.toggle("stale", !isAlive || !status);
  element("lift").hidden = !(state.holds_estop ?? status?.reason === "emergency stop");
  element("start").disabled = Boolean(state.holds_estop);
  element("lift-fence").hidden = !state.geofence_in_use?.length;

  const { help, warning } = whole ?? {};
  const problems = (state.problems ?? []).filter((text) => ![help, warning, status?.reason].includes(text));
  const told = [[help, "help"], [warning], ...problems.map((text) => [text])].filter(([text]) => text);
  const alerts = [...stopAlerts(unconfirmed), ...told];
  fill("alerts", alerts, ([textContent, className = ""]) => make("p", { textContent, className }));
  document.title = help ? "Help! alight" : "alight";

  const battery = state.battery_state ? `battery ${Math.round(100 * state.battery_state)}%` : "";
  const version = whole?.policy_digest ? `policy version ${whole.policy_version}` : "";
  setText("about", [state.config?.robot, state.config?.namespace.slice(1), version, battery].filter(Boolean).join(" · "));
  const picture = state[`${picked}${picked && "/"}camera/image_raw`];
  element("camera").hidden = !picture;
  if (picture && element("camera").src !== picture) element("camera").src = picture;
  if (state.config) showCommands(state.config, status ?? {});
}

// Without `columns`, a command is not in the terms of the operator's axes.
function showCommands({ columns, axes }, { proposed, human, command }) {
  const pace = element("pace").value;
  setText("pace-shown", columns.length ? `${(pace * axes[0].fastest).toFixed(2)} m/s` : `${Math.round(100 * pace)}%`);
  const heads = columns.length ? columns : (command ?? proposed ?? []).map((_, i) => `${i + 1}`);
  const line = (name, values, under) => [name, ...under.map((_, i) => values?.[i]?.toFixed(2) ?? "–")];
  const [policy, person, sent] = [line("Policy", proposed, heads), line("Person", human, axes), line("Sent", command, heads)];
  const rows = columns.length ? [policy, person, sent] : [policy, sent, ["", ...axes.map(({ name }) => name)], person];
  fill("commands", [["", ...heads], ...rows], row);
}

function curve(id, points, top, name) {
  const [pen, width, height] = fit(element(id));
  const end = points.at(-1)?.[0] || 1;
  pen.beginPath();
  for (const [minutes, value] of points) pen.lineTo((width * minutes) / end, 2 + (height - 4) * (1 - value / top));
  [pen.strokeStyle, pen.lineWidth] = [colour(name), 2];
  pen.stroke();
}

const hint = (textContent) => make("p", { textContent, className: "hint" });

function learnerText({ stage, steps, human_steps }) {
  const doing = stage ? `Learner: ${String(stage).replace(/\.$/, "")}. ` : "";
  return `${doing}It has read ${steps} steps, ${human_steps} of them corrections.`;
}

// The pilot's own findings come from its folder, which a console on another host cannot read.
function showFindings(findings, learner) {
  const listed = (texts, title) => (Array.isArray(texts) ? texts : []).map((text) => `${title}: ${text}`);
  const heard = [...listed(learner?.findings, "Found"), ...listed(learner?.warnings, "Warning")];
  fill("findings", findings.length ? findings : heard, hint);
}

export function showLearning({ recent, totals, history = [], versions = [], findings = [], learner }, use) {
  if (!recent) return;
  setText("success", recent.success === null ? "–" : `${Math.round(100 * recent.success)}%`);
  setText("goals", `unassisted, of ${recent.goals < totals.goals ? "the last " : ""}${counted(recent.goals, "goal")}`);
  const incidents = `${counted(totals.collisions, "collision")}, ${counted(totals.takeovers, "takeover")}`;
  setText("totals", `In all: ${totals.unassisted} of ${counted(totals.goals, "goal")} unassisted, ${incidents}.`);
  setText("rate", recent.rate.toFixed(1));
  const rates = history.map(([minutes, , rate]) => [minutes, rate]);
  curve("success-curve", history.filter(([, success]) => success !== null), 1, "goal");
  curve("rate-curve", rates, Math.max(2, ...rates.map(([, rate]) => rate)), "operator");

  const idle = versions.length ? "The learner has not reported yet." : "Launch with finetune:=true to learn from corrections.";
  setText("learner", learner ? learnerText(learner) : idle);
  showFindings(findings, learner);
  const tried = versions.filter((each, i) => each.verdict !== "not tried" || !i);
  const listed = tried.filter((each, i) => !i || i >= tried.length - SHOWN_VERSIONS || each.verdict === "in use");
  const explained = listed.reverse().filter((each, i) => each.account.length && (i < SHOWN_ACCOUNTS || each.verdict === "in use"));
  const title = ({ version, verdict }) => `Version ${version} ${["in use", "on trial"].includes(verdict) ? "is" : "was"} ${verdict}.`;
  fill("accounts", explained.map((each) => [title(each), ...each.account].join(" ")), hint);
  const cells = listed.map(({ version, verdict, goals, unassisted }) => [version, verdict, goals, unassisted]);
  fill("versions", cells, ([version, verdict, goals, unassisted]) => {
    const button = make("button", { textContent: "Use", disabled: verdict === "in use", onclick: () => use(version) });
    button.setAttribute("aria-label", `Use version ${version}`);
    return row([`v${version}`, verdict, `${unassisted} of ${goals}`, button]);
  });
}
