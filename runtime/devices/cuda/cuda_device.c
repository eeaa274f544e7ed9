/* The device layer on the runtime API of CUDA, or HIP's twin of it. All work goes to one stream.
 * SPDX-License-Identifier: 0BSD
 */
#include "driver.h"

#include <stdio.h>
#include <time.h>

#include "../../core/base/settings.h"
#include "../channel/reports.h"
#include "../driver/interpose.h"
#include "moves.h"
#include "queue.h"

#if !defined __HIP_PLATFORM_AMD__ && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

void omp2gpu_device_mark(const char *name) { (void)(name ? nvtxRangePushA(name) : nvtxRangePop()); }
#endif

cudaStream_t omp2gpu_stream;

static int ordinal;
static size_t most_shared_bytes;
static bool reaches_pinned;
static double expected_work;
static cudaEvent_t fences[OMP2GPU_FENCES];
static atomic_bool library_is_constructed;

/* The error is also cleared, so that the program's own CUDA calls do not find it. */
const char *omp2gpu_cuda_failure(const char *call, cudaError_t error) {
    if (error == cudaSuccess) {
        return NULL;
    }
    (void)cudaGetLastError();
    return omp2gpu_problem("%s: %s", call, cudaGetErrorString(error));
}

const char *omp2gpu_cuda_select(void) {
    static _Thread_local bool is_selected;
    if (!is_selected) {
        OMP2GPU_TRY(OMP2GPU_CALL(cudaSetDevice, ordinal));
        is_selected = true;
    }
    return NULL;
}

/* The stream, for work that is no kernel. */
static cudaStream_t in_order(void) {
    omp2gpu_moves_release(false);
    omp2gpu_queue_drain();
    return omp2gpu_stream;
}

/* A statically linked CUDA library sets itself up in a constructor of high priority, which this
 * one follows. The wait is bounded since the program's constructors may launch before either. */
__attribute__((constructor)) static void note_library(void) { library_is_constructed = true; }

static void await_library(void) {
    for (int naps = 0; !library_is_constructed && naps < 200; naps++) {
        nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
    }
}

static const char *try_device(int candidate, omp2gpu_device_facts *facts) {
    struct cudaDeviceProp card;
    OMP2GPU_TRY(OMP2GPU_CALL(cudaGetDeviceProperties, &card, candidate));
    if (!omp2gpu_device_is_wanted(candidate, "gpu", card.name)) {
        return omp2gpu_problem("no device matches OMP2GPU_DEVICE=%s", omp2gpu_settings()->device);
    }
    OMP2GPU_TRY(OMP2GPU_CALL(cudaSetDevice, candidate));
    OMP2GPU_TRY(OMP2GPU_CALL(cudaStreamCreateWithFlags, &omp2gpu_stream, cudaStreamNonBlocking));
    ordinal = candidate;
    reaches_pinned = card.canMapHostMemory;
    most_shared_bytes = card.sharedMemPerBlock;
    *facts = (omp2gpu_device_facts){.is_gpu = true,
                                    .has_lanes = true,
                                    .is_coherent = true,
                                    .memory_bytes = (long)card.totalGlobalMem,
                                    .compute_units = card.multiProcessorCount,
                                    .warp = card.warpSize};
    snprintf(facts->name, sizeof facts->name, "%s", card.name);
    for (int axis = 0; axis < 3; axis++) {
        facts->max_group[axis] = card.maxThreadsDim[axis];
        facts->max_groups[axis] =
            omp2gpu_min(card.maxGridSize[axis], OMP2GPU_MOST_THREADS / card.maxThreadsDim[axis]);
    }
    return NULL;
}

/* Ranks start at different devices, and move on from one that is busy or not wanted. */
static const char *choose_device(omp2gpu_device_facts *facts) {
    int count = 0;
    const char *problem = OMP2GPU_CALL(cudaGetDeviceCount, &count);
    if (problem || count == 0) {
        return omp2gpu_problem("no %s device: %s", OMP2GPU_PLATFORM,
                               problem ? problem : "none is visible");
    }
    const omp2gpu_environment *settings = omp2gpu_settings();
    if (settings->device_index >= 0 && settings->device_index < count) {
        return try_device((int)settings->device_index, facts);
    }
    for (int tried = 0; tried < count; tried++) {
        if (!(problem = try_device((int)((settings->local_rank + tried) % count), facts))) {
            break;
        }
    }
    return problem;
}

const char *omp2gpu_device_open(omp2gpu_device_facts *facts) {
    /* One stream needs one of the eight queues that CUDA sets up, and each takes about 10 ms. */
    omp2gpu_set_for_driver("CUDA_DEVICE_MAX_CONNECTIONS", "1", false);
    await_library();
    OMP2GPU_TRY(choose_device(facts));
    for (int fence = 0; fence < OMP2GPU_FENCES; fence++) {
        OMP2GPU_TRY(OMP2GPU_CALL(cudaEventCreateWithFlags, &fences[fence], cudaEventDisableTiming));
    }
    if (!reaches_pinned) {
        return NULL;
    }
    OMP2GPU_TRY(omp2gpu_device_pin(sizeof(omp2gpu_mailbox), &facts->mailbox));
    facts->mailbox_buffer = facts->mailbox;
    return omp2gpu_reports_open(facts, (uint64_t)facts->mailbox);
}

/* Asking about a kernel loads it. It may not be registered yet, so failures are left for later. */
const char *omp2gpu_device_load_module(const omp2gpu_module *module, void **program) {
    if (!module->entries) {
        return omp2gpu_problem("%s has no compiled kernels", module->file);
    }
    for (const omp2gpu_entry *entry = module->entries; entry->name; entry++) {
        struct cudaFuncAttributes attributes;
        (void)OMP2GPU_ON_DEVICE(cudaFuncGetAttributes, &attributes, entry->function);
    }
    *program = (void *)module->entries;
    return NULL;
}

