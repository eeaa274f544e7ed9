/* The device layer on SYCL 2020. All work goes to one in-order queue, and buffers are device USM.
 * SPDX-License-Identifier: 0BSD
 */
#include <algorithm>
#include <cstdio>
#include <mutex>
#include <string>
#include <unistd.h>
#include <vector>

#include "entry.h"

extern "C" {
#include "../../core/base/device.h"
#include "../../core/base/fp_state.h"
#include "../../core/base/settings.h"
}

/* Tests define this as 1, to run the kernels that use sub-groups without a GPU. */
#ifndef OMP2GPU_GROUPS_ON_CPU
#define OMP2GPU_GROUPS_ON_CPU 0
#endif

namespace omp2gpu_sycl {

namespace info = sycl::info::device;

/* Some back ends queue without limit, at a cost in host memory for each command. */
constexpr int MOST_QUEUED_COMMANDS = 4096;

struct OpenDevice {
    sycl::queue queue;
    sycl::event last, fences[OMP2GPU_FENCES];
    int queued_commands = 0;
    long max_threads;
    std::mutex mutex;
    /* The first asynchronous error. Nothing that the device holds can be trusted after it. */
    std::string failure;
    bool expects_full_memory = false;

    explicit OpenDevice(const sycl::device &device)
        : queue(
              device, [this](const sycl::exception_list &errors) { remember(errors); },
              sycl::property::queue::in_order()),
          max_threads((long)device.get_info<info::max_work_group_size>()) {}

    void remember(const sycl::exception_list &errors) {
        std::lock_guard<std::mutex> guard(mutex);
        for (const std::exception_ptr &error : errors) {
            try {
                std::rethrow_exception(error);
            } catch (const std::exception &caught) {
                auto own = dynamic_cast<const sycl::exception *>(&caught);
                bool is_expected = expects_full_memory && own && own->code() == sycl::errc::memory_allocation;
                failure = failure.empty() && !is_expected ? caught.what() : failure;
            }
        }
    }
};

/* Never destroyed, since the program's exit handlers may still launch. */
static OpenDevice *opened;

/* No exception may pass into the runtime, which is C. */
template <class Action> static const char *attempt(const char *what, Action action) {
    try {
        action();
        return nullptr;
    } catch (const std::exception &error) {
        return omp2gpu_problem("%s: %s", what, error.what());
    }
}

template <class Action> static const char *await(Action action) {
    OMP2GPU_TRY(attempt("waiting for the queue", action));
    std::lock_guard<std::mutex> guard(opened->mutex);
    return opened->failure.empty() ? nullptr
                                    : omp2gpu_problem("asynchronous SYCL error: %s", opened->failure.c_str());
}

template <class Action> static const char *enqueue(const char *what, Action action) {
    if (++opened->queued_commands > MOST_QUEUED_COMMANDS) {
        OMP2GPU_TRY(omp2gpu_device_finish());
    }
    return attempt(what, [&] { opened->last = action(opened->queue); });
}

template <class Items, class Item> static bool holds(const Items &items, Item wanted) {
    return std::find(items.begin(), items.end(), wanted) != items.end();
}

static const char *missing_feature(const sycl::device &device) {
    bool has_denormals = holds(device.get_info<info::single_fp_config>(), sycl::info::fp_config::denorm);
#ifdef __ADAPTIVECPP__ /* which cannot refuse a kernel for the features that it needs */
    if (!device.has(sycl::aspect::fp64)) {
        return "double precision";
    }
#endif
    if (!device.has(sycl::aspect::usm_device_allocations) || !device.has(sycl::aspect::usm_host_allocations)) {
        return "unified shared memory";
    }
    return has_denormals || omp2gpu_fp_is_relaxed() ? nullptr : "denormal floats";
}

static bool has_lanes(const sycl::device &device) {
    std::vector<size_t> sizes = device.get_info<info::sub_group_sizes>();
#ifdef __ADAPTIVECPP__ /* where a kernel cannot ask for a size */
    sizes.resize(sizes.size() == 1);
#endif
    return (device.is_gpu() || OMP2GPU_GROUPS_ON_CPU) && holds(sizes, size_t{OMP2GPU_SUB_GROUP});
}

/* AdaptiveCpp claims that a CPU's memory has no end. */
static long memory_of(const sycl::device &device) {
    uint64_t most = device.is_cpu() ? sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) : OMP2GPU_TOO_LARGE;
    return (long)std::min<uint64_t>(device.get_info<info::global_mem_size>(), most);
}

