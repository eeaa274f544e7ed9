#include "simulated_cuda.h"

#include <cuda_runtime_api.h>
#include <ucontext.h>

#include "core/base/threads.h"

/* A kernel, or else a copy or a fill. */
typedef struct {
    const simulated_kernel *kernel;
    long args[MOST_ARGUMENTS];
    char *to;
    const char *from;
    size_t bytes, rows, to_pitch, from_pitch;
    int value;
} command;

struct CUgraph_st {
    command nodes[256];
    size_t count;
};

struct simulation simulation = {.impatience = 1000};

static OMP2GPU_LIST(command) commands;
static size_t done;
static ucontext_t host, device;

static void yield(void) { swapcontext(&device, &host); }

static unsigned ticks(void) {
    static unsigned now;
    yield();
    return now += chance(simulation.impatience) ? 1000 : 1000000;
}

#define OMP2GPU_FUNCTION static
#define OMP2GPU_SYSTEM_FENCE yield
#define OMP2GPU_TICKS ticks
#define OMP2GPU_LOAD_PAIR(to, at) (to[0] = (at)[0], chance(8) ? (void)0 : yield(), to[1] = (at)[1])
#include "devices/cuda/answer.h"

void report_to(long channel) { omp2gpu_report((omp2gpu_channel *)channel); }

long late_value(const long *args, int number, long given) {
    return args[0] ? (long)((omp2gpu_channel *)args[0])->late[number] : given;
}

static void move(const long *args) {
    unsigned *to = (unsigned *)args[1], *from = (unsigned *)args[2];
    for (long at = 0; at < args[4]; at++) {
        long row = at / args[5], column = at % args[5];
        to[row * args[6] + column] = from ? from[row * args[7] + column] : (unsigned)args[3];
    }
    if (args[8]) {
        report_to(args[8]);
    }
}

const simulated_kernel simulated_move = {move, 9};

static void execute(command next) {
    const omp2gpu_channel *gate = (omp2gpu_channel *)next.args[0];
    if (gate && !gate->is_open) {
        simulation.closed_gates++;
    } else if (next.kernel) {
        next.kernel->body(next.args);
    }
    for (size_t row = 0; row < next.rows; row++) {
        char *to = next.to + row * next.to_pitch;
        next.from ? memcpy(to, next.from + row * next.from_pitch, next.bytes)
                  : memset(to, next.value, next.bytes);
    }
}

static void work(void) {
    for (;; yield()) {
        if (done < commands.count) {
            execute(commands.at[done]);
            done++;
        }
    }
}

__attribute__((constructor)) static void make_device(void) {
    static char stack[1 << 16];
    getcontext(&device);
    device.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&device, work, 0);
}

static void advance(volatile int steps) {
    while (steps-- > 0 && done < commands.count) {
        swapcontext(&host, &device);
    }
}

double __real_omp2gpu_seconds(void);

/* The threads that copy read the clock too. */
double __wrap_omp2gpu_seconds(void) {
    if (omp2gpu_thread_is_own) {
        return __real_omp2gpu_seconds();
    }
    advance(chance(3) / 2);
    return simulation.seconds += 1e-6;
}

static cudaError_t submit(command next) {
    OMP2GPU_PUSH(commands, next);
    advance(chance(2));
    return cudaSuccess;
}

static command launch_of(const void *function, void **args) {
    command launch = {.kernel = function};
    for (int index = 0; index < launch.kernel->count; index++) {
        memcpy(&launch.args[index], args[index], sizeof(long));
    }
    return launch;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define SUCCEEDS(...) \
    { __VA_ARGS__; return cudaSuccess; }

const char *cudaGetErrorString(cudaError_t error) { return "simulated"; }
cudaError_t cudaGetLastError(void) SUCCEEDS()
cudaError_t cudaSetDevice(int ordinal) SUCCEEDS()
cudaError_t cudaGetDeviceCount(int *count) SUCCEEDS(*count = 1)
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) SUCCEEDS()
cudaError_t cudaStreamSynchronize(cudaStream_t stream) SUCCEEDS(advance(INT32_MAX))
cudaError_t cudaStreamQuery(cudaStream_t stream) { return chance(2) ? cudaSuccess : cudaErrorNotReady; }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) SUCCEEDS()
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) SUCCEEDS()
cudaError_t cudaEventSynchronize(cudaEvent_t event) SUCCEEDS(advance(INT32_MAX))
cudaError_t cudaEventQuery(cudaEvent_t event) SUCCEEDS(advance(INT32_MAX))
cudaError_t cudaMalloc(void **buffer, size_t bytes) SUCCEEDS(*buffer = omp2gpu_new(bytes))
cudaError_t cudaHostAlloc(void **memory, size_t bytes, unsigned flags) SUCCEEDS(cudaMalloc(memory, bytes))
cudaError_t cudaFree(void *buffer) SUCCEEDS(advance(INT32_MAX), omp2gpu_delete(buffer))

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *card, int ordinal)
    SUCCEEDS(*card = (struct cudaDeviceProp){.name = "simulated",
                                             .totalGlobalMem = 1L << 32,
                                             .multiProcessorCount = 4,
                                             .warpSize = 32,
                                             .canMapHostMemory = 1,
                                             .maxThreadsDim = {1024, 1024, 64},
                                             .maxGridSize = {INT32_MAX, 65535, 65535}})

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *function)
    SUCCEEDS(*attributes = (struct cudaFuncAttributes){.maxThreadsPerBlock = 256, .ptxVersion = 90})

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t bytes, size_t rows, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return submit((command){NULL, {0}, to, from, bytes, rows, to_pitch, from_pitch, 0});
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    return cudaMemcpy2DAsync(to, 0, from, 0, bytes, 1, kind, stream);
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream) {
    return submit((command){.to = to, .bytes = bytes, .rows = 1, .value = value});
}

cudaError_t cudaLaunchKernel(const void *function, dim3 groups, dim3 group, void **args,
                             size_t shared, cudaStream_t stream) {
    simulation.direct_launches++;
    return submit(launch_of(function, args));
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *function, void **args) {
    return cudaLaunchKernel(function, config->gridDim, config->blockDim, args, 0, config->stream);
}

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned flags) SUCCEEDS(*graph = omp2gpu_new(sizeof **graph))
cudaError_t cudaGraphDestroy(cudaGraph_t graph) SUCCEEDS(omp2gpu_delete(graph))
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) SUCCEEDS()
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph,
                                          unsigned long long flags) SUCCEEDS(*executable = (void *)graph)

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                   size_t count, const struct cudaKernelNodeParams *launch) {
    CHECK(graph->count < OMP2GPU_COUNT(graph->nodes));
    *node = (void *)&graph->nodes[graph->count];
    graph->nodes[graph->count++] = launch_of(launch->func, launch->kernelParams);
    return cudaSuccess;
}

#if CUDART_VERSION < 13000
#define cudaGraphAddDependencies cudaGraphAddDependencies_v2
#endif
cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                                     const cudaGraphEdgeData *edge, size_t count)
    SUCCEEDS(CHECK((command *)*from + 1 == (command *)*to))

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const struct cudaKernelNodeParams *launch)
    SUCCEEDS(simulation.updates++, *(command *)node = launch_of(launch->func, launch->kernelParams))

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
    const struct CUgraph_st *graph = (void *)executable;
    for (size_t index = 0; index < graph->count; index++) {
        submit(graph->nodes[index]);
    }
    return cudaSuccess;
}
