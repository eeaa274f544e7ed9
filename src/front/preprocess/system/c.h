/* The macros of the C standard library that do not depend on the processor, as glibc has them. */

#pragma header features.h sys/cdefs.h
#define __GLIBC_MINOR__ 36
#define __GLIBC__ 2
#define __GNU_LIBRARY__ 6
#define __GNUC_PREREQ(major, minor) (__GNUC__ * 65536 + __GNUC_MINOR__ >= (major) * 65536 + (minor))
#define __GLIBC_PREREQ(major, minor) (__GLIBC__ * 65536 + __GLIBC_MINOR__ >= (major) * 65536 + (minor))
#define __WORDSIZE 64
#define __USE_MISC 1
#define __USE_POSIX 1
#define _DEFAULT_SOURCE 1
#define _POSIX_SOURCE 1
#define _POSIX_C_SOURCE 200809L
#define __P(parameters) parameters
#define __THROW
#ifdef __cplusplus
#define __BEGIN_DECLS extern "C" {
#define __END_DECLS }
#else
#define __BEGIN_DECLS
#define __END_DECLS
#endif

#pragma header bits/null.h
#include <features.h>
#ifdef __cplusplus
#define NULL nullptr
#else
#define NULL ((void *)0)
#endif

#pragma header assert.h cassert
#include <features.h>
#ifdef NDEBUG
#define assert(condition) ((void)0)
#elif defined __cplusplus
#define assert(condition) __omp2gpu_assert(static_cast<bool>(condition), #condition)
#else
#define assert(condition) __omp2gpu_assert((condition), #condition)
#endif
#ifndef __cplusplus
#define static_assert _Static_assert
#endif

#pragma header complex.h
#include <features.h>
#ifndef __cplusplus
#define complex _Complex
#endif

#pragma header tgmath.h
#include <math.h>
#include <complex.h>

#pragma header ctype.h setjmp.h uchar.h wctype.h threads.h stdatomic.h
#include <features.h>

#pragma header errno.h sys/errno.h
#define EDOM 33
#define ERANGE 34

#pragma header fenv.h

#pragma header float.h
#define FLT_MAX 3.40282347e+38F
#define FLT_MIN 1.17549435e-38F
#define FLT_EPSILON 1.19209290e-7F
#define FLT_TRUE_MIN 1.40129846e-45F
#define DBL_MAX 1.7976931348623157e+308
#define DBL_MIN 2.2250738585072014e-308
#define DBL_EPSILON 2.2204460492503131e-16
#define DBL_TRUE_MIN 4.9406564584124654e-324
#define DBL_DECIMAL_DIG 17
#define DBL_DIG 15
#define DBL_MANT_DIG 53
#define DBL_MAX_10_EXP 308
#define DBL_MAX_EXP 1024
#define DBL_MIN_10_EXP (-307)
#define DBL_MIN_EXP (-1021)
#define FLT_DECIMAL_DIG 9
#define FLT_DIG 6
#define FLT_EVAL_METHOD 0
#define FLT_MANT_DIG 24
#define FLT_MAX_10_EXP 38
#define FLT_MAX_EXP 128
#define FLT_MIN_10_EXP (-37)
#define FLT_MIN_EXP (-125)
#define FLT_RADIX 2
#define FLT_ROUNDS 1

#pragma header inttypes.h
#include <stdint.h>

#pragma header iso646.h
#ifndef __cplusplus
#define and &&
#define and_eq &=
#define bitand &
#define bitor |
#define compl ~
#define not !
#define not_eq !=
#define or ||
#define or_eq |=
#define xor ^
#define xor_eq ^=
#endif

#pragma header limits.h
#include <features.h>
#define CHAR_BIT 8
#define CHAR_MAX 127
#define CHAR_MIN (-128)
#define HOST_NAME_MAX 64
#define INT_MAX 2147483647
#define INT_MIN (-2147483647 - 1)
#define LINE_MAX 2048
#define LLONG_MAX 9223372036854775807LL
#define LLONG_MIN (-9223372036854775807LL - 1)
#define LONG_LONG_MAX 9223372036854775807LL
#define LONG_LONG_MIN (-9223372036854775807LL - 1)
#define LONG_MAX 9223372036854775807L
#define LONG_MIN (-9223372036854775807L - 1)
#define MB_LEN_MAX 16
#define NAME_MAX 255
#define PATH_MAX 4096
#define PIPE_BUF 4096
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define SSIZE_MAX 9223372036854775807L
#define UCHAR_MAX 255
#define UINT_MAX 4294967295U
#define ULLONG_MAX 18446744073709551615ULL
#define ULONG_LONG_MAX 18446744073709551615ULL
#define ULONG_MAX 18446744073709551615UL
#define USHRT_MAX 65535

#pragma header locale.h
#include <bits/null.h>

#pragma header math.h
#include <bits/math.h>

#pragma header bits/math.h
#include <features.h>
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_E 2.7182818284590452354
#define M_LN10 2.30258509299404568402
#define M_LN2 0.69314718055994530942
#define M_LOG10E 0.43429448190325182765
#define M_LOG2E 1.4426950408889634074
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_SQRT1_2 0.70710678118654752440
#define M_SQRT2 1.41421356237309504880
#ifdef __cplusplus
#define M_El 2.718281828459045235360287471352662498L
#define M_PIf 3.14159265358979323846f
#define M_PIl 3.141592653589793238462643383279502884L
#endif
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#define HUGE_VALL __builtin_huge_vall()
#define FP_ILOGB0 (-2147483647 - 1)
#define FP_ILOGBNAN (-2147483647 - 1)
#define FP_INFINITE 1
#define FP_NAN 0
#define FP_NORMAL 4
#define FP_SUBNORMAL 3
#define FP_ZERO 2
#define MATH_ERREXCEPT 2
#define MATH_ERRNO 1
#ifndef __cplusplus
/* Macros in glibc, which programs test for. */
#define fpclassify fpclassify
#define isfinite isfinite
#define isinf isinf
#define isnan isnan
#define isnormal isnormal
#define signbit signbit
#endif

