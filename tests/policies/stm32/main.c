// Replays cases.h on QEMU's STM32F405. For each step it prints, in hex, the timer's ticks and the
// bits of four thrusts; before them the ticks of a known number of instructions; and in the end
// the bytes of RAM that were used, stack included.
#include <string.h>

#include "alight_policy.h"

typedef struct { AlightState state; AlightMotion goal; uint8_t size, packet[30]; } Case;
static const Case cases[] = {
#include "cases.h"
};

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define TICKS REGISTER(0xE000E018)
#define PAINT 0xC5C5C5C5u
extern uint32_t dataLoad, dataStart, dataEnd, bssEnd, stackTop;
static AlightMemory memory;

static void semihost(int operation, const void *argument) {
  register int r0 __asm__("r0") = operation;
  register const void *r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void print(uint32_t value) {
  char text[10] = "00000000\n";
  for (int i = 7; i >= 0; i--, value >>= 4) text[i] = "0123456789abcdef"[value & 15];
  semihost(4, text);
}

__attribute__((noinline)) static void replay(void) {
  uint32_t rounds = 500000, before = TICKS;
  __asm__ volatile("1: subs %0, #1\n bne 1b" : "+r"(rounds));
  print((before - TICKS) & 0xFFFFFF);
  alightInit(&memory);
  for (uint32_t i = 0; i < sizeof(cases) / sizeof(Case); i++) {
    union { float thrusts[4]; uint32_t bits[4]; } out = {0};
    before = TICKS;
    alightHear(&memory, cases[i].packet, cases[i].size, 10 * i);
    alightStep(&memory, &cases[i].state, &cases[i].goal, 10 * i, 10 * i, out.thrusts);
    print((before - TICKS) & 0xFFFFFF);
    for (int motor = 0; motor < 4; motor++) print(out.bits[motor]);
  }
}

static void reset(void) {
  REGISTER(0xE000ED88) |= 0xF << 20;  // The floating-point unit.
  REGISTER(0xE000E014) = 0xFFFFFF, REGISTER(0xE000E010) = 5;
  memcpy(&dataStart, &dataLoad, (char *)&dataEnd - (char *)&dataStart);
  memset(&dataEnd, 0, (char *)&bssEnd - (char *)&dataEnd);
  volatile uint32_t *word;
  for (word = &bssEnd; (uintptr_t)word < (uintptr_t)&stackTop - 256; word++) *word = PAINT;
  replay();
  for (word = &bssEnd; *word == PAINT;) word++;
  print((uintptr_t)&stackTop - (uintptr_t)word + (uintptr_t)&bssEnd - (uintptr_t)&dataStart);
  semihost(0x18, (void *)0x20026);
}

__attribute__((section(".vectors"), used)) static void *const vectors[] = {&stackTop, reset};
