/* Fetches the calls that kernels have left for the host, in the order of their iterations.
 * SPDX-License-Identifier: 0BSD
 */
#include "../base/support.h"

#include <stdio.h>

/* One thread runs an iteration, so its records already lie in order. */
static int by_iteration(const void *one, const void *other) {
    const omp2gpu_word *a = *(const omp2gpu_word *const *)one, *b = *(const omp2gpu_word *const *)other;
    return a->integer != b->integer ? omp2gpu_order(a->integer, b->integer) : (a > b) - (a < b);
}

omp2gpu_log omp2gpu_end_with_log(omp2gpu_launch *launch, omp2gpu_array *records,
                                 omp2gpu_array *count, long width) {
    omp2gpu_log log = {0};
    omp2gpu_fetch(count, 0, sizeof log.count, &log.count);
    if (log.count > 0) {
        long bytes = log.count * width * (long)sizeof *log.records;
        log.records = omp2gpu_new((size_t)bytes);
        log.order = omp2gpu_new((size_t)log.count * sizeof *log.order);
        omp2gpu_fetch(records, 0, bytes, log.records);
        for (long index = 0; index < log.count; index++) {
            log.order[index] = log.records + index * width;
        }
        omp2gpu_sort(log.order, (size_t)log.count, sizeof *log.order, by_iteration);
    }
    log.launched = omp2gpu_end(launch);
    return log;
}

const omp2gpu_word *omp2gpu_next_record(omp2gpu_log *log) {
    if (log->launched && log->done < log->count) {
        return log->order[log->done++];
    }
    omp2gpu_delete(log->records);
    omp2gpu_delete(log->order);
    return NULL;
}

void omp2gpu_assertion_failed(const char *file, int line, const char *text) {
    fprintf(stderr, "%s:%d: Assertion `%s' failed.\n", file, line, text);
    abort();
}
