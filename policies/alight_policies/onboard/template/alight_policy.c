// The swarm task's observation: the twin of alight.tasks.swarm.features and Airspace.around.
#include "alight_policy.h"

#include <math.h>
#include <string.h>

#define NEIGHBOUR_SIGHT 2.0f
#define NEIGHBOUR_HALF_NEAR 0.6f
#define OBSTACLE_SIGHT 1.5f
#define OBSTACLE_HALF_NEAR 0.3f
#define GOAL_HALF_FAR 0.6f
#define FASTEST_NEIGHBOUR 4.0f
#define BRIM 0.2f   // So far above and below itself, an obstacle still stands in the way.
#define EAVES 0.1f  // So far beside itself, it is still a floor or a ceiling.
#define TINY 1e-6f

#define GOAL_STALE_MS 300
#define NEIGHBOURS_STALE_MS 500
#define PACKET_KIND 0xA1
#define PACKET_HEAD 2
#define PACKET_ENTRY 7
#define STAMP_SECONDS 0.004f

typedef AlightVector Vector;
typedef struct { float cos, sin; } Heading;
typedef struct { float distance, awayX, awayY; } Gap;

const uint32_t alightMemoryBytes = sizeof(AlightMemory);
static const Vector still = {0.0f, 0.0f, 0.0f};

// The library's fminf and fmaxf are calls, and would hide a NaN.
static inline float least(float a, float b) { return b < a ? b : a; }
static inline float most(float a, float b) { return b > a ? b : a; }
static inline float clamp(float a, float low, float high) { return least(most(a, low), high); }
static inline Vector minus(Vector a, Vector b) { return (Vector){a.x - b.x, a.y - b.y, a.z - b.z}; }
static inline Vector times(Vector a, float k) { return (Vector){a.x * k, a.y * k, a.z * k}; }
static inline float dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline float length(Vector a) { return sqrtf(dot(a, a)); }

static Vector toHeading(Heading heading, Vector a) {
  return (Vector){heading.cos * a.x + heading.sin * a.y, heading.cos * a.y - heading.sin * a.x, a.z};
}

static float *put(float *out, Vector a) {
  out[0] = a.x, out[1] = a.y, out[2] = a.z;
  return out + 3;
}

static float nearness(float distance, float halfNear, float sight) {
  distance = clamp(distance, 0.0f, sight);
  return halfNear / (halfNear + distance) * (1.0f - distance / sight);
}

static bool areFinite(const float *values, int count) {
  for (int i = 0; i < count; i++) {
    if (!isfinite(values[i])) return false;
  }
  return true;
}

// Level, and negative inside, from where the way out is through the nearest face.
static Gap gapTo(const AlightPrism *prism, Vector at) {
  const float dx = at.x - prism->x, dy = at.y - prism->y;
  float along = prism->cos * dx + prism->sin * dy, across = prism->cos * dy - prism->sin * dx;
  const float beyondEnd = fabsf(along) - prism->halfLength;
  const float beyondSide = fabsf(across) - prism->halfWidth;
  const bool endsFirst = beyondEnd > beyondSide;
  along = copysignf(most(beyondEnd, endsFirst ? 1e-9f : 0.0f), along);
  across = copysignf(most(beyondSide, endsFirst ? 0.0f : 1e-9f), across);
  const float outside = sqrtf(along * along + across * across);
  const float inside = least(most(beyondEnd, beyondSide), 0.0f);
  along /= outside, across /= outside;
  return (Gap){outside + inside - prism->radius, prism->cos * along - prism->sin * across,
               prism->sin * along + prism->cos * across};
}

