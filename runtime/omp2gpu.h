/* What a converted source file calls to keep host and device data current.
 *
 * The runtime knows memory by address: heap blocks through the allocator, which is wrapped at link
 * time, and declared objects through the OMP2GPU_TRACK macros. A call here copies only what is
 * stale, and costs next to nothing for memory that no kernel has used.
 *
 * This file includes no system header, so that it can stand before a program's feature-test macros.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_H
#define OMP2GPU_H

#ifdef __cplusplus
extern "C" {
#endif

/* The host is about to use `count` elements from `first` on. "writes" may leave some of them as
 * they are, and may read them; "overwrites" surely sets them all without reading any. The elements
 * need not exist: only tracked memory that overlaps them is concerned. */
#define omp2gpu_host_reads(first, count) OMP2GPU_HOST_(OMP2GPU_READ, first, count, 1, 0)
#define omp2gpu_host_writes(first, count) OMP2GPU_HOST_(OMP2GPU_WRITE, first, count, 1, 0)
#define omp2gpu_host_overwrites(first, count) OMP2GPU_HOST_(OMP2GPU_OVERWRITE, first, count, 1, 0)

/* The same for `rows` such runs, which start `pitch` elements apart. */
#define omp2gpu_host_reads_2d(first, count, rows, pitch) \
    OMP2GPU_HOST_(OMP2GPU_READ, first, count, rows, pitch)
#define omp2gpu_host_writes_2d(first, count, rows, pitch) \
    OMP2GPU_HOST_(OMP2GPU_WRITE, first, count, rows, pitch)
#define omp2gpu_host_overwrites_2d(first, count, rows, pitch) \
    OMP2GPU_HOST_(OMP2GPU_OVERWRITE, first, count, rows, pitch)

/* The same for `planes` of such rows, which start `plane_pitch` elements apart. */
#define omp2gpu_host_reads_3d(...) OMP2GPU_HOST_BOX_(OMP2GPU_READ, __VA_ARGS__)
#define omp2gpu_host_writes_3d(...) OMP2GPU_HOST_BOX_(OMP2GPU_WRITE, __VA_ARGS__)
#define omp2gpu_host_overwrites_3d(...) OMP2GPU_HOST_BOX_(OMP2GPU_OVERWRITE, __VA_ARGS__)

/* The same for the whole allocation that `pointer` points into, or just past. */
#define omp2gpu_host_reads_all(pointer) OMP2GPU_BLOCK_(OMP2GPU_READ, pointer, 0)
#define omp2gpu_host_writes_all(pointer) OMP2GPU_BLOCK_(OMP2GPU_WRITE, pointer, 0)

/* The same for a declared array or struct, which need not have a complete type here. */
#define omp2gpu_host_reads_object(object) omp2gpu_host_reads_all((const char *)&(object) + 1)
#define omp2gpu_host_writes_object(object) omp2gpu_host_writes_all((const char *)&(object) + 1)

/* The same for a pointer that may have been moved below its allocation, as 1-based vectors are.
 * Unless it lies at the start of a block or in the gap just below, everything is concerned. */
#define omp2gpu_host_reads_near(pointer) OMP2GPU_BLOCK_(OMP2GPU_READ, pointer, 1)
#define omp2gpu_host_writes_near(pointer) OMP2GPU_BLOCK_(OMP2GPU_WRITE, pointer, 1)

/* The same for all memory. */
#define omp2gpu_host_reads_anything() omp2gpu_host_everything(OMP2GPU_READ, OMP2GPU_HERE_)
#define omp2gpu_host_writes_anything() omp2gpu_host_everything(OMP2GPU_WRITE, OMP2GPU_HERE_)

/* The same for the allocations of all pointers that a library holds, as FFTW's plans do. */
#define omp2gpu_host_writes_held() OMP2GPU_IF_NEEDED_(OMP2GPU_WRITE, omp2gpu_host_held(OMP2GPU_HERE_))

/* The pointer that is given, which a library holds from now on. */
#define OMP2GPU_HOLD(...)                                                \
    __extension__({                                                      \
        __typeof__(1 ? (__VA_ARGS__) : 0) omp2gpu_held_ = (__VA_ARGS__); \
        omp2gpu_note_held(omp2gpu_held_);                                \
        omp2gpu_held_;                                                   \
    })

