/* Where the system defines one of these, later stages get this form, which means the same. */

#define NULL ((void *)0)
#define offsetof(type,member) __builtin_offsetof(type, member)
#define va_start(list,...) __builtin_va_start(list __VA_OPT__(,) __VA_ARGS__)
#define va_arg(list,type) __builtin_va_arg(list, type)
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#define HUGE_VALL __builtin_huge_vall()
#define CLOCKS_PER_SEC 1000000L

/* gcc spells these with many more digits, and those of `double` as a `long double`. */
#define __FLT_MAX__ 3.40282347e+38F
#define __FLT_MIN__ 1.17549435e-38F
#define __FLT_EPSILON__ 1.19209290e-7F
#define __FLT_DENORM_MIN__ 1.40129846e-45F
#define __DBL_MAX__ 1.7976931348623157e+308
#define __DBL_MIN__ 2.2250738585072014e-308
#define __DBL_EPSILON__ 2.2204460492503131e-16
#define __DBL_DENORM_MIN__ 4.9406564584124654e-324

/* glibc casts these to types of its own. */
#define SIG_DFL ((void (*)(int))0)
#define SIG_IGN ((void (*)(int))1)
#define SIG_ERR ((void (*)(int))-1)

/* For C, whose sets of descriptors and of processors have no members here. */
#define FD_ZERO(set) __omp2gpu_use_set(set, 0)
#define FD_SET(member,set) __omp2gpu_use_set(set, member)
#define FD_CLR(member,set) __omp2gpu_use_set(set, member)
#define FD_ISSET(member,set) __omp2gpu_use_set(set, member)
#define CPU_ZERO(set) __omp2gpu_use_set(set, 0)
#define CPU_SET(member,set) __omp2gpu_use_set(set, member)
#define CPU_CLR(member,set) __omp2gpu_use_set(set, member)
#define CPU_ISSET(member,set) __omp2gpu_use_set(set, member)
#define CPU_COUNT(set) __omp2gpu_use_set(set, 0)
