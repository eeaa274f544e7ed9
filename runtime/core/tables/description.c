/* The launch in progress.
 * SPDX-License-Identifier: 0BSD
 */
#include "description.h"

omp2gpu_launch omp2gpu_only_launch;

omp2gpu_array *omp2gpu_new_array(omp2gpu_launch *launch, omp2gpu_role role, const char *name) {
    if (launch->array_count == launch->arrays.count) {
        OMP2GPU_PUSH(launch->arrays, omp2gpu_new(sizeof(omp2gpu_array)));
    }
    omp2gpu_array *array = launch->arrays.at[launch->array_count];
    *array = (omp2gpu_array){.launch = launch,
                             .index = launch->array_count++,
                             .role = role,
                             .name = name,
                             .element_size = 1,
                             .uses = array->uses};
    array->uses.count = 0;
    return array;
}

void omp2gpu_decline(omp2gpu_launch *launch, const char *reason) {
    if (!launch->declined) {
        launch->declined = true;
        launch->reason[0] = '\0';
        strncat(launch->reason, reason ? reason : "", sizeof launch->reason - 1);
    }
}