/* The ranges that follow are right only if `fact` holds, for otherwise an integer wraps around. */
#define omp2gpu_host_assumes(fact) ((fact) ? (void)0 : omp2gpu_host_writes_anything())

/* Code that omp2gpu has not seen is about to run. It may use any memory, and may call back. */
#define omp2gpu_call_unseen() omp2gpu_leave_for_unseen(OMP2GPU_HERE_)

/* Follows the declaration of a variable whose destructor or cleanup function is such code. */
#define OMP2GPU_UNSEEN_AT_END_OF(variable) \
    const char *omp2gpu_ends_##variable __attribute__((cleanup(omp2gpu_leave_scope), unused)) = __FILE__

/* Stands first in a function after whose return such code may run. */
#define OMP2GPU_UNSEEN_AT_RETURN OMP2GPU_UNSEEN_AT_END_OF(its_function)

/* The stream that is given, which such code may have opened on memory. */
#define OMP2GPU_STREAM(...)                                             \
    __extension__({                                                     \
        __typeof__(&*(__VA_ARGS__)) omp2gpu_stream_ = (__VA_ARGS__); \
        omp2gpu_use_stream(omp2gpu_stream_, OMP2GPU_HERE_);             \
        omp2gpu_stream_;                                                \
    })

/* Brings all data back as the program exits, for the functions that run after the driver's end. */
void omp2gpu_close_at_exit(void);

/* That code has returned, so the entry points that are called next need not hand data back. */
void omp2gpu_resume(void);

/* Stands first in the function of a thread that the program starts. Until the thread ends, no other
 * launches a loop on an allocation that it has announced; or with `claims_everything`, on any. */
void omp2gpu_thread_begins(int claims_everything);

/* Stands first in `main` if there are such threads. */
void omp2gpu_expect_threads(void);

/* Stands first in a function that unseen code may call: when it returns there, all data is back. */
#define OMP2GPU_ENTRY_POINT \
    int omp2gpu_entry_ __attribute__((cleanup(omp2gpu_leave), unused)) = omp2gpu_enter()

/* The value of `call`, which may launch kernels, with `after` evaluated once it has returned. */
#define OMP2GPU_THEN(call, after) \
    __extension__({ __typeof__(call) omp2gpu_value_ = (call); after; omp2gpu_value_; })

/* The place that is given, announced as soon as its address is known. */
#define OMP2GPU_READING(...) OMP2GPU_PLACE_(OMP2GPU_READ, __VA_ARGS__)
#define OMP2GPU_WRITING(...) OMP2GPU_PLACE_(OMP2GPU_WRITE, __VA_ARGS__)

/* The pointer that is given, with its allocation announced. */
#define OMP2GPU_READING_ALL(...) OMP2GPU_POINTER_(OMP2GPU_READ, __VA_ARGS__)
#define OMP2GPU_WRITING_ALL(...) OMP2GPU_POINTER_(OMP2GPU_WRITE, __VA_ARGS__)

/* The C library's functions, which announce just the bytes that they use. */
#define omp2gpu_host_memset(...) omp2gpu_set_bytes(__VA_ARGS__, 0, OMP2GPU_HERE_)
#define omp2gpu_host_memcpy(...) omp2gpu_copy_bytes(__VA_ARGS__, 0, OMP2GPU_HERE_)
#define omp2gpu_host_memmove omp2gpu_host_memcpy

/* The same on the side that has the data. As after a kernel, earlier calls then no longer hold. */
#define omp2gpu_memset(...) omp2gpu_set_bytes(__VA_ARGS__, 1, OMP2GPU_HERE_)
#define omp2gpu_memcpy(...) omp2gpu_copy_bytes(__VA_ARGS__, 1, OMP2GPU_HERE_)
#define omp2gpu_memmove omp2gpu_memcpy

/* For OpenMP offload. The launcher of a loop that stays under a directive says where it is to run:
 * on one thread of the host, on all of them, or on the device, which then has its data. The
 * directive follows that by OMP2GPU_RUNS_AT, and omp2gpu_end_target comes after the loop. */
enum { OMP2GPU_IN_ORDER, OMP2GPU_ON_HOST, OMP2GPU_ON_DEVICE };
#define OMP2GPU_RUNS_AT(place) \
    if(target: place == OMP2GPU_ON_DEVICE) if(parallel: place != OMP2GPU_IN_ORDER) \
    device(place == OMP2GPU_ON_DEVICE ? omp2gpu_target_device() : 0)
