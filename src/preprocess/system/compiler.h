/* What gcc 12 defines with -fopenmp on x86-64 Linux. */

#ifdef __cplusplus
#define __GNUG__ 12
#define _GNU_SOURCE 1
#define __EXCEPTIONS 1
#define __GXX_RTTI 1
#define __GXX_EXPERIMENTAL_CXX0X__ 1
#define __cpp_aligned_new 201606L
#define __cpp_constexpr 201603L
#define __cpp_exceptions 199711L
#define __cpp_if_constexpr 201606L
#define __cpp_inline_variables 201606L
#define __cpp_lambdas 200907L
#define __cpp_rtti 199711L
#define __cpp_rvalue_references 200610L
#define __cpp_static_assert 201411L
#define __cpp_variadic_templates 200704L
#else
#define __STDC_VERSION__ 201710L
#endif
#define _LP64 1
#define _OPENMP 201511
#define _REENTRANT 1
#define __ATOMIC_ACQUIRE 2
#define __ATOMIC_ACQ_REL 4
#define __ATOMIC_CONSUME 1
#define __ATOMIC_RELAXED 0
#define __ATOMIC_RELEASE 3
#define __ATOMIC_SEQ_CST 5
#define __BYTE_ORDER__ 1234
#define __CHAR_BIT__ 8
#define __ELF__ 1
#define __FINITE_MATH_ONLY__ 0
#define __FLT_EVAL_METHOD__ 0
#define __GNUC_MINOR__ 2
#define __GNUC_PATCHLEVEL__ 0
#define __GNUC_STDC_INLINE__ 1
#define __GNUC__ 12
#define __INT16_TYPE__ short int
#define __INT32_TYPE__ int
#define __INT64_TYPE__ long int
#define __INT8_TYPE__ signed char
#define __INTMAX_TYPE__ long int
#define __INTPTR_TYPE__ long int
#define __INT_MAX__ 0x7fffffff
#define __LONG_LONG_MAX__ 0x7fffffffffffffffLL
#define __LONG_MAX__ 0x7fffffffffffffffL
#define __LP64__ 1
#define __MMX__ 1
#define __ORDER_BIG_ENDIAN__ 4321
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_PDP_ENDIAN__ 3412
#define __PTRDIFF_MAX__ 0x7fffffffffffffffL
#define __PTRDIFF_TYPE__ long int
#define __SCHAR_MAX__ 0x7f
#define __SHRT_MAX__ 0x7fff
#define __SIZEOF_DOUBLE__ 8
#define __SIZEOF_FLOAT__ 4
#define __SIZEOF_INT128__ 16
#define __SIZEOF_INT__ 4
#define __SIZEOF_LONG_DOUBLE__ 16
#define __SIZEOF_LONG_LONG__ 8
#define __SIZEOF_LONG__ 8
#define __SIZEOF_POINTER__ 8
#define __SIZEOF_PTRDIFF_T__ 8
#define __SIZEOF_SHORT__ 2
#define __SIZEOF_SIZE_T__ 8
#define __SIZEOF_WCHAR_T__ 4
#define __SIZE_MAX__ 0xffffffffffffffffUL
#define __SIZE_TYPE__ long unsigned int
#define __SSE2__ 1
#define __SSE__ 1
#define __STDC_HOSTED__ 1
#define __STDC_IEC_559__ 1
#define __STDC_UTF_16__ 1
#define __STDC_UTF_32__ 1
#define __STDC__ 1
#define __UINT16_TYPE__ short unsigned int
#define __UINT32_TYPE__ unsigned int
#define __UINT64_TYPE__ long unsigned int
#define __UINT8_TYPE__ unsigned char
#define __UINTMAX_TYPE__ long unsigned int
#define __UINTPTR_TYPE__ long unsigned int
#define __VERSION__ "12.2.0"
#define __WCHAR_MAX__ 0x7fffffff
#define __WCHAR_TYPE__ int
#define __amd64 1
#define __amd64__ 1
#define __gnu_linux__ 1
#define __linux 1
#define __linux__ 1
#define __unix 1
#define __unix__ 1
#define __x86_64 1
#define __x86_64__ 1
#define linux 1
#define unix 1
#define __FLT_MAX__ 3.40282347e+38F
#define __FLT_MIN__ 1.17549435e-38F
#define __FLT_EPSILON__ 1.19209290e-7F
#define __DBL_MAX__ 1.7976931348623157e+308
#define __DBL_MIN__ 2.2250738585072014e-308
#define __DBL_EPSILON__ 2.2204460492503131e-16

/* The generated build files optimise. */
#define __OPTIMIZE__ 1

/* Fixed, so that a conversion does not depend on the clock. */
#define __DATE__ "Jan  1 1970"
#define __TIME__ "00:00:00"
#define __TIMESTAMP__ "Thu Jan  1 00:00:00 1970"

/* These name other compilers and systems. Set here, they give no assumption when tested. */
#ifdef __cplusplus
#undef __STDC_VERSION__
#else
#undef __GNUG__
#endif
#undef c_plusplus
#undef __OBJC__
#undef __ASSEMBLER__
#undef __clang__
#undef __clang_major__
#undef __clang_minor__
#undef __clang_patchlevel__
#undef __llvm__
#undef __has_feature
#undef __has_extension
#undef __has_warning
#undef __INTEL_COMPILER
#undef __INTEL_LLVM_COMPILER
#undef __ICC
#undef __ICL
#undef __ECC
#undef __PGI
#undef __PGIC__
#undef __NVCOMPILER
#undef __IBMC__
#undef __IBMCPP__
#undef __xlc__
#undef __xlC__
#undef __ibmxl__
#undef _CRAY
#undef _CRAYC
#undef __SUNPRO_C
#undef __SUNPRO_CC
#undef __BORLANDC__
#undef __TURBOC__
#undef __WATCOMC__
#undef __MWERKS__
#undef __DECC
#undef __HP_cc
#undef __HP_aCC
#undef __PATHCC__
#undef __FUJITSU
#undef _MSC_VER
#undef _MSC_FULL_VER
#undef _MSVC_LANG
#undef __MINGW32__
#undef __MINGW64__
#undef __CYGWIN__
#undef _WIN32
#undef _WIN64
#undef __WIN32__
#undef __WIN32
#undef _WIN32_WCE
#undef __MSDOS__
#undef __APPLE__
#undef __MACH__
#undef __ANDROID__
#undef __FreeBSD__
#undef __NetBSD__
#undef __OpenBSD__
#undef __DragonFly__
#undef __sun
#undef __sun__
#undef __SVR4
#undef __hpux
#undef _AIX
#undef __sgi
#undef __osf__
#undef __EMSCRIPTEN__
#undef __i386
#undef __i386__
#undef __ia64__
#undef __arm__
#undef __aarch64__
#undef __powerpc__
#undef __powerpc64__
#undef __ppc__
#undef __PPC__
#undef __PPC64__
#undef __sparc
#undef __sparc__
#undef __alpha
#undef __alpha__
#undef __mips__
#undef __s390__
#undef __riscv
#undef __bgq__
#undef __MIC__
#undef _M_IX86
#undef _M_X64
#undef _M_AMD64
#undef _M_ARM64
