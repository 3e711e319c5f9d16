// Written by `alight export`: the room, with its walls first, and the drone.
#include "alight_policy.h"

const uint32_t alightRoomDigest = @room_digest;
const float alightCeiling = @ceiling, alightSpeedLimit = @speed_limit, alightRadius = @radius;
const float alightRestingEfforts[] = {@resting_efforts};
const float alightEffortBlends[] = {@effort_blends};

const int alightPrismCount = @prism_count;
const AlightPrism alightPrisms[] = {
@prisms
};
