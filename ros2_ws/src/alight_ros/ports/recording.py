"""A pilot's recording and practice, kept beside its node so that control never waits for them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

from rclpy.node import Node

from alight.errors import AlightError
from alight.recording.recorder import Recorder
from alight.robots.loading import AnyRobot
from alight.tasks.task import Task
from alight.util.paths import user_path
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.practice import Practice, check_can_practise
from alight_policies.runtime.promotion_store import PromotionStore
from alight_ros.parameters import PilotParameters
from alight_ros.topics import every

_SECONDS = 0.25


def begin_recording(
    node: Node,
    stack: ExitStack,
    settings: PilotParameters,
    robot: AnyRobot,
    task: Task,
    policy: Policy | None,
    robots: int = 1,
) -> tuple[Recorder | None, Practice | None]:
    """Each if the settings ask for it."""
    if not settings.record:
        if settings.finetune:
            raise AlightError("finetune needs a recording: set record to a folder")
        return None, None
    if policy and settings.finetune:  # The learner measures differences from the user's own file.
        robot = policy.as_stated(robot)
    recorder = Recorder(user_path(settings.record), robot, task)
    stack.callback(recorder.close)
    node.get_logger().info(f"recording into {recorder.folder}")
    if not settings.finetune:
        return recorder, None
    store = PromotionStore(recorder.folder, check_can_practise(policy), robots, robot)
    _keep_up_in_background(node, store, stack)
    return recorder, store.practice


def _keep_up_in_background(node: Node, store: PromotionStore, stack: ExitStack) -> None:
    def finish() -> None:
        with suppress(AlightError):
            store.keep_up()

    stack.callback(finish)
    background = stack.enter_context(ThreadPoolExecutor(1))
    exchange, incumbent = background.submit(store.exchange, *store.snapshot()), None

    def look() -> None:
        nonlocal exchange, incumbent
        if not exchange.done():
            return
        try:
            store.take(exchange.result())
        except AlightError as error:
            node.get_logger().warning(f"update refused: {error}", throttle_duration_sec=30)
        if (version := store.practice.promotion.incumbent.version) != incumbent:
            incumbent = version
            node.get_logger().info(f"version {version} of the policy is in use")
        exchange = background.submit(store.exchange, *store.snapshot())

    every(node, _SECONDS, look)
