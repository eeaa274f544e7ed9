/* Runs a loop on both sides from the same data, and compares what they write.
 *
 * The kernels' results are fetched into a copy, and the launcher returns 0, so that the program's
 * own loop runs. Its results are the ones that count. They are sent to the device, and nothing else
 * is, so that a change which the host then fails to announce shows at the next comparison.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "verify.h"

#include <dlfcn.h>
#include <omp.h>

#include "../../omp2gpu_verify.h"
#include "../base/fp_state.h"
#include "../coherence/copy.h"
#include "../tables/reachable.h"
#include "findings.h"
#include "pieces.h"
#include "poison.h"
#include "reruns.h"

/* Once a loop has cost its budget, only runs whose number is a power of two are compared. */
enum { BUDGET = 256 * OMP2GPU_MIB, LEAST_COST = 256 * OMP2GPU_KIB, RERUN_COST = 4 * OMP2GPU_MIB };

static OMP2GPU_LIST(omp2gpu_tally *) tallies;
static bool has_failed;
static long bytes_fetched_to_poison;

/* The comparison in progress, if `tally` is set. Runs that begin meanwhile are not compared. */
static struct {
    omp2gpu_tally *tally;
    omp2gpu_fields fields;
    omp2gpu_pieces pieces;
    omp2gpu_difference stale, worst;
    omp2gpu_suspects suspects;
    bool is_fused;
} trial;

static _Thread_local struct {
    /* Set during the call of a launcher. */
    const char *layout;
    bool is_collective;
    /* A bit for each loop in progress, the innermost lowest: whether a whole team shares it. */
    unsigned long collectives;
    /* How many loops the thread is running on the CPU, and which of them it compares, or 0. */
    int depth, compared_depth;
    /* Which of them it runs with another rounding, or 0. */
    int rounded_depth;
    bool is_before_loop;
} own;

void omp2gpu_verify_calling(const char *layout, int is_collective) {
    own.is_collective = is_collective;
    own.layout = omp2gpu_verify_request()->file ? layout : NULL;
}

static omp2gpu_tally *tally_of(omp2gpu_site site) {
    OMP2GPU_EACH(known, tallies) {
        if ((*known)->site.line == site.line && (*known)->site.file == site.file) {
            return *known;
        }
    }
    omp2gpu_tally *tally = omp2gpu_new(sizeof *tally);
    tally->site = site;
    OMP2GPU_PUSH(tallies, tally);
    return tally;
}

static bool is_due(const omp2gpu_tally *tally, long budget) {
    return omp2gpu_verify_request()->every_run || tally->cost < budget ||
           (tally->runs & (tally->runs - 1)) == 0;
}

static void fetch_reached(void *unused, omp2gpu_block *block, omp2gpu_view reads,
                          omp2gpu_view writes) {
    (void)unused;
    omp2gpu_block_fetch(block, reads);
    omp2gpu_block_fetch(block, writes);
}

bool omp2gpu_verify_chooses(omp2gpu_launch *launch) {
    if (!own.layout || omp2gpu_verify_request()->poison) {
        return false;
    }
    omp2gpu_tally *tally = tally_of(launch->loop->site);
    tally->runs++;
    if (has_failed || trial.tally || !*own.layout || !is_due(tally, BUDGET)) {
        return false;
    }
    OMP2GPU_EACH(need, launch->needs) {
        omp2gpu_block_fetch(need->block, omp2gpu_shape_view(&need->shape));
    }
    omp2gpu_reachable_visit(launch, OMP2GPU_ALL_BLOCKS, fetch_reached, NULL);
    omp2gpu_flush_to_host(tally->site);
    return true;
}

/* A copy of a piece's hull, into which the part that holds `spans` is about to be fetched. */
static char *queue_copy(omp2gpu_tally *tally, const omp2gpu_piece *piece, const omp2gpu_spans *spans) {
    if (spans->count == 0) {
        return NULL;
    }
    omp2gpu_span part = omp2gpu_view_hull(OMP2GPU_VIEW(*spans));
    long skipped = part.low - piece->hull.low;
    char *copy = omp2gpu_new((size_t)omp2gpu_length(piece->hull));
    omp2gpu_span into = {(long)copy + skipped, (long)copy + skipped + omp2gpu_length(part)};
    omp2gpu_queue_scratch(piece->buffer, piece->offset + skipped, into);
    tally->cost += omp2gpu_length(part);
    return copy;
}

