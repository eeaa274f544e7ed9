/* On an H200 a launch costs the host 3 to 7 microseconds. A node of a graph costs two launches to make,
 * and then nothing to replay, a sixth of one with new arguments, or half of one with a new grid. So a
 * sequence gets a graph once it has recurred with the same grids, and otherwise shares one with those
 * of the same kernels. If the device waits for new arguments that come round again, each set gets its own.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "graphs.h"

#include <limits.h>

enum {
    SLOTS = 4096,
    /* The driver keeps some kilobytes for each node. */
    MOST_NODES = 16384,
    UPDATES_WORTH_SAVING = 12,
    SIGHTINGS_WITH_SAME_ARGUMENTS = 3,
    SIGHTINGS_WITH_SAME_GRIDS = 2,
    SIGHTINGS_WITH_ANY_GRIDS = 8
};

typedef struct {
    cudaGraphNode_t handle;
    /* What it now launches. */
    omp2gpu_call call;
} node;

typedef struct {
    cudaGraph_t nodes_of;
    cudaGraphExec_t executable;
    size_t count;
    node nodes[];
} graph;

typedef struct {
    uint64_t key;
    long sightings;
    graph *graph;
} sequence;

static sequence *sequences;
/* Those whose new arguments the device had to wait for. Most never recur, so a new one takes an old one's place. */
static struct {
    uint64_t key;
    long sightings;
} updated[SLOTS];
static size_t sequence_count, node_count;
static bool has_failed;

static void destroy(graph *gone) {
    if (gone->executable) {
        (void)OMP2GPU_ON_DEVICE(cudaGraphExecDestroy, gone->executable);
    }
    if (gone->nodes_of) {
        (void)OMP2GPU_ON_DEVICE(cudaGraphDestroy, gone->nodes_of);
    }
    for (size_t index = 0; index < gone->count; index++) {
        omp2gpu_call_delete(&gone->nodes[index].call);
    }
    omp2gpu_delete(gone);
}

static void forget_all(void) {
    omp2gpu_must(node_count ? OMP2GPU_ON_DEVICE(cudaStreamSynchronize, omp2gpu_stream) : NULL);
    for (size_t index = 0; index < SLOTS; index++) {
        if (sequences[index].graph) {
            destroy(sequences[index].graph);
        }
        sequences[index] = (sequence){0};
    }
    sequence_count = node_count = 0;
}

static sequence *sequence_of(uint64_t key) {
    sequences = sequences ? sequences : omp2gpu_new(SLOTS * sizeof *sequences);
    if (sequence_count == SLOTS / 2) {
        forget_all();
    }
    size_t index = key % SLOTS;
    while (sequences[index].sightings && sequences[index].key != key) {
        index = (index + 1) % SLOTS;
    }
    sequence_count += !sequences[index].sightings;
    sequences[index].key = key;
    sequences[index].sightings++;
    return &sequences[index];
}

static struct cudaKernelNodeParams parameters_of(const omp2gpu_call *call, void **values) {
    return (struct cudaKernelNodeParams){.func = (void *)call->kernel->entry->function,
                                         .gridDim = call->groups,
                                         .blockDim = call->group,
                                         .kernelParams = omp2gpu_call_arguments(call, values)};
}

static const char *follow(cudaGraph_t whole, const node *before, const node *after) {
#if OMP2GPU_MAY_OVERLAP
    cudaGraphEdgeData edge = {0};
    if (after->call.kernel->overlaps) {
        edge.from_port = cudaGraphKernelNodePortProgrammatic;
        edge.type = cudaGraphDependencyTypeProgrammatic;
    }
#if CUDART_VERSION < 13000
#define cudaGraphAddDependencies cudaGraphAddDependencies_v2
#endif
    return OMP2GPU_CALL(cudaGraphAddDependencies, whole, &before->handle, &after->handle, &edge, 1);
#else
    return OMP2GPU_CALL(cudaGraphAddDependencies, whole, &before->handle, &after->handle, 1);
#endif
}

static const char *append(graph *made, const omp2gpu_call *call) {
    node *added = &made->nodes[made->count++];
    void *values[call->starts.count + 1];
    struct cudaKernelNodeParams parameters = parameters_of(call, values);
    omp2gpu_call_copy(&added->call, call);
    OMP2GPU_TRY(
        OMP2GPU_CALL(cudaGraphAddKernelNode, &added->handle, made->nodes_of, NULL, 0, &parameters));
    return made->count > 1 ? follow(made->nodes_of, added - 1, added) : NULL;
}

