// A lone robot's goal from above. The `script` of a family's ConsoleView takes the place of this module.
// Its Scene is made with the View and the ConsoleView's `scene`. It may also have `hear(state, news)` for each
// frame, `recentre()`, `robotAt(pixel)` to pick by a click, and the `frame` of clicks, if not that of the status.

export class Scene {
  constructor(view) {
    this.view = Object.assign(view, { span: 2.5 });
  }

  // `state` has each watched topic by its name, and `statuses` by robot.
  draw({ statuses }, isPointing, picked) {
    const [view, { goal, goal_number, frame, driver }] = [this.view, statuses?.[picked] ?? {}];
    if (goal && goal_number !== this.fitted) [view.span, this.fitted] = [Math.max(view.span, 2.4 * Math.hypot(...goal)), goal_number];
    view.grid(undefined, 0.1);
    for (const [name, tip] of [["x", [view.span / 4, 0]], ["y", [0, view.span / 4]]]) {
      view.line([[0, 0], tip], "faint");
      view.label(tip, name);
    }
    view.ring([0, 0], driver, 7, { isFilled: true });
    view.label([0, 0], frame ?? "");
    if (!goal) return;
    [4, 11].forEach((radius) => view.ring(goal, "goal", radius));
    view.label(goal, ` goal ${goal.map((each) => each.toFixed(2)).join(", ")}`);
  }
}
