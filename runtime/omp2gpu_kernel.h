/* What generated kernels share: loops over the grid, reductions and atomics.
 *
 * It is written once for all targets, in terms of the `primitives.h` of each, which comes first:
 *
 *   THREAD_X, THREADS_X    a thread's place along x in the whole grid, and their number; also Y, Z
 *   THREAD_IN_BLOCK        its place in its block (OpenCL's work-group), which has BLOCK_THREADS
 *   BLOCK_ID, BLOCK_COUNT  the block's place in the grid, and their number
 *   MAX_BLOCK              the most threads that a block may have
 *   BARRIER()              waits for the block, and orders its accesses to shared memory
 *   GLOBAL_BARRIER()       the same, also for global memory
 *   FENCE()                orders this thread's accesses as the whole device sees them
 *
 * SPDX-License-Identifier: 0BSD
 */

/* `(long)x`. NVIDIA's compilers are not told where it comes from, since they would narrow some sums
 * of such values back to 32 bits. */
OMP2GPU_FUNCTION long OMP2GPU_LONG(long x)
{
#if defined(__CUDA_ARCH__) || defined(OMP2GPU_VENDOR_NVIDIA)
    __asm__("" : "+l"(x));
#endif
    return x;
}

/* `1.0f / sqrtf(x)`, to the last bit. These are the steps that NVIDIA's compiler takes for cards from
 * Turing to Blackwell, but with one test of the range in the place of two. */
#if (__CUDA_ARCH__ >= 750 && __CUDA_ARCH__ < 1300) || (OMP2GPU_NVIDIA_ARCH >= 750 && OMP2GPU_NVIDIA_ARCH < 1300)
OMP2GPU_FUNCTION float ONE_OVER_SQRTF(float x)
{
    float inverse;
    __asm__("{ .reg .f32 guess, root, half, error;\n"
            "rsqrt.approx.ftz.f32 guess, %1; mul.rn.f32 root, %1, guess; mul.rn.f32 half, guess, 0.5;\n"
            "neg.f32 error, root; fma.rn.f32 error, error, root, %1; fma.rn.f32 root, error, half, root;\n"
            "rcp.approx.ftz.f32 guess, root;\n"
            "neg.f32 error, root; fma.rn.f32 error, error, guess, 1.0; fma.rn.f32 %0, guess, error, guess; }"
            : "=f"(inverse)
            : "f"(x));
    /* From 2^-101 to the largest float. */
    if (FLOAT_TO_BITS(x) - 0x0d000000u > 0x727fffffu)
        inverse = 1.0f / sqrt(x);
    return inverse;
}
#else
#define ONE_OVER_SQRTF(x) (1.0f / (float)sqrt((float)(x)))
#endif

/* `at % n`, without a division where `at` has gone round at most once. */
OMP2GPU_FUNCTION int WRAP_AROUND(int at, int n)
{
    int back = at < n ? at : (int)((unsigned)at - (unsigned)n);
    return back >= 0 && back < n ? back : at % n;
}

/* ---- Loops ---- */

#define THREAD_ID (((long)THREAD_Z * THREADS_Y + THREAD_Y) * THREADS_X + THREAD_X)

/* `at + by`, which stops at the largest int where it would overflow. `by` is below 2^30. */
OMP2GPU_FUNCTION int ADVANCE(int at, int by)
{
    return (at < 0x7fffffff - by ? at : 0x7fffffff - by) + by;
}

/* The same, but cheaper where `first` is a constant. */
OMP2GPU_FUNCTION int omp2gpu_first_of_thread(int first, int thread)
{
    return first < 0x40000000 ? first + thread : ADVANCE(first, thread);
}

/* Numbers the threads anew for a loop that starts at `first`, so that each warp begins at a multiple of
 * 32 and fills whole lines of memory. The first few threads go to the end. */
OMP2GPU_FUNCTION int omp2gpu_aligned_thread(int first, int thread, int threads)
{
    int shift = threads > 32 ? first & 31 : 0;
    return shift > 0 && thread < shift ? thread - shift + threads : thread - shift;
}

OMP2GPU_FUNCTION int omp2gpu_aligned_first(int first, int thread, int threads)
{
    return omp2gpu_first_of_thread(first, omp2gpu_aligned_thread(first, thread, threads));
}