int omp2gpu_target_device(void);
void omp2gpu_end_target(int place);

/* For a time loop whose scalars stay on the device. omp2gpu_runs_ahead stands before a test that a kernel
 * has been given. It returns 1 if the host may go on as if the loop did, and saves `count` variables.
 * Otherwise all variables are current, and as they were at the test that has ended the loop, if any has. */
int omp2gpu_runs_ahead(int count, ...);
#define OMP2GPU_SAVED(variable) (void *)&(variable), sizeof(variable)

/* Waits for the device. Returns 0 with all variables current, or 1 if an earlier test has ended the
 * loop. The host must then do nothing that shows until omp2gpu_runs_ahead sets it back. */
int omp2gpu_overran(void);

/* Waits for running kernels and for the device's start-up, so that a clock tells the truth. */
void omp2gpu_wait(void);

/* The first word of the part at `offset` in objects of a C++ class, or -1 if that is in doubt. */
long omp2gpu_vtable(const void *type_info, long offset);

/* fread, which tells the runtime what it overwrote instead of fetching the old contents. */
__SIZE_TYPE__ omp2gpu_fread(void *into, __SIZE_TYPE__ size, __SIZE_TYPE__ count, void *stream);

/* Declares an automatic array or large struct, until its scope ends. Its data may stay on the
 * device between kernels, so the host announces its own accesses with the calls above. */
#define OMP2GPU_TRACK_LOCAL(object) OMP2GPU_SCOPED_(object, 1)
/* Declares only the size of a small automatic object. It is current on the host between kernels. */
#define OMP2GPU_KNOW_LOCAL(object) OMP2GPU_SCOPED_(object, 0)
/* The same two for objects with static storage, as statements. Repeating one is cheap. */
#define OMP2GPU_TRACK_STATIC(object) omp2gpu_track(&(object), sizeof *&(object), 1, #object)
#define OMP2GPU_KNOW_STATIC(object) omp2gpu_track(&(object), sizeof *&(object), 0, #object)
/* Heads a function that runs before main, to declare a file's globals. */
#define OMP2GPU_AT_START(name) __attribute__((constructor(101))) static void name(void)

