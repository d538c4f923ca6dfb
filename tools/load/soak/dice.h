/* Seeded chance, so that a scenario makes the same choices each time. */
#pragma once

#include <stdint.h>

/* One step of SplitMix64. */
static inline uint64_t dice_roll(uint64_t *state)
{
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

/* From 0 up to 1, which never comes. */
static inline double dice_share(uint64_t *state)
{
    return (double)(dice_roll(state) >> 11) * 0x1p-53;
}
