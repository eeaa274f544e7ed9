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
    /* A copy is several times as quick as the clearing that an initialiser is compiled to. */
    static omp2gpu_array blank;
    __asm__("" : "+m"(blank));
    __typeof__(array->uses) uses = array->uses;
    memcpy(array, &blank, sizeof blank);
    array->launch = launch;
    array->index = launch->array_count++;
    array->role = role;
    array->name = name;
    array->element_size = 1;
    array->uses = uses;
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
