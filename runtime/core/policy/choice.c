/* A run goes to the device if that is faster now, counting the bytes that would move either way.
 * A loop that is faster there only without its copies gets a few trials, in the hope that its data
 * will stay. When they are used up, it must pay for copies from the time that it has saved, or from
 * a small share of what it has lost on the CPU. So a hot loop moves to the device, and one whose
 * data the host keeps taking back is retried rarely.
 *
 * Loops that each choose well can still lose together, by holding one another's data on the device.
 * So loops that share data form a group, whose gains an audit compares with its copies. After a
 * loss, only those that could pay for a round trip of their data use the device, until the loss is a
 * small share of the time since. All of this rests on estimates; timing.c measures the outcome.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "choice.h"

#include "../tables/reachable.h"
#include "estimate.h"
#include "timing.h"

enum { TRIAL_RUNS = 3, EXPECTED_REPEATS = 64, CHEAP_RUNS_PER_TRIAL = 4, AUDITED_TRIPS = 32 };

/* Seconds, or bytes per second. */
static const double wait_latency = 6e-6;
static const double copy_latency = 10e-6, copy_rate = 15e9, row_latency = 100e-9;

/* The share of the time lost on the CPU that may be spent on retrying. */
static const double retry_share = 0.05;

static double copy_seconds(long bytes) {
    return bytes > 0 ? copy_latency + (double)bytes / copy_rate : 0;
}

static long bytes_in(const omp2gpu_spans *stale, omp2gpu_view used) {
    long bytes = 0;
    OMP2GPU_EACH(span, used) {
        bytes += omp2gpu_spans_bytes_in(stale, *span);
    }
    return bytes;
}

static long bytes_of_need(const omp2gpu_spans *stale, const omp2gpu_need *need) {
    return omp2gpu_min(omp2gpu_spans_bytes_in(stale, need->shape.hull),
                       omp2gpu_shape_bytes(&need->shape));
}

static void add_uploads(void *total, omp2gpu_block *block, omp2gpu_view reads,
                        omp2gpu_view writes) {
    (void)writes;
    *(long *)total += bytes_in(&block->device_stale, reads);
}

static void add_downloads(void *total, omp2gpu_block *block, omp2gpu_view reads,
                          omp2gpu_view writes) {
    *(long *)total +=
        omp2gpu_max(bytes_in(&block->host_stale, reads), bytes_in(&block->host_stale, writes));
}

/* The reads of a stencil overlap, so those of one block that follow each other count once. */
static long bytes_to_upload(omp2gpu_launch *launch) {
    if (launch->is_repeated) {
        return 0;
    }
    long bytes = 0, of_block = 0;
    OMP2GPU_EACH(need, launch->needs) {
        if (need > launch->needs.at && need[-1].block != need->block) {
            bytes += of_block;
            of_block = 0;
        }
        if ((need->access & OMP2GPU_READ) &&
            !omp2gpu_block_is_settled(need->block, &need->shape, OMP2GPU_READ)) {
            of_block = omp2gpu_max(of_block, bytes_of_need(&need->block->device_stale, need));
        }
    }
    omp2gpu_reachable_visit(launch, OMP2GPU_UNSETTLED_BLOCKS, add_uploads, &bytes);
    return bytes + of_block;
}

static long bytes_to_download(omp2gpu_launch *launch) {
    long bytes = 0;
    OMP2GPU_EACH(need, launch->needs) {
        bytes += bytes_of_need(&need->block->host_stale, need);
    }
    omp2gpu_reachable_visit(launch, OMP2GPU_ALL_BLOCKS, add_downloads, &bytes);
    return bytes;
}

static bool has_results(const omp2gpu_launch *launch) {
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (array->role == OMP2GPU_SCRATCH && array->contents == OMP2GPU_RESULT) {
            return true;
        }
    }
    return false;
}

static bool is_worth_copies(omp2gpu_loop_state *loop, double gain, double cost) {
    if (loop->credit + gain >= cost) {
        loop->credit += gain - cost;
        return true;
    }
    if (loop->trials_used < TRIAL_RUNS && gain * EXPECTED_REPEATS >= cost) {
        loop->trials_used++;
        return true;
    }
    loop->credit += loop->trials_used < TRIAL_RUNS ? gain : gain * retry_share;
    return false;
}

/* Data on both sides needs a copy either way. An upload may end that, so it is worth a trial. */
static bool pays_in_time(omp2gpu_launch *launch, double gain, double cost) {
    double gain_now = gain + copy_seconds(bytes_to_download(launch));
    return gain_now >= cost || (gain_now > 0 && is_worth_copies(launch->loop, gain_now, cost));
}

