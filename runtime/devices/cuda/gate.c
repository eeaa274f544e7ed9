/* Only the device decides whether a gate opens, since it alone knows when it stopped waiting.
 * SPDX-License-Identifier: 0BSD
 */
#include "gate.h"

#include "../../core/coherence/accounts.h"
#include "../channel/reports.h"

static enum { UNUSED, RESERVED, ANSWERED } state;
static unsigned report;
static omp2gpu_call answered;

static void answer(unsigned gate, const uint64_t *late) {
    omp2gpu_mailbox *mailbox = omp2gpu_facts.mailbox;
    for (int index = 0; index < OMP2GPU_ANSWER_WORDS; index++) {
        uint32_t half = late ? (uint32_t)(late[index / 2] >> index % 2 * 32) : 0;
        unsigned long word = (unsigned long)OMP2GPU_TAG(report, gate) << 32 | half;
        __atomic_store_n(&mailbox->answer[index], word, __ATOMIC_RELEASE);
    }
}

bool omp2gpu_gate_reserve(void) {
    omp2gpu_gate_confirm();
    if (omp2gpu_has_reported()) {
        return false;
    }
    state = RESERVED;
    report = omp2gpu_last_report();
    answer(OMP2GPU_PENDING, NULL);
    return true;
}

bool omp2gpu_gate_is_reserved(void) { return state == RESERVED; }

void omp2gpu_gate_open(const omp2gpu_call *call, const uint64_t *late) {
    answer(OMP2GPU_OPEN, late);
    state = ANSWERED;
    omp2gpu_call_copy(&answered, call);
}

void omp2gpu_gate_close(void) {
    if (state == RESERVED) {
        answer(OMP2GPU_CLOSED, NULL);
        state = UNUSED;
    }
}

void omp2gpu_gate_confirm(void) {
    if (state != ANSWERED) {
        return;
    }
    const unsigned *verdict = &((omp2gpu_mailbox *)omp2gpu_facts.mailbox)->verdicts[report % 2];
    if (!omp2gpu_watch(verdict, OMP2GPU_TAG(~0u, 0), OMP2GPU_TAG(report, 0))) {
        omp2gpu_must(OMP2GPU_ON_DEVICE(cudaStreamSynchronize, omp2gpu_stream));
    }
    if (__atomic_load_n(verdict, __ATOMIC_ACQUIRE) == OMP2GPU_TAG(report, OMP2GPU_OPEN)) {
        omp2gpu_totals.launches_ahead++;
    } else {
        omp2gpu_must(omp2gpu_call_start(&answered));
    }
    answer(OMP2GPU_CLOSED, NULL);
    state = UNUSED;
}
