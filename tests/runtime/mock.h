/* A device with memory of its own, which puts off all work until the runtime waits for it. */
#ifndef MOCK_H
#define MOCK_H

#include "check.h"

/* Every argument of a kernel is a long or a pointer. */
typedef void mock_body(const long *args);

extern struct mock {
    long memory_limit, memory_used;
    long copies, allocations;
    /* The call of each kind that fails, counted from 1; or 0. */
    int failing_allocation, failing_write, failing_read;
    /* Every launch is refused. */
    bool refuses;
    bool is_open;
    /* The runtime's clock, which only a case advances. */
    double seconds;
    /* Waiting for a kernel advances it too. */
    double seconds_per_kernel, busy_until;
} mock;

extern omp2gpu_kernel mock_kernel;

/* Opens the device, which `auto` would put off. */
void mock_open(void);

omp2gpu_launch *mock_begin(void);

/* Acquires, runs `body` on the device and ends the launch; or returns 0. */
int mock_run(omp2gpu_launch *launch, mock_body *body, const omp2gpu_arg *args, size_t count);
#define RUN(launch, body, ...)                           \
    mock_run(launch, body, (omp2gpu_arg[]){__VA_ARGS__}, \
             sizeof((omp2gpu_arg[]){__VA_ARGS__}) / sizeof(omp2gpu_arg))

/* Takes an array and a count. */
mock_body add_one;

/* Adds one to each element, on whichever side, and returns whether that was the device. */
int increment(long *values, long count);

#endif
