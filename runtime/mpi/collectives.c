/* Collective calls. They fill what they receive into, so that needs no download, unless it also
 * holds this rank's share: MPI_IN_PLACE.
 * SPDX-License-Identifier: 0BSD
 */
#include "buffer.h"

/* This rank's part in one call. */
typedef struct {
    const char *call;
    int rank, ranks;
} part;

/* Between two groups the arguments mean other things, so all data returns, and `ranks` is 0. */
static part join(const char *call, MPI_Comm all) {
    part own = {call, MPI_PROC_NULL, 0};
    int has_two_groups = 0;
    if (!omp2gpu_placed_blocks) {
        return own;
    }
    if (MPI_Comm_test_inter(all, &has_two_groups) != MPI_SUCCESS || has_two_groups) {
        omp2gpu_host_everything(OMP2GPU_WRITE, call, 0);
    } else {
        MPI_Comm_rank(all, &own.rank);
        MPI_Comm_size(all, &own.ranks);
    }
    return own;
}

static void uses(part own, int access, const void *buffer, long count, MPI_Datatype type) {
    omp2gpu_mpi_uses(own.call, access, buffer, own.ranks ? count : 0, type);
}

static void uses_each(part own, int access, const void *buffer, const int *counts,
                      const int *starts, MPI_Datatype type) {
    omp2gpu_message message = {0};
    for (int rank = 0; buffer != MPI_IN_PLACE && rank < own.ranks; rank++) {
        omp2gpu_message_add(&message, buffer, starts[rank], counts[rank], type);
    }
    omp2gpu_message_announce(own.call, access, &message);
    omp2gpu_delete(message.bytes.at);
}

static int filling(const void *from) {
    return from == MPI_IN_PLACE ? OMP2GPU_WRITE : OMP2GPU_OVERWRITE;
}

OMP2GPU_WRAP(MPI_Bcast)(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm all) {
    part own = join("MPI_Bcast", all);
    uses(own, own.rank == root ? OMP2GPU_READ : OMP2GPU_OVERWRITE, buffer, count, type);
    return __real_MPI_Bcast(buffer, count, type, root, all);
}

OMP2GPU_WRAP(MPI_Reduce)
(const void *from, void *into, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm all) {
    part own = join("MPI_Reduce", all);
    uses(own, OMP2GPU_READ, from, count, type);
    uses(own, filling(from), into, own.rank == root ? count : 0, type);
    return __real_MPI_Reduce(from, into, count, type, op, root, all);
}

#define REDUCTION(name, access)                                                             \
    OMP2GPU_WRAP(name)                                                                      \
    (const void *from, void *into, int count, MPI_Datatype type, MPI_Op op, MPI_Comm all) { \
        part own = join(#name, all);                                                        \
        uses(own, OMP2GPU_READ, from, count, type);                                         \
        uses(own, access, into, count, type);                                               \
        return __real_##name(from, into, count, type, op, all);                             \
    }
REDUCTION(MPI_Allreduce, filling(from))
REDUCTION(MPI_Scan, filling(from))
/* The first rank receives nothing. */
REDUCTION(MPI_Exscan, OMP2GPU_WRITE)

OMP2GPU_WRAP(MPI_Gather)
(const void *from, int sent, MPI_Datatype sent_type, void *into, int count, MPI_Datatype type,
 int root, MPI_Comm all) {
    part own = join("MPI_Gather", all);
    uses(own, OMP2GPU_READ, from, sent, sent_type);
    uses(own, filling(from), into, own.rank == root ? (long)count * own.ranks : 0, type);
    return __real_MPI_Gather(from, sent, sent_type, into, count, type, root, all);
}

OMP2GPU_WRAP(MPI_Gatherv)
(const void *from, int sent, MPI_Datatype sent_type, void *into, const int counts[],
 const int starts[], MPI_Datatype type, int root, MPI_Comm all) {
    part own = join("MPI_Gatherv", all);
    uses(own, OMP2GPU_READ, from, sent, sent_type);
    if (own.rank == root) {
        uses_each(own, filling(from), into, counts, starts, type);
    }
    return __real_MPI_Gatherv(from, sent, sent_type, into, counts, starts, type, root, all);
}

OMP2GPU_WRAP(MPI_Scatter)
(const void *from, int sent, MPI_Datatype sent_type, void *into, int count, MPI_Datatype type,
 int root, MPI_Comm all) {
    part own = join("MPI_Scatter", all);
    uses(own, OMP2GPU_READ, from, own.rank == root ? (long)sent * own.ranks : 0, sent_type);
    uses(own, OMP2GPU_OVERWRITE, into, count, type);
    return __real_MPI_Scatter(from, sent, sent_type, into, count, type, root, all);
}

OMP2GPU_WRAP(MPI_Scatterv)
(const void *from, const int sent[], const int starts[], MPI_Datatype sent_type, void *into,
 int count, MPI_Datatype type, int root, MPI_Comm all) {
    part own = join("MPI_Scatterv", all);
    if (own.rank == root) {
        uses_each(own, OMP2GPU_READ, from, sent, starts, sent_type);
    }
    uses(own, OMP2GPU_OVERWRITE, into, count, type);
    return __real_MPI_Scatterv(from, sent, starts, sent_type, into, count, type, root, all);
}

#define AMONG_ALL(name, shares_sent)                                                   \
    OMP2GPU_WRAP(name)                                                                 \
    (const void *from, int sent, MPI_Datatype sent_type, void *into, int count,        \
     MPI_Datatype type, MPI_Comm all) {                                                \
        part own = join(#name, all);                                                   \
        uses(own, OMP2GPU_READ, from, (long)sent * (shares_sent), sent_type);          \
        uses(own, filling(from), into, (long)count * own.ranks, type);                 \
        return __real_##name(from, sent, sent_type, into, count, type, all);           \
    }
AMONG_ALL(MPI_Allgather, 1)
AMONG_ALL(MPI_Alltoall, own.ranks)

OMP2GPU_WRAP(MPI_Allgatherv)
(const void *from, int sent, MPI_Datatype sent_type, void *into, const int counts[],
 const int starts[], MPI_Datatype type, MPI_Comm all) {
    part own = join("MPI_Allgatherv", all);
    uses(own, OMP2GPU_READ, from, sent, sent_type);
    uses_each(own, filling(from), into, counts, starts, type);
    return __real_MPI_Allgatherv(from, sent, sent_type, into, counts, starts, type, all);
}

OMP2GPU_WRAP(MPI_Alltoallv)
(const void *from, const int sent[], const int sent_starts[], MPI_Datatype sent_type, void *into,
 const int counts[], const int starts[], MPI_Datatype type, MPI_Comm all) {
    part own = join("MPI_Alltoallv", all);
    uses_each(own, OMP2GPU_READ, from, sent, sent_starts, sent_type);
    uses_each(own, filling(from), into, counts, starts, type);
    return __real_MPI_Alltoallv(from, sent, sent_starts, sent_type, into, counts, starts, type, all);
}

int omp2gpu_abort_ranks(int status) { return MPI_Abort(MPI_COMM_WORLD, status); }
