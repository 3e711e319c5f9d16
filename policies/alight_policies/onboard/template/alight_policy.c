// A policy's step. `alight export` writes `observe` from the policy's terms.
#include "alight_policy.h"

#include <math.h>
#include <string.h>

#define BRIM 0.2f   // So far above and below itself, an obstacle still stands in the way.
#define EAVES 0.1f  // So far beside itself, it is still a floor or a ceiling.
#define UNSEEN @unseen

#define GOAL_STALE_MS 300
#define NEIGHBOURS_STALE_MS 500
#define PACKET_KIND 0xA1
#define PACKET_HEAD 2
#define PACKET_ENTRY 7
#define STAMP_SECONDS 0.004f

typedef AlightVector Vector;
typedef struct { float distance, awayX, awayY; } Gap;
typedef struct {  // As in alight.tasks.swarm.terms.Drone.
  float below, above, neighbours[ALIGHT_NEIGHBOURS][6], obstacles[ALIGHT_OBSTACLES][3];
} Near;

const uint32_t alightMemoryBytes = sizeof(AlightMemory);
static const Vector still = {0.0f, 0.0f, 0.0f};
static const float noNeighbour[] = {@no_neighbour};
static const float noObstacle[] = {@no_obstacle};
// Each action gives the thrust of its motor: the middle of a range, and so much of its half.
static const int motors[] = {@motors};
static const float middles[] = {@middles};
static const float halves[] = {@halves};

// The library's fminf and fmaxf are calls, and would hide a NaN.
static inline float least(float a, float b) { return b < a ? b : a; }
static inline float most(float a, float b) { return b > a ? b : a; }
static inline Vector minus(Vector a, Vector b) { return (Vector){a.x - b.x, a.y - b.y, a.z - b.z}; }
static inline Vector times(Vector a, float k) { return (Vector){a.x * k, a.y * k, a.z * k}; }
static inline float dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

static float *put(float *out, Vector a) {
  out[0] = a.x, out[1] = a.y, out[2] = a.z;
  return out + 3;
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

// The twin of Airspace.around: the nearest obstacles beside the point, and the room below and above.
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

static void findNear(const AlightMemory *memory, const AlightState *state, Near *near) {
  Gap nearest[ALIGHT_OBSTACLES];
  lookAround(state->position, nearest, &near->below, &near->above);
  near->below -= alightRadius, near->above -= alightRadius;
  for (int i = 0; i < ALIGHT_OBSTACLES; i++) {
    const float seen[] = {nearest[i].awayX, nearest[i].awayY, nearest[i].distance - alightRadius};
    memcpy(near->obstacles[i], seen[2] >= UNSEEN ? noObstacle : seen, sizeof(seen));
  }
  for (int i = 0; i < ALIGHT_NEIGHBOURS; i++) {  // The driver sends the nearest first.
    const AlightMotion *other = &memory->neighbours[i];
    const Vector offset = minus(other->position, state->position);
    put(put(near->neighbours[i], offset), minus(other->velocity, state->velocity));
    if (i >= memory->count || dot(offset, offset) >= UNSEEN * UNSEEN) {
      memcpy(near->neighbours[i], noNeighbour, sizeof(noNeighbour));
    }
  }
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-parameter"
// `out` holds the last observation, unless this one is the first.
static void observe(const AlightMemory *memory, const AlightState *state, const AlightMotion *goal,
                    const Near *near, bool isFirst, float *out) {
@observation
}
#pragma GCC diagnostic pop

void alightInit(AlightMemory *memory) {
  memset(memory, 0, sizeof(*memory));
  alightRest(memory);
}

void alightRest(AlightMemory *memory) {
  memcpy(memory->efforts, alightRestingEfforts, sizeof(memory->efforts));
  memset(memory->action, 0, sizeof(memory->action));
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
  static Near near;  // The firmware's stacks are small.
  float *observation = memory->observation, *action = memory->action;
  if (memory->hasFailed) return false;
  const bool isFresh = (int32_t)(now - goalSetAt) <= GOAL_STALE_MS, isFirst = !memory->hasPlace;
  if (isFresh || isFirst) memory->lastPlace = state->position, memory->hasPlace = true;
  if (now - memory->heardAt > NEIGHBOURS_STALE_MS) {
    for (int i = 0; i < memory->count; i++) memory->neighbours[i].velocity = still;
  }
  const AlightMotion staying = {memory->lastPlace, still};
  findNear(memory, state, &near);
  observe(memory, state, isFresh ? goal : &staying, &near, isFirst, observation);
  alightNetwork(observation, action);
  memory->hasFailed = !areFinite(observation, ALIGHT_INPUTS) || !areFinite(action, 4);
  if (memory->hasFailed) return false;

  action[4] = (action[0] + action[1] + action[2] + action[3]) / 4.0f;
  for (int i = 0; i < ALIGHT_EFFORTS; i++) {
    memory->efforts[i] += alightEffortBlends[i] * (action[i] - memory->efforts[i]);
  }
  for (int i = 0; i < 4; i++) thrusts[motors[i]] = middles[i] + halves[i] * action[i];
  return true;
}
