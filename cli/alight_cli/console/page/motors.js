// The guard over the motor cut: one button uncovers another beside it, for a while.

import { onPress } from "./controls.js";
import { element } from "./panels.js";

const UNCOVERED_MS = 5000;
let timer;

function uncover(isUncovered) {
  clearTimeout(timer);
  if (isUncovered) timer = setTimeout(() => uncover(false), UNCOVERED_MS);
  // With nothing in focus, a late or a second Enter would start the robot.
  if (document.activeElement === element("cut")) element("arm-cut").focus();
  element("cut").disabled = !isUncovered;
  element("arm-cut").textContent = isUncovered ? "Cancel" : "Cut motors…";
  element("arm-cut").setAttribute("aria-expanded", isUncovered);
}

// At a robot, or with no name at all of them.
export function aimMotorCut(name, labels, cut) {
  element("cut").textContent = name ? labels?.[0].replace("{}", name) : labels?.[1];
  element("arm-cut").onclick = () => uncover(element("cut").disabled);
  onPress(element("cut"), () => {
    if (element("cut").disabled) return;
    cut();
    uncover(false);
  });
  uncover(false);
}
