"""During practice: watches each step, and tells what a contact or a takeover has to teach."""

import math

import numpy as np

from alight.core.outcomes import Referee, Signs
from alight.core.status import Status
from alight.piloting import COLLISION_MARK
from alight.readings import Command
from alight_policies.runtime.nav.sensors import SensorMonitor
from alight_policies.runtime.nav.teaching import unseen
from alight_policies.runtime.nav.teaching.contacts import SETTLING, learn_from_contact
from alight_policies.runtime.nav.teaching.history import History, Snapshot, foreseen, smoothed
from alight_policies.runtime.nav.teaching.outline import MOST_GROWTH, Outline
from alight_policies.runtime.nav.teaching.places import Places
from alight_policies.runtime.nav.teaching.spinning import Spinning
from alight_policies.runtime.nav.teaching.takeovers import HandDriving, Takeovers
from alight_policies.runtime.practice import Practice
from alight_policies.runtime.takeover import TakeoverArbiter

_INTERVAL = 0.09  # Seconds between two snapshots, however often the pilot steps.
_AGAIN = 1.5  # Seconds after which a contact that lasts is learned from anew.
_PAUSE = 1.5  # Seconds that end a stretch of driving by hand, or the wait for a rescue.
_GROWN, _SHRUNK = 0.008, 0.025  # Metres, below which a new outline is not worth retraining for.
_STUCK_SECONDS, _STUCK_METRES = 2.5, 0.15
_CLOSE, _MOVER_WITHIN = 0.15, 1.5  # Metres from a return or a mover that explain a takeover.