#pragma header signal.h sys/signal.h

#pragma header stdalign.h
#ifndef __cplusplus
#define alignas _Alignas
#define alignof _Alignof
#endif

#pragma header stdarg.h
#define va_start(list, last) __builtin_va_start(list, last)
#define va_arg(list, type) __builtin_va_arg(list, type)
#define va_copy(to, from) __builtin_va_copy(to, from)
#define va_end(list) __builtin_va_end(list)

#pragma header stdbool.h
#ifndef __cplusplus
#define bool _Bool
#define true 1
#define false 0
#endif
#define __bool_true_false_are_defined 1

#pragma header stddef.h
#include <bits/null.h>
#define offsetof(type, member) __builtin_offsetof(type, member)

#pragma header stdint.h
#include <features.h>
#define INT16_MAX 32767
#define INT16_MIN (-32768)
#define INT32_MAX 2147483647
#define INT32_MIN (-2147483647 - 1)
#define INT64_MAX 9223372036854775807L
#define INT64_MIN (-9223372036854775807L - 1)
#define INT8_MAX 127
#define INT8_MIN (-128)
#define INTMAX_MAX 9223372036854775807L
#define INTMAX_MIN (-9223372036854775807L - 1)
#define INTPTR_MAX 9223372036854775807L
#define INTPTR_MIN (-9223372036854775807L - 1)
#define INT_FAST16_MAX 9223372036854775807L
#define INT_FAST16_MIN (-9223372036854775807L - 1)
#define INT_FAST32_MAX 9223372036854775807L
#define INT_FAST32_MIN (-9223372036854775807L - 1)
#define INT_FAST64_MAX 9223372036854775807L
#define INT_FAST64_MIN (-9223372036854775807L - 1)
#define INT_FAST8_MAX 127
#define INT_FAST8_MIN (-128)
#define INT_LEAST16_MAX 32767
#define INT_LEAST16_MIN (-32768)
#define INT_LEAST32_MAX 2147483647
#define INT_LEAST32_MIN (-2147483647 - 1)
#define INT_LEAST64_MAX 9223372036854775807L
#define INT_LEAST64_MIN (-9223372036854775807L - 1)
#define INT_LEAST8_MAX 127
#define INT_LEAST8_MIN (-128)
#define PTRDIFF_MAX 9223372036854775807L
#define PTRDIFF_MIN (-9223372036854775807L - 1)
#define SIZE_MAX 18446744073709551615UL
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295U
#define UINT64_MAX 18446744073709551615UL
#define UINT8_MAX 255
#define UINTMAX_MAX 18446744073709551615UL
#define UINTPTR_MAX 18446744073709551615UL
#define UINT_FAST16_MAX 18446744073709551615UL
#define UINT_FAST32_MAX 18446744073709551615UL
#define UINT_FAST64_MAX 18446744073709551615UL
#define UINT_FAST8_MAX 255
#define UINT_LEAST16_MAX 65535
#define UINT_LEAST32_MAX 4294967295U
#define UINT_LEAST64_MAX 18446744073709551615UL
#define UINT_LEAST8_MAX 255
#define WCHAR_MAX 2147483647
#define WCHAR_MIN (-2147483647 - 1)
#define INT8_C(value) value
#define INT16_C(value) value
#define INT32_C(value) value
#define INT64_C(value) value ## L
#define INTMAX_C(value) value ## L
#define UINT8_C(value) value
#define UINT16_C(value) value
#define UINT32_C(value) value ## U
#define UINT64_C(value) value ## UL
#define UINTMAX_C(value) value ## UL

#pragma header bits/seek.h
#define SEEK_CUR 1
#define SEEK_END 2
#define SEEK_SET 0

#pragma header stdio.h
#include <bits/null.h>
#include <bits/seek.h>
#define BUFSIZ 8192
#define EOF (-1)
#define FILENAME_MAX 4096
#define FOPEN_MAX 16
#define L_tmpnam 20
#define TMP_MAX 238328
#define _IOFBF 0
#define _IOLBF 1
#define _IONBF 2

#pragma header stdlib.h
#include <bits/stdlib.h>

#pragma header bits/stdlib.h
#include <bits/null.h>
#include <sys/types.h>
#define EXIT_FAILURE 1
#define EXIT_SUCCESS 0
#define RAND_MAX 2147483647

#pragma header stdnoreturn.h
#ifndef __cplusplus
#define noreturn _Noreturn
#endif

#pragma header string.h strings.h memory.h wchar.h
#include <bits/null.h>

#pragma header time.h
#include <bits/null.h>
#define CLOCKS_PER_SEC 1000000L

#pragma header sys/types.h

#pragma header alloca.h malloc.h mm_malloc.h libgen.h dirent.h pwd.h grp.h err.h error.h execinfo.h
#include <bits/null.h>

#pragma header semaphore.h sys/file.h sys/ioctl.h sys/sysinfo.h sys/timeb.h sys/times.h sys/uio.h
#include <bits/null.h>

#pragma header sys/utsname.h dlfcn.h endian.h fcntl.h sys/fcntl.h getopt.h pthread.h sched.h
#include <bits/null.h>

#pragma header sys/mman.h sys/param.h sys/resource.h sys/stat.h sys/time.h sys/select.h sys/wait.h
#include <bits/null.h>

#pragma header wait.h unistd.h sys/unistd.h values.h
#include <bits/null.h>
