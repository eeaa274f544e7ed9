/* The driver takes none of the program's signals, and its children send none.
 * SPDX-License-Identifier: 0BSD
 */
#include "interpose.h"

#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../core/base/threads.h"

enum { STACK_BYTES = 128 * OMP2GPU_KIB };

OMP2GPU_DEFINE_NEXT(pthread_create)
OMP2GPU_DEFINE_NEXT(sigaction)
OMP2GPU_DEFINE_NEXT(sigaltstack)
OMP2GPU_DEFINE_NEXT(posix_spawn)
OMP2GPU_DEFINE_NEXT(waitpid)
OMP2GPU_DEFINE_NEXT(wait4)

atomic_bool omp2gpu_has_foreign_threads;

static bool is_of_openmp(void *(*work)(void *)) {
    Dl_info own, openmp;
    void *routine = dlsym(RTLD_NEXT, "omp_get_thread_num");
    return routine && dladdr((void *)work, &own) && dladdr(routine, &openmp) &&
           own.dli_fbase == openmp.dli_fbase;
}

OMP2GPU_INTERPOSED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                                      void *(*work)(void *), void *argument) {
    omp2gpu_thread_creator *create = next_pthread_create();
    if (!omp2gpu_depth && !omp2gpu_has_foreign_threads && !is_of_openmp(work)) {
        omp2gpu_has_foreign_threads = true;
    }
    return omp2gpu_depth ? omp2gpu_create_own_thread(create, thread, attributes, work, argument)
                         : create(thread, attributes, work, argument);
}

/* A library may take a free real-time signal, which it sends to itself. */
static bool is_spare(int number) {
    struct sigaction present;
    return number >= SIGRTMIN && next_sigaction()(number, NULL, &present) == 0 &&
           present.sa_handler == SIG_DFL;
}

OMP2GPU_INTERPOSED int sigaction(int number, const struct sigaction *action,
                                 struct sigaction *before) {
    return next_sigaction()(number, omp2gpu_depth && !is_spare(number) ? NULL : action, before);
}

int __real_sigaction(int number, const struct sigaction *action, struct sigaction *before);

/* The program's own calls may come from a handler that has interrupted the runtime. */
int __wrap_sigaction(int number, const struct sigaction *action, struct sigaction *before) {
    return (omp2gpu_depth ? next_sigaction() : __real_sigaction)(number, action, before);
}

/* Without handlers the driver needs no stack. A sanitizer takes its own away as a thread ends. */
OMP2GPU_INTERPOSED int sigaltstack(const stack_t *stack, stack_t *before) {
    bool is_ending = omp2gpu_thread_is_own && stack && stack->ss_flags & SS_DISABLE;
    return next_sigaltstack()(omp2gpu_depth && !is_ending ? NULL : stack, before);
}

typedef struct {
    const char *path;
    const posix_spawnattr_t *attributes;
    char *const *arguments, *const *environment;
    int error;
} command;

static int run_command(void *given) {
    command *run = given;
    pid_t child;
    int status;
    next_sigaction()(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    run->error = next_posix_spawn()(&child, run->path, NULL, run->attributes, run->arguments,
                                    run->environment);
    bool has_ended = !run->error && syscall(SYS_wait4, child, &status, 0, NULL) == child;
    return has_ended && WIFEXITED(status) ? WEXITSTATUS(status) : 127;
}

/* PoCL runs the linker. The program would get a SIGCHLD for it, and wait() might reap it. So it is
 * the child of a process in between, which ends with its status but without a signal; wait() passes
 * over those. The caller stands still until then, so it must not be one that talks to its child. */
OMP2GPU_INTERPOSED int posix_spawn(pid_t *child, const char *path,
                                   const posix_spawn_file_actions_t *actions,
                                   const posix_spawnattr_t *attributes, char *const arguments[],
                                   char *const environment[]) {
    if (omp2gpu_depth && !actions && child) {
        command run = {path, attributes, arguments, environment, 0};
        char *stack = omp2gpu_new(STACK_BYTES);
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        *child = clone(run_command, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, &run);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        omp2gpu_delete(stack);
        if (*child > 0 && run.error) {
            waitpid(*child, NULL, 0);
        }
        if (*child > 0) {
            return run.error;
        }
    }
    return next_posix_spawn()(child, path, actions, attributes, arguments, environment);
}

static int with_silent_children(pid_t child, int options) {
    return omp2gpu_depth && child > 0 ? options | __WALL : options;
}

OMP2GPU_INTERPOSED pid_t waitpid(pid_t child, int *status, int options) {
    return next_waitpid()(child, status, with_silent_children(child, options));
}

OMP2GPU_INTERPOSED pid_t wait4(pid_t child, int *status, int options, struct rusage *usage) {
    return next_wait4()(child, status, with_silent_children(child, options), usage);
}
