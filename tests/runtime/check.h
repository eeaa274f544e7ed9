/* What the runtime's test programs share. Each runs the case that its first argument names. */
#ifndef CHECK_H
#define CHECK_H

#include "core/coherence/accounts.h"

#include <stdio.h>

#define CHECK(condition)                                                        \
    do {                                                                        \
        if (!(condition)) {                                                     \
            fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                            \
        }                                                                       \
    } while (0)

#define UP (omp2gpu_totals.bytes[OMP2GPU_TO_DEVICE])
#define DOWN (omp2gpu_totals.bytes[OMP2GPU_TO_HOST])
#define FALLBACKS (omp2gpu_totals.host_fallbacks)
#define LONGS(count) ((long)(count) * (long)sizeof(long))

#define SURE_READ (OMP2GPU_READ | OMP2GPU_MUST_ACCESS)
#define SURE_WRITE (OMP2GPU_WRITE | OMP2GPU_MUST_ACCESS)
#define SURE_OVERWRITE (OMP2GPU_OVERWRITE | OMP2GPU_MUST_ACCESS)

/* Defines a case. Without an argument the program lists them. */
#define CASE(name)                                                                       \
    static void name(void);                                                              \
    __attribute__((constructor)) static void add_##name(void) { add_case(#name, name); } \
    static void name(void)

void add_case(const char *name, void (*run)(void));

/* A heap array that holds 0, 1, 2... */
long *counting(long count);

/* Whether the host, once it has announced the read, finds `first`, `first` + 1... */
bool counts_from(const long *values, long count, long first);

#endif
