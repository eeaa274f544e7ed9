/* Numbers must be equal in all threads. Pointers may differ, as those to each thread's own copy of a
 * struct do, and are then followed side by side: what is read through them must be equal, and only
 * an array that the launcher knows to be per thread may be written.
 * SPDX-License-Identifier: 0BSD
 */
#include "uniformity.h"

#include "meeting.h"
#include "resolve.h"

_Thread_local const omp2gpu_meeting *omp2gpu_led_meeting;

/* For each pointer that differs, a row with its value in every thread. */
static OMP2GPU_LIST(long) rows;
static size_t threads;

#define EACH_ROW_OF(row, pointer)                                      \
    for (size_t row = 0; row < rows.count; row += threads)             \
        if (rows.at[row] == (long)(pointer))

/* The leader's description does not hold for the others, so all data goes back to the host. */
static void differ(omp2gpu_launch *launch, const char *name) {
    launch->incomplete = true;
    omp2gpu_decline(launch, omp2gpu_problem("%s differs from thread to thread", name));
}

static const void *readable(const omp2gpu_launch *launch, long address, long bytes) {
    omp2gpu_site site = launch->loop->site;
    omp2gpu_host_range(OMP2GPU_READ, (void *)address, bytes, 1, 0, site.file, site.line);
    return (void *)address;
}

static void add_to_row(const void *pointer) {
    long value;
    memcpy(&value, pointer, sizeof value);
    OMP2GPU_PUSH(rows, value);
}

static void end_row(omp2gpu_launch *launch, const char *name) {
    const long *row = rows.at + rows.count - threads;
    size_t equal = 0, null = 0;
    for (size_t thread = 0; thread < threads; thread++) {
        equal += row[thread] == row[0];
        null += row[thread] == 0;
    }
    if (equal < threads && null > 0) {
        differ(launch, name);
    }
    rows.count -= equal == threads || null > 0 ? threads : 0;
}

static bool is_number(const omp2gpu_input *input, size_t thread) {
    /* Little-endian, as every device is. */
    size_t value = 0;
    memcpy(&value, input->value, input->bytes);
    return value == thread;
}

void omp2gpu_match_inputs(omp2gpu_launch *launch) {
    const omp2gpu_meeting *meeting = omp2gpu_led_meeting;
    rows.count = 0;
    threads = meeting ? meeting->members.count : 0;
    for (size_t at = 0; meeting && at < meeting->members.at[0].count; at++) {
        const omp2gpu_input *first = &meeting->members.at[0].inputs[at];
        for (size_t thread = 0; thread < threads; thread++) {
            const omp2gpu_input *own = &meeting->members.at[thread].inputs[at];
            if (own->kind == OMP2GPU_INPUT_POINTER) {
                add_to_row(own->value);
            } else if (own->kind == OMP2GPU_INPUT_UNIFORM
                           ? memcmp(own->value, first->value, own->bytes) != 0
                           : own->kind == OMP2GPU_INPUT_THREAD_NUMBER && !is_number(own, thread)) {
                differ(launch, own->name);
            }
        }
        if (first->kind == OMP2GPU_INPUT_POINTER) {
            end_row(launch, first->name);
        }
    }
}

static bool have_same_bytes(const omp2gpu_launch *launch, size_t row, long offset, long bytes) {
    const void *first = readable(launch, rows.at[row] + offset, bytes);
    for (size_t thread = 1; thread < threads; thread++) {
        if (memcmp(first, readable(launch, rows.at[row + thread] + offset, bytes), (size_t)bytes)) {
            return false;
        }
    }
    return true;
}

void omp2gpu_match_peek(omp2gpu_launch *launch, const void *base, long offset, long bytes,
                          int flags) {
    size_t known = rows.count;
    EACH_ROW_OF(row, base) {
        if (row >= known) {
            return;
        } else if (flags & OMP2GPU_IS_POINTER) {
            for (size_t thread = 0; thread < threads; thread++) {
                add_to_row(readable(launch, rows.at[row + thread] + offset, bytes));
            }
            end_row(launch, "a pointer that it reads");
        } else if (!have_same_bytes(launch, row, offset, bytes)) {
            differ(launch, "a number that it reads");
        }
    }
}

/* Whether every thread has the bytes of `span` behind its pointer. */
static bool all_hold(const omp2gpu_array *array, size_t row, omp2gpu_span span) {
    if (omp2gpu_includes(array->extent, span) || omp2gpu_includes(array->sure, span)) {
        return true;
    }
    for (size_t thread = 1; thread < threads; thread++) {
        long pointer = rows.at[row + thread];
        omp2gpu_allocation found;
        if (!omp2gpu_registry_at(pointer + span.low, &found) ||
            pointer + span.high > found.span.high) {
            return false;
        }
    }
    return true;
}

static bool is_read_alike(const omp2gpu_array *array, size_t row) {
    OMP2GPU_EACH(use, array->uses) {
        if (use->access != OMP2GPU_READ) {
            return false;
        }
    }
    omp2gpu_span used = {array->window.low - array->pointer, array->window.high - array->pointer};
    used = array->has_unbounded ? used : omp2gpu_common(used, array->bounded);
    return array->uses.count == 0 || omp2gpu_is_empty(used) ||
           (all_hold(array, row, used) &&
            have_same_bytes(array->launch, row, used.low, omp2gpu_length(used)));
}

void omp2gpu_match_arrays(omp2gpu_launch *launch) {
    if (rows.count == 0 || launch->declined || omp2gpu_resolve(launch)) {
        return;
    }
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (array->role == OMP2GPU_ONE_POINTER && !array->is_per_thread) {
            EACH_ROW_OF(row, array->pointer) {
                if (!is_read_alike(array, row)) {
                    differ(launch, array->name);
                }
            }
        }
    }
}

static void hand_row_to_host(omp2gpu_launch *launch, const omp2gpu_array *array, size_t row) {
    omp2gpu_site site = launch->loop->site;
    OMP2GPU_EACH(use, array->uses) {
        launch->incomplete |= use->to != NULL;
    }
    for (size_t thread = 1; thread < threads && array->uses.count > 0; thread++) {
        omp2gpu_host_block(OMP2GPU_WRITE, (void *)rows.at[row + thread], array->shifted, site.file,
                           site.line);
    }
}

void omp2gpu_hand_others_to_host(omp2gpu_launch *launch) {
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (array->role == OMP2GPU_ONE_POINTER) {
            EACH_ROW_OF(row, array->pointer) {
                hand_row_to_host(launch, array, row);
            }
        }
    }
}
