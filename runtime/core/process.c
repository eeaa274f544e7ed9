/* Fork and exit.
 *
 * Exit handlers run last to first, and the driver registers its own while the program is already
 * running. The program's earlier handlers would thus find the driver gone. So they are noted on
 * their way to the C library, and a handler registered after the driver's runs them in their order.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "process.h"

#include <pthread.h>
#include <unistd.h>

#include "block.h"
#include "report.h"
#include "staging.h"
#include "startup.h"
#include "threads.h"
#include "timing.h"
#include "verify.h"

typedef void (*handler)(void *);

int __real___cxa_atexit(handler function, void *argument, void *library);
pid_t __real_fork(void);
_Noreturn void __real_exit(int status), __real__exit(int status), __real_quick_exit(int status);
__attribute__((weak)) int __cxa_thread_atexit_impl(handler function, void *argument, void *library);
extern void *__dso_handle __attribute__((visibility("hidden")));

typedef struct early_handler {
    handler function;
    void *argument;
    struct early_handler *earlier;
} early_handler;

static pthread_mutex_t handlers_mutex = PTHREAD_MUTEX_INITIALIZER;
static early_handler *latest_handler;
static bool driver_is_registered;
static pid_t owner;
static _Atomic pthread_t forking_thread;

static void *wait_for_device(void *unused) {
    omp2gpu_wait();
    return unused;
}

/* The driver must not be compiling or running anything while it is torn down. A new thread does
 * the waiting, since the driver's thread-local objects in this one are already destroyed. */
static void settle(void *unused) {
    pthread_t waiter;
    omp2gpu_end_opening();
    if (omp2gpu_device_is_busy && !omp2gpu_is_child && !omp2gpu_depth &&
        pthread_create(&waiter, NULL, wait_for_device, unused) == 0) {
        pthread_join(waiter, NULL);
    }
}

static void run_once(void *noted) {
    early_handler *early = noted;
    handler function = early->function;
    early->function = NULL;
    if (function) {
        function(early->argument);
    }
}

static void run_early_handlers(void *unused) {
    settle(unused);
    for (early_handler *early = latest_handler; early; early = early->earlier) {
        run_once(early);
        settle(unused);
    }
}

/* atexit and the destructors of C++'s static objects both come here. */
int __wrap___cxa_atexit(handler function, void *argument, void *library) {
    if (omp2gpu_depth || omp2gpu_is_child) {
        return __real___cxa_atexit(function, argument, library);
    }
    pthread_mutex_lock(&handlers_mutex);
    if (!driver_is_registered) {
        early_handler *early = omp2gpu_new(sizeof *early);
        *early = (early_handler){function, argument, latest_handler};
        argument = latest_handler = early;
        function = run_once;
    }
    int error = __real___cxa_atexit(function, argument, library);
    pthread_mutex_unlock(&handlers_mutex);
    return error;
}

void omp2gpu_precede_driver_at_exit(void) {
    pthread_mutex_lock(&handlers_mutex);
    driver_is_registered = true;
    __real___cxa_atexit(run_early_handlers, NULL, &__dso_handle);
    pthread_mutex_unlock(&handlers_mutex);
}

/* Only the main thread has a destructor that does this. */
void __wrap_exit(int status) {
    if (!omp2gpu_thread_is_own) {
        settle(NULL);
    }
    __real_exit(status);
}

static void write_reports(void) {
    if (!omp2gpu_is_child) {
        omp2gpu_timing_report();
        omp2gpu_write_reports();
        omp2gpu_verify_write_tallies();
    }
}

/* This priority runs after the program's exit handlers and destructors. */
__attribute__((destructor(101))) static void report_at_exit(void) { write_reports(); }

/* The caller may be a handler that has interrupted the runtime, or the child of a vfork. */
static void report_before_leaving(void) {
    if (!omp2gpu_depth && getpid() == owner) {
        write_reports();
    }
}

void __wrap__exit(int status) {
    report_before_leaving();
    __real__exit(status);
}

void __wrap__Exit(int status) { __wrap__exit(status); }

void __wrap_quick_exit(int status) {
    report_before_leaving();
    __real_quick_exit(status);
}

/* This is no fork handler, because drivers fork too, from threads that the runtime waits for. */
pid_t __wrap_fork(void) {
    if (!omp2gpu_depth) {
        omp2gpu_await_opening(OMP2GPU_FOREVER);
        omp2gpu_host_everything(OMP2GPU_READ, "fork", 0);
    }
    return __real_fork();
}

bool omp2gpu_is_forking(void) { return pthread_equal(forking_thread, pthread_self()); }

static void before_fork(void) {
    omp2gpu_registry_lock_all();
    forking_thread = pthread_self();
}

static void after_fork(void) {
    forking_thread = 0;
    omp2gpu_registry_unlock_all();
}

static void enter_child(void) {
    omp2gpu_is_child = true;
    after_fork();
    omp2gpu_reset_lock_in_child();
    omp2gpu_placed_blocks = 0;
}

/* A thread's destructors are the first thing that exit runs. */
static void install_handlers(void) {
    owner = getpid();
    omp2gpu_verify_start();
    omp2gpu_watch_main_thread();
    pthread_atfork(before_fork, after_fork, enter_child);
    if (__cxa_thread_atexit_impl) {
        __cxa_thread_atexit_impl(settle, NULL, &__dso_handle);
    }
}

void omp2gpu_watch_process(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
}
