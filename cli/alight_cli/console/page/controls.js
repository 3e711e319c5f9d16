// How buttons, lists and sliders take fingers and keys.

const BUTTON_KEYS = /^(Enter|NumpadEnter|Space)$/;
const SLIDER_KEYS = /^(Arrow|Page|Home|End)/;

const crowded = new Set(); // The fingers that have shared the screen with another.
let pointedAt = null;

export const wasPointedAt = (control) => control === pointedAt;

// A button or list that has the focus only because it was clicked must not take the Space that is to stop.
export function isForTheFocused({ target, code }) {
  if (target.matches?.("input")) return SLIDER_KEYS.test(code);
  if (!target.matches?.("button, select") || (code === "Space" && wasPointedAt(target))) return false;
  return target.matches("select") || BUTTON_KEYS.test(code);
}

// For what stops: on the way down, since the finger may slip off, or the focus move.
export function onPress(button, act) {
  button.onpointerdown = button.onclick = act;
  button.onkeydown = (event) => event.code === "Space" && !event.repeat && act();
}

addEventListener("pointerdown", ({ target }) => (pointedAt = target.closest("button, select")), true);
addEventListener("focusin", ({ target }) => wasPointedAt(target) || (pointedAt = null));
// After a click, Enter is to start, and not to press the same button again.
addEventListener("click", ({ target, detail }) => {
  const button = target.closest("button");
  if (!detail || !button) return;
  button.blur();
  pointedAt = null;
});

// A browser makes no click of a finger while another is down, as on a stick.
addEventListener("touchstart", ({ touches }) => {
  if (touches.length > 1) for (const { identifier } of touches) crowded.add(identifier);
});
addEventListener("touchcancel", ({ changedTouches }) => {
  for (const { identifier } of changedTouches) crowded.delete(identifier);
});
addEventListener("touchend", (event) => {
  for (const { identifier, target, clientX, clientY } of event.changedTouches) {
    const button = crowded.delete(identifier) && target.closest("button");
    if (!button || !button.contains(document.elementFromPoint(clientX, clientY))) continue;
    if (event.cancelable) event.preventDefault();
    button.click();
  }
});