/* SYCL reveals no limit on the number of groups; these are the lowest known. */
static void read_facts(const sycl::device &device, omp2gpu_device_facts *facts) {
    long memory = memory_of(device);
    auto group = device.get_info<info::max_work_item_sizes<3>>();
    *facts = {};
    snprintf(facts->name, sizeof facts->name, "%s", device.get_info<info::name>().c_str());
    facts->is_gpu = device.is_gpu();
    facts->has_lanes = has_lanes(device);
    facts->shuffles_whole_warps = true;
    facts->is_coherent = true;
    facts->memory_bytes = memory - memory / 32;
    facts->compute_units = (int)device.get_info<info::max_compute_units>();
    facts->warp = OMP2GPU_SUB_GROUP;
    for (int axis = 0; axis < 3; axis++) {
        facts->max_group[axis] = (long)group[2 - axis];
        facts->max_groups[axis] = axis == 0 ? INT32_MAX : 65535;
    }
}

/* A device that cannot run this program's code may say so only asynchronously. So far nothing is lost. */
static const char *run_empty_kernel() {
    OMP2GPU_TRY(enqueue("a first kernel", [](sycl::queue &queue) { return queue.single_task([] {}); }));
    return omp2gpu_device_finish();
}

/* Ahead of their launches. One that fails to compile does so again when it is launched. */
static void compile_kernels([[maybe_unused]] const sycl::device &device) {
#ifndef __ADAPTIVECPP__ /* which has no kernel bundles */
    attempt("compiling", [&] {
        sycl::get_kernel_bundle<sycl::bundle_state::executable>(opened->queue.get_context(), {device});
    });
#endif
}

static const char *try_device(const sycl::device &device, omp2gpu_device_facts *facts) {
    if (const char *missing = missing_feature(device)) {
        return omp2gpu_problem("%s has no %s", device.get_info<info::name>().c_str(), missing);
    }
    OMP2GPU_TRY(attempt("opening a queue", [&] {
        read_facts(device, facts);
        opened = new OpenDevice(device);
    }));
    OMP2GPU_TRY(run_empty_kernel());
    if (!device.has(sycl::aspect::fp64)) {
        omp2gpu_warn("%s has no double precision, so the loops that need it run on the CPU", facts->name);
    }
    compile_kernels(device);
    return nullptr;
}

/* Several back ends may list the same GPUs, so ranks are spread over those of the first only. */
static std::vector<sycl::device> wanted_devices() {
    std::vector<sycl::device> wanted;
    long index = 0;
    for (const sycl::device &device : sycl::device::get_devices()) {
        const char *type = device.is_gpu() ? "gpu" : device.is_cpu() ? "cpu" : "accelerator";
        if (omp2gpu_device_is_wanted(index++, type, device.get_info<info::name>().c_str())) {
            wanted.push_back(device);
        }
    }
    std::stable_partition(wanted.begin(), wanted.end(), [](const auto &it) { return it.is_gpu(); });
    if (!wanted.empty()) {
        auto is_peer = [first = wanted[0]](const sycl::device &it) {
            return it.get_backend() == first.get_backend() && it.is_gpu() == first.is_gpu();
        };
        auto end = std::stable_partition(wanted.begin(), wanted.end(), is_peer);
        long start = omp2gpu_settings()->local_rank % (end - wanted.begin());
        std::rotate(wanted.begin(), wanted.begin() + start, end);
    }
    return wanted;
}

static const char *choose_device(omp2gpu_device_facts *facts) {
    const char *name = omp2gpu_settings()->device;
    const char *problem = name ? omp2gpu_problem("no SYCL device matches OMP2GPU_DEVICE=%s", name)
                               : "no SYCL device was found";
    for (const sycl::device &device : wanted_devices()) {
        if (!(problem = try_device(device, facts))) {
            break;
        }
        omp2gpu_warn("a SYCL device is passed over: %s", problem);
    }
    return problem;
}

/* AdaptiveCpp reports a failure also as an asynchronous error, although that one loses no data. */
static const char *allocate(long bytes, sycl::usm::alloc kind, void **memory) {
    const char *problem = attempt("sycl::malloc", [&] {
        opened->queue.throw_asynchronous();
        opened->expects_full_memory = true;
        *memory = sycl::malloc((size_t)bytes, opened->queue, kind);
        opened->queue.throw_asynchronous();
    });
    opened->expects_full_memory = false;
    return problem || *memory ? problem : omp2gpu_problem("sycl::malloc: no room for %ld bytes", bytes);
}

/* SYCL has no strided copy, but a kernel can reach pinned memory. */
template <class Word>
static sycl::event copy_rows(sycl::queue &queue, char *to, long to_pitch, const char *from, long from_pitch,
                             omp2gpu_rectangle shape) {
    sycl::range<2> words((size_t)shape.rows, (size_t)shape.bytes / sizeof(Word));
    return queue.parallel_for(words, [=](sycl::id<2> at) {
        ((Word *)(to + at[0] * to_pitch))[at[1]] = ((const Word *)(from + at[0] * from_pitch))[at[1]];
    });
}

