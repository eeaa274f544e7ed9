/* Fork, and the reports at exit.
 * SPDX-License-Identifier: 0BSD
 */
#include "process.h"

#include <pthread.h>
#include <unistd.h>

#include "../base/lines.h"
#include "../base/threads.h"
#include "../coherence/block.h"
#include "../launch/exit.h"
#include "../launch/startup.h"
#include "../launch/tuning.h"
#include "../policy/timing.h"
#include "../verify/verify.h"
#include "report.h"

typedef void (*handler)(void *);

pid_t __real_fork(void);
_Noreturn void __real__exit(int status), __real_quick_exit(int status);
__attribute__((weak)) int __cxa_thread_atexit_impl(handler function, void *argument, void *library);
extern void *__dso_handle __attribute__((visibility("hidden")));

static pid_t owner;
static _Atomic pthread_t forking_thread;

static void write_reports(void) {
    if (!omp2gpu_is_child) {
        omp2gpu_timing_report();
        omp2gpu_tuning_save();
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
        __cxa_thread_atexit_impl(omp2gpu_settle, NULL, &__dso_handle);
    }
}

void omp2gpu_watch_process(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
}

void omp2gpu_register(omp2gpu_module *module) {
    omp2gpu_watch_process();
    omp2gpu_lock();
    omp2gpu_add_lines(module->lines);
    omp2gpu_unlock();
    omp2gpu_add_module(module);
}