#define ALIGNED_THREAD_X(first) omp2gpu_aligned_thread(first, THREAD_X, THREADS_X)

/* `for (int i = first; i < end; i++)`, shared by the threads along one axis of the grid. Each
 * strides over the iterations, so any grid gives the same result. */
#define OMP2GPU_FOR_X(i, first, end) OMP2GPU_FOR_(i, omp2gpu_aligned_first(first, THREAD_X, THREADS_X), end, THREADS_X)
#define OMP2GPU_FOR_Y(i, first, end) OMP2GPU_FOR_(i, omp2gpu_first_of_thread(first, THREAD_Y), end, THREADS_Y)
#define OMP2GPU_FOR_Z(i, first, end) OMP2GPU_FOR_(i, omp2gpu_first_of_thread(first, THREAD_Z), end, THREADS_Z)
#define OMP2GPU_FOR_(i, start, end, threads) for (int i = start; i < (end); i = ADVANCE(i, threads))

/* ---- Warps ----
 *
 * A target whose warps can vote and shuffle defines these too. All lanes must reach them together.
 * Elsewhere each thread is a warp of its own. */

#ifndef WARP_LANES
#define WARP_LANES 1
/* BLOCK_THREADS, in a kernel that is always given MAX_BLOCK threads on a GPU. */
#define FULL_BLOCK_THREADS BLOCK_THREADS
/* A bit for each lane, which is set if its test holds. */
#define WARP_VOTE(test) ((test) ? 1u : 0u)
/* The bits of the lane whose number differs from this one's in the bits of `distance`. */
#define WARP_SHUFFLE_XOR_32(bits, distance) (bits)
#define WARP_SHUFFLE_XOR_64 WARP_SHUFFLE_XOR_32
#endif

#ifndef COUNT_BITS
#define COUNT_BITS(bits) __builtin_popcount(bits)
#endif

#define SET_SHARED_BIT(words, place) (void)OMP2GPU_FETCH_INT32_(bit_or, &(words)[(place) / 32], 1u << (place) % 32)

/* Keeps a compiler from holding a whole table in registers throughout a loop. */
#ifndef RELOAD_MEMORY
#define RELOAD_MEMORY() ((void)0)
#endif

/* Says that a pointer is a multiple of 16, so that one load can bring several adjacent elements. */
#ifndef OMP2GPU_ASSUME_ALIGNED
#define OMP2GPU_ASSUME_ALIGNED(pointer) (void)0
#endif

/* Asks for every `step`th of `count` elements, which a later iteration will read. It is a hint, so
 * they need not exist. A target that can take it defines OMP2GPU_PREFETCH_(address). */
#ifdef OMP2GPU_PREFETCH_
#define OMP2GPU_PREFETCH(first, count, step)                                  \
    _Pragma("unroll") for (int omp2gpu_at = 0; omp2gpu_at < (count); omp2gpu_at += (step)) \
        OMP2GPU_PREFETCH_((first) + omp2gpu_at)
#else
#define OMP2GPU_PREFETCH(first, count, step) (void)0
#endif

/* ---- Reductions ----
 *
 * A kernel that reduces `s` and `m` ends with
 *
 *     OMP2GPU_REDUCE(finished_blocks, (OMP2GPU_REDUCTION(sum, s, 0), OMP2GPU_REDUCTION(max, m, 0)));
 *
 * Each block combines its threads' values in a tree, and one block does the same for the blocks'
 * values. The order is fixed, so every run gives the same sum. For `s`, the kernel has
 *
 *   s            the thread's own value
 *   s_shared     an array of MAX_BLOCK elements in shared memory
 *   s_partials   a parameter: room for the blocks' values, from omp2gpu_partials
 *   s_before     a parameter: the value before the loop
 *   s_result     a parameter: where the result goes
 *
 * `finished_blocks` points to a counter that is zero between kernels. It is null on a device whose
 * blocks cannot see one another's stores, and a second kernel then runs OMP2GPU_FINISH_REDUCING.
 * All threads must reach these macros, in the kernel's outermost scope. */

