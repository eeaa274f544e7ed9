/* The keys from which the iterations of a launch start their random numbers.
 * SPDX-License-Identifier: 0BSD
 */
#include "../base/support.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* The program's own state does not move on, so a count makes each launch's key another. */
static long key_from(unsigned long seed) {
    static unsigned long launches;
    unsigned long key = seed * 0xd1342543de82ef95ul + ++launches;
    for (int round = 0; round < 2; round++) {
        key = (key ^ key >> 32) * 0xd6e8feb86659fd93ul;
    }
    return (long)(key ^ key >> 32);
}

long omp2gpu_stream_key(const void *state, size_t bytes) {
    unsigned long seed = 0;
    memcpy(&seed, state, bytes);
    return key_from(seed);
}

long omp2gpu_stream_key_from_library(void) {
    unsigned long high = (unsigned long)rand();
    return key_from(high << 32 | (unsigned long)lrand48());
}

long omp2gpu_stream_key_from_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return key_from((unsigned long)getpid() << 40 ^ (unsigned long)now.tv_sec << 30 ^ (unsigned long)now.tv_nsec);
}
