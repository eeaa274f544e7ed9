/* Lends the runtime's device memory to a `target` construct in the user's code.
 *
 * The construct maps nothing itself. It finds each array present, because for the time of the loop
 * the array's address on the host is associated with that of the runtime's copy.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include <omp.h>

#include "../../omp2gpu_team.h"
#include "../../core/launch/startup.h"
#include "../../core/tables/description.h"

/* OpenMP 5.1's, which older libraries lack. */
int omp_get_max_teams(void) __attribute__((weak));
void omp_set_num_teams(int count) __attribute__((weak));

/* Host addresses that lie `distance` before their counterparts on the device. */
typedef struct {
    omp2gpu_span host;
    unsigned long distance;
} association;

/* Both belong to the thread that holds the runtime's lock, as it does from beginning to end. */
static omp2gpu_launch *current;
static OMP2GPU_LIST(association) associations;

static _Thread_local int usual_teams;

/* A construct looks up a pointer by its value, and a declared object by all its bytes. */
static association association_of(const omp2gpu_array *array) {
    omp2gpu_span own = {0, 1};
    own = array->has_extent ? omp2gpu_hull(own, array->extent) : own;
    unsigned long there = (unsigned long)array->buffer + (unsigned long)array->offset;
    return (association){{array->pointer + own.low, array->pointer + own.high},
                         there - (unsigned long)array->pointer};
}

/* OpenMP allows no two to overlap, so those that do are joined. */
static bool add(association next) {
    for (size_t index = 0; index < associations.count;) {
        association *other = &associations.at[index];
        if (other->host.high <= next.host.low || next.host.high <= other->host.low) {
            index++;
        } else if (other->distance == next.distance) {
            next.host = omp2gpu_hull(next.host, other->host);
            *other = associations.at[--associations.count];
            index = 0;
        } else {
            return false;
        }
    }
    OMP2GPU_PUSH(associations, next);
    return true;
}

static void dissociate(size_t count) {
    for (size_t index = 0; index < count; index++) {
        omp_target_disassociate_ptr((void *)associations.at[index].host.low, omp2gpu_target_device());
    }
}

static const char *associate(omp2gpu_launch *launch) {
    associations.count = 0;
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (array->role == OMP2GPU_ONE_POINTER && array->pointer && !add(association_of(array))) {
            return "one of its pointers lies in another of its arrays, and leads out of that";
        }
    }
    for (size_t index = 0; index < associations.count; index++) {
        association each = associations.at[index];
        void *there = (void *)((unsigned long)each.host.low + each.distance);
        if (omp_target_associate_ptr((void *)each.host.low, there, (size_t)omp2gpu_length(each.host), 0,
                                     omp2gpu_target_device())) {
            dissociate(index);
            return "omp_target_associate_ptr failed";
        }
    }
    return NULL;
}

/* Several teams on the host would each run a part of the loop at once. */
int omp2gpu_in_order(void) {
    usual_teams = omp_get_max_teams ? omp_get_max_teams() : 0;
    if (usual_teams > 1) {
        omp_set_num_teams(1);
    }
    return OMP2GPU_IN_ORDER;
}

int omp2gpu_begin_target(omp2gpu_launch *launch, omp2gpu_module *module, int is_independent) {
    bool is_alone = omp2gpu_next_team_size(0) < 2;
    if (!launch->declined) {
        const char *problem = is_independent ? omp2gpu_await_module(module)
                                             : "the iterations of its inner loops may depend on one another";
        if (problem) {
            omp2gpu_decline(launch, problem);
        }
    }
    if (omp2gpu_acquire(launch)) {
        const char *problem = associate(launch);
        if (!problem) {
            current = launch;
            return OMP2GPU_ON_DEVICE;
        }
        omp2gpu_decline(launch, problem);
        omp2gpu_end(launch);
    }
    return is_independent && !is_alone ? OMP2GPU_ON_HOST : omp2gpu_in_order();
}

void omp2gpu_end_target(int place) {
    if (place == OMP2GPU_ON_DEVICE) {
        dissociate(associations.count);
        current->has_run = true;
        omp2gpu_totals.launches++;
        omp2gpu_end(current);
    } else if (place == OMP2GPU_IN_ORDER && usual_teams > 1) {
        omp_set_num_teams(usual_teams);
        usual_teams = 0;
    }
}