#define OMP2GPU_REDUCE(finished_blocks, reductions)     \
    OMP2GPU_REDUCE_TOTALS(finished_blocks, reductions); \
    OMP2GPU_REPORT_TOTALS(finished_blocks)

/* A kernel that goes on with its sums lists them by OMP2GPU_TOTAL, which needs no `s_before` and no
 * `s_result`. Between this macro and the report, one thread of the grid has them in `s` and `m`. */
#define OMP2GPU_REDUCE_TOTALS(finished_blocks, reductions)    \
    OMP2GPU_REDUCE_BLOCK_(reductions);                        \
    if (THREAD_IN_BLOCK == 0)                                 \
        OMP2GPU_STEP_(OMP2GPU_STORE_PARTIAL_, 0, reductions); \
    long omp2gpu_partials = BLOCK_COUNT;                      \
    OMP2GPU_CHOOSE_BLOCK_(omp2gpu_partials, finished_blocks); \
    OMP2GPU_IF_WHOLE_BLOCK(omp2gpu_partials > 0) {            \
        OMP2GPU_FINISH_REDUCING(omp2gpu_partials, reductions); \
    }                                                         \
    (void)0
#define OMP2GPU_HAS_TOTALS (THREAD_IN_BLOCK == 0 && omp2gpu_partials > 0)
#define OMP2GPU_REPORT_TOTALS(finished_blocks) OMP2GPU_REPORT(omp2gpu_partials, finished_blocks)

/* Tells a waiting host that the results are stored. It ends every kernel that counts its blocks. */
#define OMP2GPU_REPORT(count, finished_blocks) \
    if (THREAD_IN_BLOCK == 0 && count > 0)     \
    OMP2GPU_REPORT_TO(finished_blocks)

/* A target may define these: a fence that only releases and acquires, the report itself, leave to
 * start the next kernel, and a branch round barriers that have nothing to do. */
#ifndef OMP2GPU_HANDOVER_FENCE
#define OMP2GPU_HANDOVER_FENCE FENCE
#endif
#ifndef OMP2GPU_REPORT_TO
#define OMP2GPU_REPORT_TO(finished_blocks) (void)0
#endif
#ifndef OMP2GPU_ADMIT_NEXT_KERNEL
#define OMP2GPU_ADMIT_NEXT_KERNEL() (void)0
#endif
#ifndef OMP2GPU_IF_WHOLE_BLOCK
#define OMP2GPU_IF_WHOLE_BLOCK(test)
#endif

/* Combines the values of `count` blocks, and stores the results unless there are none. */
#define OMP2GPU_FINISH_REDUCING(count, reductions) \
    OMP2GPU_ADD_PARTIALS_(count, reductions);      \
    OMP2GPU_REDUCE_BLOCK_(reductions);             \
    if (THREAD_IN_BLOCK == 0 && count > 0)         \
    OMP2GPU_STEP_(OMP2GPU_STORE_RESULT_, 0, reductions)

/* Counts this block as finished. `count`, the number of blocks, stays so only in the last one. The
 * others go on with nothing to do, because some compilers mishandle a barrier under a condition. */
#ifndef OMP2GPU_ZERO_UNLESS_LAST_BLOCK
#define OMP2GPU_ZERO_UNLESS_LAST_BLOCK(count, finished_blocks)                          \
    OMP2GPU_SHARED int omp2gpu_is_last[1];                                              \
    if (THREAD_IN_BLOCK == 0) {                                                         \
        OMP2GPU_HANDOVER_FENCE();                                                       \
        omp2gpu_is_last[0] =                                                            \
            finished_blocks && OMP2GPU_FETCH_INT32_(add, finished_blocks, 1) + 1 == count; \
        if (omp2gpu_is_last[0]) {                                                       \
            *finished_blocks = 0;                                                       \
            OMP2GPU_HANDOVER_FENCE();                                                   \
        }                                                                               \
    }                                                                                   \
    BARRIER();                                                                          \
    OMP2GPU_ADMIT_NEXT_KERNEL();                                                        \
    count *= omp2gpu_is_last[0]
#endif

/* OMP2GPU_REDUCE_BLOCK_ leaves the block's value with its first thread. A block has a power of two of
 * threads. OMP2GPU_CHOOSE_BLOCK_ leaves `count` only in the block that is to add all partials. */