static const char *copy(char *to, long to_pitch, const char *from, long from_pitch, omp2gpu_rectangle shape) {
    bool has_words = ((long)to | to_pitch | (long)from | from_pitch | shape.bytes) % sizeof(int) == 0;
    return enqueue("a copy", [&](sycl::queue &queue) {
        return shape.rows == 1 ? queue.memcpy(to, from, (size_t)shape.bytes)
               : has_words     ? copy_rows<int>(queue, to, to_pitch, from, from_pitch, shape)
                               : copy_rows<char>(queue, to, to_pitch, from, from_pitch, shape);
    });
}

} // namespace omp2gpu_sycl

using namespace omp2gpu_sycl;

const char *omp2gpu_device_open(omp2gpu_device_facts *facts) {
    const char *problem = nullptr;
    OMP2GPU_TRY(attempt("listing the SYCL devices", [&] { problem = choose_device(facts); }));
    return problem;
}

const char *omp2gpu_device_load_module(const omp2gpu_module *module, void **program) {
    *program = (void *)module->entries;
    return module->entries ? nullptr : omp2gpu_problem("%s has no compiled kernels", module->file);
}

const char *omp2gpu_device_load_kernel(void *program, const char *name, void **kernel, long *max_threads) {
    auto entry = (const omp2gpu_entry *)program;
    while (entry->name && strcmp(entry->name, name) != 0) {
        entry++;
    }
    if (!entry->name) {
        return omp2gpu_problem("there is no kernel %s", name);
    }
    *kernel = (void *)entry->function;
    *max_threads = opened->max_threads;
    return nullptr;
}

const char *omp2gpu_device_allocate(long bytes, void **buffer) {
    return allocate(bytes, sycl::usm::alloc::device, buffer);
}

/* Queued work may still use it. An error of that work is reported by the next wait. */
void omp2gpu_device_release(void *buffer) {
    attempt("sycl::free", [&] {
        opened->queue.wait();
        sycl::free(buffer, opened->queue);
    });
}

const char *omp2gpu_device_address(void *buffer, uint64_t *address) {
    *address = (uint64_t)buffer;
    return nullptr;
}

const char *omp2gpu_device_pin(long bytes, void **memory) { return allocate(bytes, sycl::usm::alloc::host, memory); }

const char *omp2gpu_device_write(omp2gpu_rectangle to, const void *pinned) {
    return copy((char *)to.buffer + to.offset, to.pitch, (const char *)pinned, to.bytes, to);
}

const char *omp2gpu_device_read(omp2gpu_rectangle from, void *pinned) {
    return copy((char *)pinned, from.bytes, (char *)from.buffer + from.offset, from.pitch, from);
}

const char *omp2gpu_device_fill(void *buffer, long offset, long bytes, unsigned char value) {
    return enqueue("a fill", [&](sycl::queue &queue) { return queue.memset((char *)buffer + offset, value, (size_t)bytes); });
}

const char *omp2gpu_device_copy(void *to, long to_offset, void *from, long from_offset, long bytes) {
    return copy((char *)to + to_offset, bytes, (char *)from + from_offset, bytes, {nullptr, 0, bytes, 1, bytes});
}

const char *omp2gpu_device_launch(void *kernel, const omp2gpu_grid *grid, const omp2gpu_device_arg *args,
                                  size_t count) {
    return enqueue("parallel_for", [&](sycl::queue &queue) {
        std::vector<uintptr_t> pointers(count);
        std::vector<const void *> values(count);
        for (size_t index = 0; index < count; index++) {
            pointers[index] = (uintptr_t)args[index].buffer + (uintptr_t)args[index].offset;
            values[index] = args[index].bytes ? args[index].value : &pointers[index];
        }
        sycl::range<3> group(grid->group[2], grid->group[1], grid->group[0]);
        sycl::range<3> groups(grid->groups[2], grid->groups[1], grid->groups[0]);
        return queue.submit([&](sycl::handler &handler) {
            ((Start)kernel)(handler, {groups * group, group}, values.data());
        });
    });
}

const char *omp2gpu_device_set_fence(int fence) {
    opened->fences[fence] = opened->last;
    return nullptr;
}

const char *omp2gpu_device_await_fence(int fence) {
    return await([&] { opened->fences[fence].wait_and_throw(); });
}

const char *omp2gpu_device_finish(void) {
    opened->queued_commands = 0;
    return await([] { opened->queue.wait_and_throw(); });
}
