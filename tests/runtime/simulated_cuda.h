/* CUDA's runtime, simulated on one thread. The device is a coroutine that advances by seeded chance
 * whenever the host calls the driver or reads the clock, so every race of the gate can be repeated. */
#ifndef SIMULATED_CUDA_H
#define SIMULATED_CUDA_H

#include "check.h"
#include "devices/channel/channel.h"

enum { MOST_ARGUMENTS = 10 };

/* What an entry's `function` points to. Each argument is a word, and the gate is the first. */
typedef struct {
    void (*body)(const long *args);
    int count;
} simulated_kernel;

extern struct simulation {
    unsigned seed;
    /* The clock, which a case may also advance. */
    double seconds;
    /* One in so many of the device's looks at its clock finds that its patience has run out. */
    int impatience;
    long direct_launches, closed_gates, updates;
} simulation;

extern const simulated_kernel simulated_move;

static inline int chance(int outcomes) { return rand_r(&simulation.seed) % outcomes; }

/* For kernels. */
long late_value(const long *args, int number, long given);
void report_to(long channel);

#endif
