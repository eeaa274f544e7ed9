#define ZERO 0
#define HAS(x) (defined x || x)
#if ZERO
#bogus don't care
#if 1/0
#else
#endif
#elif 0 && 1/0
#elif -1 < 0u
#elif 'ab' == 0x6162 && '\n' == 10 && '\0' == 0 && 0b11 == 3 && 1 << -1 == 0
first
#elif 1/0
#else
#endif
#if HAS(UNSET)
#elifdef ZERO
second
#endif
/* before */ # /* within */ ifndef UNSET
third
#
#endif trailing
#if defined __has_include && __has_include("include/first/layered.h") && !__has_include("no.h")
fourth
#endif
#if __has_attribute(aligned) && !__has_attribute(absent) && __has_builtin(__builtin_expect)
fifth
#endif
#if _OPENMP >= 201511 && __STDC_VERSION__ >= 201112L && !defined __cplusplus && !true
sixth
#endif
