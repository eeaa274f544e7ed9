/* On an H200 a launch costs the host 3 microseconds. A node of a graph costs 6 to make, and then
 * nothing to replay, 0.45 with new arguments, or 1.6 with a new grid. So a sequence gets a graph
 * once it has recurred with the same grids, and otherwise shares one with those of the same kernels.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "graphs.h"

enum {
    SLOTS = 4096,
    /* The driver keeps some kilobytes for each node. */
    MOST_NODES = 16384,
    SIGHTINGS_WITH_SAME_GRIDS = 3,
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
    if (omp2gpu_calls_are_equal(&own->call, call)) {
        return true;
    }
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

static graph *find(const omp2gpu_call *calls, size_t count) {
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

bool omp2gpu_graph_replay(const omp2gpu_call *calls, size_t count) {
    graph *known = has_failed ? NULL : find(calls, count);
    if (!known || known->count != count) {
        return false;
    }
    for (size_t index = 0; index < count; index++) {
        if (!update(known, &known->nodes[index], &calls[index])) {
            return false;
        }
    }
    omp2gpu_must(OMP2GPU_ON_DEVICE(cudaGraphLaunch, known->executable, omp2gpu_stream));
    return true;
}
