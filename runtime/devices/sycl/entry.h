/* How the device layer starts a kernel that it knows only by name.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_SYCL_ENTRY_H
#define OMP2GPU_SYCL_ENTRY_H

#include <cstring>
#include <utility>

/* oneAPI would otherwise add floating-point values atomically, in an order that changes from run to run. */
#define SYCL_REDUCTION_DETERMINISTIC
#include <sycl/sycl.hpp>

#include "../../omp2gpu_module.h"

/* The size of the sub-groups that share a row. A device without it gives each row one work-item. */
#define OMP2GPU_SUB_GROUP 32

namespace omp2gpu_sycl {

/* What the `function` of an omp2gpu_entry is. `args` point to the bytes of the kernel's arguments. */
using Start = void (*)(sycl::handler &, sycl::nd_range<3>, const void *const *args);

template <class T> T argument(const void *bytes) {
    T value;
    std::memcpy((void *)&value, bytes, sizeof value);
    return value;
}

template <class... Params, class Kernel, size_t... index>
void unpack(Kernel kernel, const void *const *args, std::index_sequence<index...>) {
    kernel(argument<Params>(args[index])...);
}

template <class... Params>
void call(void (*kernel)(sycl::handler &, sycl::nd_range<3>, Params...), sycl::handler &handler,
          sycl::nd_range<3> grid, const void *const *args) {
    unpack<Params...>([&](Params... own) { kernel(handler, grid, own...); }, args,
                      std::index_sequence_for<Params...>());
}

/* A kernel over a plain range leaves the groups to the implementation. */
template <class... Params>
void call(void (*kernel)(sycl::handler &, Params...), sycl::handler &handler, sycl::nd_range<3>,
          const void *const *args) {
    unpack<Params...>([&](Params... own) { kernel(handler, own...); }, args,
                      std::index_sequence_for<Params...>());
}

template <auto kernel> void start(sycl::handler &handler, sycl::nd_range<3> grid, const void *const *args) {
    call(kernel, handler, grid, args);
}

} // namespace omp2gpu_sycl

#endif
