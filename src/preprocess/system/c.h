/* The macros of the C standard library, with the values that glibc gives them. */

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
#include <features.h>
#define E2BIG 7
#define EACCES 13
#define EAGAIN 11
#define EBADF 9
#define EBUSY 16
#define ECHILD 10
#define EDEADLK 35
#define EDOM 33
#define EEXIST 17
#define EFAULT 14
#define EFBIG 27
#define EILSEQ 84
#define EINTR 4
#define EINVAL 22
#define EIO 5
#define EISDIR 21
#define EMFILE 24
#define ENAMETOOLONG 36
#define ENODEV 19
#define ENOENT 2
#define ENOMEM 12
#define ENOSPC 28
#define ENOSYS 38
#define ENOTDIR 20
#define ENOTEMPTY 39
#define ENOTSUP 95
#define ENXIO 6
#define EOVERFLOW 75
#define EPERM 1
#define EPIPE 32
#define ERANGE 34
#define EROFS 30
#define ESPIPE 29
#define ESRCH 3
#define ETIMEDOUT 110
#define EWOULDBLOCK 11

#pragma header fenv.h
#define FE_ALL_EXCEPT 61
#define FE_DIVBYZERO 4
#define FE_DOWNWARD 1024
#define FE_INEXACT 32
#define FE_INVALID 1
#define FE_OVERFLOW 8
#define FE_TONEAREST 0
#define FE_TOWARDZERO 3072
#define FE_UNDERFLOW 16
#define FE_UPWARD 2048

#pragma header float.h
#define FLT_MAX 3.40282347e+38F
#define FLT_MIN 1.17549435e-38F
#define FLT_EPSILON 1.19209290e-7F
#define FLT_TRUE_MIN 1.40129846e-45F
#define DBL_MAX 1.7976931348623157e+308
#define DBL_MIN 2.2250738585072014e-308
#define DBL_EPSILON 2.2204460492503131e-16
#define DBL_TRUE_MIN 4.9406564584124654e-324
#define LDBL_EPSILON 1.08420217248550443400745280086994171e-19L
#define LDBL_MAX 1.18973149535723176502126385303097021e+4932L
#define LDBL_MIN 3.36210314311209350626267781732175260e-4932L
#define LDBL_TRUE_MIN 3.64519953188247460252840593361941982e-4951L
#define DBL_DECIMAL_DIG 17
#define DBL_DIG 15
#define DBL_MANT_DIG 53
#define DBL_MAX_10_EXP 308
#define DBL_MAX_EXP 1024
#define DBL_MIN_10_EXP (-307)
#define DBL_MIN_EXP (-1021)
#define DECIMAL_DIG 21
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
#define LDBL_DECIMAL_DIG 21
#define LDBL_DIG 18
#define LDBL_MANT_DIG 64
#define LDBL_MAX_10_EXP 4932
#define LDBL_MAX_EXP 16384
#define LDBL_MIN_10_EXP (-4931)
#define LDBL_MIN_EXP (-16381)

#pragma header inttypes.h
#include <stdint.h>
#define PRIX16 "X"
#define PRIX32 "X"
#define PRIX64 "lX"
#define PRIX8 "X"
#define PRIXMAX "lX"
#define PRIXPTR "lX"
#define PRId16 "d"
#define PRId32 "d"
#define PRId64 "ld"
#define PRId8 "d"
#define PRIdMAX "ld"
#define PRIdPTR "ld"
#define PRIi16 "i"
#define PRIi32 "i"
#define PRIi64 "li"
#define PRIi8 "i"
#define PRIiMAX "li"
#define PRIiPTR "li"
#define PRIo16 "o"
#define PRIo32 "o"
#define PRIo64 "lo"
#define PRIo8 "o"
#define PRIoMAX "lo"
#define PRIoPTR "lo"
#define PRIu16 "u"
#define PRIu32 "u"
#define PRIu64 "lu"
#define PRIu8 "u"
#define PRIuMAX "lu"
#define PRIuPTR "lu"
#define PRIx16 "x"
#define PRIx32 "x"
#define PRIx64 "lx"
#define PRIx8 "x"
#define PRIxMAX "lx"
#define PRIxPTR "lx"
#define SCNd16 "hd"
#define SCNd32 "d"
#define SCNd64 "ld"
#define SCNd8 "hhd"
#define SCNdMAX "ld"
#define SCNdPTR "ld"
#define SCNi16 "hi"
#define SCNi32 "i"
#define SCNi64 "li"
#define SCNi8 "hhi"
#define SCNiMAX "li"
#define SCNiPTR "li"
#define SCNu16 "hu"
#define SCNu32 "u"
#define SCNu64 "lu"
#define SCNu8 "hhu"
#define SCNuMAX "lu"
#define SCNuPTR "lu"
#define SCNx16 "hx"
#define SCNx32 "x"
#define SCNx64 "lx"
#define SCNx8 "hhx"
#define SCNxMAX "lx"
#define SCNxPTR "lx"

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
#define LC_ALL 6
#define LC_COLLATE 3
#define LC_CTYPE 0
#define LC_MESSAGES 5
#define LC_MONETARY 4
#define LC_NUMERIC 1
#define LC_TIME 2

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
#include <bits/null.h>
#define SA_RESTART 268435456
#define SA_SIGINFO 4
#define SIGABRT 6
#define SIGALRM 14
#define SIGBUS 7
#define SIGCHLD 17
#define SIGCONT 18
#define SIGFPE 8
#define SIGHUP 1
#define SIGILL 4
#define SIGINT 2
#define SIGKILL 9
#define SIGPIPE 13
#define SIGPROF 27
#define SIGQUIT 3
#define SIGSEGV 11
#define SIGSTOP 19
#define SIGTERM 15
#define SIGTRAP 5
#define SIGTSTP 20
#define SIGUSR1 10
#define SIGUSR2 12
#define SIGVTALRM 26
#define SIGXCPU 24
#define SIG_BLOCK 0
#define SIG_SETMASK 2
#define SIG_UNBLOCK 1
#define SIG_DFL ((void (*)(int))0)
#define SIG_IGN ((void (*)(int))1)
#define SIG_ERR ((void (*)(int))-1)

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
#define CLOCK_BOOTTIME 7
#define CLOCK_BOOTTIME_ALARM 9
#define CLOCK_MONOTONIC 1
#define CLOCK_MONOTONIC_COARSE 6
#define CLOCK_MONOTONIC_RAW 4
#define CLOCK_PROCESS_CPUTIME_ID 2
#define CLOCK_REALTIME 0
#define CLOCK_REALTIME_ALARM 8
#define CLOCK_REALTIME_COARSE 5
#define CLOCK_THREAD_CPUTIME_ID 3
#define TIMER_ABSTIME 1
#define TIME_UTC 1
