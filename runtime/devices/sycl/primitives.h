/* What kernels are written in, for SYCL 2020. ../../omp2gpu_kernel.h describes it.
 *
 * A block is a work-group, and x is the last dimension of the range. The macros learn a work-item's
 * place from the `nd_item` that is named `omp2gpu_item`.
 *
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_PRIMITIVES_H
#define OMP2GPU_PRIMITIVES_H

#include <algorithm>
#include <math.h>
#include <stdlib.h>
#include <type_traits>

#include "entry.h"

#define OMP2GPU_FUNCTION static inline
#define OMP2GPU_FUNCTION_ON_global OMP2GPU_FUNCTION
#define OMP2GPU_FUNCTION_ON_shared OMP2GPU_FUNCTION
#define OMP2GPU_IN_global
#define OMP2GPU_IN_shared
#define OMP2GPU_ENTRY(kernel) {#kernel, (const void *)omp2gpu_sycl::start<kernel>}
#define SAME_SIZE_AS_ON_HOST(name, type, bytes) static_assert(sizeof(type) == bytes, #name)

/* What `restrict` is to a function, this is to a lambda: no two of its pointers overlap. */
#ifdef __ADAPTIVECPP__
#define OMP2GPU_NO_ALIAS
#else
#define OMP2GPU_NO_ALIAS [[intel::kernel_args_restrict]]
#endif

#define THREAD_X ((int)omp2gpu_item.get_global_id(2))
#define THREAD_Y ((int)omp2gpu_item.get_global_id(1))
#define THREAD_Z ((int)omp2gpu_item.get_global_id(0))
#define THREADS_X ((int)omp2gpu_item.get_global_range(2))
#define THREADS_Y ((int)omp2gpu_item.get_global_range(1))
#define THREADS_Z ((int)omp2gpu_item.get_global_range(0))

#define MAX_BLOCK 256
#define BLOCK_THREADS ((int)omp2gpu_item.get_local_range().size())
#define BLOCK_COUNT ((long)omp2gpu_item.get_group_range().size())
#define BLOCK_ID ((long)omp2gpu_item.get_group_linear_id())
#define THREAD_IN_BLOCK ((int)omp2gpu_item.get_local_linear_id())
#define BARRIER() sycl::group_barrier(omp2gpu_item.get_group())
#define GLOBAL_BARRIER() BARRIER()
#define FENCE() sycl::atomic_fence(sycl::memory_order::acq_rel, sycl::memory_scope::device)

#define FLOAT_TO_BITS(x) sycl::bit_cast<unsigned>((float)(x))
#define DOUBLE_TO_BITS(x) sycl::bit_cast<unsigned long>((double)(x))
#define BITS_TO_FLOAT(x) sycl::bit_cast<float>((unsigned)(x))
#define BITS_TO_DOUBLE(x) sycl::bit_cast<double>((unsigned long)(x))

#define ATOMIC_CAS_32(word, seen, wanted) omp2gpu_sycl::swap_if<unsigned>(word, seen, wanted)
#define ATOMIC_CAS_64(word, seen, wanted) omp2gpu_sycl::swap_if<unsigned long>(word, seen, wanted)
#define OMP2GPU_NATIVE_add fetch_add
#define OMP2GPU_NATIVE_bit_and fetch_and
#define OMP2GPU_NATIVE_bit_or fetch_or
#define OMP2GPU_NATIVE_bit_xor fetch_xor
#define OMP2GPU_FETCH_INT32_(op, target, x) omp2gpu_sycl::atomic(target).OMP2GPU_NATIVE_##op(x)
#define OMP2GPU_FETCH_INT64_ OMP2GPU_FETCH_INT32_
#define OMP2GPU_RETURN_FLOAT_SUM_(x, qualifier, space) return omp2gpu_sycl::atomic(target).fetch_add(x)
#define OMP2GPU_RETURN_DOUBLE_SUM_ OMP2GPU_RETURN_FLOAT_SUM_

/* A kernel cannot declare local memory, so the first work-item tells the others by a broadcast. */
#define OMP2GPU_ZERO_UNLESS_LAST_BLOCK(count, finished_blocks) \
    count *= omp2gpu_sycl::finishes_last(omp2gpu_item, finished_blocks, count)

/* For warp reductions. All of a sub-group must take part in a shuffle, so a row has either a whole
 * sub-group or one work-item. */
