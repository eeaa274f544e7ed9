/* A team meets at a barrier, its master launches, and a second barrier spreads the answer.
 * SPDX-License-Identifier: 0BSD
 */
#include "team.h"

#include <omp.h>

/* The rest of this thread's team is waiting for it. */
static _Thread_local bool leads_team, works_alone;

/* Threads read an answer before they reach the next meeting, so one slot serves them all. A
 * nested team always declines, and so needs none that could clash with the outer team's. */
omp2gpu_team omp2gpu_team_meet(void) {
    static _Thread_local int slot;
    if (omp_get_num_threads() == 1) {
        return (omp2gpu_team){1, NULL};
    }
    int *answer = NULL;
#pragma omp single copyprivate(answer)
    answer = &slot;
    leads_team = omp_get_thread_num() == 0;
    return (omp2gpu_team){leads_team, answer};
}

int omp2gpu_team_agree(omp2gpu_team team, int launched) {
    if (!team.answer) {
        return launched;
    }
    bool is_nested = omp_get_active_level() > 1;
    if (team.leads && !is_nested) {
        *team.answer = launched;
    }
    leads_team = false;
#pragma omp barrier
    return is_nested ? 0 : *team.answer;
}

int omp2gpu_team_size(void) { return omp_get_num_threads(); }
int omp2gpu_next_team_size(void) { return omp_in_parallel() ? omp_get_num_threads() : omp_get_max_threads(); }
void omp2gpu_team_is_idle(void) { works_alone = true; }

const char *omp2gpu_team_problem(void) {
    bool others_wait = leads_team || works_alone;
    works_alone = false;
    if (!omp_in_parallel() || (others_wait && omp_get_active_level() == 1)) {
        return NULL;
    }
    return "it is reached inside another parallel region";
}
