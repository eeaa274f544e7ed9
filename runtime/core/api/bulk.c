/* memset, memcpy and memmove for memory that kernels use. One that stands between kernels is
 * launched like a serial loop, and so follows its data.
 * SPDX-License-Identifier: 0BSD
 */
#include "../base/settings.h"
#include "../coherence/staging.h"
#include "../tables/description.h"

static OMP2GPU_LIST(omp2gpu_loop *) statements;

static omp2gpu_loop *statement_at(const char *file, int line) {
    OMP2GPU_EACH(known, statements) {
        if ((*known)->line == line && (*known)->file == file) {
            return *known;
        }
    }
    omp2gpu_loop *added = omp2gpu_new(sizeof *added);
    *added = (omp2gpu_loop){.file = file, .line = line};
    OMP2GPU_PUSH(statements, added);
    return added;
}

static omp2gpu_launch *begin(const char *file, int line) {
    omp2gpu_lock();
    omp2gpu_loop *loop = statement_at(file, line);
    omp2gpu_unlock();
    omp2gpu_launch *launch = omp2gpu_begin_serial(loop);
    if (omp2gpu_verify_request()->file) {
        omp2gpu_decline(launch, NULL);
    }
    return launch;
}

static omp2gpu_array *use(omp2gpu_launch *launch, const void *first, size_t bytes, int access) {
    omp2gpu_array *array = omp2gpu_pointer(launch, "", first, OMP2GPU_RAW);
    omp2gpu_uses(array, access | OMP2GPU_MUST_ACCESS, OMP2GPU_SPAN(0, (long)bytes));
    return array;
}

static bool end(omp2gpu_launch *launch, const char *problem) {
    if (problem) {
        omp2gpu_decline(launch, problem);
    }
    omp2gpu_device_is_busy = true;
    return omp2gpu_end(launch);
}

static bool set_on_device(void *to, int value, size_t bytes, const char *file, int line) {
    omp2gpu_launch *launch = begin(file, line);
    const omp2gpu_array *target = use(launch, to, bytes, OMP2GPU_OVERWRITE);
    return omp2gpu_acquire(launch) &&
           end(launch, omp2gpu_device_fill(target->buffer, target->offset, (long)bytes,
                                           (unsigned char)value));
}

static bool copy_on_device(void *to, const void *from, size_t bytes, const char *file, int line) {
    omp2gpu_launch *launch = begin(file, line);
    omp2gpu_array *source = use(launch, from, bytes, OMP2GPU_READ);
    omp2gpu_array *target = use(launch, to, bytes, OMP2GPU_OVERWRITE);
    omp2gpu_only_copies(target, source);
    if ((size_t)labs((long)to - (long)from) < bytes) {
        omp2gpu_decline(launch, NULL);
    }
    return omp2gpu_acquire(launch) &&
           end(launch, launch->is_exchanged ? NULL
                                            : omp2gpu_device_copy(target->buffer, target->offset, source->buffer,
                                                                  source->offset, (long)bytes));
}

void *omp2gpu_set_bytes(void *to, int value, size_t bytes, int may_launch, const char *file,
                        int line) {
    if (!may_launch) {
        omp2gpu_host_range(OMP2GPU_OVERWRITE, to, (long)bytes, 1, 0, file, line);
    } else if (bytes == 0 || set_on_device(to, value, bytes, file, line)) {
        return to;
    }
    return memset(to, value, bytes);
}

void *omp2gpu_copy_bytes(void *to, const void *from, size_t bytes, int may_launch, const char *file,
                         int line) {
    if (!may_launch) {
        omp2gpu_host_range(OMP2GPU_READ, from, (long)bytes, 1, 0, file, line);
        omp2gpu_host_range(OMP2GPU_OVERWRITE, to, (long)bytes, 1, 0, file, line);
    } else if (bytes == 0 || copy_on_device(to, from, bytes, file, line)) {
        return to;
    }
    return memmove(to, from, bytes);
}