static const char *assemble(graph *made, const omp2gpu_call *calls, size_t count) {
    OMP2GPU_TRY(OMP2GPU_ON_DEVICE(cudaGraphCreate, &made->nodes_of, 0));
    for (size_t index = 0; index < count; index++) {
        OMP2GPU_TRY(append(made, &calls[index]));
    }
    return OMP2GPU_CALL(cudaGraphInstantiateWithFlags, &made->executable, made->nodes_of, 0);
}

static graph *graph_for(uint64_t key, long sightings, const omp2gpu_call *calls, size_t count) {
    sequence *seen = sequence_of(key);
    if (!seen->graph && seen->sightings >= sightings && node_count + count <= MOST_NODES) {
        graph *made = omp2gpu_new(sizeof *made + count * sizeof(node));
        has_failed = assemble(made, calls, count) != NULL;
        if (has_failed) {
            destroy(made);
            return NULL;
        }
        seen->graph = made;
        node_count += count;
    }
    return seen->graph;
}

/* Launches of the graph that are under way keep the arguments that they had. */
static bool update(graph *known, node *own, const omp2gpu_call *call) {
    if (!OMP2GPU_IS_CUDA || own->call.kernel != call->kernel) {
        return false;
    }
    void *values[call->starts.count + 1];
    struct cudaKernelNodeParams parameters = parameters_of(call, values);
    omp2gpu_call_copy(&own->call, call);
    has_failed = OMP2GPU_ON_DEVICE(cudaGraphExecKernelNodeSetParams, known->executable, own->handle,
                                   &parameters) != NULL;
    return !has_failed;
}

/* What a graph cannot change cheaply. */
static uint64_t with_shape(uint64_t key, const omp2gpu_call *call) {
    dim3 groups = call->groups, group = call->group;
    key = omp2gpu_mix(key, groups.x | (uint64_t)groups.y << 32 | (uint64_t)groups.z << 48);
    key = omp2gpu_mix(key, group.x | group.y << 11 | group.z << 22);
    for (size_t index = 0; !OMP2GPU_IS_CUDA && index < call->words.count; index++) {
        key = omp2gpu_mix(key, call->words.at[index]);
    }
    return key;
}

static uint64_t key_of_arguments(const omp2gpu_call *calls, size_t count) {
    uint64_t key = count;
    for (const omp2gpu_call *call = calls; call < calls + count; call++) {
        uint64_t own = call->place;
        OMP2GPU_EACH(word, call->words) {
            own = own * 31 + *word;
        }
        key = omp2gpu_mix(key, own);
    }
    return key;
}

static graph *find(const omp2gpu_call *calls, size_t count, uint64_t arguments) {
    bool recurs = updated[arguments % SLOTS].key == arguments &&
                  updated[arguments % SLOTS].sightings >= SIGHTINGS_WITH_SAME_ARGUMENTS;
    graph *own = recurs ? graph_for(arguments, node_count < MOST_NODES / 4 ? 1 : LONG_MAX, calls, count) : NULL;
    if (own || has_failed) {
        return own;
    }
    uint64_t kernels = count, shapes = 0;
    for (size_t index = 0; index < count; index++) {
        kernels = omp2gpu_mix(kernels, (uint64_t)calls[index].kernel);
        shapes = with_shape(shapes, &calls[index]);
    }
    graph *same = graph_for(omp2gpu_mix(kernels, shapes), SIGHTINGS_WITH_SAME_GRIDS, calls, count);
    return same || !OMP2GPU_IS_CUDA || has_failed
               ? same
               : graph_for(kernels, SIGHTINGS_WITH_ANY_GRIDS, calls, count);
}

static bool is_device_idle(void) {
    cudaError_t state = cudaStreamQuery(omp2gpu_stream);
    (void)cudaGetLastError();
    return state != cudaErrorNotReady;
}

static void note_updates(uint64_t arguments) {
    __typeof__(*updated) *seen = &updated[arguments % SLOTS];
    seen->sightings = seen->key == arguments ? seen->sightings + 1 : 1;
    seen->key = arguments;
}

bool omp2gpu_graph_replay(const omp2gpu_call *calls, size_t count) {
    uint64_t arguments = key_of_arguments(calls, count);
    graph *known = has_failed ? NULL : find(calls, count, arguments);
    if (!known || known->count != count) {
        return false;
    }
    size_t updates = 0;
    for (size_t index = 0; index < count; index++) {
        bool differs = !omp2gpu_calls_are_equal(&known->nodes[index].call, &calls[index]);
        if (differs && !update(known, &known->nodes[index], &calls[index])) {
            return false;
        }
        updates += differs;
    }
    if (updates >= UPDATES_WORTH_SAVING && is_device_idle()) {
        note_updates(arguments);
    }
    omp2gpu_must(OMP2GPU_ON_DEVICE(cudaGraphLaunch, known->executable, omp2gpu_stream));
    return true;
}
