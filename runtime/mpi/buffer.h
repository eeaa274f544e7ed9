/* The bytes that an MPI call uses. The linker routes the program's calls through this folder, which
 * only programs that use MPI have, so they need no announcement in the source.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_MPI_BUFFER_H
#define OMP2GPU_MPI_BUFFER_H

#include "../core/coherence/held.h"

#include <mpi.h>

/* Declares the library's function, and heads the one that takes its place. */
#define OMP2GPU_WRAP(name)                          \
    __typeof__(name) __real_##name, __wrap_##name; \
    int __wrap_##name

typedef struct {
    omp2gpu_spans bytes;
    /* The bytes include gaps that the call leaves alone. */
    bool has_gaps;
} omp2gpu_message;

/* Adds `count` elements, from element `first` of `buffer` on. */
void omp2gpu_message_add(omp2gpu_message *message, const void *buffer, long first, long count,
                         MPI_Datatype type);

void omp2gpu_message_announce(const char *call, int access, omp2gpu_message *message);

/* Both in one, for a message that need not be kept. MPI_IN_PLACE is no buffer. */
void omp2gpu_mpi_uses(const char *call, int access, const void *buffer, long count,
                      MPI_Datatype type);

#endif
