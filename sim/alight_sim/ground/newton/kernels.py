"""What runs beside Newton's own kernels, so that a whole tick is one graph."""

from alight.worlds.world import RUG
from alight_sim.ground.newton.engine import wp

_TOUCHING = 5e-4
_FALLEN = -3 * RUG
"""The height of a base_link that has gone over the edge of the floor, which counts as a touch."""
X, Y, YAW, LEFT, RIGHT, TOUCHED = range(6)
"""The places in a tick's report."""


@wp.func
def _in_map(body_q: wp.array[wp.transform], body: int, point: wp.vec3) -> wp.vec3:
    if body < 0:
        return point
    return wp.transform_point(body_q[body], point)


@wp.kernel
def drive_wheels(
    targets: wp.array[float],
    wheels: wp.array[wp.vec3i],
    gain: float,
    joint_qd: wp.array[float],
    joint_f: wp.array[float],
) -> None:
    """One thread a wheel: its degree of freedom, its side and its sign."""
    wheel = wheels[wp.tid()]
    joint_f[wheel[0]] = gain * (float(wheel[2]) * targets[wheel[1]] - joint_qd[wheel[0]])


@wp.kernel
def note_touch(
    count: wp.array[int],
    shapes: wp.array[int],
    other_shapes: wp.array[int],
    points: wp.array[wp.vec3],
    other_points: wp.array[wp.vec3],
    margins: wp.array[float],
    other_margins: wp.array[float],
    normals: wp.array[wp.vec3],
    shape_body: wp.array[int],
    body_q: wp.array[wp.transform],
    report: wp.array[float],
) -> None:
    """One thread a contact. The floor is known by where it is, because a user's stage may have it
    in one mesh with the walls."""
    contact = wp.tid()
    if contact >= count[0]:
        return
    body, other_body = shape_body[shapes[contact]], shape_body[other_shapes[contact]]
    point = _in_map(body_q, body, points[contact])
    other = _in_map(body_q, other_body, other_points[contact])
    gap = wp.dot(other - point, normals[contact]) - margins[contact] - other_margins[contact]
    if gap < _TOUCHING and wp.where(body < 0, point, other)[2] > RUG:
        report[TOUCHED] = 1.0


@wp.kernel
def note_motion(
    body_q: wp.array[wp.transform],
    base: int,
    base_link: wp.transform,
    wheels: wp.array[wp.vec3i],
    joint_qd: wp.array[float],
    report: wp.array[float],
) -> None:
    """The pose of `base_link`, which is given in the base's frame, and each side's mean spin."""
    pose = body_q[base] * base_link
    ahead = wp.vec3(wp.transform_vector(pose, wp.vec3(1.0, 0.0, 0.0)))
    report[X] = pose[0]
    report[Y] = pose[1]
    report[YAW] = wp.atan2(ahead[1], ahead[0])
    if pose[2] < _FALLEN:
        report[TOUCHED] = 1.0
    sums = wp.vec2()
    counts = wp.vec2()
    for index in range(wheels.shape[0]):
        wheel = wheels[index]
        sums[wheel[1]] += float(wheel[2]) * joint_qd[wheel[0]]
        counts[wheel[1]] += 1.0
    report[LEFT] = sums[0] / counts[0]
    report[RIGHT] = sums[1] / counts[1]


@wp.kernel
def aim_rays(
    body_q: wp.array[wp.transform],
    base: int,
    base_link: wp.transform,
    source: wp.vec3,
    rays: wp.array[wp.vec3],
    origins: wp.array[wp.vec3],
    directions: wp.array[wp.vec3],
) -> None:
    """From base_link into the map."""
    ray = wp.tid()
    pose = body_q[base] * base_link
    origins[ray] = wp.transform_point(pose, source)
    directions[ray] = wp.transform_vector(pose, rays[ray])
