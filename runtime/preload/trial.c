/* What every run gets: the clock of the original's first run, a time limit, and a count of the
 * kernels that plain `target` directives start.
 *
 * The first run records what the program reads from each clock, and later runs are given the same
 * readings. So timings, rates, dates and seeds are equal on both sides, and need no excuse.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "preload.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <unistd.h>

#include "ranks.h"

enum { OMP, MPI, STEADY, SYSTEM, DAY, TIME, CLOCK, TIMES, USAGE, C11, POSIX, CLOCKS = POSIX + 16 };

/* One rank's readings, in a sparse file. Beyond them the clocks are real. */
static struct {
    atomic_size_t bytes[CLOCKS];
    char readings[CLOCKS][16 << 20];
} *tape;

static atomic_size_t positions[CLOCKS];
static bool records, skews;
static size_t program_start = -1, program_end;
static bool (*runtime_is_asking)(void);
static const char *statistics;
static atomic_long launches, fallbacks;

int omp_get_level(void), omp_get_num_devices(void);

/* The runtime is linked into the program, and so is CUDA's library. */
void omp2gpu_trial_exempt(bool (*is_asking)(void)) { runtime_is_asking = is_asking; }

static void exchange(int clock, void *reading, size_t bytes) {
    if (!tape || (runtime_is_asking && runtime_is_asking())) {
        return;
    }
    size_t start = atomic_fetch_add(&positions[clock], bytes);
    if (records && start + bytes <= sizeof tape->readings[clock]) {
        memcpy(&tape->readings[clock][start], reading, bytes);
        tape->bytes[clock] += bytes;
    } else if (!records && start + bytes <= tape->bytes[clock]) {
        memcpy(reading, &tape->readings[clock][start], bytes);
    }
}

/* Libraries need the real time for their waits. */
#define EXCHANGE(clock, reading)                                \
    if ((size_t)__builtin_return_address(0) >= program_start && \
        (size_t)__builtin_return_address(0) < program_end)      \
    exchange(clock, &(reading), sizeof(reading))

#define PLAIN_CLOCK(clock, type, name) \
    type name(void) {                  \
        type now = NEXT(name)();       \
        EXCHANGE(clock, now);          \
        return now;                    \
    }

PLAIN_CLOCK(MPI, double, MPI_Wtime)
PLAIN_CLOCK(CLOCK, clock_t, clock)
PLAIN_CLOCK(STEADY, long, _ZNSt6chrono3_V212steady_clock3nowEv)
PLAIN_CLOCK(SYSTEM, long, _ZNSt6chrono3_V212system_clock3nowEv)
PLAIN_CLOCK(STEADY, long, _ZNSt3__16chrono12steady_clock3nowEv)
PLAIN_CLOCK(SYSTEM, long, _ZNSt3__16chrono12system_clock3nowEv)

/* The threads of a team may take their readings in another order. A skew shows what that reaches. */
double omp_get_wtime(void) {
    static atomic_long skewed;
    double now = NEXT(omp_get_wtime)();
    exchange(OMP, &now, sizeof now);
    return skews && NEXT(omp_get_level)() > 0 ? now + 1.37 * (double)++skewed : now;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    int error = NEXT(clock_gettime)(clock, now);
    if (!error && clock >= 0 && POSIX + clock < CLOCKS) {
        EXCHANGE(POSIX + clock, *now);
    }
    return error;
}

int timespec_get(struct timespec *now, int base) {
    int answer = NEXT(timespec_get)(now, base);
    EXCHANGE(C11, *now);
    return answer;
}

/* The second parameter's type depends on the C library's version. */
int time_of_day(struct timeval *now, void *zone) __asm__("gettimeofday");
int time_of_day(struct timeval *now, void *zone) {
    int error = NEXT(gettimeofday)(now, zone);
    if (!error && now) {
        EXCHANGE(DAY, *now);
    }
    return error;
}

time_t time(time_t *copy) {
    time_t now = NEXT(time)(NULL);
    EXCHANGE(TIME, now);
    return copy ? *copy = now : now;
}

