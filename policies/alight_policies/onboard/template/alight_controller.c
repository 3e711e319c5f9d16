// The firmware's out-of-tree controller. The policy flies to position setpoints; the stock PID
// flies all others, and so takes off, lands, and follows the operator.
#include "autoconf.h"

#include "FreeRTOS.h"
#include "task.h"

#include "app_channel.h"
#include "controller.h"
#include "controller_pid.h"
#include "param.h"

#include "alight_policy.h"

#define RADIANS_PER_DEGREE 0.017453293f

typedef enum { STOCK, POLICY, HOLDING } Flyer;

static AlightMemory memory;
static Flyer flyer = STOCK;
static float thrusts[STABILIZER_NR_OF_MOTORS];
static setpoint_t holding;
static uint8_t isEnabled = 1, controllerNumber = ControllerTypeOot;

static AlightVector vectorOf(const struct vec3_s *v) { return (AlightVector){v->x, v->y, v->z}; }

static void hearNeighbours(uint32_t now) {
  uint8_t packet[APPCHANNEL_MTU];
  size_t size;
  while ((size = appchannelReceiveDataPacket(packet, sizeof(packet), 0)) > 0) {
    alightHear(&memory, packet, size, now);
  }
}

static bool runPolicy(const setpoint_t *setpoint, const sensorData_t *sensors, const state_t *state,
                      uint32_t now) {
  const quaternion_t *q = &state->attitudeQuaternion;
  const AlightState own = {
      .position = vectorOf(&state->position),
      .axis = {q->x, q->y, q->z},
      .w = q->w,
      .velocity = vectorOf(&state->velocity),
      .rates = {RADIANS_PER_DEGREE * sensors->gyro.x, RADIANS_PER_DEGREE * sensors->gyro.y,
                RADIANS_PER_DEGREE * sensors->gyro.z},
  };
  const AlightMotion goal = {vectorOf(&setpoint->position), vectorOf(&setpoint->velocity)};
  return alightStep(&memory, &own, &goal, T2M(setpoint->timestamp), now, thrusts);
}

// The PID would fly to the goal through whatever is in the way, so it stays where it is. After the
// link is lost the supervisor levels the drone, and the goal's height is just as unsafe.
static void holdHere(const setpoint_t *setpoint, const state_t *state) {
  holding = (setpoint_t){.position = state->position, .mode = setpoint->mode};
  holding.mode.yaw = modeVelocity, holding.mode.quat = modeDisable;
}

void controllerOutOfTreeInit(void) {
  controllerPidInit();
  alightInit(&memory);
  flyer = STOCK;
}

bool controllerOutOfTreeTest(void) { return controllerPidTest(); }

void controllerOutOfTree(control_t *control, const setpoint_t *setpoint,
                         const sensorData_t *sensors, const state_t *state,
                         const stabilizerStep_t step) {
  const Flyer before = flyer;
  const bool hasHeight = setpoint->mode.z == modeAbs;
  const bool hasGoal = hasHeight && setpoint->mode.x == modeAbs && setpoint->mode.y == modeAbs;
  if (RATE_DO_EXECUTE(RATE_100_HZ, step)) {
    const uint32_t now = T2M(xTaskGetTickCount());
    hearNeighbours(now);
    if (!hasGoal || !isEnabled) alightRest(&memory);
    if (hasGoal) flyer = isEnabled && runPolicy(setpoint, sensors, state, now) ? POLICY : HOLDING;
  }
  if (!hasGoal) flyer = hasHeight && flyer != STOCK ? HOLDING : STOCK;

  if (flyer == POLICY) {
    control->controlMode = controlModeForce;
    for (int i = 0; i < STABILIZER_NR_OF_MOTORS; i++) control->normalizedForces[i] = thrusts[i];
    return;
  }
  if (flyer == HOLDING && (before != HOLDING || holding.mode.x != setpoint->mode.x)) {
    holdHere(setpoint, state);
  }
  if (before == POLICY) {
    // No thrust is what makes the PID forget its integrals and its heading. At step 0 all of its
    // loops run, so that the motors never get this.
    static const setpoint_t off;
    controllerPid(control, &off, sensors, state, 0);
  }
  controllerPid(control, flyer == HOLDING ? &holding : setpoint, sensors, state,
                before == POLICY ? 0 : step);
}

PARAM_GROUP_START(alight)
// 0 hands over to the stock controller, which holds the drone where it is.
PARAM_ADD(PARAM_UINT8, enable, &isEnabled)
// What stabilizer.controller must be, for the policy to fly.
PARAM_ADD(PARAM_UINT8 | PARAM_RONLY, controller, &controllerNumber)
// The driver compares these with its own before take-off.
PARAM_ADD(PARAM_UINT32 | PARAM_RONLY, policy, &alightPolicyDigest)
PARAM_ADD(PARAM_UINT32 | PARAM_RONLY, room, &alightRoomDigest)
PARAM_GROUP_STOP(alight)
