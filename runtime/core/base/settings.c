/* The environment variables, read once.
 * SPDX-License-Identifier: 0BSD
 */
#include "settings.h"

#include <pthread.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "ranks.h"

static omp2gpu_environment settings;
static void read_settings(void);

/* A launch asks a dozen times, and the flag spares it as many calls. */
static inline void do_once(pthread_once_t *once, atomic_bool *is_done, void (*work)(void)) {
    if (!*is_done) {
        pthread_once(once, work);
        *is_done = true;
    }
}

const omp2gpu_environment *omp2gpu_settings(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static atomic_bool is_read;
    do_once(&once, &is_read, read_settings);
    return &settings;
}

bool omp2gpu_device_is_wanted(long index, const char *type, const char *name) {
    const char *wanted = omp2gpu_settings()->device;
    if (!wanted) {
        return true;
    }
    if (settings.device_index >= 0) {
        return settings.device_index == index;
    }
    return strcasecmp(wanted, type) == 0 || strcasestr(name, wanted);
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* A natural number, or -1. */
static long number(const char *text) {
    bool is_number = text && strlen(text) < 10 && text[strspn(text, "0123456789")] == '\0';
    return is_number ? strtol(text, NULL, 10) : -1;
}

static long first_number(const char *const *names) {
    for (; *names; names++) {
        long value = number(variable(*names));
        if (value >= 0) {
            return value;
        }
    }
    return 0;
}

/* The index of a variable's value among `choices`. The first is the default. */
static int choice(const char *name, const char *const *choices, const char *in_words) {
    const char *value = variable(name);
    for (int index = 0; value && choices[index]; index++) {
        if (strcasecmp(value, choices[index]) == 0) {
            return index;
        }
    }
    if (value) {
        omp2gpu_warn("%s=%s is ignored; use %s", name, value, in_words);
    }
    return 0;
}

static const char *joined(const char *folder, const char *tail) {
    return strcat(strcpy(omp2gpu_new(strlen(folder) + strlen(tail) + 1), folder), tail);
}

/* The program may change its working folder. */
static const char *absolute(const char *path) {
    char folder[4096];
    bool is_relative = path && *path != '/' && getcwd(folder, sizeof folder - 1);
    return is_relative ? joined(strcat(folder, "/"), path) : omp2gpu_copy_text(path);
}

static const char *cache_folder(void) {
    const char *chosen = variable("OMP2GPU_CACHE");
    const char *caches = variable("XDG_CACHE_HOME");
    const char *home = variable("HOME");
    if (chosen) {
        return strcasecmp(chosen, "off") == 0 ? NULL : absolute(chosen);
    }
    if (caches && *caches == '/') {
        return joined(caches, "/omp2gpu");
    }
    return home ? joined(home, "/.cache/omp2gpu") : NULL;
}

static void read_settings(void) {
    static const char *const modes[] = {"auto", "always", "never", NULL};
    static const char *const switches[] = {"0", "1", NULL};
    static const char *const ranks[] = {OMP2GPU_RANK_VARIABLES, NULL};
    static const char *const local_ranks[] = {OMP2GPU_LOCAL_RANK_VARIABLES, NULL};
    settings.offload = choice("OMP2GPU_OFFLOAD", modes, "auto, always or never");
    settings.profile = choice("OMP2GPU_PROFILE", switches, "0 or 1");
    settings.is_plain = variable("OMP2GPU_TUNED") && !choice("OMP2GPU_TUNED", switches, "0 or 1");
    settings.pipelines = !variable("OMP2GPU_PIPELINE") || choice("OMP2GPU_PIPELINE", switches, "0 or 1");
    settings.pinned_choice = number(variable("OMP2GPU_CHOICE"));
    if (settings.pinned_choice < 0 && variable("OMP2GPU_CHOICE")) {
        omp2gpu_warn("OMP2GPU_CHOICE=%s is ignored; use a number", variable("OMP2GPU_CHOICE"));
    }
    settings.device = omp2gpu_copy_text(variable("OMP2GPU_DEVICE"));
    settings.device_index = number(settings.device);
    settings.stats_file = absolute(variable("OMP2GPU_STATS"));
    settings.trace_file = absolute(variable("OMP2GPU_TRACE"));
    settings.measures = settings.profile || settings.trace_file;
    settings.marks_ranges = variable("NVTX_INJECTION64_PATH");
    const char *policy = variable("OMP_WAIT_POLICY");
    settings.waits_passively = policy && strcasecmp(policy, "passive") == 0;
    settings.cache_folder = cache_folder();
    settings.is_cache_chosen = variable("OMP2GPU_CACHE") != NULL;
    settings.rank = first_number(ranks);
    settings.local_rank = first_number(local_ranks);
}

static omp2gpu_request request;

/* The tolerance comes as its bits, since the program may have chosen a locale with commas. */
static void read_request(void) {
    const char *text = getenv("OMP2GPU_VERIFY");
    unsigned long tolerance;
    int every_run, length;
    if (text && sscanf(text, "%lx %d %n", &tolerance, &every_run, &length) == 2) {
        request = (omp2gpu_request){.file = omp2gpu_copy_text(text + length), .every_run = every_run};
        memcpy(&request.tolerance, &tolerance, sizeof tolerance);
    }
    text = getenv("OMP2GPU_POISON");
    if (request.file && text && *text) {
        request.poison = *text == '-' ? -1 : 1;
        request.poisoned_arrays = omp2gpu_copy_text(text + 1);
    }
}

const omp2gpu_request *omp2gpu_verify_request(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static atomic_bool is_read;
    do_once(&once, &is_read, read_request);
    return &request;
}