clock_t times(struct tms *used) {
    struct {
        struct tms used;
        clock_t now;
    } reading;
    reading.now = NEXT(times)(&reading.used);
    EXCHANGE(TIMES, reading);
    if (used) {
        *used = reading.used;
    }
    return reading.now;
}

int getrusage(__rusage_who_t who, struct rusage *usage) {
    int error = NEXT(getrusage)(who, usage);
    if (!error) {
        EXCHANGE(USAGE, *usage);
    }
    return error;
}

static const char *rank(void) {
    static const char *const names[] = {OMP2GPU_RANK_VARIABLES};
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        if (getenv(names[index])) {
            return getenv(names[index]);
        }
    }
    return "0";
}

static char *of_this_rank(const char *variable) {
    char *path;
    return getenv(variable) && asprintf(&path, "%s.%s", getenv(variable), rank()) > 0 ? path : NULL;
}

__attribute__((destructor)) static void write_statistics(void) {
    FILE *file = statistics ? fopen(statistics, "we") : NULL;
    if (file) {
        fprintf(file, "{\"launches\": %ld, \"host_fallbacks\": %ld}\n", launches, fallbacks);
        fclose(file);
    }
}

/* The first is written at once, since the program may end by _exit. */
static void count(bool is_on_device) {
    if (atomic_fetch_add(is_on_device ? &launches : &fallbacks, 1) == 0) {
        write_statistics();
    }
}

/* clang's code runs the region itself unless this returns 0. */
int __tgt_target_kernel(void *place, long device, int teams, int threads, void *region, void *args) {
    int error = NEXT(__tgt_target_kernel)(place, device, teams, threads, region, args);
    count(!error);
    return error;
}

void GOMP_target_ext(int device, void (*region)(void *), size_t maps, void **addresses,
                     size_t *sizes, unsigned short *kinds, unsigned flags, void **depend,
                     void **args) {
    enum { FALSE_IF_CLAUSE = -2 };
    NEXT(GOMP_target_ext)(device, region, maps, addresses, sizes, kinds, flags, depend, args);
    if (device != FALSE_IF_CLAUSE) {
        count(NEXT(omp_get_num_devices)() > 0);
    }
}

/* The first object is the program. */
static int measure_program(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        size_t start = object->dlpi_addr + part->p_vaddr, end = start + part->p_memsz;
        if (part->p_type == PT_LOAD) {
            program_start = start < program_start ? start : program_start;
            program_end = end > program_end ? end : program_end;
        }
    }
    return 1;
}

static void load_tape(void) {
    char *path = of_this_rank("OMP2GPU_TRIAL_TAPE");
    int file = path ? open(path, O_RDWR | O_CLOEXEC | (records ? O_CREAT | O_TRUNC : 0), 0600) : -1;
    if (file >= 0 && ftruncate(file, sizeof *tape) == 0) {
        void *mapped = mmap(NULL, sizeof *tape, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        tape = mapped == MAP_FAILED ? NULL : mapped;
    }
    close(file);
    free(path);
}

/* Each rank ends itself, so that none outlives its launcher. */
static void limit_time(const char *seconds) {
    struct sigevent ending = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    timer_t timer;
    if (seconds && timer_create(CLOCK_MONOTONIC, &ending, &timer) == 0) {
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = atol(seconds)}, NULL);
    }
}

static void enter_child(void) {
    tape = NULL;
    statistics = NULL;
}

__attribute__((constructor)) static void start(void) {
    if (is_the_program()) {
        records = is_set_to("OMP2GPU_TRIAL_CLOCK", "record");
        skews = is_set_to("OMP2GPU_TRIAL_CLOCK", "skew");
        statistics = of_this_rank("OMP2GPU_TRIAL_STATS");
        dl_iterate_phdr(measure_program, NULL);
        load_tape();
        limit_time(getenv("OMP2GPU_TRIAL_SECONDS"));
        pthread_atfork(NULL, NULL, enter_child);
    }
}
