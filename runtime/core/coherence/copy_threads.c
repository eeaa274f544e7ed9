/* The copy threads are the runtime's own: an OpenMP team would be serial inside the program's
 * team, and could end threads that hold its threadprivate data. They claim the work in grains, so
 * one that is slow to wake delays nobody.
 * SPDX-License-Identifier: 0BSD
 */
#include "copy_threads.h"

#include <omp.h>
#include <pthread.h>
#include <sched.h>

#include "../base/threads.h"
#include "baseline.h"

enum { GRAIN_BYTES = 128 * OMP2GPU_KIB, LEAST_SHARED_BYTES = 512 * OMP2GPU_KIB, MOST_COPY_THREADS = 12 };

/* The next part of a large copy follows sooner than a sleeping thread wakes. */
static const double seconds_awake = 400e-6;

/* A place in a list of moves. */
typedef struct {
    const omp2gpu_move *move;
    long done;
} cursor;

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t posted;
    atomic_ulong serial;
    atomic_long unfinished;
    cursor next;
    long unclaimed;
    omp2gpu_direction direction;
} job = {.mutex = PTHREAD_MUTEX_INITIALIZER, .posted = PTHREAD_COND_INITIALIZER};

/* Equal bytes are not stored, because what a kernel only may write can be read-only memory. */
static void move_part(cursor from, long bytes, omp2gpu_direction direction) {
    char *host = (char *)from.move->host.low + from.done, *staged = from.move->staged + from.done;
    const omp2gpu_block *block = from.move->block;
    omp2gpu_span part = {(long)host, (long)host + bytes};
    if (direction == OMP2GPU_TO_DEVICE) {
        memcpy(staged, host, (size_t)bytes);
        omp2gpu_baseline_set(block, part, staged);
    } else if (block && block->baseline) {
        omp2gpu_baseline_merge(block, part, staged);
    } else if (memcmp(host, staged, (size_t)bytes) != 0) {
        memcpy(host, staged, (size_t)bytes);
    }
}

/* Steps over `bytes`, and moves them unless `direction` is null. */
static cursor advance(cursor at, long bytes, const omp2gpu_direction *direction) {
    while (bytes > 0) {
        long left = omp2gpu_length(at.move->host) - at.done, step = omp2gpu_min(bytes, left);
        if (direction) {
            move_part(at, step, *direction);
        }
        at = step == left ? (cursor){at.move + 1, 0} : (cursor){at.move, at.done + step};
        bytes -= step;
    }
    return at;
}

static bool move_grain(void) {
    pthread_mutex_lock(&job.mutex);
    cursor start = job.next;
    omp2gpu_direction direction = job.direction;
    long bytes = omp2gpu_min(job.unclaimed, GRAIN_BYTES);
    job.next = advance(start, bytes, NULL);
    job.unclaimed -= bytes;
    pthread_mutex_unlock(&job.mutex);
    advance(start, bytes, &direction);
    job.unfinished -= bytes;
    return bytes > 0;
}

static void await_job_after(unsigned long serial) {
    double bedtime = omp2gpu_seconds() + seconds_awake;
    while (job.serial == serial && omp2gpu_seconds() < bedtime) {
        sched_yield();
    }
    pthread_mutex_lock(&job.mutex);
    while (job.serial == serial) {
        pthread_cond_wait(&job.posted, &job.mutex);
    }
    pthread_mutex_unlock(&job.mutex);
}

static cpu_set_t cores;

static void *copy_thread(void *unused) {
    sched_setaffinity(0, sizeof cores, &cores);
    for (;;) {
        unsigned long serial = job.serial;
        while (move_grain()) {
        }
        await_job_after(serial);
    }
    return unused;
}

/* OMP_PROC_BIND narrows this thread to one place, but the others are the program's too. */
static void add_places(void) {
    for (int place = 0; place < omp_get_num_places(); place++) {
        int count = omp_get_place_num_procs(place), ids[count + 1];
        omp_get_place_proc_ids(place, ids);
        for (int index = 0; index < count; index++) {
            CPU_SET(ids[index], &cores);
        }
    }
}

/* LLVM's OpenMP library reads its variables when it is first called, which the program may yet
 * set. So it is asked about places only if a variable binds threads. */
void omp2gpu_copy_threads_start(void) {
    sched_getaffinity(0, sizeof cores, &cores);
    if (getenv("OMP_PROC_BIND") || getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY")) {
        add_places();
    }
    long count = omp2gpu_min(CPU_COUNT(&cores), MOST_COPY_THREADS);
    while (--count > 0 && omp2gpu_spawn(copy_thread)) {
    }
}

void omp2gpu_move_all(const omp2gpu_moves *moves, omp2gpu_direction direction) {
    long bytes = 0;
    OMP2GPU_EACH(move, *moves) {
        bytes += omp2gpu_length(move->host);
    }
    if (bytes < LEAST_SHARED_BYTES) {
        advance((cursor){moves->at, 0}, bytes, &direction);
        return;
    }
    pthread_mutex_lock(&job.mutex);
    job.next = (cursor){moves->at, 0};
    job.unfinished = job.unclaimed = bytes;
    job.direction = direction;
    job.serial++;
    pthread_mutex_unlock(&job.mutex);
    pthread_cond_broadcast(&job.posted);
    while (move_grain()) {
    }
    while (job.unfinished > 0) {
        sched_yield();
    }
}
