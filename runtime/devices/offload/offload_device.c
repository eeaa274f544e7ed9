/* The device layer on OpenMP's device memory routines. Every call waits for its work.
 *
 * OpenMP promises neither the size of a team nor memory that one shares, so a group is one thread.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "../../core/base/device.h"

#include <omp.h>
#include <stdio.h>
#include <time.h>

#include "../../core/base/settings.h"

/* OpenMP tells nothing of a device's size. These suit a current GPU. */
enum { ASSUMED_UNITS = 2048, ASSUMED_MIB = 16384 };

typedef void kernel_starter(int device, const unsigned *threads, void *const *args);

static int device;
static atomic_bool images_are_registered;

/* clang registers the device code in constructors of priority 101, which this one follows. */
__attribute__((constructor(102))) static void note_images(void) { images_are_registered = true; }

int omp2gpu_target_device(void) { return device; }

static void await_images(void) {
    for (int naps = 0; !images_are_registered && naps < 10000; naps++) {
        nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
    }
}

const char *omp2gpu_device_open(omp2gpu_device_facts *facts) {
    await_images();
    int count = omp_get_num_devices();
    if (count < 1) {
        return "no OpenMP device: none is visible, or OFFLOAD_FLAGS named none at build time";
    }
    const omp2gpu_environment *settings = omp2gpu_settings();
    device = (int)((omp_get_default_device() + settings->local_rank) % count);
    if (settings->device_index >= 0 && settings->device_index < count) {
        device = (int)settings->device_index;
    }
    *facts = (omp2gpu_device_facts){.is_gpu = true,
                                    .memory_bytes = ASSUMED_MIB * OMP2GPU_MIB,
                                    .compute_units = ASSUMED_UNITS,
                                    .warp = 1,
                                    .max_group = {1, 1, 1},
                                    .max_groups = {1L << 30, 1L << 30, 1L << 30}};
    snprintf(facts->name, sizeof facts->name, "OpenMP device %d", device);
    if (!omp2gpu_device_is_wanted(device, "gpu", facts->name)) {
        return omp2gpu_problem("no device matches OMP2GPU_DEVICE=%s", settings->device);
    }
    return NULL;
}

const char *omp2gpu_device_load_module(const omp2gpu_module *module, void **program) {
    *program = (void *)module->entries;
    return *program ? NULL : omp2gpu_problem("%s has no compiled kernels", module->file);
}

const char *omp2gpu_device_load_kernel(void *program, const char *name, void **kernel,
                                       long *max_threads) {
    for (const omp2gpu_entry *entry = program; entry->name; entry++) {
        if (strcmp(entry->name, name) == 0) {
            *kernel = (void *)entry->function;
            *max_threads = 1;
            return NULL;
        }
    }
    return omp2gpu_problem("there is no kernel %s", name);
}

const char *omp2gpu_device_allocate(long bytes, void **buffer) {
    *buffer = omp_target_alloc((size_t)bytes, device);
    return *buffer ? NULL : "omp_target_alloc failed";
}

void omp2gpu_device_release(void *buffer) { omp_target_free(buffer, device); }

const char *omp2gpu_device_address(void *buffer, uint64_t *address) {
    *address = (uint64_t)buffer;
    return NULL;
}

const char *omp2gpu_device_pin(long bytes, void **memory) {
    *memory = omp_target_alloc((size_t)bytes, omp_get_initial_device());
    return *memory ? NULL : "the host is out of memory";
}

/* Row by row: a range's last row may end before its pitch does, which omp_target_memcpy_rect's
 * whole-array description does not allow. */
static const char *copy(omp2gpu_rectangle shape, void *pinned, bool is_upload) {
    int host = omp_get_initial_device();
    size_t bytes = (size_t)shape.bytes;
    for (long row = 0; row < shape.rows; row++) {
        size_t far = (size_t)(shape.offset + row * shape.pitch), near = (size_t)row * bytes;
        if (is_upload ? omp_target_memcpy(shape.buffer, pinned, bytes, far, near, device, host)
                      : omp_target_memcpy(pinned, shape.buffer, bytes, near, far, host, device)) {
            return "omp_target_memcpy failed";
        }
    }
    return NULL;
}

const char *omp2gpu_device_write(omp2gpu_rectangle to, const void *pinned) {
    return copy(to, (void *)pinned, true);
}

const char *omp2gpu_device_read(omp2gpu_rectangle from, void *pinned) {
    return copy(from, pinned, false);
}

/* By a kernel, since omp_target_memcpy may take the bytes through the host. */
const char *omp2gpu_device_copy(void *to, long to_offset, void *from, long from_offset, long bytes) {
    typedef uint64_t __attribute__((may_alias)) word;
    char *target = (char *)to + to_offset, *source = (char *)from + from_offset;
    bool is_aligned = ((uintptr_t)target | (uintptr_t)source | (uintptr_t)bytes) % sizeof(word) == 0;
    long count = is_aligned ? bytes / (long)sizeof(word) : bytes;
#pragma omp target teams distribute parallel for device(device) is_device_ptr(target, source)
    for (long at = 0; at < count; at++) {
        if (is_aligned) {
            ((word *)target)[at] = ((word *)source)[at];
        } else {
            target[at] = source[at];
        }
    }
    return NULL;
}

const char *omp2gpu_device_fill(void *buffer, long offset, long bytes, unsigned char value) {
    char *first = (char *)buffer + offset;
#pragma omp target teams distribute parallel for device(device) is_device_ptr(first)
    for (long at = 0; at < bytes; at++) {
        first[at] = (char)value;
    }
    return NULL;
}

const char *omp2gpu_device_launch(void *kernel, const omp2gpu_grid *grid,
                                  const omp2gpu_device_arg *args, size_t count) {
    uintptr_t pointers[count + 1];
    void *values[count + 1];
    for (size_t index = 0; index < count; index++) {
        pointers[index] = (uintptr_t)args[index].buffer + (uintptr_t)args[index].offset;
        values[index] = args[index].bytes ? (void *)args[index].value : &pointers[index];
    }
    ((kernel_starter *)kernel)(device, grid->groups, values);
    return NULL;
}

const char *omp2gpu_device_set_fence(int fence) {
    (void)fence;
    return NULL;
}

const char *omp2gpu_device_await_fence(int fence) {
    (void)fence;
    return NULL;
}

const char *omp2gpu_device_finish(void) { return NULL; }
