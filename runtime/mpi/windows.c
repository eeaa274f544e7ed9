/* One-sided communication. Other ranks use a window while its owner makes no call, and what is
 * fetched from one arrives at any time until its epoch ends. Both are shared from then on.
 * SPDX-License-Identifier: 0BSD
 */
#include "buffer.h"

#include "../core/coherence/shared.h"

static void share_bytes(const char *call, const void *start, MPI_Aint bytes) {
    omp2gpu_share_bytes((omp2gpu_span){(long)start, (long)start + bytes}, call);
}

static void share(const char *call, const void *buffer, int count, MPI_Datatype type) {
    omp2gpu_message message = {0};
    omp2gpu_message_add(&message, buffer, 0, count, type);
    OMP2GPU_EACH(span, message.bytes) {
        omp2gpu_share_bytes(*span, call);
    }
    omp2gpu_delete(message.bytes.at);
}

OMP2GPU_WRAP(MPI_Win_create)
(void *start, MPI_Aint bytes, int unit, MPI_Info info, MPI_Comm all, MPI_Win *window) {
    share_bytes("MPI_Win_create", start, bytes);
    return __real_MPI_Win_create(start, bytes, unit, info, all, window);
}

OMP2GPU_WRAP(MPI_Win_attach)(MPI_Win window, void *start, MPI_Aint bytes) {
    share_bytes("MPI_Win_attach", start, bytes);
    return __real_MPI_Win_attach(window, start, bytes);
}

#define ALLOCATE(name)                                                                    \
    OMP2GPU_WRAP(name)                                                                    \
    (MPI_Aint bytes, int unit, MPI_Info info, MPI_Comm all, void *start, MPI_Win *window) { \
        int error = __real_##name(bytes, unit, info, all, start, window);                 \
        if (error == MPI_SUCCESS) {                                                       \
            share_bytes(#name, *(void **)start, bytes);                                   \
        }                                                                                 \
        return error;                                                                     \
    }
ALLOCATE(MPI_Win_allocate)
ALLOCATE(MPI_Win_allocate_shared)

OMP2GPU_WRAP(MPI_Win_shared_query)
(MPI_Win window, int rank, MPI_Aint *bytes, int *unit, void *start) {
    int error = __real_MPI_Win_shared_query(window, rank, bytes, unit, start);
    if (error == MPI_SUCCESS) {
        share_bytes("MPI_Win_shared_query", *(void **)start, *bytes);
    }
    return error;
}

/* The parameters that say where in which window a call reaches. */
#define TARGET int rank, MPI_Aint offset, int there, MPI_Datatype their_type
#define ON_TARGET rank, offset, there, their_type

OMP2GPU_WRAP(MPI_Get)(void *into, int count, MPI_Datatype type, TARGET, MPI_Win window) {
    share("MPI_Get", into, count, type);
    return __real_MPI_Get(into, count, type, ON_TARGET, window);
}

OMP2GPU_WRAP(MPI_Rget)
(void *into, int count, MPI_Datatype type, TARGET, MPI_Win window, MPI_Request *handle) {
    share("MPI_Rget", into, count, type);
    return __real_MPI_Rget(into, count, type, ON_TARGET, window, handle);
}

#define EXCHANGE \
    const void *from, int sent, MPI_Datatype sent_type, void *into, int count, MPI_Datatype type

OMP2GPU_WRAP(MPI_Get_accumulate)(EXCHANGE, TARGET, MPI_Op op, MPI_Win window) {
    share("MPI_Get_accumulate", into, count, type);
    return __real_MPI_Get_accumulate(from, sent, sent_type, into, count, type, ON_TARGET, op, window);
}

OMP2GPU_WRAP(MPI_Rget_accumulate)
(EXCHANGE, TARGET, MPI_Op op, MPI_Win window, MPI_Request *handle) {
    share("MPI_Rget_accumulate", into, count, type);
    return __real_MPI_Rget_accumulate(from, sent, sent_type, into, count, type, ON_TARGET, op,
                                      window, handle);
}

OMP2GPU_WRAP(MPI_Fetch_and_op)
(const void *from, void *into, MPI_Datatype type, int rank, MPI_Aint offset, MPI_Op op,
 MPI_Win window) {
    share("MPI_Fetch_and_op", into, 1, type);
    return __real_MPI_Fetch_and_op(from, into, type, rank, offset, op, window);
}

OMP2GPU_WRAP(MPI_Compare_and_swap)
(const void *from, const void *expected, void *into, MPI_Datatype type, int rank, MPI_Aint offset,
 MPI_Win window) {
    share("MPI_Compare_and_swap", into, 1, type);
    return __real_MPI_Compare_and_swap(from, expected, into, type, rank, offset, window);
}
