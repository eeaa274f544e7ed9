/* Divides a module into programs. A small one is built whole, while the device opens. A large one has a
 * program for each kernel, which is built when that is first needed: most loops use one of their kernels.
 *
 * NVIDIA's compiler saves registers by letting each load wait for the one before, unless it is told
 * how many it may use. That is an option of the whole build, so kernels that batch their loads are built apart.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "opencl.h"

#include <semaphore.h>
#include <stdio.h>

#include "../../core/base/threads.h"

static const char batching_options[] = " -cl-nv-maxrregcount=64";

typedef struct {
    /* It holds these kernels, or with `holds_others` all but these. */
    const char *const *names;
    size_t count;
    bool holds_others;
    omp2gpu_opencl_unit unit;
    cl_program program;
} part;

struct omp2gpu_opencl_programs {
    OMP2GPU_LIST(part) parts;
};

static size_t count_of(const char *const *names) {
    size_t count = 0;
    while (names && names[count]) {
        count++;
    }
    return count;
}

static bool is_among(const char *name, const char *const *names, size_t count) {
    while (count > 0 && strcmp(names[count - 1], name) != 0) {
        count--;
    }
    return count > 0;
}

static char *preamble_of(const part *own) {
    size_t bytes = 128;
    for (size_t index = 0; index < own->count; index++) {
        bytes += strlen(own->names[index]) + 32;
    }
    char *text = omp2gpu_new(bytes), *end = text;
    end += sprintf(end, "#define OMP2GPU_BUILDS(kernel) %sOMP2GPU_LISTED_##kernel\n", own->holds_others ? "!" : "");
    for (size_t index = 0; index < own->count; index++) {
        end += sprintf(end, "#define OMP2GPU_LISTED_%s 1\n", own->names[index]);
    }
    return text;
}

static void add_part(omp2gpu_opencl_programs *all, const omp2gpu_module *module, part own) {
    const char *const *batching = module->batching_kernels;
    bool batches = omp2gpu_opencl.is_nvidia && !own.holds_others && is_among(own.names[0], batching, count_of(batching));
    own.unit = (omp2gpu_opencl_unit){preamble_of(&own), module->source, batches ? batching_options : "", module->file};
    OMP2GPU_PUSH(all->parts, own);
}

const char *omp2gpu_opencl_prepare(const omp2gpu_module *module, omp2gpu_opencl_programs **programs) {
    omp2gpu_opencl_programs *all = *programs = omp2gpu_new(sizeof *all);
    if (module->lazy_kernels) {
        for (const char *const *name = module->lazy_kernels; *name; name++) {
            add_part(all, module, (part){.names = name, .count = 1});
        }
        OMP2GPU_EACH(each, all->parts) {
            each->program = omp2gpu_opencl_from_cache(each->unit);
        }
        return NULL;
    }
    part batching = {.names = module->batching_kernels};
    batching.count = omp2gpu_opencl.is_nvidia ? count_of(batching.names) : 0;
    add_part(all, module, (part){.names = batching.names, .count = batching.count, .holds_others = true});
    if (batching.count) {
        add_part(all, module, batching);
    }
    OMP2GPU_EACH(each, all->parts) {
        OMP2GPU_TRY(omp2gpu_opencl_build(each->unit, &each->program));
    }
    return NULL;
}

/* Kernels are loaded under the runtime's lock, so there is one at a time. */
static struct {
    part *part;
    const char *problem;
    sem_t is_done;
} wanted;

static void *build_wanted(void *unused) {
    omp2gpu_depth++;
    wanted.problem = omp2gpu_copy_text(omp2gpu_opencl_build(wanted.part->unit, &wanted.part->program));
    omp2gpu_depth--;
    sem_post(&wanted.is_done);
    return unused;
}

/* A compiler needs more stack than the program's thread may have. */
static const char *build_now(part *own) {
    wanted.part = own;
    sem_init(&wanted.is_done, 0, 0);
    if (!omp2gpu_spawn(build_wanted)) {
        build_wanted(NULL);
    }
    while (sem_wait(&wanted.is_done) != 0) {
    }
    return wanted.problem;
}

const char *omp2gpu_opencl_program_of(omp2gpu_opencl_programs *programs, const char *kernel, cl_program *program) {
    OMP2GPU_EACH(each, programs->parts) {
        if (is_among(kernel, each->names, each->count) != each->holds_others) {
            OMP2GPU_TRY(each->program ? NULL : build_now(each));
            *program = each->program;
            return NULL;
        }
    }
    return omp2gpu_problem("there is no kernel %s", kernel);
}
