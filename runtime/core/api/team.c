/* A team meets, its master launches, and all get the answer. That takes a handshake, or barriers
 * if there may be tasks to finish or other teams.
 *
 * During a pause of `auto` the answer is known, so the master lets the team pass a number of loops
 * without meeting. Each thread counts them down for itself. All threads of a team reach the same
 * loops, so their counts agree as long as no two teams run at once.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "team.h"

#include <omp.h>
#include <sched.h>

#include "../base/fp_state.h"
#include "../coherence/claims.h"
#include "../coherence/host.h"
#include "../policy/timing.h"
#include "handshake.h"

/* A turn at the lock takes about as long as a copy of this much. */
enum { BYTES_PER_NESTED_RUN = 16384 };

atomic_long omp2gpu_nested_runs;

static const char nested[] = "it is reached inside another parallel region";
static atomic_bool is_reported_nested;
static _Thread_local bool works_alone;
static _Thread_local const void *loop_key;

/* A cache line each, with the neighbour that a prefetch takes along. */
typedef struct {
    long left;
    char padding[128 - sizeof(long)];
} pass_count;

/* By thread. It is for teams of exactly this size, and changes only while no team is at work. */
static OMP2GPU_LIST(pass_count) passes;

static bool is_only_team(void) {
    return !omp2gpu_teams_may_overlap && omp_get_active_level() == 1 && omp_get_num_teams() == 1;
}

static bool passes_loop(size_t threads, int number) {
    if (!is_only_team() || passes.count != threads || passes.at[number].left == 0) {
        return false;
    }
    passes.at[number].left--;
    return true;
}

static void grant_passes(size_t threads) {
    omp2gpu_lock();
    long count = is_only_team() && !omp_get_cancellation() ? omp2gpu_timing_passes() : 0;
    omp2gpu_unlock();
    if (count > 0) {
        OMP2GPU_RESERVE(passes, threads);
        passes.count = threads;
        OMP2GPU_EACH(own, passes) {
            own->left = count;
        }
    }
}

void omp2gpu_team_stop_passing(void) { passes.count = 0; }

const void *omp2gpu_team_loop_key(void) {
    const void *key = loop_key;
    loop_key = NULL;
    return key;
}

/* Threads read an answer before they reach the next meeting, so one place serves them all. A
 * nested team always declines, and so writes no answer that could clash with the outer team's. */
static omp2gpu_meeting *share_place(size_t threads) {
    static _Thread_local omp2gpu_meeting place;
    omp2gpu_meeting *shared = NULL;
#pragma omp single copyprivate(shared)
    {
        shared = &place;
        OMP2GPU_RESERVE(place.members, threads);
        place.members.count = threads;
        atomic_store(&place.arrived, 0);
    }
    return shared;
}

static omp2gpu_meeting *meet_at_barrier(int number, size_t threads, omp2gpu_attendee attendee) {
    omp2gpu_meeting *meeting = share_place(threads);
    meeting->members.at[number] = attendee;
    atomic_fetch_add(&meeting->arrived, 1);
    /* All have passed the barrier, so this is far shorter than another one. */
    while (number == 0 && atomic_load(&meeting->arrived) < threads) {
        sched_yield();
    }
    return meeting;
}

omp2gpu_team omp2gpu_team_meet(const omp2gpu_input *inputs, size_t count, int may_have_tasks) {
    size_t threads = (size_t)omp_get_num_threads();
    if (threads == 1) {
        if (may_have_tasks) {
#pragma omp barrier
        }
        return (omp2gpu_team){1, NULL};
    }
    int number = omp_get_thread_num();
    if (passes_loop(threads, number)) {
        if (number == 0) {
            omp2gpu_timing_pass(__builtin_return_address(0));
        }
        return (omp2gpu_team){0, NULL};
    }
    omp2gpu_attendee attendee = {inputs, count, omp2gpu_fp_problem()};
    bool shakes_hands =
        !may_have_tasks && is_only_team() && threads <= OMP2GPU_MOST_TO_SHAKE_HANDS;
    omp2gpu_meeting *meeting = shakes_hands ? omp2gpu_handshake(number, threads, attendee)
                                            : meet_at_barrier(number, threads, attendee);
    if (number == 0) {
        omp2gpu_led_meeting = meeting;
        loop_key = __builtin_return_address(0);
    }
    return (omp2gpu_team){number == 0, meeting};
}

