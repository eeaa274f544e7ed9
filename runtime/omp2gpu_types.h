/* Checks that the program's types are the ones that the kernels were generated for. */
#ifndef OMP2GPU_TYPES_H
#define OMP2GPU_TYPES_H

#include "omp2gpu.h"

#ifdef __cplusplus
extern "C++" {
template <class Real, class Assumed, bool = __is_enum(Real)> struct omp2gpu_is_like {
    static const bool value = sizeof(Real) == sizeof(Assumed) &&
                              ((Real)0.5 > 0) == ((Assumed)0.5 > 0) &&
                              ((Real)-1 < (Real)1) == ((Assumed)-1 < (Assumed)1);
};
template <class Real, class Assumed> struct omp2gpu_is_like<Real, Assumed, true> {
    static const bool value = sizeof(Real) == sizeof(Assumed) && !((Assumed)0.5 > 0);
};
template <int number, bool holds> struct omp2gpu_layout {
    static_assert(holds, "the kernels were generated for another layout; run omp2gpu convert again");
};
}
#define OMP2GPU_HAS_TYPE(object, type) omp2gpu_is_like<__typeof__(object), type>::value
/* An explicit instantiation may name private members. */
#define OMP2GPU_RELIES_ON_LAYOUT(fact)                       \
    _Pragma("GCC diagnostic push")                           \
    _Pragma("GCC diagnostic ignored \"-Wpragmas\"")          \
    _Pragma("GCC diagnostic ignored \"-Winvalid-offsetof\"") \
    _Pragma("GCC diagnostic ignored \"-Wmismatched-tags\"")  \
    template struct omp2gpu_layout<__COUNTER__, (fact)>;     \
    _Pragma("GCC diagnostic pop") static_assert(true, "")
/* In the same way, this defines a function that gives the address of a private static member. */
#define OMP2GPU_REACH(function, ...)                                         \
    const void *function();                                                  \
    template <class Pointer, Pointer address> struct function##_friend {     \
        friend const void *function() { return (const void *)address; }      \
    };                                                                       \
    template struct function##_friend<decltype(&__VA_ARGS__), &__VA_ARGS__>;
#ifdef __GXX_RTTI
#define OMP2GPU_VTABLE(offset, ...) \
    ({ static const long found = omp2gpu_vtable(&typeid(__VA_ARGS__), offset); found; })
#else
#define OMP2GPU_VTABLE(offset, ...) (-1L)
#endif
#else
/* Whether an object has the size, kind and sign of an arithmetic type. */
#define OMP2GPU_HAS_TYPE(object, type)                                                   \
    (sizeof(object) == sizeof(type) &&                                                   \
     __builtin_classify_type(+(object)) == __builtin_classify_type(+(type)0) &&          \
     ((__typeof__(object))-1 < (__typeof__(object))1) == ((type)-1 < (type)1))
#define OMP2GPU_RELIES_ON_LAYOUT(fact) \
    OMP2GPU_ASSERT_(fact, "the kernels were generated for " #fact "; run omp2gpu convert again")
#endif

/* Whether it is an integer or a pointer of 8 bytes, as a library's handle may be either. */
#define OMP2GPU_IS_WORD(object) \
    (sizeof(object) == 8 && __builtin_classify_type((__typeof__(object))0) != __builtin_classify_type(0.5))

/* Flags such as -fshort-enums and -fpack-struct change these. */
enum omp2gpu_any_enum { OMP2GPU_ANY_ENUMERATOR };
struct omp2gpu_any_struct {
    char first;
    double second;
};

#endif
