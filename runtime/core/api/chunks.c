/* Joins the ranges that the threads of a team have cut for themselves into one.
 * SPDX-License-Identifier: 0BSD
 */
#include "../tables/description.h"
#include "team.h"

typedef struct {
    long first, count, step;
} chunk;

/* Each chunk begins where the one before it ends. */
static bool join_blocks(const chunk *chunks, int threads, chunk *whole) {
    *whole = (chunk){chunks[0].first, 0, chunks[0].step};
    for (const chunk *next = chunks; next < chunks + threads; next++) {
        whole->first = whole->count ? whole->first : next->first;
        if (next->count > 0 &&
            (next->step != whole->step || next->first != whole->first + whole->count * whole->step)) {
            return false;
        }
        whole->count += next->count;
    }
    return true;
}

/* The threads take turns. */
static bool join_turns(const chunk *chunks, int threads, chunk *whole) {
    *whole = (chunk){chunks[0].first, 0, chunks[0].step / threads};
    for (int id = 0; id < threads; id++) {
        whole->count += chunks[id].count;
    }
    for (int id = 0; id < threads; id++) {
        if (chunks[id].step != whole->step * threads ||
            chunks[id].first != whole->first + id * whole->step ||
            chunks[id].count != (whole->count - id + threads - 1) / threads) {
            return false;
        }
    }
    return true;
}

static void give_up(omp2gpu_loop *loop) {
    omp2gpu_launch *launch = omp2gpu_begin(loop, OMP2GPU_WORK_FOLLOWS);
    omp2gpu_decline(launch, "its threads' ranges do not make up one loop");
    launch->incomplete = true;
    omp2gpu_acquire(launch);
}

/* A thread's value of the input that the leader keeps in `variable`. */
static long value_in(size_t thread, const long *variable) {
    const omp2gpu_attendee *members = omp2gpu_led_meeting->members.at;
    size_t at = 0;
    while (members[0].inputs[at].value != variable) {
        at++;
    }
    return *(const long *)members[thread].inputs[at].value;
}

int omp2gpu_team_join_chunks(omp2gpu_loop *loop, long *first, long *bound, long *step,
                             int includes_bound) {
    if (!omp2gpu_led_meeting) {
        return 1;
    }
    int threads = (int)omp2gpu_max(omp2gpu_team_size(), 1);
    chunk chunks[threads], whole;
    for (size_t thread = 0; thread < (size_t)threads; thread++) {
        long start = value_in(thread, first), stride = step ? value_in(thread, step) : 1;
        long length = value_in(thread, bound) + includes_bound - start;
        long count = length > 0 && stride > 0 ? (length - 1) / stride + 1 : 0;
        chunks[thread] = (chunk){start, count, stride};
    }
    if (!join_blocks(chunks, threads, &whole) && !(step && join_turns(chunks, threads, &whole))) {
        give_up(loop);
        return 0;
    }
    *first = whole.first;
    *bound = whole.first + whole.count * whole.step - includes_bound;
    if (step) {
        *step = whole.step;
    }
    return 1;
}
