/* A wait is known by the kernels and pointers of all launches since the wait before. What followed it
 * last time is expected again, with each argument changing by as much as it then did. So swapped
 * arrays and the number of a step are foreseen, and what depends on the awaited values must come late.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "forecast.h"

enum { KNOWN_WAITS = 512, LEAST_TRUST = 2, MOST_TRUST = 8, COST_OF_MISS = 3 };

typedef struct {
    uint64_t context;
    int trust;
    omp2gpu_call last, expected;
} known_wait;

static known_wait *waits, *latest;
static uint64_t context;

const omp2gpu_call *omp2gpu_forecast(void) {
    waits = waits ? waits : omp2gpu_new(KNOWN_WAITS * sizeof *waits);
    latest = &waits[context % KNOWN_WAITS];
    if (latest->context != context) {
        latest->context = context;
        latest->trust = 0;
        latest->last.kernel = latest->expected.kernel = NULL;
    }
    context = 0;
    return latest->trust >= LEAST_TRUST ? &latest->expected : NULL;
}

static void extrapolate(known_wait *wait, const omp2gpu_call *seen) {
    bool is_alike = wait->last.kernel == seen->kernel && wait->last.words.count == seen->words.count;
    omp2gpu_call_copy(&wait->expected, seen);
    for (size_t index = 0; is_alike && index < seen->words.count; index++) {
        wait->expected.words.at[index] += seen->words.at[index] - wait->last.words.at[index];
    }
    omp2gpu_call_copy(&wait->last, seen);
}

/* A trusted forecast outlasts the odd step that does something else. */
static bool learn(known_wait *wait, const omp2gpu_call *call, bool is_prompt, uint64_t *late) {
    static omp2gpu_call seen;
    bool has_gate = call && call->kernel->entry->has_gate;
    if (has_gate) {
        omp2gpu_call_copy(&seen, call);
        omp2gpu_call_take_late(&seen, late);
    }
    bool was_right = has_gate && is_prompt && omp2gpu_calls_are_equal(&wait->expected, &seen);
    wait->trust = (int)(was_right ? omp2gpu_min(wait->trust + 1, MOST_TRUST)
                                  : omp2gpu_max(wait->trust - COST_OF_MISS, 0));
    if (has_gate && (wait->trust == 0 || seen.kernel == wait->last.kernel)) {
        extrapolate(wait, &seen);
    }
    return was_right;
}

bool omp2gpu_forecast_observe(const omp2gpu_call *call, bool is_prompt, uint64_t *late) {
    bool was_right = latest && learn(latest, call, is_prompt, late);
    latest = NULL;
    context = omp2gpu_mix(context, call ? call->place : 1);
    return was_right;
}
