/* A buffer may be handed out again while kernels still use it, since the device works in order.
 * SPDX-License-Identifier: 0BSD
 */
#include "pool.h"

enum { MOST_SPARE_BUFFERS = 128, WARM_BUFFERS = 2 };

bool omp2gpu_pool_keeps_all;

/* The oldest comes first. */
static OMP2GPU_LIST(omp2gpu_buffer) spare;
static long spare_bytes, allocated_bytes;

static omp2gpu_buffer take_spare(size_t index) {
    omp2gpu_buffer buffer = spare.at[index];
    spare.count--;
    memmove(spare.at + index, spare.at + index + 1, (spare.count - index) * sizeof buffer);
    spare_bytes -= buffer.bytes;
    return buffer;
}

static void release_oldest(void) {
    omp2gpu_buffer buffer = take_spare(0);
    allocated_bytes -= buffer.bytes;
    omp2gpu_device_release(buffer.handle);
}

/* Some drivers promise more memory than they have, so the total is checked here. */
static const char *allocate(long bytes, omp2gpu_buffer *buffer) {
    if (bytes > omp2gpu_facts.memory_bytes - allocated_bytes) {
        return "it is full";
    }
    *buffer = (omp2gpu_buffer){.bytes = bytes};
    OMP2GPU_TRY(omp2gpu_device_allocate(bytes, &buffer->handle));
    allocated_bytes += bytes;
    return NULL;
}

const char *omp2gpu_pool_take(long bytes, omp2gpu_buffer *buffer) {
    bytes = omp2gpu_round_up(bytes, 4 * OMP2GPU_KIB);
    for (size_t index = spare.count; index-- > 0;) {
        if (spare.at[index].bytes >= bytes && spare.at[index].bytes <= bytes + bytes / 4) {
            *buffer = take_spare(index);
            return NULL;
        }
    }
    const char *problem = allocate(bytes, buffer);
    if (problem && spare.count > 0) {
        while (spare.count > 0) {
            release_oldest();
        }
        OMP2GPU_TRY(omp2gpu_device_finish());
        problem = allocate(bytes, buffer);
    }
    return problem;
}

long omp2gpu_pool_size_for_loan(long bytes) {
    long least = OMP2GPU_TOO_LARGE;
    OMP2GPU_EACH(buffer, spare) {
        least = buffer->bytes >= bytes ? omp2gpu_min(least, buffer->bytes) : least;
    }
    return bytes > OMP2GPU_SLAB_BYTES && least < OMP2GPU_TOO_LARGE ? least : bytes;
}

void omp2gpu_pool_give(omp2gpu_buffer buffer) {
    OMP2GPU_PUSH(spare, buffer);
    spare_bytes += buffer.bytes;
    while (!omp2gpu_pool_keeps_all &&
           (spare.count > MOST_SPARE_BUFFERS || spare_bytes > omp2gpu_facts.memory_bytes / 4)) {
        release_oldest();
    }
}

void omp2gpu_pool_warm_up(void) {
    omp2gpu_buffer buffer;
    for (int count = 0; count < WARM_BUFFERS && !allocate(OMP2GPU_SLAB_BYTES, &buffer); count++) {
        omp2gpu_pool_give(buffer);
    }
}
