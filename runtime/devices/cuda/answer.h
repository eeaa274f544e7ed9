/* The device's side of reports and of the gate; see ../channel/channel.h. It is plain C, so that it
 * can be tested without a GPU, over these:
 *
 *   OMP2GPU_SYSTEM_FENCE()     orders this thread's accesses as the host sees them
 *   OMP2GPU_TICKS()            a clock of about a nanosecond
 *   OMP2GPU_LOAD_PAIR(to, at)  loads two words that the host may be changing
 *
 * SPDX-License-Identifier: 0BSD
 */
enum { OMP2GPU_PATIENCE_TICKS = 80000 };

/* The state of the gate. An answer that is only partly written is still pending. */
OMP2GPU_FUNCTION unsigned omp2gpu_read_answer(volatile omp2gpu_mailbox *mailbox, unsigned report,
                                              unsigned long *late)
{
    int open = 0, pending = 0;
    for (int at = 0; at < OMP2GPU_LATE_VALUES; at++) {
        unsigned long halves[2];
        OMP2GPU_LOAD_PAIR(halves, &mailbox->answer[2 * at]);
        late[at] = halves[1] << 32 | (unsigned)halves[0];
        for (int half = 0; half < 2; half++) {
            open += (unsigned)(halves[half] >> 32) == OMP2GPU_TAG(report, OMP2GPU_OPEN);
            pending += (unsigned)(halves[half] >> 32) == OMP2GPU_TAG(report, OMP2GPU_PENDING);
        }
    }
    return open == OMP2GPU_ANSWER_WORDS             ? OMP2GPU_OPEN
           : open + pending == OMP2GPU_ANSWER_WORDS ? OMP2GPU_PENDING
                                                    : OMP2GPU_CLOSED;
}

/* One thread calls this once all the kernel's results are stored. */
OMP2GPU_FUNCTION void omp2gpu_report(omp2gpu_channel *channel)
{
    volatile omp2gpu_mailbox *mailbox = (volatile omp2gpu_mailbox *)channel->mailbox;
    if (!mailbox)
        return;
    unsigned report = ++channel->reports;
    OMP2GPU_SYSTEM_FENCE();
    mailbox->reports = report;

    unsigned long late[OMP2GPU_LATE_VALUES];
    unsigned gate, first_tick = (unsigned)OMP2GPU_TICKS();
    do {
        gate = omp2gpu_read_answer(mailbox, report, late);
    } while (gate == OMP2GPU_PENDING && (unsigned)OMP2GPU_TICKS() - first_tick < OMP2GPU_PATIENCE_TICKS);
    for (int at = 0; at < OMP2GPU_LATE_VALUES; at++)
        channel->late[at] = late[at];
    channel->is_open = gate == OMP2GPU_OPEN;
    mailbox->verdicts[report % 2] = OMP2GPU_TAG(report, gate);
}