// The nearest obstacles beside the point, and the room below and above it.
static void lookAround(Vector at, Gap nearest[ALIGHT_OBSTACLES], float *below, float *above) {
  *below = at.z, *above = alightCeiling - at.z;
  for (int i = 0; i < ALIGHT_OBSTACLES; i++) nearest[i] = (Gap){1e3f, 0.0f, 0.0f};
  for (const AlightPrism *prism = alightPrisms; prism < alightPrisms + alightPrismCount; prism++) {
    const Gap gap = gapTo(prism, at);
    if (gap.distance < EAVES && at.z >= prism->top) {
      *below = least(*below, at.z - prism->top);
    } else if (gap.distance < EAVES && at.z <= prism->bottom && prism->bottom > 0.0f) {
      *above = least(*above, prism->bottom - at.z);
    } else if (at.z > prism->bottom - BRIM && at.z < prism->top + BRIM) {
      for (int i = ALIGHT_OBSTACLES - 1; i >= 0 && gap.distance < nearest[i].distance; i--) {
        if (i + 1 < ALIGHT_OBSTACLES) nearest[i + 1] = nearest[i];
        nearest[i] = gap;
      }
    }
  }
}

static float *putNeighbour(float *out, Heading heading, Vector offset, Vector relative) {
  const float distance = length(offset);
  const float near = nearness(distance, NEIGHBOUR_HALF_NEAR, NEIGHBOUR_SIGHT);
  const Vector towards = times(offset, near / (distance + TINY));
  relative = (Vector){clamp(relative.x, -FASTEST_NEIGHBOUR, FASTEST_NEIGHBOUR),
                      clamp(relative.y, -FASTEST_NEIGHBOUR, FASTEST_NEIGHBOUR),
                      clamp(relative.z, -FASTEST_NEIGHBOUR, FASTEST_NEIGHBOUR)};
  *out++ = near;
  out = put(put(out, toHeading(heading, towards)), toHeading(heading, times(relative, near)));
  *out++ = -dot(towards, relative);
  return out;
}

static float *putObstacle(float *out, Heading heading, Gap gap, Vector velocity, Vector way) {
  const float near = nearness(gap.distance - alightRadius, OBSTACLE_HALF_NEAR, OBSTACLE_SIGHT);
  const Vector towards = toHeading(heading, (Vector){-gap.awayX * near, -gap.awayY * near, 0.0f});
  *out++ = near, *out++ = towards.x, *out++ = towards.y;
  *out++ = -near * (gap.awayX * velocity.x + gap.awayY * velocity.y);
  *out++ = towards.x * way.x + towards.y * way.y;
  *out++ = towards.x * way.y - towards.y * way.x;
  return out;
}

static void observe(const AlightMemory *memory, const AlightState *state, const AlightMotion *goal,
                    float *out) {
  const float x = state->axis.x, y = state->axis.y, z = state->axis.z, w = state->w;
  const float norm = 1.0f / most(w * w + z * z, TINY);
  const Heading heading = {(w * w - z * z) * norm, 2.0f * w * z * norm};
  const Vector up = toHeading(heading, (Vector){2.0f * (x * z + w * y), 2.0f * (y * z - w * x), 0});
  const Vector toGoal = minus(goal->position, state->position);
  const Vector way = toHeading(heading, times(toGoal, 1.0f / (GOAL_HALF_FAR + length(toGoal))));
  Gap nearest[ALIGHT_OBSTACLES];
  float below, above;
  lookAround(state->position, nearest, &below, &above);

  out = put(put(out, way), toHeading(heading, goal->velocity));
  out = put(out, toHeading(heading, state->velocity));
  *out++ = up.x, *out++ = up.y;
  out = put(out, state->rates);
  *out++ = nearness(below - alightRadius, OBSTACLE_HALF_NEAR, OBSTACLE_SIGHT);
  *out++ = nearness(above - alightRadius, OBSTACLE_HALF_NEAR, OBSTACLE_SIGHT);
  *out++ = alightSpeedLimit;
  for (int i = 0; i < ALIGHT_EFFORTS; i++) *out++ = memory->efforts[i];
  for (int i = 0; i < ALIGHT_NEIGHBOURS; i++) {  // The driver sends the nearest first.
    const AlightMotion *other = &memory->neighbours[i];
    const Vector offset = i < memory->count ? minus(other->position, state->position)
                                            : (Vector){NEIGHBOUR_SIGHT, 0.0f, 0.0f};
    out = putNeighbour(out, heading, offset, minus(other->velocity, state->velocity));
  }
  for (int i = 0; i < ALIGHT_OBSTACLES; i++) {
    out = putObstacle(out, heading, nearest[i], state->velocity, way);
  }
}