static void note_if_stale(omp2gpu_piece *piece) {
    omp2gpu_difference stale = omp2gpu_compare_inputs(piece);
    if (stale.likeness == OMP2GPU_AGREES) {
        omp2gpu_delete(piece->device_before);
        piece->device_before = NULL;
        return;
    }
    size_t bytes = (size_t)omp2gpu_length(piece->hull);
    piece->host_before = memcpy(omp2gpu_new(bytes), (const void *)piece->hull.low, bytes);
    trial.stale = trial.stale.likeness == OMP2GPU_AGREES ? stale : trial.stale;
}

void omp2gpu_verify_inputs(omp2gpu_launch *launch) {
    trial.tally = tally_of(launch->loop->site);
    trial.tally->cost += LEAST_COST;
    trial.stale.likeness = OMP2GPU_AGREES;
    trial.is_fused = false;
    omp2gpu_read_layout(own.layout, &trial.fields);
    omp2gpu_find_pieces(launch, &trial.fields, &trial.pieces);
    OMP2GPU_EACH(piece, trial.pieces) {
        piece->device_before = queue_copy(trial.tally, piece, &piece->reads);
    }
    omp2gpu_flush_to_host(trial.tally->site);
    OMP2GPU_EACH(piece, trial.pieces) {
        note_if_stale(piece);
    }
}

static void leave_reached(void *unused, omp2gpu_block *block, omp2gpu_view reads,
                          omp2gpu_view writes) {
    (void)unused, (void)reads;
    omp2gpu_block_host_writes(block, writes);
}

void omp2gpu_verify_outputs(omp2gpu_launch *launch) {
    OMP2GPU_EACH(piece, trial.pieces) {
        piece->device = queue_copy(trial.tally, piece, &piece->writes);
    }
    omp2gpu_flush_to_host(trial.tally->site);
    OMP2GPU_EACH(need, launch->needs) {
        if (need->access & OMP2GPU_OVERWRITE) {
            omp2gpu_block_host_writes(need->block, omp2gpu_shape_view(&need->shape));
        }
    }
    omp2gpu_reachable_visit(launch, OMP2GPU_ALL_BLOCKS, leave_reached, NULL);
    omp2gpu_reruns_prepare(launch);
    trial.is_fused = launch->is_fused;
    own.compared_depth = own.depth + 1;
}

/* Poison stays until the program fetches those bytes, so the budget grows with what it fetches. */
void omp2gpu_verify_poison(omp2gpu_launch *launch) {
    if (!own.layout || !omp2gpu_verify_request()->poison) {
        return;
    }
    omp2gpu_tally *tally = tally_of(launch->loop->site);
    long fetched = omp2gpu_totals.bytes[OMP2GPU_TO_HOST];
    tally->runs++;
    if (!is_due(tally, BUDGET + 4 * (fetched - bytes_fetched_to_poison))) {
        return;
    }
    omp2gpu_read_layout(own.layout, &trial.fields);
    omp2gpu_find_pieces(launch, &trial.fields, &trial.pieces);
    OMP2GPU_EACH(piece, trial.pieces) {
        piece->device = queue_copy(tally, piece, &piece->writes);
    }
    omp2gpu_flush_to_host(tally->site);
    bytes_fetched_to_poison += omp2gpu_totals.bytes[OMP2GPU_TO_HOST] - fetched;
    OMP2GPU_EACH(piece, trial.pieces) {
        omp2gpu_poison(tally, piece);
    }
    omp2gpu_release_pieces(&trial.pieces);
}

bool omp2gpu_verify_has_fused_loops(void) { return trial.tally && trial.is_fused; }

void omp2gpu_verify_abandon(void) {
    omp2gpu_release_pieces(&trial.pieces);
    trial.tally = NULL;
}

int omp2gpu_verify_called(int launched) {
    if (!launched) {
        own.depth++;
        own.collectives = own.collectives << 1 | own.is_collective;
    }
    own.layout = NULL;
    own.is_collective = false;
    own.is_before_loop = !launched;
    return launched;
}

/* A team of one thread may have launched the loops inside this one. */
static void fetch_written(omp2gpu_site site) {
    OMP2GPU_EACH(piece, trial.pieces) {
        omp2gpu_block *block = omp2gpu_block_first(piece->hull);
        if (block) {
            omp2gpu_block_fetch(block, OMP2GPU_VIEW(piece->writes));
        }
    }
    omp2gpu_flush_to_host(site);
}