int omp2gpu_team_agree(omp2gpu_team team, int launched) {
    if (!team.meeting) {
        return launched;
    }
    bool is_nested = omp_get_active_level() > 1;
    if (team.leads && !is_nested) {
        team.meeting->answer = launched;
        grant_passes(team.meeting->members.count);
    }
    omp2gpu_led_meeting = NULL;
    loop_key = NULL;
    if (!omp2gpu_is_handshake(team.meeting)) {
#pragma omp barrier
    } else if (team.leads) {
        omp2gpu_end_handshake();
    }
    return is_nested ? 0 : team.meeting->answer;
}

int omp2gpu_team_size(void) { return omp_get_num_threads(); }

int omp2gpu_next_team_size(long wanted) {
    if (omp_get_active_level() >= omp_get_max_active_levels()) {
        return 1;
    }
    return (int)omp2gpu_min(wanted > 0 ? wanted : omp_get_max_threads(), omp_get_thread_limit());
}

void omp2gpu_team_is_idle(void) { works_alone = true; }

void omp2gpu_decline_alone(omp2gpu_launch *launch, int is_by_clause) {
    omp2gpu_decline(launch, is_by_clause ? NULL
                                         : "its team has one thread, so its iterations may depend "
                                           "on one another; if they do not, give it two threads");
}

void omp2gpu_decline_if_cancellable(omp2gpu_launch *launch) {
    if (omp_get_cancellation()) {
        omp2gpu_decline(launch, "OMP_CANCELLATION is set, and a kernel cannot be cancelled");
    }
}

static omp_sched_t runtime_schedule(int *chunk) {
    const unsigned monotonic = 1u << 31;
    omp_sched_t kind;
    omp_get_schedule(&kind, chunk);
    return (omp_sched_t)((unsigned)kind & ~monotonic);
}

static bool is_dealt_on_demand(omp_sched_t kind) {
    return kind == omp_sched_dynamic || kind == omp_sched_guided;
}

int omp2gpu_schedule_is_open(int is_size_known) {
    int chunk;
    omp_sched_t kind = runtime_schedule(&chunk);
    return chunk <= 1 && (!is_size_known || is_dealt_on_demand(kind));
}

long omp2gpu_runtime_chunk(long trips) {
    int chunk;
    omp_sched_t kind = runtime_schedule(&chunk);
    return is_dealt_on_demand(kind) ? trips : kind == omp_sched_static ? chunk : 0;
}

int omp2gpu_is_nested_again(void) {
    if (!is_reported_nested || !omp_in_parallel() || omp2gpu_led_meeting ||
        __atomic_load_n(&omp2gpu_needs_calls, __ATOMIC_ACQUIRE)) {
        return 0;
    }
    atomic_fetch_add_explicit(&omp2gpu_nested_runs, 1, memory_order_relaxed);
    return 1;
}

void omp2gpu_team_note_fallback(omp2gpu_launch *launch) {
    if (strcmp(launch->reason, nested) == 0) {
        is_reported_nested = true;
        omp2gpu_host_spent(BYTES_PER_NESTED_RUN, OMP2GPU_WRITE, launch->loop->site);
    }
}

const char *omp2gpu_team_problem(void) {
    const omp2gpu_meeting *meeting = omp2gpu_led_meeting;
    bool others_wait = meeting || works_alone;
    works_alone = false;
    if (omp_in_parallel() && !(others_wait && omp_get_active_level() == 1)) {
        return nested;
    }
    for (size_t thread = 0; meeting && thread < meeting->members.count; thread++) {
        OMP2GPU_TRY(meeting->members.at[thread].problem);
    }
    return NULL;
}