static const char *load(const omp2gpu_entry *entry, const char *name, void **kernel,
                        long *max_threads) {
    while (entry->name && strcmp(entry->name, name) != 0) {
        entry++;
    }
    if (!entry->name) {
        return omp2gpu_problem("there is no kernel %s", name);
    }
    struct cudaFuncAttributes attributes;
    OMP2GPU_TRY(OMP2GPU_ON_DEVICE(cudaFuncGetAttributes, &attributes, entry->function));
    omp2gpu_cuda_kernel *loaded = *kernel = omp2gpu_new(sizeof *loaded);
    loaded->entry = entry;
    /* The gate waits for the kernel before only if it was compiled for Hopper or later. */
    loaded->overlaps = OMP2GPU_MAY_OVERLAP && entry->has_gate && attributes.ptxVersion >= 90 &&
                       omp2gpu_settings()->pipelines;
    *max_threads = attributes.maxThreadsPerBlock;
    return omp2gpu_limit_problem("shared memory", attributes.sharedSizeBytes, most_shared_bytes);
}

const char *omp2gpu_device_load_kernel(void *program, const char *name, void **kernel,
                                       long *max_threads) {
    static void *mover;
    if (!mover && reaches_pinned && omp2gpu_settings()->pipelines &&
        !load(program, "omp2gpu_move", &mover, max_threads)) {
        void *box_mover;
        omp2gpu_moves_use(mover, load(program, "omp2gpu_move_boxes", &box_mover, max_threads) ? NULL : box_mover);
    }
    return load(program, name, kernel, max_threads);
}

const char *omp2gpu_device_allocate(long bytes, void **buffer) {
    return OMP2GPU_ON_DEVICE(cudaMalloc, buffer, (size_t)bytes);
}

/* This waits for running kernels. Their errors are sticky, so the next call reports them. */
void omp2gpu_device_release(void *buffer) {
    (void)in_order();
    (void)OMP2GPU_ON_DEVICE(cudaFree, buffer);
}

const char *omp2gpu_device_address(void *buffer, uint64_t *address) {
    *address = (uint64_t)buffer;
    return NULL;
}

const char *omp2gpu_device_pin(long bytes, void **memory) {
    return OMP2GPU_ON_DEVICE(cudaHostAlloc, memory, (size_t)bytes, cudaHostAllocDefault);
}

static const char *copy(void *to, long to_pitch, const void *from, long from_pitch,
                        omp2gpu_rectangle shape, enum cudaMemcpyKind kind) {
    if (shape.rows == 1) {
        return OMP2GPU_ON_DEVICE(cudaMemcpyAsync, to, from, (size_t)shape.bytes, kind, in_order());
    }
    return OMP2GPU_ON_DEVICE(cudaMemcpy2DAsync, to, (size_t)to_pitch, from, (size_t)from_pitch,
                             (size_t)shape.bytes, (size_t)shape.rows, kind, in_order());
}

const char *omp2gpu_device_write(omp2gpu_rectangle to, const void *pinned) {
    return omp2gpu_move_up(to, pinned) ? NULL
                                       : copy((char *)to.buffer + to.offset, to.pitch, pinned,
                                              to.bytes, to, cudaMemcpyHostToDevice);
}

const char *omp2gpu_device_read(omp2gpu_rectangle from, void *pinned) {
    return omp2gpu_move_down(from, pinned)
               ? NULL
               : copy(pinned, from.bytes, (char *)from.buffer + from.offset, from.pitch, from,
                      cudaMemcpyDeviceToHost);
}

const char *omp2gpu_device_fill(void *buffer, long offset, long bytes, unsigned char value) {
    char *first = (char *)buffer + offset;
    return omp2gpu_move_fill(first, bytes, value)
               ? NULL
               : OMP2GPU_ON_DEVICE(cudaMemsetAsync, first, value, (size_t)bytes, in_order());
}

const char *omp2gpu_device_copy(void *to, long to_offset, void *from, long from_offset, long bytes) {
    char *target = (char *)to + to_offset, *source = (char *)from + from_offset;
    return omp2gpu_move_across(target, source, bytes)
               ? NULL
               : OMP2GPU_ON_DEVICE(cudaMemcpyAsync, target, source, (size_t)bytes,
                                   cudaMemcpyDeviceToDevice, in_order());
}

void omp2gpu_device_expect(double work) { expected_work = work; }

const char *omp2gpu_device_launch(void *kernel, const omp2gpu_grid *grid,
                                  const omp2gpu_device_arg *args, size_t count) {
    static omp2gpu_call call;
    omp2gpu_moves_release(false);
    omp2gpu_call_record(&call, kernel, grid, args, count);
    return omp2gpu_queue_launch(&call, expected_work);
}

const char *omp2gpu_device_set_fence(int fence) {
    return OMP2GPU_ON_DEVICE(cudaEventRecord, fences[fence], in_order());
}

const char *omp2gpu_device_await_fence(int fence) {
    return OMP2GPU_ON_DEVICE(cudaEventSynchronize, fences[fence]);
}

bool omp2gpu_device_has_passed(int fence) {
    cudaError_t state = omp2gpu_cuda_select() ? cudaSuccess : cudaEventQuery(fences[fence]);
    (void)cudaGetLastError();
    return state != cudaErrorNotReady;
}

void omp2gpu_device_flush(void) {
    omp2gpu_moves_release(false);
    omp2gpu_queue_flush();
}

const char *omp2gpu_device_finish(void) {
    omp2gpu_moves_release(true);
    return omp2gpu_queue_finish();
}