/* Stops the build when something that the kernels rely on has changed. */
#define OMP2GPU_RELIES_ON(fact) \
    OMP2GPU_ASSERT_(fact, "the kernels were generated for " #fact "; run omp2gpu convert again")

#define OMP2GPU_RELIES_ON_MPI_HANDLES(bytes)                                          \
    OMP2GPU_ASSERT_(sizeof(MPI_Comm) == bytes,                                        \
                    "structs were laid out for another MPI; run omp2gpu convert again, " \
                    "with -DMPICH for MPICH and its kin, and without it for Open MPI")

/* Whether a constant has the size, sign and kind of an arithmetic type. */
#define OMP2GPU_IS_LIKE(value, type)                                           \
    (sizeof(value) == sizeof(type) && (0 * (value) + 1) / 2 == (type)1 / 2 && \
     (0 * (value) - 1 > 0) == ((type)-1 > 0))
/* Whether a macro expands to this text. */
#define OMP2GPU_IS_SPELLED(macro, text) (__builtin_strcmp(OMP2GPU_TEXT_(macro), text) == 0)

/* Arithmetic for ranges, which are also worked out for code that then never runs. */
static __inline__ long omp2gpu_min(long a, long b) { return a < b ? a : b; }
static __inline__ long omp2gpu_max(long a, long b) { return a > b ? a : b; }
static __inline__ long omp2gpu_div(long a, long b) { return b ? a / b : 0; }
static __inline__ long omp2gpu_rem(long a, long b) { return b ? a % b : 0; }

/* The rest serves the macros above. */

/* Keeps gcc from warning that this argument points to memory that has not been set yet. */
#if __GNUC__ >= 11 && !defined(__clang__) && !defined(__NVCOMPILER) && !defined(__INTEL_COMPILER)
#define OMP2GPU_ADDRESS(position) __attribute__((__access__(__none__, position)))
#else
#define OMP2GPU_ADDRESS(position)
#endif

enum omp2gpu_access { OMP2GPU_READ = 1, OMP2GPU_OVERWRITE = 2, OMP2GPU_WRITE = 3 };

void omp2gpu_host_range(enum omp2gpu_access access, const volatile void *first, long bytes,
                        long rows, long pitch_bytes, const char *file, int line) OMP2GPU_ADDRESS(2);
void omp2gpu_host_box(enum omp2gpu_access access, const volatile void *first, long bytes, long rows,
                      long pitch_bytes, long planes, long plane_pitch_bytes, const char *file,
                      int line) OMP2GPU_ADDRESS(2);
void omp2gpu_host_block(enum omp2gpu_access access, const volatile void *pointer, int shifted,
                        const char *file, int line) OMP2GPU_ADDRESS(2);
void omp2gpu_host_everything(enum omp2gpu_access access, const char *file, int line);
void omp2gpu_note_held(const volatile void *pointer) OMP2GPU_ADDRESS(1);
void omp2gpu_host_held(const char *file, int line);
void *omp2gpu_set_bytes(void *to, int value, __SIZE_TYPE__ bytes, int may_launch, const char *file,
                        int line);
void *omp2gpu_copy_bytes(void *to, const void *from, __SIZE_TYPE__ bytes, int may_launch,
                         const char *file, int line);
void omp2gpu_leave_for_unseen(const char *file, int line);
void omp2gpu_leave_scope(const char **file);
void omp2gpu_use_stream(void *stream, const char *file, int line);
int omp2gpu_enter(void);
void omp2gpu_leave(int *entered);
void *omp2gpu_track(const volatile void *object, __SIZE_TYPE__ bytes, int resident,
                    const char *name) OMP2GPU_ADDRESS(1);
void *omp2gpu_track_scoped(const volatile void *object, __SIZE_TYPE__ bytes, int resident,
                           const char *name) OMP2GPU_ADDRESS(1);
void omp2gpu_untrack(void **object);

/* Defines a symbol that tells the runtime something by being there. */
#define OMP2GPU_SIGN_(name)                                                    \
    extern __attribute__((weak, visibility("default"))) const char name; \
    __attribute__((used)) const char name = 1

/* Stands in the file of `main`. Kernels that rely on having seen all their callers ask for it. */
#define OMP2GPU_HAS_MAIN OMP2GPU_SIGN_(omp2gpu_has_main)

/* Such flags make the host flush denormal numbers, which then keeps no loop on the CPU. */
#if defined __FAST_MATH__ || defined __ASSOCIATIVE_MATH__
#define OMP2GPU_RELAXED_FP_
OMP2GPU_SIGN_(omp2gpu_relaxed_fp);
#endif

#define OMP2GPU_TEXT_(...) #__VA_ARGS__
#define OMP2GPU_HERE_ __FILE__, __LINE__
/* The kinds of access that need a call. Others cost one load: all while the device holds nothing
 * current, and reads while the host lacks nothing. */
extern int omp2gpu_needs_calls;
#define OMP2GPU_IF_NEEDED_(access, call) \
    (__atomic_load_n(&omp2gpu_needs_calls, __ATOMIC_ACQUIRE) & (access) ? call : (void)0)

/* Otherwise each thread notes for each line the bytes that need nothing more done.
 * That stays true until a launch changes the epoch. */
#define OMP2GPU_LINES_ 64
struct omp2gpu_ready_bytes {
    unsigned long epoch;
    long low, high;
};
extern unsigned long omp2gpu_epoch;
extern __thread struct omp2gpu_ready_bytes omp2gpu_ready[2][OMP2GPU_LINES_];

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Warray-bounds"
OMP2GPU_ADDRESS(2)
static __inline__ void omp2gpu_host_rows(enum omp2gpu_access access, const volatile void *first,
                                         long bytes, long rows, long pitch, const char *file, int line) {
    const struct omp2gpu_ready_bytes *ready = &omp2gpu_ready[access != OMP2GPU_READ][line % OMP2GPU_LINES_];
    int is_ready = rows == 1 && ready->epoch == __atomic_load_n(&omp2gpu_epoch, __ATOMIC_ACQUIRE) &&
                   (long)first >= ready->low && (long)first <= ready->high &&
                   bytes <= ready->high - (long)first;
    if (__builtin_expect(!is_ready, 0)) {
        omp2gpu_host_range(access, first, bytes, rows, pitch, file, line);
    }
}
#pragma GCC diagnostic pop

#define OMP2GPU_HOST_(access, first, count, rows, pitch)                                   \
    OMP2GPU_IF_NEEDED_(access, omp2gpu_host_rows(access, first, OMP2GPU_BYTES_(first, count), \
                                                 rows, OMP2GPU_BYTES_(first, pitch), OMP2GPU_HERE_))
#define OMP2GPU_HOST_BOX_(access, first, count, rows, pitch, planes, plane_pitch)                 \
    OMP2GPU_IF_NEEDED_(access, omp2gpu_host_box(access, first, OMP2GPU_BYTES_(first, count), rows, \
                                                OMP2GPU_BYTES_(first, pitch), planes,              \
                                                OMP2GPU_BYTES_(first, plane_pitch), OMP2GPU_HERE_))
#define OMP2GPU_BYTES_(first, count) ((long)(count) * (long)sizeof *(first))
#define OMP2GPU_BLOCK_(access, pointer, shifted) \
    OMP2GPU_IF_NEEDED_(access, omp2gpu_host_block(access, pointer, shifted, OMP2GPU_HERE_))
#define OMP2GPU_POINTER_(access, ...)                                            \
    __extension__({                                                              \
        __typeof__(1 ? (__VA_ARGS__) : 0) omp2gpu_pointer_ = (__VA_ARGS__); \
        OMP2GPU_BLOCK_(access, omp2gpu_pointer_, 0);                             \
        omp2gpu_pointer_;                                                        \
    })
#define OMP2GPU_PLACE_(access, ...)                                 \
    (*__extension__({                                               \
        __typeof__(&(__VA_ARGS__)) omp2gpu_place_ =                 \
            (__typeof__(&(__VA_ARGS__)))&(__VA_ARGS__);             \
        OMP2GPU_HOST_(access, omp2gpu_place_, 1, 1, 0);             \
        omp2gpu_place_;                                             \
    }))
#define OMP2GPU_SCOPED_(object, resident)                                                \
    void *omp2gpu_tracks_##object __attribute__((cleanup(omp2gpu_untrack), unused)) = \
        omp2gpu_track_scoped(&(object), sizeof *&(object), resident, #object)

/* A record of what a kernel has left for the host holds its iteration's number, its call's number, and
 * the call's arguments. */
typedef union {
    long integer;
    double real;
} omp2gpu_word;

/* The records of this thread's last launch in the order of their iterations, and then null. */
const omp2gpu_word *omp2gpu_next_record(void);

/* Gives each thread of the team the records whose first argument is its number. All must call it. */
void omp2gpu_deal_records(void);

/* An object of the given type that no constructor has made, and a value for a member of it. */
#ifdef __cplusplus
#define OMP2GPU_BLANK(name, ...)                                                                      \
    char omp2gpu_bytes_of_##name[sizeof(__VA_ARGS__)] __attribute__((aligned(__alignof__(__VA_ARGS__)))) = {0}; \
    void *omp2gpu_place_of_##name = omp2gpu_bytes_of_##name;                                          \
    __VA_ARGS__ &name = *static_cast<__VA_ARGS__ *>(omp2gpu_place_of_##name)
#else
#define OMP2GPU_BLANK(name, ...)           \
    __VA_ARGS__ name;                      \
    void *omp2gpu_place_of_##name = &name; \
    __builtin_memset(omp2gpu_place_of_##name, 0, sizeof name)
#endif
#define OMP2GPU_SET_AT(name, offset, value)                                                          \
    do {                                                                                             \
        __typeof__(value) omp2gpu_value = value;                                                     \
        __builtin_memcpy((char *)omp2gpu_place_of_##name + offset, &omp2gpu_value, sizeof omp2gpu_value); \
    } while (0)

#ifdef __cplusplus
#define OMP2GPU_ASSERT_ static_assert
#define OMP2GPU_LINKAGE extern "C"
}
#if __cplusplus >= 201103L
#include "omp2gpu_instance.h"
#endif
#else
#define OMP2GPU_ASSERT_ __extension__ _Static_assert
#define OMP2GPU_LINKAGE
/* A call may have to stand before a declaration, which compilers allow in C89 too. */
#pragma GCC diagnostic ignored "-Wdeclaration-after-statement"
#endif

#endif
