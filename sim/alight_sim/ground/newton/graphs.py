"""A tick and a scan, each captured as one graph: from Python, a step would take fifty times as
long. A graph does not keep its arrays alive, so these objects do."""

import logging
import math
from collections.abc import Sequence

from alight.geometry import Array
from alight.plant import TICK
from alight_sim.ground.newton import kernels
from alight_sim.ground.newton.engine import newton, wp
from alight_sim.ground.newton.model import Imported

_STEPS_PER_TICK = 4
_MOST_CONTACTS = 128
_MOST_TRIANGLES = 8192
"""Near the robot at one time. The scenery's count twice, once for each face."""
_log = logging.getLogger(__name__)


class _Mailbox:
    """Numbers on the device, with a copy that NumPy can see. A graph carries them across."""

    def __init__(self, length: int, kind: type = float) -> None:
        self.device = wp.zeros(length, kind)
        self.host = wp.zeros(length, kind, device="cpu", pinned=self.device.device.is_cuda)
        self.values: Array = self.host.numpy()


def _run(graph: wp.Graph) -> None:
    wp.capture_launch(graph)
    wp.synchronize_device(graph.device)


def _solver_for(model: newton.Model) -> newton.solvers.SolverMuJoCo:
    """Newton finds the contacts, since MuJoCo would take a room's mesh for its hull. MuJoCo then
    needs only each shape's material, and is shown balls: it has no cone, and is slow to load
    meshes."""
    real = model.shape_type, model.shape_scale
    model.shape_type = wp.full_like(model.shape_type, int(newton.GeoType.SPHERE))
    model.shape_scale = wp.full_like(model.shape_scale, 0.01)
    solver = newton.solvers.SolverMuJoCo(
        model,
        use_mujoco_contacts=False,
        integrator="implicitfast",
        cone="elliptic",
        nconmax=_MOST_CONTACTS,
        njmax=3 * _MOST_CONTACTS,
        disable_sensors=True,
    )
    model.shape_type, model.shape_scale = real
    return solver


class Ticker:
    """Steps `state` in place."""

    def __init__(self, imported: Imported, state: newton.State) -> None:
        self._imported, self._state, model = imported, state, imported.model
        self._control, self._wheels = model.control(), wp.array(imported.wheels, wp.vec3i)
        self._targets, self._report = _Mailbox(2), _Mailbox(kernels.TOUCHED + 1)
        self._triangles = _Mailbox(1, int)
        self._pipeline = newton.CollisionPipeline(
            model,
            rigid_contact_max=_MOST_CONTACTS,
            max_triangle_pairs=_MOST_TRIANGLES,
            verify_buffers=False,
        )
        self._contacts = self._pipeline.contacts()
        self.solver = _solver_for(model)
        with wp.ScopedCapture() as capture:
            self._tick()
        self._graph, self._has_overflowed = capture.graph, False

    def run(self, spins: Sequence[float]) -> list[float]:
        """Takes the left and right wheels to those rad/s. `kernels` names the report's places."""
        self._targets.values[:] = spins
        _run(self._graph)
        if not self._has_overflowed and self._triangles.values[0] > _MOST_TRIANGLES:
            self._has_overflowed = True
            _log.warning(
                "Newton tests only %d triangles around the robot, and the scenery has more there, "
                "so contacts may be missed. Give it simpler colliders",
                _MOST_TRIANGLES // 2,
            )
        return self._report.values.tolist()

    def _tick(self) -> None:
        imported, state, contacts = self._imported, self._state, self._contacts
        targets, report, wheels = self._targets.device, self._report.device, self._wheels
        wp.copy(targets, self._targets.host)
        report.zero_()
        # The steady torque that takes each rotor to its target in one tick.
        drive = [targets, wheels, imported.rotor_inertia / TICK, state.joint_qd]
        wp.launch(kernels.drive_wheels, len(wheels), [*drive, self._control.joint_f])
        fields = "count", "shape0", "shape1", "point0", "point1", "margin0", "margin1", "normal"
        touch = [getattr(contacts, f"rigid_contact_{field}") for field in fields]
        touch += [imported.model.shape_body, state.body_q, report]
        for _ in range(_STEPS_PER_TICK):
            self._pipeline.collide(state, contacts)
            wp.launch(kernels.note_touch, _MOST_CONTACTS, touch)
            self.solver.step(state, state, self._control, contacts, TICK / _STEPS_PER_TICK)
        base = [state.body_q, imported.base, imported.base_link]
        wp.launch(kernels.note_motion, 1, [*base, wheels, state.joint_qd, report])
        wp.copy(self._report.host, report)
        if (count := self._pipeline.narrow_phase.triangle_pairs_count) is not None:
            wp.copy(self._triangles.host, count)


class Scanner:
    """Casts `directions`, unit vectors (beams, 3) of base_link, from where `state` has it."""

    def __init__(self, imported: Imported, state: newton.State, directions: Array) -> None:
        rays, self._ranges = wp.array(directions, wp.vec3), _Mailbox(len(directions))
        origins, aims = wp.empty_like(rays), wp.empty_like(rays)
        worlds = wp.full(len(rays), -1, int)
        self._arrays = rays, origins, aims, worlds
        mount = [state.body_q, imported.base, imported.base_link, wp.vec3(imported.lidar_at)]
        with wp.ScopedCapture() as capture:
            if imported.walkers:
                imported.model.bvh_refit_shapes(state)
            wp.launch(kernels.aim_rays, len(rays), [*mount, rays, origins, aims])
            newton.intersect_ray(
                imported.model,
                ray_origins=origins,
                ray_directions=aims,
                ray_worlds=worlds,
                enable_global_world=False,
                out_dist=self._ranges.device,
            )
            wp.copy(self._ranges.host, self._ranges.device)
        self._graph = capture.graph

    def run(self, range_max: float) -> Array:
        """Float32 metres; infinite where nothing is in range."""
        _run(self._graph)
        ranges = self._ranges.values.copy()
        ranges[(ranges < 0) | (ranges > range_max)] = math.inf
        return ranges