#ifndef OMP2GPU_WARP_BARRIER

#define OMP2GPU_REDUCE_BLOCK_(reductions)                                                    \
    OMP2GPU_STEP_(OMP2GPU_SHARE_, THREAD_IN_BLOCK, reductions);                              \
    for (int omp2gpu_width = BLOCK_THREADS / 2; omp2gpu_width > 0; omp2gpu_width /= 2) {     \
        BARRIER();                                                                           \
        if (THREAD_IN_BLOCK < omp2gpu_width) {                                               \
            OMP2GPU_STEP_(OMP2GPU_ADD_SHARED_, THREAD_IN_BLOCK + omp2gpu_width, reductions); \
            OMP2GPU_STEP_(OMP2GPU_SHARE_, THREAD_IN_BLOCK, reductions);                      \
        }                                                                                    \
    }                                                                                        \
    (void)0

#define OMP2GPU_CHOOSE_BLOCK_ OMP2GPU_ZERO_UNLESS_LAST_BLOCK
#define OMP2GPU_ADD_PARTIALS_(count, reductions)                                               \
    OMP2GPU_STEP_(OMP2GPU_RESTART_, 0, reductions);                                            \
    for (long omp2gpu_next = THREAD_IN_BLOCK; omp2gpu_next < count; omp2gpu_next += BLOCK_THREADS) \
    OMP2GPU_STEP_(OMP2GPU_ADD_PARTIAL_, omp2gpu_next, reductions)
#define OMP2GPU_STORE_PARTIAL_OF_(s, partials) (void)(partials[BLOCK_ID] = s)
#define OMP2GPU_ADD_PARTIAL_OF_(by, s, partials) (void)by(s, partials[omp2gpu_at])
#define OMP2GPU_CLEAR_PARTIAL_OF_(partials) (void)0

#else
/* The whole device waits for a kernel's last steps, so NVIDIA's GPUs take fewer. All warps but the
 * first are done after one barrier. And a partial needs no fence and no count of blocks: each half of
 * it shares a word with a mark, for which the grid's last block waits. That block clears the marks. */

#define OMP2GPU_REDUCE_BLOCK_(reductions)                                                            \
    OMP2GPU_STEP_(OMP2GPU_SHARE_, THREAD_IN_BLOCK, reductions);                                      \
    BARRIER();                                                                                       \
    if (THREAD_IN_BLOCK < WARP_LANES) {                                                              \
        _Pragma("unroll") for (int omp2gpu_warp = 1; omp2gpu_warp < MAX_BLOCK / WARP_LANES; omp2gpu_warp++) \
            if (omp2gpu_warp * WARP_LANES < BLOCK_THREADS)                                           \
                OMP2GPU_STEP_(OMP2GPU_ADD_SHARED_, THREAD_IN_BLOCK + omp2gpu_warp * WARP_LANES, reductions); \
        _Pragma("unroll") for (int omp2gpu_width = WARP_LANES / 2; omp2gpu_width > 0; omp2gpu_width /= 2) { \
            if (THREAD_IN_BLOCK / omp2gpu_width == 1)                                                \
                OMP2GPU_STEP_(OMP2GPU_SHARE_, THREAD_IN_BLOCK, reductions);                          \
            OMP2GPU_WARP_BARRIER();                                                                  \
            if (THREAD_IN_BLOCK < omp2gpu_width && omp2gpu_width < BLOCK_THREADS)                    \
                OMP2GPU_STEP_(OMP2GPU_ADD_SHARED_, THREAD_IN_BLOCK + omp2gpu_width, reductions);     \
        }                                                                                            \
    }                                                                                                \
    (void)0

#define OMP2GPU_CHOOSE_BLOCK_(count, finished_blocks) \
    OMP2GPU_ADMIT_NEXT_KERNEL();                      \
    count *= finished_blocks && BLOCK_ID == count - 1

