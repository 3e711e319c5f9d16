"""The recipe `repair`: the dynamics are learned on the robot, and the policy in its simulator."""

import logging
import math
import time
from typing import Any

from alight.errors import AlightError
from alight.robots.differences import has_changed
from alight.robots.loading import AnyRobot, changed
from alight_policies.finetuning.candidates import COMPARING, Candidates
from alight_policies.finetuning.modelling import Modelling
from alight_policies.finetuning.paired import Needs
from alight_policies.finetuning.recipes import DEFAULT_RECIPE
from alight_policies.finetuning.retraining import Retrainer, can_retrain
from alight_policies.runtime.metadata import Stage
from alight_policies.runtime.model_trials import IDENTIFY

_log = logging.getLogger(__name__)
_FIRST_ROUND, _LONGEST_ROUND = 20.0, 160.0  # CPU-seconds of retraining before paired runs.
_ENOUGH = 0.98
_OFFER_LASTS = 120.0  # Seconds of recording, and as many again as had passed before it.


class Repair:
    """Whenever the model has changed, it offers the network in use with that model, which costs
    nothing. Then it retrains in ever longer rounds, for as long as they gain or goals are lost."""

    def __init__(self, modelling: Modelling, candidates: Candidates, seed: int) -> None:
        self._modelling, self._candidates, self._seed = modelling, candidates, seed
        self._offered: AnyRobot | None = None
        self._offer_ends_at = -math.inf
        """In seconds of recording. A model that is not in use by then is offered again: a full disk
        or a lost link may have kept it from its trial."""
        self._learned = modelling.learned
        self._trains_on: AnyRobot | None = None
        self._retrainer: Retrainer | None = None
        self._round = self._left = 0.0
        """CPU-seconds of this round of retraining, and those still to come."""
        self._has_offered_round = False
        self._stage = "measuring the robot"

    def work(self, seconds: float) -> bool:
        """A robot that the simulator or the task refuses must not end the fits."""
        try:
            return self._work(seconds)
        except AlightError as error:
            _log.warning("no version can be made for the robot as it was fitted: %s", error)
            self._candidates.withdraw()
            self._note_offer(self._modelling.robot)
            self._has_offered_round = False
            self._round = self._left = 0.0
            return False

    def _work(self, seconds: float) -> bool:
        modelling, candidates = self._modelling, self._candidates
        if candidates.is_busy and modelling.learned == self._learned:
            self._stage = COMPARING
            candidates.work(seconds)
            return True
        if candidates.is_busy:  # Its simulated robot has the wrong outline.
            candidates.withdraw()
            self._offered, self._has_offered_round = None, False
        in_use, self._learned = candidates.in_use, modelling.learned
        if not (modelling.fit.findings or modelling.learned or in_use.metadata.findings):
            is_fitted = modelling.fit.seconds
            self._stage = "the robot is as its file says" if is_fitted else "measuring the robot"
            return False
        if modelling.seconds < modelling.fit.seconds:  # What is in use may have changed since.
            self._stage = "reading the recording"
            return False
        if self._has_offered_round:
            self._plan_next_round()
        robot, is_free = modelling.robot, not candidates.awaits_the_pilot
        if is_free and self._is_news(robot):
            self._offer_model(robot)
        elif self._offer_ends_at < 0 and in_use.metadata.lineage[-1].method == IDENTIFY:
            self._note_offer(robot)  # It was offered before a restart.
            self._begin_rounds()
        elif self._left > 0:
            self._retrain(robot, seconds)
        elif is_free and self._round and self._retrainer is not None:
            stage = Stage(method=DEFAULT_RECIPE, steps=self._retrainer.steps)
            candidates.offer(self._retrainer.policy(), stage, "a gain")
            self._has_offered_round = True
        else:
            self._stage = "watching the robot" if is_free else "waiting for the robot's trial"
            return False
        return True

    def status(self) -> dict[str, Any]:
        updates = self._retrainer.steps if self._retrainer else 0
        return {"recipe": DEFAULT_RECIPE, "stage": self._stage, "updates": updates}

    def close(self) -> None:
        if self._retrainer is not None:
            self._retrainer.close()

    def _is_news(self, robot: AnyRobot) -> bool:
        """Whether no version has been offered for a model like this one."""
        in_use, modelling = self._candidates.in_use, self._modelling
        offered = self._offered if modelling.seconds < self._offer_ends_at else None
        if offered is None and modelling.fit.findings and not in_use.metadata.findings:
            return True
        known = offered or in_use.model_of(modelling.stated)
        return has_changed(known, robot) or changed(known, self._learned) != known

    def _offer_model(self, robot: AnyRobot) -> None:
        self._note_offer(robot)
        stage = Stage(method=IDENTIFY, steps=self._modelling.counts["steps"])
        needs: Needs = "to be as safe" if self._modelling.fit.findings else "a gain"
        self._candidates.offer(self._candidates.in_use, stage, needs)
        self._begin_rounds()

    def _note_offer(self, robot: AnyRobot) -> None:
        self._offered, self._offer_ends_at = robot, 2 * self._modelling.seconds + _OFFER_LASTS

    def _begin_rounds(self) -> None:
        if self._retrainer is not None or can_retrain(self._candidates.in_use):
            self._round = self._left = _FIRST_ROUND

    def _retrain(self, robot: AnyRobot, seconds: float) -> None:
        self._stage, began = "retraining in the fitted simulator", time.process_time()
        if self._retrainer is None:
            start, place = self._candidates.in_use, self._modelling.place()
            self._retrainer = Retrainer(start, robot, self._seed, place)
        elif robot != self._trains_on:
            self._retrainer.use_robot(robot, self._modelling.place())
        self._trains_on = robot
        self._retrainer.work(min(seconds, self._left))
        self._left -= time.process_time() - began

    def _plan_next_round(self) -> None:
        evidence, self._has_offered_round = self._candidates.evidence, False
        is_short = evidence is not None and evidence.success_before < _ENOUGH
        goes_on = (self._candidates.has_passed or is_short) and self._round < _LONGEST_ROUND
        self._round = self._left = 2 * self._round * goes_on
