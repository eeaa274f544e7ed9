/* Reports are numbered alike on both sides, by counting the kernels that are given the channel.
 * SPDX-License-Identifier: 0BSD
 */
#include "reports.h"

#include "../../core/base/settings.h"

_Static_assert(sizeof((omp2gpu_mailbox *)0)->results == OMP2GPU_MAILBOX_BYTES, "core uses these");

enum { LOOKS_PER_CLOCK = 256 };

static unsigned expected;
static bool is_last, is_trusted;

static omp2gpu_mailbox *mailbox(void) { return omp2gpu_facts.mailbox; }

const char *omp2gpu_reports_open(omp2gpu_device_facts *facts, uint64_t address) {
    static omp2gpu_channel channel;
    is_trusted = omp2gpu_settings()->pipelines;
    channel.mailbox = is_trusted ? address : 0;
    memset(facts->mailbox, 0, sizeof(omp2gpu_mailbox));
    OMP2GPU_TRY(omp2gpu_device_allocate(sizeof channel, &facts->block_counter));
    omp2gpu_rectangle all = {facts->block_counter, 0, sizeof channel, 1, sizeof channel};
    return omp2gpu_device_write(all, &channel);
}

bool omp2gpu_will_report(const omp2gpu_device_arg *args, size_t count) {
    for (size_t index = 0; is_trusted && index < count; index++) {
        if (!args[index].bytes && args[index].buffer == omp2gpu_facts.block_counter) {
            return true;
        }
    }
    return false;
}

void omp2gpu_reports_note(bool reports) {
    is_last = reports && is_trusted;
    expected += reports;
}

bool omp2gpu_report_is_last(void) { return is_last; }
unsigned omp2gpu_last_report(void) { return expected; }

bool omp2gpu_has_reported(void) {
    return __atomic_load_n(&mailbox()->reports, __ATOMIC_ACQUIRE) == expected;
}

/* A CPU device needs the core that watches. */
bool omp2gpu_watch(const unsigned *word, unsigned mask, unsigned wanted) {
    double deadline = omp2gpu_seconds() + (omp2gpu_facts.is_gpu ? 2e-3 : 20e-6);
    do {
        for (int looks = 0; looks < LOOKS_PER_CLOCK; looks++) {
            if (((__atomic_load_n(word, __ATOMIC_ACQUIRE) ^ wanted) & mask) == 0) {
                return true;
            }
        }
    } while (omp2gpu_seconds() < deadline);
    return false;
}

bool omp2gpu_await_report(void) {
    return is_last && omp2gpu_watch(&mailbox()->reports, ~0u, expected);
}

/* A kernel that its owner has written may count its blocks and never report. */
void omp2gpu_reports_settle(void) {
    is_trusted = is_trusted && omp2gpu_has_reported();
    is_last = false;
}