/* A thread has several loads under way. One beyond the last partial has the index -1. */
#define OMP2GPU_ADD_PARTIALS_(count, reductions)                                                     \
    for (int omp2gpu_marks = 0; !omp2gpu_marks;) {                                                   \
        omp2gpu_marks = 1;                                                                           \
        OMP2GPU_STEP_(OMP2GPU_RESTART_, 0, reductions);                                              \
        for (int omp2gpu_first = THREAD_IN_BLOCK; omp2gpu_first < count; omp2gpu_first += 5 * BLOCK_THREADS) \
            _Pragma("unroll") for (int omp2gpu_load = 0; omp2gpu_load < 5; omp2gpu_load++) {         \
                const int omp2gpu_step = OMP2GPU_ADD_PARTIAL_;                                       \
                const int omp2gpu_next = omp2gpu_first + omp2gpu_load * BLOCK_THREADS;               \
                const int omp2gpu_at = omp2gpu_next < count ? omp2gpu_next : -1;                     \
                reductions;                                                                          \
            }                                                                                        \
    }                                                                                                \
    for (int omp2gpu_next = THREAD_IN_BLOCK; omp2gpu_next < count; omp2gpu_next += BLOCK_THREADS)    \
        OMP2GPU_STEP_(OMP2GPU_CLEAR_PARTIAL_, omp2gpu_next, reductions);                             \
    BARRIER()

OMP2GPU_FUNCTION void omp2gpu_post(unsigned long partials, long at, unsigned long bits, unsigned long mark)
{
    __asm__ volatile("st.volatile.global.v2.u64 [%0], {%1, %2};" ::"l"(partials + 16 * at),
                     "l"(mark << 32 | (unsigned)bits), "l"(mark << 32 | bits >> 32));
}

OMP2GPU_FUNCTION unsigned long omp2gpu_posted(unsigned long partials, int at, int *marks)
{
    unsigned long low, high;
    __asm__ volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];"
                     : "=l"(low), "=l"(high)
                     : "l"(partials + 16L * (at < 0 ? 0 : at)));
    *marks &= at < 0 ? 1 : (int)((low & high) >> 32);
    return high << 32 | (unsigned)low;
}

#define OMP2GPU_STORE_PARTIAL_OF_(s, partials)                           \
    (void)({                                                             \
        unsigned long omp2gpu_bits = 0;                                  \
        __builtin_memcpy(&omp2gpu_bits, &s, sizeof s);                   \
        omp2gpu_post((unsigned long)partials, BLOCK_ID, omp2gpu_bits, 1); \
    })
#define OMP2GPU_ADD_PARTIAL_OF_(by, s, partials)                                                         \
    (void)({                                                                                             \
        unsigned long omp2gpu_bits = omp2gpu_posted((unsigned long)partials, omp2gpu_at, &omp2gpu_marks); \
        __typeof__(s) omp2gpu_value;                                                                     \
        __builtin_memcpy(&omp2gpu_value, &omp2gpu_bits, sizeof s);                                       \
        omp2gpu_at < 0 ? (void)0 : (void)by(s, omp2gpu_value);                                           \
    })
#define OMP2GPU_CLEAR_PARTIAL_OF_(partials) omp2gpu_post((unsigned long)partials, omp2gpu_at, 0, 0)
#endif

/* All variables take each step together, so that they share its barriers. A reduction is an
 * expression that does whichever step is current, and the compiler drops the others. */
enum {
    OMP2GPU_SHARE_,
    OMP2GPU_ADD_SHARED_,
    OMP2GPU_STORE_PARTIAL_,
    OMP2GPU_RESTART_,
    OMP2GPU_ADD_PARTIAL_,
    OMP2GPU_CLEAR_PARTIAL_,
    OMP2GPU_STORE_RESULT_
};
#define OMP2GPU_STEP_(step, index, reductions) \
    do {                                       \
        const int omp2gpu_step = step;         \
        const long omp2gpu_at = index;         \
        __attribute__((unused)) int omp2gpu_marks; \
        reductions;                            \
    } while (0)
