// Written by `alight export`: the policy's network.
#include <math.h>
#include <string.h>

#include "alight_policy.h"

const uint32_t alightPolicyDigest = @policy_digest;

@declarations

static void dense(float *out, const float *in, const float *weights, const float *bias, int rows,
                  int inputs, int outputs) {
  for (int row = 0; row < rows; row++, in += inputs) {
    const float *weight = weights;
    for (int output = 0; output < outputs; output++) {
      float sum = bias[output];
#pragma GCC unroll 8
      for (int input = 0; input < inputs; input++) sum += *weight++ * in[input];
      *out++ = sum;
    }
  }
}

__attribute__((unused)) static void softmax(float *out, const float *in, int count) {
  float greatest = in[0], sum = 0.0f;
  for (int i = 1; i < count; i++) greatest = in[i] > greatest ? in[i] : greatest;
  for (int i = 0; i < count; i++) sum += out[i] = expf(in[i] - greatest);
  for (int i = 0; i < count; i++) out[i] /= sum;
}

void alightNetwork(const float observation[ALIGHT_INPUTS], float action[4]) {
@statements
}