#define LANES_UP_TO(count) 1
#define SHUFFLE_XOR_32(bits, distance) omp2gpu_sycl::shuffle<omp2gpu_has_lanes>(omp2gpu_item, bits, distance)
#define SHUFFLE_XOR_64 SHUFFLE_XOR_32
#if defined __ADAPTIVECPP__ || defined __AMDGCN__
#define OMP2GPU_WITH_SUB_GROUPS
#else
#define OMP2GPU_WITH_SUB_GROUPS [[sycl::reqd_sub_group_size(OMP2GPU_SUB_GROUP)]]
#endif

namespace omp2gpu_sycl {

template <class T> auto atomic(T *target) {
    using Plain = std::remove_cv_t<T>;
    return sycl::atomic_ref<Plain, sycl::memory_order::relaxed, sycl::memory_scope::device>(
        *const_cast<Plain *>(target));
}

/* Returns the old value. */
template <class Bits> Bits swap_if(volatile void *word, Bits seen, Bits wanted) {
    atomic((Bits *)word).compare_exchange_strong(seen, wanted);
    return seen;
}

template <class Counter> int finishes_last(sycl::nd_item<3> item, Counter *finished, long count) {
    int is_last = 0;
    if (item.get_local_linear_id() == 0 && finished) {
        is_last = atomic(finished).fetch_add(1, sycl::memory_order::acq_rel) + 1 == count;
        if (is_last) {
            atomic(finished).store(0);
        }
    }
    sycl::group_barrier(item.get_group(), sycl::memory_scope::device);
    return sycl::group_broadcast(item.get_group(), is_last);
}

template <bool has_lanes, class Bits> Bits shuffle(sycl::nd_item<3> item, Bits bits, int distance) {
    if constexpr (has_lanes) {
        return sycl::permute_group_by_xor(item.get_sub_group(), bits, distance);
    }
    return bits;
}

template <class T> auto own(T *variable) {
    using sycl::access::address_space, sycl::access::decorated;
    return sycl::address_space_cast<address_space::private_space, decorated::no>(variable);
}

} // namespace omp2gpu_sycl

using sycl::property::reduction::initialize_to_identity;

/* In kernels, libm's names mean SYCL's functions. */
namespace omp2gpu_kernels {

using sycl::acos, sycl::acosh, sycl::asin, sycl::asinh, sycl::atan, sycl::atan2, sycl::atanh,
    sycl::cbrt, sycl::ceil, sycl::copysign, sycl::cos, sycl::cosh, sycl::erf, sycl::erfc, sycl::exp,
    sycl::exp10, sycl::exp2, sycl::expm1, sycl::fabs, sycl::fdim, sycl::floor, sycl::fma, sycl::fmax,
    sycl::fmin, sycl::fmod, sycl::hypot, sycl::ilogb, sycl::isfinite, sycl::isinf, sycl::isnan,
    sycl::ldexp, sycl::lgamma, sycl::log, sycl::log10, sycl::log1p, sycl::log2, sycl::logb,
    sycl::nextafter, sycl::pow, sycl::remainder, sycl::rint, sycl::round, sycl::signbit, sycl::sin,
    sycl::sinh, sycl::sqrt, sycl::tan, sycl::tanh, sycl::tgamma, sycl::trunc;

template <class T> T frexp(T x, int *exponent) {
    int found;
    T fraction = sycl::frexp(x, omp2gpu_sycl::own(&found));
    *exponent = found;
    return fraction;
}

template <class T> T modf(T x, T *whole) {
    T found, fraction = sycl::modf(x, omp2gpu_sycl::own(&found));
    *whole = found;
    return fraction;
}

} // namespace omp2gpu_kernels

/* The program's own C++ keeps the standard library's overloads. Device libraries lack these. */
namespace omp2gpu_source {
namespace std {

using namespace ::std;
template <class T> long lround(T x) { return (long)::std::round(x); }
template <class T> long long llround(T x) { return (long long)::std::round(x); }
template <class T> long lrint(T x) { return (long)::std::rint(x); }
template <class T> long long llrint(T x) { return (long long)::std::rint(x); }
template <class T> auto nearbyint(T x) { return ::std::rint(x); }
inline long lroundf(float x) { return lround(x); }
inline long long llroundf(float x) { return llround(x); }
inline long lrintf(float x) { return lrint(x); }
inline long long llrintf(float x) { return llrint(x); }
inline float nearbyintf(float x) { return nearbyint(x); }

} // namespace std

using std::lround, std::llround, std::lrint, std::llrint, std::nearbyint, std::lroundf, std::llroundf,
    std::lrintf, std::llrintf, std::nearbyintf;

} // namespace omp2gpu_source

#include "../../omp2gpu_kernel.h"

#endif
