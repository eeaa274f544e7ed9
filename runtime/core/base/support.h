/* What every file of the runtime needs: lists, messages and the lock. Include it first.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_SUPPORT_H
#define OMP2GPU_SUPPORT_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#ifndef __cplusplus /* A device layer may be C++. */
#include <stdatomic.h>
#endif
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../../omp2gpu_launch.h"

#define OMP2GPU_COUNT(array) (sizeof(array) / sizeof *(array))
#define OMP2GPU_KIB 1024L
#define OMP2GPU_MIB (1024 * OMP2GPU_KIB)

static inline int omp2gpu_order(long a, long b) { return (a > b) - (a < b); }
static inline long omp2gpu_round_up(long value, long unit) {
    return (value + unit - 1) / unit * unit;
}

/* The runtime's own memory bypasses the wrapped allocator. It comes zeroed; none left is fatal. */
void *omp2gpu_new(size_t bytes);
void omp2gpu_delete(void *memory);

#define OMP2GPU_LIST(type)      \
    struct {                    \
        type *at;               \
        size_t count, capacity; \
    }
#define OMP2GPU_RESERVE(list, wanted)                                                          \
    ((wanted) > (list).capacity ? (void)((list).at = omp2gpu_grow((list).at, &(list).capacity, \
                                                                  wanted, sizeof *(list).at))  \
                                : (void)0)
#define OMP2GPU_PUSH(list, ...)                  \
    do {                                         \
        OMP2GPU_RESERVE(list, (list).count + 1); \
        (list).at[(list).count] = (__VA_ARGS__); \
        (list).count++;                          \
    } while (0)
#define OMP2GPU_EACH(item, list) \
    for (__typeof__(*(list).at) *item = (list).at; item && item < (list).at + (list).count; item++)
#define OMP2GPU_SORT(list, compare) \
    omp2gpu_sort((list).at, (list).count, sizeof *(list).at, compare)

void *omp2gpu_grow(void *items, size_t *capacity, size_t wanted, size_t item_bytes);
void omp2gpu_sort(void *items, size_t count, size_t item_bytes,
                  int (*compare)(const void *, const void *));

/* The place in the user's source that caused something. */
typedef struct {
    const char *file;
    int line;
} omp2gpu_site;

/* A function of the C library, for the loader to bind other libraries' calls to. It is weak, so that
 * the program may use the name itself. */
#define OMP2GPU_INTERPOSED __attribute__((weak, used, visibility("default")))

#define OMP2GPU_PRINTF(index) __attribute__((format(printf, index, index + 1)))

OMP2GPU_PRINTF(1) void omp2gpu_warn(const char *format, ...);
OMP2GPU_PRINTF(2) __attribute__((noreturn)) void omp2gpu_fatal(omp2gpu_site site, const char *format, ...);

/* Formats a problem into a buffer of this thread, which the next call reuses. Functions that can
 * fail return such a text, or NULL for success. */
OMP2GPU_PRINTF(1) const char *omp2gpu_problem(const char *format, ...);
char *omp2gpu_copy_text(const char *text);

#define OMP2GPU_TRY(call)                      \
    do {                                       \
        const char *omp2gpu_failure_ = (call); \
        if (omp2gpu_failure_) {                \
            return omp2gpu_failure_;           \
        }                                      \
    } while (0)

long omp2gpu_nanoseconds(void);
double omp2gpu_seconds(void);

#define OMP2GPU_HASH_SEED 0xcbf29ce484222325u
uint64_t omp2gpu_hash(uint64_t hash, const void *data, size_t bytes);

/* One recursive lock guards everything but the registry and the start-up. The program's errno and
 * floating-point environment are put aside while it is held. */
void omp2gpu_lock(void);
void omp2gpu_unlock(void);
void omp2gpu_reset_lock_in_child(void);

/* Above zero while this thread works for the runtime, whose allocations are not the program's. */
extern __thread int omp2gpu_depth;

#endif