#define OMP2GPU_REDUCTION(op, s, identity)                                    \
    OMP2GPU_STEPS_(OMP2GPU_BY_##op, s, s##_shared, s##_partials, identity, \
                   OMP2GPU_STORE_RESULT_OF_(OMP2GPU_BY_##op, s, s##_shared[0], s##_before, s##_result))
#define OMP2GPU_TOTAL(op, s, identity) \
    OMP2GPU_STEPS_(OMP2GPU_BY_##op, s, s##_shared, s##_partials, identity, (void)0)
#define OMP2GPU_STEPS_(by, s, shared, partials, identity, last_step)                    \
    (omp2gpu_step == OMP2GPU_SHARE_           ? (void)(shared[omp2gpu_at] = s)          \
     : omp2gpu_step == OMP2GPU_ADD_SHARED_    ? (void)by(s, shared[omp2gpu_at])         \
     : omp2gpu_step == OMP2GPU_STORE_PARTIAL_ ? OMP2GPU_STORE_PARTIAL_OF_(s, partials)  \
     : omp2gpu_step == OMP2GPU_RESTART_       ? (void)(s = identity)                    \
     : omp2gpu_step == OMP2GPU_ADD_PARTIAL_   ? OMP2GPU_ADD_PARTIAL_OF_(by, s, partials) \
     : omp2gpu_step == OMP2GPU_CLEAR_PARTIAL_ ? OMP2GPU_CLEAR_PARTIAL_OF_(partials)     \
                                              : last_step)

/* The value from before the loop comes first, which decides a tie and what becomes of a NaN. */
#define OMP2GPU_STORE_RESULT_OF_(by, s, spare, before, result) \
    (void)(spare = s, s = before, by(s, spare), *result = s)

#define OMP2GPU_BY_sum(s, x) (s += x)
#define OMP2GPU_BY_product(s, x) (s *= x)
#define OMP2GPU_BY_bit_and(s, x) (s &= x)
#define OMP2GPU_BY_bit_or(s, x) (s |= x)
#define OMP2GPU_BY_bit_xor(s, x) (s ^= x)
#define OMP2GPU_BY_all(s, x) (s = s && x)
#define OMP2GPU_BY_any(s, x) (s = s || x)
#define OMP2GPU_BY_min(s, x) OMP2GPU_TAKE_IF_(x < s, s, x)
#define OMP2GPU_BY_max(s, x) OMP2GPU_TAKE_IF_(x > s, s, x)
/* As `s = s < x ? s : x` does, these take the new value unless the old one is better. */
#define OMP2GPU_BY_last_min(s, x) OMP2GPU_TAKE_IF_(!(s < x), s, x)
#define OMP2GPU_BY_last_max(s, x) OMP2GPU_TAKE_IF_(!(s > x), s, x)
/* As fmin and fmax do, these prefer any number to a NaN. */
#define OMP2GPU_BY_fmin(s, x) OMP2GPU_TAKE_IF_(x < s || s != s, s, x)
#define OMP2GPU_BY_fmax(s, x) OMP2GPU_TAKE_IF_(x > s || s != s, s, x)
/* In C++, `test ? x : s` would choose between two addresses, and so take `s` out of its register. */
#define OMP2GPU_TAKE_IF_(test, s, x) (test ? (void)(s = x) : (void)0)

/* ---- Tests of convergence ----
 *
 * The host may launch steps beyond a time loop's last. A word in device memory holds twice the number
 * of tests so far, plus one once a test has ended the loop. The kernel that makes a test stores the new
 * word in another place, since its other blocks may still read the old one. It tells the host only now
 * and then, which takes a microsecond. The pointers are null while the host makes the tests.
 *
 * Compilers for CPUs mishandle barriers after a return, so there the host looks before each launch. */

#ifndef OMP2GPU_SKIPS_KERNELS
#define OMP2GPU_SKIPS_KERNELS 0
#endif

#define OMP2GPU_RETURN_IF_STOPPED(before)               \
    if (OMP2GPU_SKIPS_KERNELS && before && *before & 1) \
    return

#define OMP2GPU_PASS_ON_STOP(before, after)      \
    if (before && *before & 1 && THREAD_ID == 0) \
        *after = *before;                        \
    OMP2GPU_RETURN_IF_STOPPED(before)

#define OMP2GPU_COUNT_TEST(before, after, progress, stops)        \
    if (before) {                                                 \
        int omp2gpu_word = *after = *before + 2 + stops;          \
        if (stops || omp2gpu_word < 128 || omp2gpu_word % 16 == 0) \
            *progress = omp2gpu_word;                             \
    }                                                             \
    (void)0

/* ---- Atomics ---- */

/* Atomic updates of one place take turns, so a thousand blocks that all add their caches to one short
 * array wait long. Each stores its totals instead, and the last of a set of blocks adds those of all.
 * `counters` are zero between kernels, or null on a device whose blocks cannot see one another's stores. */
#ifdef OMP2GPU_CPU /* which has few blocks */
#define OMP2GPU_SET_BLOCKS 3
#else
#define OMP2GPU_SET_BLOCKS 16
#endif
#define OMP2GPU_FIRST_OF_SET (BLOCK_ID / OMP2GPU_SET_BLOCKS * OMP2GPU_SET_BLOCKS)
#define OMP2GPU_MERGES_IN_SETS(counters) \
    (counters && BLOCK_COUNT > 4 * OMP2GPU_SET_BLOCKS && BLOCK_COUNT <= 1024 * OMP2GPU_SET_BLOCKS)

/* Sets `blocks[0]`, in shared memory, to the size of this block's set if it is the last to come, or to zero. */
#define OMP2GPU_ARRIVE_IN_SET(blocks, counters)                                             \
    GLOBAL_BARRIER();                                                                       \
    if (THREAD_IN_BLOCK == 0) {                                                             \
        long omp2gpu_set = BLOCK_ID / OMP2GPU_SET_BLOCKS;                                   \
        int omp2gpu_size = (int)(BLOCK_COUNT - OMP2GPU_FIRST_OF_SET);                       \
        omp2gpu_size = omp2gpu_size < OMP2GPU_SET_BLOCKS ? omp2gpu_size : OMP2GPU_SET_BLOCKS; \
        blocks[0] = 0;                                                                      \
        OMP2GPU_HANDOVER_FENCE();                                                           \
        if (OMP2GPU_MERGES_IN_SETS(counters) &&                                             \
            OMP2GPU_FETCH_INT32_(add, counters + omp2gpu_set, 1) + 1 == omp2gpu_size) {     \
            counters[omp2gpu_set] = 0;                                                      \
            blocks[0] = omp2gpu_size;                                                       \
            OMP2GPU_HANDOVER_FENCE();                                                       \
        }                                                                                   \
    }                                                                                       \
    BARRIER()

#ifndef OMP2GPU_PLACE_PARAMETER_
#define OMP2GPU_PLACE_PARAMETER_
#endif

/* Defines `type name(type *target, type operand)`, which applies `op` and returns the old value.
 * `op` is add, sub, bit_and, bit_or or bit_xor. `kind` is INT32, INT64, FLOAT or DOUBLE, and `space`
 * is global or shared. */
#define OMP2GPU_DEFINE_ATOMIC(name, op, type, kind, space)                                    \
    OMP2GPU_FUNCTION_ON_##space type name(OMP2GPU_PLACE_PARAMETER_ OMP2GPU_IN_##space type *target, \
                                          type operand)                                       \
    {                                                                                         \
        OMP2GPU_APPLY_##op(OMP2GPU_RETURN_##kind##_, OMP2GPU_IN_##space, #space);             \
    }
#define OMP2GPU_APPLY_add(perform, qualifier, space) perform(add, operand, qualifier, space)
#define OMP2GPU_APPLY_sub(perform, qualifier, space) perform(add, -operand, qualifier, space)
#define OMP2GPU_APPLY_bit_and(perform, qualifier, space) perform(bit_and, operand, qualifier, space)
#define OMP2GPU_APPLY_bit_or(perform, qualifier, space) perform(bit_or, operand, qualifier, space)
#define OMP2GPU_APPLY_bit_xor(perform, qualifier, space) perform(bit_xor, operand, qualifier, space)
#define OMP2GPU_RETURN_INT32_(op, x, qualifier, space) return OMP2GPU_FETCH_INT32_(op, target, x)
#define OMP2GPU_RETURN_INT64_(op, x, qualifier, space) return OMP2GPU_FETCH_INT64_(op, target, x)
#define OMP2GPU_RETURN_FLOAT_(op, x, qualifier, space) OMP2GPU_RETURN_FLOAT_SUM_(x, qualifier, space)
#define OMP2GPU_RETURN_DOUBLE_(op, x, qualifier, space) OMP2GPU_RETURN_DOUBLE_SUM_(x, qualifier, space)