class CorrectionLearner:
    def __init__(self, practice: Practice, sensors: SensorMonitor, places: Places) -> None:
        self._is_rescue = False
        """It lasts until the operator hands back, however they pause."""
        self._practice, self._sensors, self._places = practice, sensors, places
        self._referee = Referee()
        self._outline: Outline | None = None
        self._seen_at = self._touched_at = self._by_hand_at = self._astray_at = -math.inf
        self._driver, self._spinning = "stopped", Spinning(sensors)
        self.lose_places()

    def lose_places(self) -> None:
        """The pose has leapt."""
        self._history, self._takeovers = History(), Takeovers(self._places)
        self._driving: HandDriving | None = None
        self._contact: tuple[float, bool, HandDriving | None] | None = None
        """Its time, whether it was felt, and the driving that it cut short."""

    def watch(self, now: float, status: Status, signs: Signs, arbiter: TakeoverArbiter) -> None:
        """In every step, once its command is on its way."""
        is_felt = signs.contact or signs.mark == COLLISION_MARK
        collides = self._referee.watch(now, status, signs).collisions and status.clearance != 0
        if collides or is_felt:
            self._note_contact(now, is_felt)
        if arbiter.call or status.help or status.driver == "recovery":
            self._astray_at = now
        is_astray = arbiter.is_repositioning or now - self._astray_at < _PAUSE
        self._is_rescue = arbiter.is_taken_over and (self._is_rescue or is_astray)
        if self._is_rescue:
            self._driving = None
        if now - self._seen_at < _INTERVAL or (snapshot := self._snapshot(now, status)) is None:
            return
        self._seen_at = now
        self._history.add(snapshot)
        if (onset := self._spinning.onset(now, self._history)) is not None:
            self._note_contact(onset, is_felt=False)
        if self._contact is not None and now - self._contact[0] >= SETTLING:
            self._learn_from_contact(*self._contact)
        if self._sensors.are_trusted and len(returns := snapshot.beams.obstacles(MOST_GROWTH)):
            self.outline.note_near_misses(now, smoothed(returns))
        self._follow_operator(snapshot, status)
        if len(self._places.discs) and now - self._touched_at > _AGAIN:
            self._forget_what_is_driven_over(snapshot)

    @property
    def outline(self) -> Outline:
        """It begins from what earlier practice has learned."""
        if self._outline is None:
            robot = self._places.robot
            self._outline = Outline(robot.footprint, robot.lidar.noise)
        return self._outline

    def _snapshot(self, now: float, status: Status) -> Snapshot | None:
        sensors, scans = self._sensors, self._sensors.scans
        if scans.beams is None or (odometry := sensors.localiser.odometry) is None:
            return None
        return Snapshot(
            now,
            sensors.localiser.pose,
            sensors.velocity,
            Command(*status.command or ()),
            Command(*status.proposed or ()),
            status.driver == "operator",
            scans.beams,
            odometry.pose.inverse().compose(scans.pose),
            odometry.pose.to_child(scans.hidden.points),
        )

    def _note_contact(self, time: float, is_felt: bool) -> None:
        if time - self._touched_at > _AGAIN:
            self._touched_at, self._contact = time, (time, is_felt, self._driving)
        self._driving, self._astray_at = None, time

    def _learn_from_contact(self, time: float, is_felt: bool, driving: HandDriving | None) -> None:
        self._contact, history = None, self._history
        touched = learn_from_contact(time, is_felt, self.outline, self._places, history)
        if touched is not None:
            self._takeovers.confirm(touched, driving, history)
        self._publish_outline()

    def _follow_operator(self, snapshot: Snapshot, status: Status) -> None:
        now, before, self._driver = snapshot.time, self._driver, status.driver
        if snapshot.is_by_hand:
            is_new = before == "policy" or now - self._by_hand_at > _PAUSE
            if is_new and not self._is_rescue:
                self._driving = self._begin(snapshot) if before == "policy" else HandDriving()
                self._is_rescue = self._driving is None
            self._by_hand_at = now
        if (driving := self._driving) is None:
            return
        if snapshot.is_by_hand:
            driving.add(snapshot)
        if driving.is_long or status.driver == "policy" or now - self._by_hand_at > _PAUSE:
            self._takeovers.learn(driving, self._history)
            self._driving = HandDriving() if snapshot.is_by_hand else None

    def _begin(self, snapshot: Snapshot) -> HandDriving | None:
        """A takeover; None for a rescue, from being stuck or from what the lidar shows."""
        now, footprint = snapshot.time, self._places.robot.footprint
        lately = self._history.between(now - _STUCK_SECONDS, now)
        strayed = max(math.dist(each.pose[:2], snapshot.pose[:2]) for each in lately)
        has_stood = strayed < _STUCK_METRES and now - lately[0].time > 0.9 * _STUCK_SECONDS
        if has_stood or (np.hypot(*self._sensors.movers()[:, :2].T) < _MOVER_WITHIN).any():
            return None
        passed = foreseen(lately, MOST_GROWTH)
        if (gaps := footprint.clearance(*passed.T)).min(initial=math.inf) < _CLOSE:
            self.outline.note_takeover(passed[gaps < MOST_GROWTH])
            self._publish_outline()
            return None
        return HandDriving(unseen.feared_discs(footprint, snapshot), lately[::8])

    def _forget_what_is_driven_over(self, snapshot: Snapshot) -> None:
        places, footprint = self._places, self._places.robot.footprint
        obstacles = places.lessons.obstacles
        if len(obstacles) != len(places.discs):
            return  # The user's edit has just come.
        depths = np.array([0.0 if x.guessed else footprint.inner_radius / 3 for x in obstacles])
        if (are_free := unseen.are_under(places.discs, footprint, snapshot.pose, depths)).any():
            kept = (each for each, is_free in zip(obstacles, are_free, strict=True) if not is_free)
            places.learn(places.lessons.with_obstacles(*kept))

    def _publish_outline(self) -> None:
        practice, found = self._practice, self.outline.estimate()
        in_use = self._places.robot.footprint
        grown = in_use.clearance(*found.outline().T).max()
        shrunk = found.clearance(*in_use.outline().T).max()
        if grown > _GROWN or shrunk > _SHRUNK or found == self.outline.stated != in_use:
            values = found.model_dump(exclude_none=True)
            practice.learned = {**practice.learned, "footprint": values}
