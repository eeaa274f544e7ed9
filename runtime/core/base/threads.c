/* A process whose `main` calls pthread_exit ends with its last thread. The runtime's and the
 * driver's threads never end, so one more waits until only those are left, and then calls exit.
 * SPDX-License-Identifier: 0BSD
 */
#include "threads.h"

#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "fp_state.h"

typedef struct {
    void *(*work)(void *);
    void *argument;
} task;

_Thread_local bool omp2gpu_thread_is_own;
bool omp2gpu_is_child;
char **omp2gpu_first_environment;

/* The destructor of the first runs when one of our threads ends, of the second when `main` does. */
static pthread_key_t own_key, main_key;
static atomic_long started, ended;
static sigset_t mask_of_main;

bool omp2gpu_has_started(void) { return omp2gpu_first_environment != NULL; }

static void *run_as_own(void *given) {
    task own = *(task *)given;
    omp2gpu_delete(given);
    if (!omp2gpu_thread_is_own) {
        omp2gpu_thread_is_own = true;
        omp2gpu_depth = 1;
        omp2gpu_fp_enter();
        started += pthread_setspecific(own_key, &own_key) == 0;
    }
    return own.work(own.argument);
}

int omp2gpu_create_own_thread(omp2gpu_thread_creator *create, pthread_t *thread,
                              const pthread_attr_t *attributes, void *(*work)(void *),
                              void *argument) {
    task *given = omp2gpu_new(sizeof *given);
    *given = (task){work, argument};
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = create(thread, attributes, run_as_own, given);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error) {
        omp2gpu_delete(given);
    }
    return error;
}

bool omp2gpu_spawn(void *(*work)(void *)) {
    pthread_t thread;
    return omp2gpu_create_own_thread(pthread_create, &thread, NULL, work, NULL) == 0 &&
           pthread_detach(thread) == 0;
}

static void note_end(void *unused) {
    (void)unused;
    ended++;
}

/* Linux counts the main thread until the process ends. Without an answer, this is 0. */
static long threads_in_process(void) {
    FILE *status = fopen("/proc/self/status", "re");
    char line[256];
    long count = 0;
    while (status && fgets(line, sizeof line, status) && sscanf(line, "Threads: %ld", &count) < 1) {
    }
    if (status) {
        fclose(status);
    }
    return count;
}

/* In this order, a thread of ours that is just starting or ending counts as the program's. */
static bool program_has_threads(void) {
    long own = started, all = threads_in_process();
    own -= ended;
    return all == 0 || all - own > 1;
}

static void *exit_after_program(void *unused) {
    while (program_has_threads()) {
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    }
    /* The exit handlers are the program's code. */
    omp2gpu_thread_is_own = false;
    omp2gpu_depth = 0;
    pthread_sigmask(SIG_SETMASK, &mask_of_main, NULL);
    exit(0);
    return unused;
}

static void note_end_of_main(void *unused) {
    (void)unused;
    if (!omp2gpu_is_child && omp2gpu_has_started()) {
        pthread_sigmask(SIG_SETMASK, NULL, &mask_of_main);
        omp2gpu_spawn(exit_after_program);
    }
}

void omp2gpu_watch_main_thread(void) {
    pthread_key_create(&own_key, note_end);
    if (syscall(SYS_gettid) == getpid() && pthread_key_create(&main_key, note_end_of_main) == 0) {
        pthread_setspecific(main_key, &main_key);
    }
}
