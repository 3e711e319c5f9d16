// A policy of alight, from a drone's state to its four thrusts. It needs only libm.
// Metres, seconds and radians, in the map frame. Times are milliseconds, and may wrap.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ALIGHT_NEIGHBOURS @neighbours
#define ALIGHT_OBSTACLES @obstacles
#define ALIGHT_EFFORTS 5
#define ALIGHT_INPUTS @inputs
#define ALIGHT_HEARD 4

typedef struct { float x, y, z; } AlightVector;

typedef struct {
  AlightVector position;
  AlightVector axis;  // With w, the unit quaternion from the body to the map.
  float w;
  AlightVector velocity;
  AlightVector rates;  // About the body's axes.
} AlightState;

typedef struct { AlightVector position, velocity; } AlightMotion;

// An upright rectangle, turned by a yaw and grown by a radius.
typedef struct { float x, y, cos, sin, halfLength, halfWidth, radius, bottom, top; } AlightPrism;

typedef struct {
  float efforts[ALIGHT_EFFORTS];  // Running means of the actions.
  float action[ALIGHT_EFFORTS];   // The last one, and its mean.
  float observation[ALIGHT_INPUTS];
  AlightMotion neighbours[ALIGHT_HEARD];
  uint8_t numbers[ALIGHT_HEARD], count, stamp;
  uint32_t heardAt;
  AlightVector lastPlace;  // Where it was when its goal was last fresh.
  bool hasPlace, hasFailed;
} AlightMemory;

extern const uint32_t alightPolicyDigest, alightRoomDigest, alightMemoryBytes;
extern const int alightPrismCount;
extern const AlightPrism alightPrisms[];
extern const float alightCeiling, alightSpeedLimit, alightRadius;
extern const float alightRestingEfforts[ALIGHT_EFFORTS], alightEffortBlends[ALIGHT_EFFORTS];

void alightInit(AlightMemory *memory);

// Call while another controller flies. It also ends a failure.
void alightRest(AlightMemory *memory);

// Takes a packet of neighbours from alight's driver, and ignores any other.
void alightHear(AlightMemory *memory, const uint8_t *packet, size_t size, uint32_t now);

// Call at 100 Hz. Gives shares of full thrust: front right, rear right, rear left, front left.
// Returns false, from the first value that is not finite until alightRest: another must then fly.
// Without a fresh goal it stays where it is, and neighbours that are not heard of stand still.
bool alightStep(AlightMemory *memory, const AlightState *state, const AlightMotion *goal,
                uint32_t goalSetAt, uint32_t now, float thrusts[4]);

void alightNetwork(const float observation[ALIGHT_INPUTS], float action[4]);