static bool pays_alone(omp2gpu_launch *launch, double gain) {
    omp2gpu_loop_state *loop = launch->loop;
    double cost = copy_seconds(bytes_to_upload(launch)) + copy_seconds(loop->bytes_fetched);
    loop->bytes_sent = loop->bytes_fetched > 0 ? 0 : loop->bytes_sent;
    gain += copy_seconds(loop->bytes_sent);
    bool pays = gain >= cost;
    if (pays) {
        loop->credit += gain - cost;
        if (++loop->cheap_runs % CHEAP_RUNS_PER_TRIAL == 0 && loop->trials_used > 0) {
            loop->trials_used--;
        }
    } else {
        pays = gain + copy_seconds(omp2gpu_reachable_results_on_device(launch)) >= cost ||
               pays_in_time(launch, gain, cost);
    }
    /* What the host fetched after the last run on the device predicts the next one. */
    loop->bytes_fetched = pays ? 0 : loop->bytes_fetched;
    return pays;
}

static bool pays_for_round_trip(omp2gpu_launch *launch, double gain) {
    long bytes = 0;
    OMP2GPU_EACH_ARRAY(array, launch) {
        bytes += omp2gpu_length(array->window);
    }
    omp2gpu_reachable_visit(launch, OMP2GPU_UNSETTLED_BLOCKS, add_uploads, &bytes);
    return gain >= 2 * copy_seconds(bytes);
}

/* Whole arrays then go home, so that later runs on the CPU find nothing left to look at. */
static void need_whole_arrays(omp2gpu_launch *launch) {
    OMP2GPU_EACH(need, launch->needs) {
        if (omp2gpu_is_resident(need->block)) {
            need->shape = omp2gpu_solid(need->block->node.span);
            need->access |= OMP2GPU_READ;
        }
    }
}

static omp2gpu_loop_state *head_of(omp2gpu_loop_state *loop) {
    return loop->group ? loop->group = head_of(loop->group) : loop;
}

static omp2gpu_audit *join_group(omp2gpu_launch *launch) {
    omp2gpu_loop_state *head = head_of(launch->loop);
    OMP2GPU_EACH(need, launch->needs) {
        omp2gpu_loop_state *other = need->block->user ? head_of(need->block->user) : head;
        if (other != head) {
            head = head->group = other;
        }
        need->block->user = head;
    }
    return &head->audit;
}

void omp2gpu_note_copies(omp2gpu_site site, omp2gpu_direction direction, omp2gpu_block *block,
                         const omp2gpu_counts *before) {
    long copies = omp2gpu_totals.copies[direction] - before->copies[direction];
    long bytes = omp2gpu_totals.bytes[direction] - before->bytes[direction];
    long rows = omp2gpu_totals.rows[direction] - before->rows[direction];
    double seconds = (double)copies * OMP2GPU_LAUNCH_SECONDS + (double)rows * row_latency +
                     (double)bytes / copy_rate;
    omp2gpu_timing_note_copies(site, seconds);
    omp2gpu_loop_state *user = block->user ? block->user : block->writer;
    if (user) {
        omp2gpu_audit *audit = &head_of(user)->audit;
        audit->copy_seconds[direction] += seconds;
        audit->has_download |= direction == OMP2GPU_TO_HOST;
    }
}

/* Uploads beyond the downloads may be first ones, which are an investment. */
static void record_in_audit(omp2gpu_audit *audit, double gain) {
    audit->gain += gain;
    audit->trips += audit->has_download;
    audit->has_download = false;
    if (audit->trips == AUDITED_TRIPS) {
        double down = audit->copy_seconds[OMP2GPU_TO_HOST];
        double up = audit->copy_seconds[OMP2GPU_TO_DEVICE];
        double loss = down + (up < down ? up : down) - audit->gain;
        *audit = (omp2gpu_audit){.retreat = loss / retry_share};
    }
}

bool omp2gpu_device_pays(omp2gpu_launch *launch) {
    if (omp2gpu_needs_cpu_time(launch)) {
        return false;
    }
    double gain = omp2gpu_seconds_saved(launch) - (has_results(launch) ? wait_latency : 0);
    omp2gpu_audit *audit = join_group(launch);
    if (audit->retreat > 0) {
        *audit = (omp2gpu_audit){.retreat = audit->retreat - omp2gpu_cpu_seconds(launch->work)};
        if (pays_for_round_trip(launch, gain)) {
            return true;
        }
        need_whole_arrays(launch);
        return false;
    }
    bool pays = pays_alone(launch, gain);
    if (pays) {
        record_in_audit(audit, gain);
    }
    return pays;
}