/* Bytes that fail to arrive are stale on the device, as they were. */
static void send_written(omp2gpu_site site) {
    __atomic_add_fetch(&omp2gpu_epoch, 1, __ATOMIC_SEQ_CST);
    OMP2GPU_EACH(piece, trial.pieces) {
        omp2gpu_block *block = omp2gpu_block_first(piece->hull);
        if (block && block->slab && omp2gpu_is_resident(block) && piece->is_in_block) {
            omp2gpu_block_send(block, OMP2GPU_VIEW(piece->writes));
        }
    }
    omp2gpu_flush_to_device(site);
}

static void compare(omp2gpu_tally *tally) {
    bool has_outputs = false;
    OMP2GPU_EACH(piece, trial.pieces) {
        has_outputs |= piece->writes.count > 0;
    }
    tally->compared += has_outputs;
    trial.worst = omp2gpu_compare_outputs(&trial.pieces, omp2gpu_verify_request()->tolerance,
                                          &trial.suspects);
    if (trial.worst.likeness == OMP2GPU_DIFFERS) {
        trial.suspects.count = 0;
    } else if (trial.worst.likeness == OMP2GPU_AGREES && trial.suspects.count > 0) {
        trial.worst = omp2gpu_difference_in(&trial.suspects.at->number, OMP2GPU_BY_ROUNDING);
    }
}

static void judge(omp2gpu_tally *tally) {
    if (trial.suspects.count > 0) {
        trial.worst = omp2gpu_difference_in(&trial.suspects.at->number, OMP2GPU_DIFFERS);
    }
    has_failed = trial.worst.likeness == OMP2GPU_DIFFERS;
    if (trial.worst.likeness > tally->worst) {
        tally->worst = trial.worst.likeness;
        omp2gpu_write_difference("output", tally, trial.worst);
    }
    if (has_failed && trial.stale.likeness != OMP2GPU_AGREES) {
        omp2gpu_write_difference("input", tally, trial.stale);
    }
}

static omp2gpu_rerun after_loop(bool is_collective) {
    /* The tasks of a `taskloop nogroup` may still be running. */
#pragma omp taskwait
    omp2gpu_lock();
    fetch_written(trial.tally->site);
    if (!omp2gpu_is_rerunning()) {
        compare(trial.tally);
    }
    omp2gpu_rerun rerun = {0};
    if (trial.suspects.count > 0) {
        rerun = omp2gpu_reruns_next(&trial.pieces, &trial.suspects, is_collective);
        trial.tally->cost += RERUN_COST;
    }
    if (!rerun.is_wanted) {
        judge(trial.tally);
        send_written(trial.tally->site);
        omp2gpu_verify_abandon();
        own.compared_depth = 0;
    }
    omp2gpu_unlock();
    return rerun;
}

/* Only the thread that launched knows, and it tells the others. */
static omp2gpu_rerun after_loop_of_team(void) {
    omp2gpu_rerun slot = {0}, *shared = NULL;
#pragma omp single copyprivate(shared)
    shared = &slot;
    if (own.compared_depth == own.depth) {
        *shared = after_loop(omp_get_num_threads() > 1);
    }
#pragma omp barrier
    omp2gpu_rerun rerun = *shared;
#pragma omp barrier
    return rerun;
}

int omp2gpu_verify_turn(void) {
    if (own.is_before_loop) {
        own.is_before_loop = false;
        return 1;
    }
    if (own.rounded_depth == own.depth) {
        omp2gpu_fp_round(0);
        own.rounded_depth = 0;
    }
    const omp2gpu_request *request = omp2gpu_verify_request();
    omp2gpu_rerun rerun = {0};
    if (own.collectives & 1 && request->file && !request->poison) {
        rerun = after_loop_of_team();
    } else if (own.compared_depth == own.depth) {
        rerun = after_loop(false);
    }
    if (rerun.is_wanted) {
        omp2gpu_fp_round(rerun.rounding);
        own.rounded_depth = own.depth;
        return 1;
    }
    own.collectives >>= 1;
    own.depth--;
    return 0;
}

static bool is_in_runtime(void) { return omp2gpu_depth > 0; }

/* The clock that the program is played back is not for the runtime; see ../verify/trial.c. */
void omp2gpu_verify_start(void) {
    void *exempt = getenv("OMP2GPU_TRIAL_TAPE") ? dlsym(RTLD_DEFAULT, "omp2gpu_trial_exempt") : NULL;
    if (exempt) {
        (__extension__(void (*)(bool (*)(void))) exempt)(is_in_runtime);
    }
}

void omp2gpu_verify_write_tallies(void) {
    OMP2GPU_EACH(tally, tallies) {
        omp2gpu_write_tally(*tally);
    }
}
