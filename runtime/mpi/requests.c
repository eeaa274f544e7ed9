/* Requests that outlast their call. A receive's buffer is held for the host until the program
 * learns that it is complete, and a persistent request uses its buffer at each start.
 * SPDX-License-Identifier: 0BSD
 */
#include "buffer.h"

typedef struct {
    MPI_Request handle;
    /* Another thread may be given the handle of a request that has just completed. */
    unsigned long serial;
    int access;
    bool is_persistent;
    omp2gpu_message message;
    omp2gpu_hold hold;
} request;

static OMP2GPU_LIST(request *) requests;
static atomic_ulong next_serial;

static request *new_request(int access, const void *buffer, int count, MPI_Datatype type,
                            int peer) {
    request *fresh = omp2gpu_new(sizeof *fresh);
    fresh->access = access;
    omp2gpu_message_add(&fresh->message, buffer, 0, peer == MPI_PROC_NULL ? 0 : count, type);
    return fresh;
}

static void delete_request(request *old) {
    omp2gpu_lock();
    omp2gpu_hold_end(&old->hold);
    omp2gpu_unlock();
    omp2gpu_delete(old->message.bytes.at);
    omp2gpu_delete(old);
}

static void start(const char *call, request *started) {
    omp2gpu_lock();
    omp2gpu_message_announce(call, started->access, &started->message);
    if (started->access != OMP2GPU_READ) {
        omp2gpu_hold_end(&started->hold);
        started->hold = (omp2gpu_hold){started->message.bytes, !started->message.has_gaps};
        omp2gpu_hold_begin(&started->hold);
    }
    omp2gpu_unlock();
}

static int keep(request *fresh, int error, const MPI_Request *handle) {
    if (error != MPI_SUCCESS) {
        delete_request(fresh);
        return error;
    }
    omp2gpu_lock();
    fresh->handle = *handle;
    fresh->serial = next_serial++;
    OMP2GPU_PUSH(requests, fresh);
    omp2gpu_unlock();
    return error;
}

OMP2GPU_WRAP(MPI_Irecv)
(void *into, int count, MPI_Datatype type, int peer, int tag, MPI_Comm all, MPI_Request *handle) {
    request *fresh = new_request(OMP2GPU_WRITE, into, count, type, peer);
    start("MPI_Irecv", fresh);
    return keep(fresh, __real_MPI_Irecv(into, count, type, peer, tag, all, handle), handle);
}

