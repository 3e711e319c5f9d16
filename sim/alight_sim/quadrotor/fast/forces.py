"""What motors and air do to a drone, and how a free body answers."""

import numpy as np

from alight.flight.states import OFF
from alight.geometry import GRAVITY, Array
from alight.quadrotor import rotations, scalars, vectors
from alight.quadrotor.rotations import turned, up_of
from alight.quadrotor.scalars import HALF, ONE, TINY, ZERO, Real, f32
from alight.quadrotor.vectors import add, cross, dot, multiply, scale, subtract
from alight_sim.jit import Record, compile_shared, kernel
from alight_sim.quadrotor.fast.records import LANES, STEP, Airframe, get3, get4, put3, put4

for _module in (scalars, vectors, rotations):
    compile_shared(_module)
G = f32(GRAVITY)
_QUARTER, _FAR = f32(0.25), f32(1e6)
_FASTEST_SPIN = f32(100.0)  # As Bullet has it. Beyond, a tumbling drone's steps would diverge.


@kernel
def _decay(x: Real) -> Real:
    """exp(-x) within 0.001 for x >= 0, in operations that vectorise."""
    y = min(x, f32(40.0)) * _QUARTER
    root = ONE + y * (ONE + y * (HALF + y * f32(0.185)))
    return ONE / ((root * root) * (root * root))


@kernel
def wash_width(air: Airframe, depth: Real) -> Real:
    return max(air.wash_spread * abs(depth - air.wash_neck), air.wash_waist)


@kernel
def wash_below(air: Airframe, aside: Real, depth: Real) -> Real:
    """The share of its weight that presses on a drone `depth` below another. `aside` is the
    square of their level distance."""
    width = wash_width(air, depth)
    wash = min(air.wash_strength / (depth * depth + TINY), air.wash_limit)
    wash *= _decay(HALF * aside / (width * width))
    return wash if depth > ZERO else ZERO


@kernel
def meet(drones: Array, air: Airframe) -> None:
    """Sets `downwash` and `nearest_drone`."""
    for index in range(len(drones)):
        drone = drones[index]
        for lane in range(LANES):
            drone.downwash[lane], drone.nearest_drone[lane] = ZERO, _FAR
        for other_index in range(len(drones)):
            if other_index != index:
                _meet_one(drone, drones[other_index], air)


@kernel
def _meet_one(drone: Record, other: Record, air: Airframe) -> None:
    for lane in range(LANES):
        x, y, depth = subtract(get3(other.position, lane), get3(drone.position, lane))
        aside = x * x + y * y
        drone.nearest_drone[lane] = min(drone.nearest_drone[lane], aside + depth * depth)
        wash = wash_below(air, aside, depth)
        drone.downwash[lane] += wash if other.mode[lane] != OFF else ZERO


@kernel
def push(drone: Record, air: Airframe) -> None:
    """Moves the motors and the battery on by a step, and sets `force` and `torque`."""
    for lane in range(LANES):
        blend = drone.motor_blend[lane]
        a, b, c, d = get4(drone.thrusts, lane)
        wanted = get4(drone.motor_commands, lane)
        a, b = a + blend * (wanted[0] - a), b + blend * (wanted[1] - b)
        c, d = c + blend * (wanted[2] - c), d + blend * (wanted[3] - d)
        put4(drone.thrusts, lane, (a, b, c, d))
        effort = (a + b + c + d) * _QUARTER / drone.hover_share[lane]
        rotor_speed = np.sqrt(effort)
        charge = max(drone.charge[lane] - air.drain * effort * rotor_speed, ZERO)
        drone.charge[lane] = charge

        cushion = air.ground_height / max(drone.position[2, lane], TINY)
        gain = (ONE + min(cushion * cushion, air.ground_limit)) * (ONE - air.sag * (ONE - charge))
        full = get4(drone.full_thrusts, lane)
        a, b, c, d = a * full[0], b * full[1], c * full[2], d * full[3]
        lever, twist, mass = gain * drone.lever[lane], gain * drone.twist[lane], drone.mass[lane]
        torque = lever * (c + d - a - b), lever * (b + c - a - d), twist * (b + d - a - c)
        put3(drone.torque, lane, torque)
        wash = min(drone.downwash[lane], air.wash_limit) * drone.wash[lane]
        lift = scale(up_of(get4(drone.orientation, lane)), gain * (a + b + c + d) - mass * G * wash)
        wind = add(get3(drone.wind, lane), get3(drone.gust, lane))
        drag = drone.drag[0, lane], drone.drag[0, lane], drone.drag[1, lane]
        drag = multiply(drag, subtract(wind, get3(drone.velocity, lane)))
        put3(drone.force, lane, add(lift, scale(drag, mass * rotor_speed)))


@kernel
def move(drone: Record) -> None:
    """One step of a rigid body, by semi-implicit Euler."""
    for lane in range(LANES):
        x, y, z = scale(get3(drone.force, lane), STEP / drone.mass[lane])
        velocity = add(get3(drone.velocity, lane), (x, y, z - G * STEP))
        put3(drone.velocity, lane, velocity)
        put3(drone.position, lane, add(get3(drone.position, lane), scale(velocity, STEP)))

        rates, inertia = get3(drone.rates, lane), get3(drone.inertia, lane)
        x, y, z = subtract(get3(drone.torque, lane), cross(rates, multiply(inertia, rates)))
        rates = add(rates, scale((x / inertia[0], y / inertia[1], z / inertia[2]), STEP))
        rates = scale(rates, HALF if dot(rates, rates) > _FASTEST_SPIN * _FASTEST_SPIN else ONE)
        put3(drone.rates, lane, rates)
        put4(drone.orientation, lane, turned(get4(drone.orientation, lane), scale(rates, STEP)))
