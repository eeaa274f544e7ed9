/* How the text that is put into a C++ template tells its instances apart. omp2gpu.h includes it.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_INSTANCE_H
#define OMP2GPU_INSTANCE_H

/* Compilers take `if constexpr` before C++17 too. A lambda lists even the constants that it captures. */
#if __cplusplus < 201703L && (defined(__clang__) || __GNUC__ >= 12)
#pragma GCC diagnostic ignored "-Wc++17-extensions"
#endif
#ifdef __clang__
#pragma clang diagnostic ignored "-Wunused-lambda-capture"
#endif

/* The value of `...` if the test holds. Otherwise it is 0, and `...` is not instantiated. */
#define OMP2GPU_ONLY_IF(test, ...)                                 \
    __extension__({                                                \
        int omp2gpu_outcome_ = 0;                                  \
        if constexpr (test) omp2gpu_outcome_ = (int)(__VA_ARGS__); \
        omp2gpu_outcome_;                                          \
    })

/* The same for the call of a launcher. */
#define OMP2GPU_LAUNCH_IF OMP2GPU_ONLY_IF

/* Integers of one size and sign count as one type. */
#define OMP2GPU_IS(type, number) (omp2gpu_kind((type *)0) == omp2gpu_kind((number *)0))
#define OMP2GPU_IS_CONST(type) (omp2gpu_parts<type>::is_const)
#define OMP2GPU_IS_NAMED(type, name) omp2gpu_is_named<type>(#name, sizeof #name - 1)

/* The number that omp2gpu_tagged has given to a lambda, or 0. */
#define OMP2GPU_TAG(type) (omp2gpu_parts<type>::tag)

/* A pointer's target, or the first argument of a class template. */
#define OMP2GPU_ELEMENT(type) typename omp2gpu_parts<type>::element

extern "C++" {

constexpr int omp2gpu_kind(...) { return 0; }
constexpr int omp2gpu_kind(const volatile bool *) { return 100; }
constexpr int omp2gpu_kind(const volatile float *) { return 101; }
constexpr int omp2gpu_kind(const volatile double *) { return 102; }
constexpr int omp2gpu_kind(const volatile long double *) { return 103; }
constexpr int omp2gpu_kind(const volatile char *) { return (char)-1 < 0 ? -1 : 1; }
#define OMP2GPU_INTEGERS_(type)                                                             \
    constexpr int omp2gpu_kind(const volatile signed type *) { return -(int)sizeof(type); } \
    constexpr int omp2gpu_kind(const volatile unsigned type *) { return sizeof(type); }
OMP2GPU_INTEGERS_(char)
OMP2GPU_INTEGERS_(short)
OMP2GPU_INTEGERS_(int)
OMP2GPU_INTEGERS_(long)
OMP2GPU_INTEGERS_(long long)

template <class T> struct omp2gpu_built_from {
    static const bool is_const = false;
    static const long tag = 0;
    typedef T element;
};
template <class T> struct omp2gpu_parts : omp2gpu_built_from<void> {};
template <class T> struct omp2gpu_parts<T *> : omp2gpu_built_from<T> {};
template <template <class...> class Class, class T, class... Rest>
struct omp2gpu_parts<Class<T, Rest...>> : omp2gpu_built_from<T> {};
template <class T> struct omp2gpu_parts<const T> : omp2gpu_parts<T> {
    static const bool is_const = true;
};

template <long Tag, class Lambda> struct omp2gpu_closure : Lambda {
    explicit omp2gpu_closure(const Lambda &lambda) : Lambda(lambda) {}
};
template <long Tag, class Lambda> omp2gpu_closure<Tag, Lambda> omp2gpu_tagged(Lambda lambda) {
    return omp2gpu_closure<Tag, Lambda>(lambda);
}
template <long Tag, class Lambda>
struct omp2gpu_parts<omp2gpu_closure<Tag, Lambda>> : omp2gpu_built_from<void> {
    static const long tag = Tag;
};

constexpr bool omp2gpu_is_last_word(const char *text, const char *word, int length) {
    return (text[-1] == ' ' || text[-1] == ':') && __builtin_strncmp(text, word, length) == 0;
}

/* The compiler's name for this function ends in "T = space::name]". */
template <class T> constexpr bool omp2gpu_is_named(const char *name, int length) {
    return (int)sizeof __PRETTY_FUNCTION__ > length + 2 &&
           omp2gpu_is_last_word(&__PRETTY_FUNCTION__[sizeof __PRETTY_FUNCTION__ - 2 - length], name,
                                length);
}
}

#endif
