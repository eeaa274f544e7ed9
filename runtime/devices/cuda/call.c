/* A kernel's launch as a record.
 * SPDX-License-Identifier: 0BSD
 */
#include "call.h"

#include "../channel/reports.h"

static void append(omp2gpu_call *call, const void *value, size_t bytes) {
    size_t first = call->words.count, end = first + (bytes + 7) / 8;
    OMP2GPU_PUSH(call->starts, first);
    OMP2GPU_RESERVE(call->words, end);
    call->words.at[end - 1] = 0;
    memcpy(call->words.at + first, value, bytes);
    call->words.count = end;
}

static void append_pointer(omp2gpu_call *call, uint64_t address) {
    OMP2GPU_PUSH(call->starts, call->words.count);
    OMP2GPU_PUSH(call->words, address);
    call->place = omp2gpu_mix(call->place, address);
}

void omp2gpu_call_record(omp2gpu_call *call, omp2gpu_cuda_kernel *kernel, const omp2gpu_grid *grid,
                         const omp2gpu_device_arg *args, size_t count) {
    call->kernel = kernel;
    call->groups = (dim3){grid->groups[0], grid->groups[1], grid->groups[2]};
    call->group = (dim3){grid->group[0], grid->group[1], grid->group[2]};
    call->reports = omp2gpu_will_report(args, count);
    call->place = omp2gpu_mix(0, (uint64_t)kernel);
    call->words.count = call->starts.count = 0;
    if (kernel->entry->has_gate) {
        append_pointer(call, 0);
    }
    for (size_t index = 0; index < count; index++) {
        if (args[index].bytes) {
            append(call, args[index].value, args[index].bytes);
        } else {
            append_pointer(call, (uint64_t)args[index].buffer + (uint64_t)args[index].offset);
        }
    }
}

void omp2gpu_call_copy(omp2gpu_call *to, const omp2gpu_call *from) {
    OMP2GPU_RESERVE(to->words, from->words.count + 1);
    OMP2GPU_RESERVE(to->starts, from->starts.count + 1);
    omp2gpu_call own = *to;
    *to = *from;
    to->words.at = own.words.at, to->words.capacity = own.words.capacity;
    to->starts.at = own.starts.at, to->starts.capacity = own.starts.capacity;
    if (from->words.count > 0) {
        memcpy(to->words.at, from->words.at, from->words.count * sizeof *to->words.at);
        memcpy(to->starts.at, from->starts.at, from->starts.count * sizeof *to->starts.at);
    }
}

void omp2gpu_call_delete(omp2gpu_call *call) {
    omp2gpu_delete(call->words.at);
    omp2gpu_delete(call->starts.at);
}

static bool is_same_size(dim3 a, dim3 b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

bool omp2gpu_calls_are_equal(const omp2gpu_call *a, const omp2gpu_call *b) {
    size_t bytes = a->words.count * sizeof *a->words.at;
    return a->kernel == b->kernel && is_same_size(a->groups, b->groups) &&
           is_same_size(a->group, b->group) && a->words.count == b->words.count &&
           (bytes == 0 || memcmp(a->words.at, b->words.at, bytes) == 0);
}

void omp2gpu_call_take_late(omp2gpu_call *call, uint64_t *late) {
    for (unsigned long rest = call->kernel->entry->late; rest; rest &= rest - 1) {
        uint64_t *word = &call->words.at[call->starts.at[__builtin_ctzl(rest)]];
        *late++ = *word;
        *word = 0;
    }
}

static unsigned threads_of(dim3 group) { return group.x * group.y * group.z; }

bool omp2gpu_call_is_accepted(const omp2gpu_call *call) {
    return threads_of(call->group) <= call->kernel->accepted_threads;
}

void **omp2gpu_call_arguments(const omp2gpu_call *call, void **values) {
    for (size_t index = 0; index < call->starts.count; index++) {
        values[index] = call->words.at + call->starts.at[index];
    }
    return values;
}

static const char *launch(const omp2gpu_call *call, void **values) {
    const void *function = call->kernel->entry->function;
#if OMP2GPU_MAY_OVERLAP
    if (call->kernel->overlaps) {
        cudaLaunchAttribute early = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                     .val.programmaticStreamSerializationAllowed = 1};
        cudaLaunchConfig_t config = {call->groups, call->group, 0, omp2gpu_stream, &early, 1};
        return OMP2GPU_ON_DEVICE(cudaLaunchKernelExC, &config, function, values);
    }
#endif
    return OMP2GPU_ON_DEVICE(cudaLaunchKernel, function, call->groups, call->group, values, 0,
                             omp2gpu_stream);
}

const char *omp2gpu_call_start(const omp2gpu_call *call) {
    void *values[call->starts.count + 1];
    values[call->starts.count] = NULL;
    OMP2GPU_TRY(launch(call, omp2gpu_call_arguments(call, values)));
    if (!omp2gpu_call_is_accepted(call)) {
        call->kernel->accepted_threads = threads_of(call->group);
    }
    return NULL;
}
