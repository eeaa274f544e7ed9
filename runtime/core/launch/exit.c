/* Exit handlers run last to first, and the driver registers its own while the program is already
 * running. The program's earlier handlers would thus find the driver gone. So they are noted on
 * their way to the C library, and a handler registered after the driver's runs them in their order.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "exit.h"

#include "../coherence/staging.h"
#include "startup.h"

typedef void (*handler)(void *);

int __real___cxa_atexit(handler function, void *argument, void *library);
_Noreturn void __real_exit(int status);
extern void *__dso_handle __attribute__((visibility("hidden")));

typedef struct early_handler {
    handler function;
    void *argument;
    struct early_handler *earlier;
} early_handler;

static pthread_mutex_t handlers_mutex = PTHREAD_MUTEX_INITIALIZER;
static early_handler *latest_handler;
static bool driver_is_registered;

static void *wait_for_device(void *unused) {
    omp2gpu_wait();
    return unused;
}

/* The driver must not be compiling or running anything while it is torn down. A new thread does
 * the waiting, since the driver's thread-local objects in this one are already destroyed. */
void omp2gpu_settle(void *unused) {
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
    omp2gpu_settle(unused);
    for (early_handler *early = latest_handler; early; early = early->earlier) {
        run_once(early);
        omp2gpu_settle(unused);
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
        omp2gpu_settle(NULL);
    }
    __real_exit(status);
}
