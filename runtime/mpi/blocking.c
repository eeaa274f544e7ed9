/* Messages between two ranks that need no watching: sends, and receives that wait.
 * A message may be shorter than its buffer, so a receive keeps what the buffer holds.
 * SPDX-License-Identifier: 0BSD
 */
#include "buffer.h"

static void uses(const char *call, int access, const void *buffer, int count, MPI_Datatype type,
                 int peer) {
    omp2gpu_mpi_uses(call, access, buffer, peer == MPI_PROC_NULL ? 0 : count, type);
}

#define SEND(name)                                                                      \
    OMP2GPU_WRAP(name)                                                                  \
    (const void *from, int count, MPI_Datatype type, int peer, int tag, MPI_Comm all) { \
        uses(#name, OMP2GPU_READ, from, count, type, peer);                             \
        return __real_##name(from, count, type, peer, tag, all);                        \
    }
SEND(MPI_Send)
SEND(MPI_Ssend)
SEND(MPI_Bsend)
SEND(MPI_Rsend)

#define START_SEND(name)                                                              \
    OMP2GPU_WRAP(name)                                                                \
    (const void *from, int count, MPI_Datatype type, int peer, int tag, MPI_Comm all, \
     MPI_Request *request) {                                                          \
        uses(#name, OMP2GPU_READ, from, count, type, peer);                           \
        return __real_##name(from, count, type, peer, tag, all, request);             \
    }
START_SEND(MPI_Isend)
START_SEND(MPI_Issend)
START_SEND(MPI_Ibsend)
START_SEND(MPI_Irsend)

OMP2GPU_WRAP(MPI_Recv)
(void *into, int count, MPI_Datatype type, int peer, int tag, MPI_Comm all, MPI_Status *status) {
    uses("MPI_Recv", OMP2GPU_WRITE, into, count, type, peer);
    return __real_MPI_Recv(into, count, type, peer, tag, all, status);
}

OMP2GPU_WRAP(MPI_Sendrecv)
(const void *from, int sent, MPI_Datatype sent_type, int receiver, int sent_tag, void *into,
 int count, MPI_Datatype type, int sender, int tag, MPI_Comm all, MPI_Status *status) {
    uses("MPI_Sendrecv", OMP2GPU_READ, from, sent, sent_type, receiver);
    uses("MPI_Sendrecv", OMP2GPU_WRITE, into, count, type, sender);
    return __real_MPI_Sendrecv(from, sent, sent_type, receiver, sent_tag, into, count, type, sender,
                               tag, all, status);
}

OMP2GPU_WRAP(MPI_Sendrecv_replace)
(void *buffer, int count, MPI_Datatype type, int receiver, int sent_tag, int sender, int tag,
 MPI_Comm all, MPI_Status *status) {
    uses("MPI_Sendrecv_replace", OMP2GPU_READ, buffer, count, type, receiver);
    uses("MPI_Sendrecv_replace", OMP2GPU_WRITE, buffer, count, type, sender);
    return __real_MPI_Sendrecv_replace(buffer, count, type, receiver, sent_tag, sender, tag, all,
                                       status);
}
