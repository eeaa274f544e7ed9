/* How the device layer starts a kernel that it knows only by name.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_SYCL_ENTRY_H
#define OMP2GPU_SYCL_ENTRY_H

#include <cstring>
#include <utility>

#include <sycl/sycl.hpp>

#include "../../omp2gpu_module.h"

/* The size of the sub-groups that share a row. A device without it gives each row one work-item. */
#define OMP2GPU_SUB_GROUP 32

namespace omp2gpu_sycl {

/* What the `function` of an omp2gpu_entry points to. */
struct Kernel {
    void (*submit)(sycl::handler &, sycl::nd_range<3>, const void *const *args);
    /* Compiles it for the queue's device, and gives its largest work-group. */
    size_t (*build)(const sycl::queue &);
};

template <class T> T argument(const void *bytes) {
    T value;
    std::memcpy((void *)&value, bytes, sizeof value);
    return value;
}

template <class Name, auto submit> struct Entry;

template <class Name, class... Params, void (*submit)(sycl::handler &, sycl::nd_range<3>, Params...)>
struct Entry<Name, submit> {
    template <size_t... index>
    static void unpack(sycl::handler &handler, sycl::nd_range<3> range, const void *const *args,
                       std::index_sequence<index...>) {
        submit(handler, range, argument<Params>(args[index])...);
    }

    static void start(sycl::handler &handler, sycl::nd_range<3> range, const void *const *args) {
        unpack(handler, range, args, std::index_sequence_for<Params...>());
    }

    static size_t build(const sycl::queue &queue) {
        sycl::device device = queue.get_device();
#ifdef __ADAPTIVECPP__ /* which has no kernel bundles, and compiles at the first launch */
        return device.get_info<sycl::info::device::max_work_group_size>();
#else
        sycl::kernel_id id = sycl::get_kernel_id<Name>();
        return sycl::get_kernel_bundle<sycl::bundle_state::executable>(queue.get_context(), {device}, {id})
            .get_kernel(id)
            .template get_info<sycl::info::kernel_device_specific::work_group_size>(device);
#endif
    }

    static constexpr Kernel kernel = {start, build};
};

} // namespace omp2gpu_sycl

#endif
