/* SPDX-License-Identifier: 0BSD */
#include "handshake.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <omp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../base/settings.h"

/* A cache line, with the neighbour that a prefetch takes along. */
#define LINE 128
/* Some milliseconds, as at the barriers of gcc's OpenMP library. */
#define SPINS 100000

/* The number of a meeting, which threads can wait for. */
typedef struct {
    atomic_uint value, sleepers;
} round_count;

static struct {
    _Alignas(LINE) round_count arrived;
    omp2gpu_attendee attendee;
} seats[OMP2GPU_MOST_TO_SHAKE_HANDS];

static struct {
    _Alignas(LINE) round_count answered;
    omp2gpu_meeting meeting;
} table;

/* Threads spin only if each has a core, and the user has not asked them to sleep. */
static int spins_for(size_t threads) {
    static _Thread_local size_t cores;
    cores = cores ? cores : (size_t)omp_get_num_procs();
    return threads <= cores && !omp2gpu_settings()->waits_passively ? SPINS : 0;
}

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void await(round_count *count, unsigned round, int spins) {
    for (unsigned seen; (seen = count->value) != round; relax()) {
        if (spins > 0) {
            spins--;
            continue;
        }
        int programs_errno = errno;
        count->sleepers++;
        syscall(SYS_futex, &count->value, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
        count->sleepers--;
        errno = programs_errno;
    }
}

static void publish(round_count *count, unsigned round) {
    count->value = round;
    if (count->sleepers > 0) {
        syscall(SYS_futex, &count->value, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
    }
}

static void gather(size_t threads, unsigned round, int spins) {
    OMP2GPU_RESERVE(table.meeting.members, threads);
    for (size_t thread = 0; thread < threads; thread++) {
        await(&seats[thread].arrived, round, spins);
        table.meeting.members.at[thread] = seats[thread].attendee;
    }
    table.meeting.members.count = threads;
}

omp2gpu_meeting *omp2gpu_handshake(int number, size_t threads, omp2gpu_attendee attendee) {
    /* The count of answers cannot move on before this thread has arrived. */
    unsigned round = table.answered.value + 1;
    seats[number].attendee = attendee;
    publish(&seats[number].arrived, round);
    if (number == 0) {
        gather(threads, round, spins_for(threads));
    } else {
        await(&table.answered, round, spins_for(threads));
    }
    return &table.meeting;
}

bool omp2gpu_is_handshake(const omp2gpu_meeting *meeting) { return meeting == &table.meeting; }

void omp2gpu_end_handshake(void) { publish(&table.answered, table.answered.value + 1); }
