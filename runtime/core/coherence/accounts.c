/* Counters, and warnings about fallbacks.
 * SPDX-License-Identifier: 0BSD
 */
#include "accounts.h"

#include "profile.h"

omp2gpu_counts omp2gpu_totals;

omp2gpu_loop_list omp2gpu_loops;

static OMP2GPU_LIST(char *) reasons;

omp2gpu_loop_state *omp2gpu_state_of(omp2gpu_loop *loop) {
    if (!loop->state) {
        loop->state = omp2gpu_new(sizeof *loop->state);
        loop->state->site = (omp2gpu_site){omp2gpu_copy_text(loop->file), loop->line};
        loop->state->has_unknown_trips = loop->has_unknown_trips;
        OMP2GPU_PUSH(omp2gpu_loops, loop->state);
    }
    return loop->state;
}

void omp2gpu_count_copy(omp2gpu_site site, omp2gpu_direction direction, const omp2gpu_block *block,
                        omp2gpu_span host) {
    long bytes = omp2gpu_length(host);
    if (direction == OMP2GPU_TO_HOST && block && block->writer) {
        omp2gpu_span results = omp2gpu_common(host, block->written);
        block->writer->bytes_fetched += omp2gpu_max(omp2gpu_length(results), 0);
    }
    if (direction == OMP2GPU_TO_DEVICE && block && block->host_writer) {
        block->host_writer->bytes_sent += bytes;
    }
    omp2gpu_batch_add(site, direction, block ? block->name : "(results)", bytes);
}

void omp2gpu_count_fallback(omp2gpu_site site, const char *reason) {
    omp2gpu_totals.host_fallbacks++;
    OMP2GPU_EACH(known, reasons) {
        if (strcmp(*known, reason) == 0) {
            return;
        }
    }
    OMP2GPU_PUSH(reasons, omp2gpu_copy_text(reason));
    omp2gpu_warn("%s:%d: the loop runs on the CPU: %s", site.file, site.line, reason);
}