#define PERSISTENT(name, access, pointer)                                                       \
    OMP2GPU_WRAP(name)                                                                          \
    (pointer buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm all,             \
     MPI_Request *handle) {                                                                     \
        request *fresh = new_request(access, buffer, count, type, peer);                        \
        fresh->is_persistent = true;                                                            \
        return keep(fresh, __real_##name(buffer, count, type, peer, tag, all, handle), handle); \
    }
PERSISTENT(MPI_Recv_init, OMP2GPU_WRITE, void *)
PERSISTENT(MPI_Send_init, OMP2GPU_READ, const void *)
PERSISTENT(MPI_Ssend_init, OMP2GPU_READ, const void *)
PERSISTENT(MPI_Bsend_init, OMP2GPU_READ, const void *)
PERSISTENT(MPI_Rsend_init, OMP2GPU_READ, const void *)

static request **find(MPI_Request handle) {
    OMP2GPU_EACH(known, requests) {
        if ((*known)->handle == handle) {
            return known;
        }
    }
    return NULL;
}

/* Nothing is known of a request that a library or a persistent collective has made. */
static void restart(const char *call, int count, const MPI_Request *handles) {
    omp2gpu_lock();
    for (int index = 0; index < count; index++) {
        request **known = find(handles[index]);
        if (known) {
            start(call, *known);
        } else {
            omp2gpu_host_everything(OMP2GPU_WRITE, call, 0);
        }
    }
    omp2gpu_unlock();
}

OMP2GPU_WRAP(MPI_Start)(MPI_Request *handle) {
    restart("MPI_Start", 1, handle);
    return __real_MPI_Start(handle);
}

OMP2GPU_WRAP(MPI_Startall)(int count, MPI_Request handles[]) {
    restart("MPI_Startall", count, handles);
    return __real_MPI_Startall(count, handles);
}

/* A receive that is still pending goes on, and nobody learns when it ends: its hold must stay. */
OMP2GPU_WRAP(MPI_Request_free)(MPI_Request *handle) {
    omp2gpu_lock();
    request **known = find(*handle);
    if (known) {
        request *freed = *known;
        *known = requests.at[--requests.count];
        freed->hold.is_certain = false;
        if (freed->hold.bytes.count == 0) {
            delete_request(freed);
        }
    }
    omp2gpu_unlock();
    return __real_MPI_Request_free(handle);
}

/* The handles that a call waits for, which it is going to overwrite. */
typedef struct {
    MPI_Request *handles;
    unsigned long serial;
} awaited;

static awaited await(int count, const MPI_Request *handles) {
    awaited before = {omp2gpu_new((size_t)(omp2gpu_max(count, 0) + 1) * sizeof *handles),
                      next_serial};
    for (int index = 0; index < count; index++) {
        before.handles[index] = handles[index];
    }
    return before;
}

/* Requests that were complete from the start may all have the same handle. */
static void complete(MPI_Request handle, unsigned long before) {
    for (size_t index = requests.count; index-- > 0;) {
        request *known = requests.at[index];
        if (known->handle != handle || known->serial >= before) {
            continue;
        }
        omp2gpu_hold_end(&known->hold);
        known->hold = (omp2gpu_hold){0};
        if (!known->is_persistent) {
            requests.at[index] = requests.at[--requests.count];
            delete_request(known);
        }
    }
}

/* Notes the completion of the requests at `count` of `indices`, or else of the first `count`. */
static int conclude(awaited before, int error, int count, const int *indices) {
    omp2gpu_lock();
    for (int done = 0; error == MPI_SUCCESS && count != MPI_UNDEFINED && done < count; done++) {
        int index = indices ? indices[done] : done;
        if (index != MPI_UNDEFINED) {
            complete(before.handles[index], before.serial);
        }
    }
    omp2gpu_unlock();
    if (error != MPI_SUCCESS) {
        omp2gpu_holds_doubt();
    }
    omp2gpu_delete(before.handles);
    return error;
}

OMP2GPU_WRAP(MPI_Wait)(MPI_Request *handle, MPI_Status *status) {
    awaited before = await(1, handle);
    return conclude(before, __real_MPI_Wait(handle, status), 1, NULL);
}

OMP2GPU_WRAP(MPI_Waitall)(int count, MPI_Request handles[], MPI_Status *statuses) {
    awaited before = await(count, handles);
    return conclude(before, __real_MPI_Waitall(count, handles, statuses), count, NULL);
}

OMP2GPU_WRAP(MPI_Waitany)(int count, MPI_Request handles[], int *index, MPI_Status *status) {
    awaited before = await(count, handles);
    return conclude(before, __real_MPI_Waitany(count, handles, index, status), 1, index);
}

#define SOME(name)                                                                       \
    OMP2GPU_WRAP(name)                                                                   \
    (int count, MPI_Request handles[], int *done, int indices[], MPI_Status *statuses) { \
        awaited before = await(count, handles);                                          \
        int error = __real_##name(count, handles, done, indices, statuses);              \
        return conclude(before, error, *done, indices);                                  \
    }
SOME(MPI_Waitsome)
SOME(MPI_Testsome)

OMP2GPU_WRAP(MPI_Test)(MPI_Request *handle, int *is_done, MPI_Status *status) {
    awaited before = await(1, handle);
    int error = __real_MPI_Test(handle, is_done, status);
    return conclude(before, error, *is_done != 0, NULL);
}

OMP2GPU_WRAP(MPI_Testall)(int count, MPI_Request handles[], int *is_done, MPI_Status *statuses) {
    awaited before = await(count, handles);
    int error = __real_MPI_Testall(count, handles, is_done, statuses);
    return conclude(before, error, *is_done ? count : 0, NULL);
}

OMP2GPU_WRAP(MPI_Testany)
(int count, MPI_Request handles[], int *index, int *is_done, MPI_Status *status) {
    awaited before = await(count, handles);
    int error = __real_MPI_Testany(count, handles, index, is_done, status);
    return conclude(before, error, *is_done != 0, index);
}

OMP2GPU_WRAP(MPI_Request_get_status)(MPI_Request handle, int *is_done, MPI_Status *status) {
    awaited before = await(1, &handle);
    int error = __real_MPI_Request_get_status(handle, is_done, status);
    return conclude(before, error, *is_done != 0, NULL);
}