void alightInit(AlightMemory *memory) {
  memset(memory, 0, sizeof(*memory));
  alightRest(memory);
}

void alightRest(AlightMemory *memory) {
  memcpy(memory->efforts, alightRestingEfforts, sizeof(memory->efforts));
  memory->hasPlace = memory->hasFailed = false;
}

static float metresAt(const uint8_t *bytes) { return (int16_t)(bytes[0] | bytes[1] << 8) / 1000.0f; }

void alightHear(AlightMemory *memory, const uint8_t *packet, size_t size, uint32_t now) {
  if (size < PACKET_HEAD || packet[0] != PACKET_KIND || (size - PACKET_HEAD) % PACKET_ENTRY) return;
  const int count = (int)(size - PACKET_HEAD) / PACKET_ENTRY;
  const float seconds = STAMP_SECONDS * (uint8_t)(packet[1] - memory->stamp);
  const bool follows = now - memory->heardAt <= NEIGHBOURS_STALE_MS;
  if (count > ALIGHT_HEARD || (follows && memory->count && seconds == 0.0f)) return;

  AlightMotion heard[ALIGHT_HEARD];
  for (int i = 0; i < count; i++) {
    const uint8_t *entry = packet + PACKET_HEAD + PACKET_ENTRY * i;
    heard[i] = (AlightMotion){{metresAt(entry + 1), metresAt(entry + 3), metresAt(entry + 5)}, still};
    for (int known = 0; follows && known < memory->count; known++) {
      if (memory->numbers[known] != entry[0]) continue;
      const Vector moved = minus(heard[i].position, memory->neighbours[known].position);
      heard[i].velocity = times(moved, 1.0f / seconds);
    }
  }
  for (int i = 0; i < count; i++) {
    memory->neighbours[i] = heard[i], memory->numbers[i] = packet[PACKET_HEAD + PACKET_ENTRY * i];
  }
  memory->count = (uint8_t)count, memory->stamp = packet[1], memory->heardAt = now;
}

bool alightStep(AlightMemory *memory, const AlightState *state, const AlightMotion *goal,
                uint32_t goalSetAt, uint32_t now, float thrusts[4]) {
  static float observation[ALIGHT_INPUTS];  // The firmware's stacks are small.
  float action[ALIGHT_EFFORTS];
  if (memory->hasFailed) return false;
  const bool isFresh = (int32_t)(now - goalSetAt) <= GOAL_STALE_MS;
  if (isFresh || !memory->hasPlace) memory->lastPlace = state->position, memory->hasPlace = true;
  if (now - memory->heardAt > NEIGHBOURS_STALE_MS) {
    for (int i = 0; i < memory->count; i++) memory->neighbours[i].velocity = still;
  }
  const AlightMotion staying = {memory->lastPlace, still};
  observe(memory, state, isFresh ? goal : &staying, observation);
  alightNetwork(observation, action);
  memory->hasFailed = !areFinite(observation, ALIGHT_INPUTS) || !areFinite(action, 4);
  if (memory->hasFailed) return false;

  action[4] = (action[0] + action[1] + action[2] + action[3]) / 4.0f;
  for (int i = 0; i < ALIGHT_EFFORTS; i++) {
    memory->efforts[i] += alightEffortBlends[i] * (action[i] - memory->efforts[i]);
  }
  for (int i = 0; i < 4; i++) thrusts[i] = (action[i] + 1.0f) / 2.0f;
  return true;
}
