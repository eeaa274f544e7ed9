// An overload of the one recursive step of libstdc++'s std::sort, which makes the same comparisons
// and moves. So even ties end in the same order. clang reads this before and after each header.
#if __cplusplus > 201703L
#define __OMP2GPU_CONSTEXPR constexpr
#else
#define __OMP2GPU_CONSTEXPR
#endif
namespace std {
template <class _It, class _Less> __OMP2GPU_CONSTEXPR void __introsort_loop(_It, _It, long, _Less);
#if defined(_STL_ALGO_H) && !defined(__OMP2GPU_SORTS)
#define __OMP2GPU_SORTS
template <class _It, class _Less>
__OMP2GPU_CONSTEXPR void __introsort_loop(_It __base, _It __end, long __limit, _Less __less) {
    // The starts of the parts that wait. Each ends where the one after it starts.
    long __starts[80], __first = 0, __last = __end - __base;
    signed char __limits[80];
    for (int __waiting = 0;;) {
        if (__last - __first > int(_S_threshold) && __limit > 0) {
            __starts[__waiting] = __first;
            __limits[__waiting++] = --__limit;
            __first = std::__unguarded_partition_pivot(__base + __first, __base + __last, __less) - __base;
            continue;
        }
        if (__last - __first > int(_S_threshold))
            std::__partial_sort(__base + __first, __base + __last, __base + __last, __less);
        if (__waiting == 0)
            return;
        __last = __first;
        __first = __starts[--__waiting];
        __limit = __limits[__waiting];
    }
}
#endif
} // namespace std
