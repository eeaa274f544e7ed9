/* What generated launchers call. They are the same C for every target.
 *
 * A launcher begins a launch, describes the memory that the loop uses, and acquires it. If that
 * fails the memory has been made current on the host, and the launcher returns 0 so that the
 * original loop runs. Otherwise it runs its kernels and ends the launch. Until omp2gpu_acquire,
 * no call fails: a problem is remembered and reported there.
 *
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_LAUNCH_H
#define OMP2GPU_LAUNCH_H

#include <stddef.h>

#include "omp2gpu.h"
#include "omp2gpu_module.h"

/* A loop in the user's source, as a static object of its launcher. */
typedef struct {
    const char *file;
    int line;
    struct omp2gpu_loop_state *state; /* the runtime's */
    /* Data decides how long an iteration takes, so its count of operations is only a guess. */
    int has_unknown_trips;
} omp2gpu_loop;

/* A kernel by name, as a static object of its launcher. */
typedef struct {
    omp2gpu_module *module;
    const char *name;
    void *state; /* the runtime's */
} omp2gpu_kernel;

#define OMP2GPU_KERNEL(name) static omp2gpu_kernel name = {&module, #name, 0}

/* Defines `module`, the kernels of this file, with the fields that are given. */
#define OMP2GPU_MODULE(...)                                                  \
    static omp2gpu_module module;                                            \
    OMP2GPU_AT_START(omp2gpu_register_module) { omp2gpu_register(&module); } \
    static omp2gpu_module module = {__VA_ARGS__}

typedef struct omp2gpu_launch omp2gpu_launch;

/* A pointer that kernels use, a set of pointers that they load, or a device-only buffer. */
typedef struct omp2gpu_array omp2gpu_array;

/* ---- Beginning and ending ---- */

/* `work` estimates the loop's operations, for the choice that OMP2GPU_OFFLOAD=auto makes. */
omp2gpu_launch *omp2gpu_begin(omp2gpu_loop *loop, double work);

/* As `work`: omp2gpu_estimate will give it, once the values that it needs have been read. */
#define OMP2GPU_WORK_FOLLOWS 1e30
void omp2gpu_estimate(omp2gpu_launch *launch, double work);

/* Begins the launch of a loop without a pragma. Even under OMP2GPU_OFFLOAD=always it is acquired
 * only if that saves copies. Declining it is never a fallback. */
omp2gpu_launch *omp2gpu_begin_serial(omp2gpu_loop *loop);

/* Says that one thread is to do the `work` of such a launch, so that it takes time as well. */
void omp2gpu_one_thread(omp2gpu_launch *launch, double work);

/* The same where each of many threads has so much of that work. */
void omp2gpu_partly_parallel(omp2gpu_launch *launch, double work, double work_of_thread);

/* Says that its kernel reads all of its ranges, while the loop may stop before their ends. */
void omp2gpu_looks_ahead(omp2gpu_launch *launch);

/* Ends the launch of a loop without iterations, before any memory is described. Returns 0. */
int omp2gpu_skip(omp2gpu_launch *launch);

/* Ends a launch whose description would be wrong, because an integer may wrap around. All data
 * goes to the host. Returns 0. */
int omp2gpu_may_wrap(omp2gpu_launch *launch);

/* The same, because a flag is set whose branch the kernels lack. */
int omp2gpu_flag_is_set(omp2gpu_launch *launch);

/* For a loop with a `cancel` directive, which its kernels ignore. */
void omp2gpu_decline_if_cancellable(omp2gpu_launch *launch);

/* For a launch that stands for several loops. Unless omp2gpu_may_fuse and its own tests hold, it
 * returns omp2gpu_withdraw, which moves no data and leaves the loops to their own launchers. */
int omp2gpu_may_fuse(omp2gpu_launch *launch, double points);
int omp2gpu_withdraw(omp2gpu_launch *launch);

/* Leaves this run of the loop to the CPU. With a `reason` it counts as a fallback and warns once;
 * with NULL it is the program's own choice, such as a false if() clause. */
void omp2gpu_decline(omp2gpu_launch *launch, const char *reason);

/* Makes all described memory current on the device and returns 1, or else on the host, ends the
 * launch and returns 0. */
int omp2gpu_acquire(omp2gpu_launch *launch);

/* Ends an acquired launch and returns 1. It waits only if something must come back now. It
 * returns 0 if `omp2gpu verify` wants the original loop to run as well. */
int omp2gpu_end(omp2gpu_launch *launch);

/* For OpenMP offload: acquires the memory for a loop that runs under a directive, and returns its
 * place; see omp2gpu.h. Unless its iterations are independent, it runs in order. */
int omp2gpu_begin_target(omp2gpu_launch *launch, omp2gpu_module *module, int is_independent);
int omp2gpu_in_order(void);

/* ---- Describing memory ---- */

/* Reads a loop-invariant value on the host, fetching it first if it is stale. Without
 * OMP2GPU_MUST_ACCESS, the loop may never read it: a null base then gives zero, and an unknown
 * address declines. `offset` counts bytes. */
void omp2gpu_hoisted_load(omp2gpu_launch *launch, void *into, size_t bytes, const void *base,
                          long offset, int flags);
#define OMP2GPU_LOAD(launch, variable, base, offset, flags) \
    omp2gpu_hoisted_load(launch, &variable, sizeof variable, base, offset, flags)

enum {
    /* The pointer may lie below its allocation, and so inside a neighbour. */
    OMP2GPU_SHIFTED = 1,
    /* It may do so by any distance, so only its subscripts show the allocation. */
    OMP2GPU_FAR_BELOW = 2,
    /* Exactly this memory is used, if the loop has any iterations: no guard, no widening. */
    OMP2GPU_MUST_ACCESS = 4,
    /* The pointer may lie just past its allocation, and so at the start of a neighbour. */
    OMP2GPU_MAY_BE_END = 8,
    /* The memory may hold pointers, which the kernels treat as plain bytes or integers. */
    OMP2GPU_RAW = 16,
    /* Each thread of the team may have its own, so the threads' memory is not compared. */
    OMP2GPU_PER_THREAD = 32,
    /* The value that is read is a pointer. */
    OMP2GPU_IS_POINTER = 64,
    /* The loop writes to it, and so may threads of code outside the input. */
    OMP2GPU_ESCAPED = 128
};

/* A pointer that the kernels receive. `flags` are those above, but for MUST_ACCESS and IS_POINTER. */
omp2gpu_array *omp2gpu_pointer(omp2gpu_launch *launch, const char *name, const void *pointer,
                               int flags);

/* Makes the extent and the ranges of an array count elements of this size, rather than bytes. */
omp2gpu_array *omp2gpu_counted_in(omp2gpu_array *array, size_t element_size);
#define omp2gpu_elements(launch, name, pointer, element_size, flags) \
    omp2gpu_counted_in(omp2gpu_pointer(launch, name, pointer, flags), element_size)

/* Promises that `count` elements from number `first` on exist, and hold all that is used. */
void omp2gpu_extent(omp2gpu_array *array, long first, long count);

/* A run of elements from `offset` on, `rows` times `pitch` apart, all that `planes` times
 * `plane_pitch` apart. Pitches may have any sign and may overlap. A count below 1 makes it empty. */
typedef struct {
    long offset, bytes, rows, pitch, planes, plane_pitch;
} omp2gpu_range;

#define OMP2GPU_SPAN(first, count) ((omp2gpu_range){first, count, 1, 0, 1, 0})
#define OMP2GPU_ROWS(first, count, rows, pitch) ((omp2gpu_range){first, count, rows, pitch, 1, 0})
#define OMP2GPU_BOX(...) ((omp2gpu_range){__VA_ARGS__})
/* As `rows`: as many as the allocation holds, both upwards and downwards from `offset`. */
#define OMP2GPU_ANY (-0x7fffffffffffffffL - 1)
#define OMP2GPU_WHOLE OMP2GPU_ROWS(0, 1, OMP2GPU_ANY, 1)

/* The loop uses `range`, relative to the pointer or to each of a set. `access` is OMP2GPU_READ,
 * OMP2GPU_WRITE or OMP2GPU_OVERWRITE, with OMP2GPU_MUST_ACCESS if its first and last elements are
 * surely used. Otherwise it is clamped to the allocation. What any range reads is uploaded, also
 * where another overwrites it. */
void omp2gpu_uses(omp2gpu_array *array, int access, omp2gpu_range range);

/* "writes" may leave some elements as they are, and may read them; "overwrites" sets them all. */
#define omp2gpu_reads(array, range) omp2gpu_uses(array, OMP2GPU_READ | OMP2GPU_MUST_ACCESS, range)
#define omp2gpu_writes(array, range) omp2gpu_uses(array, OMP2GPU_WRITE | OMP2GPU_MUST_ACCESS, range)
#define omp2gpu_overwrites(array, range) \
    omp2gpu_uses(array, OMP2GPU_OVERWRITE | OMP2GPU_MUST_ACCESS, range)
#define omp2gpu_may_read(array, range) omp2gpu_uses(array, OMP2GPU_READ, range)
#define omp2gpu_may_write(array, range) omp2gpu_uses(array, OMP2GPU_WRITE, range)
#define omp2gpu_may_overwrite(array, range) omp2gpu_uses(array, OMP2GPU_OVERWRITE, range)

/* Says that all the loop does is to copy each element of `from` to the same place in `to`, or to make
 * several such copies in this order. The runtime may then exchange their buffers, and run no kernel. */
void omp2gpu_only_copies(omp2gpu_array *to, omp2gpu_array *from);

/* A size that no memory has. */
#define OMP2GPU_TOO_LARGE 0x7fffffffffffffffL

/* A set of pointers that the kernels load from memory, such as the rows of a table. */
omp2gpu_array *omp2gpu_pointer_set(omp2gpu_launch *launch, const char *name, int flags);
#define omp2gpu_rows(launch, name, element_size, flags) \
    omp2gpu_counted_in(omp2gpu_pointer_set(launch, name, flags), element_size)

/* The pointers at `slots` of `from` belong to the set `to`, which may be `from` itself. The slots
 * count as read. On the device they hold device addresses; kernels never store to them. */
void omp2gpu_link(omp2gpu_array *from, omp2gpu_range slots, omp2gpu_array *to);

/* Whether nothing that is written through either is used through the other. Valid once both are
 * fully described, before or after omp2gpu_acquire. */
int omp2gpu_no_alias(omp2gpu_array *a, omp2gpu_array *b);

/* Whether different subscripts lead to different memory, in a set and in the tables above it. */
int omp2gpu_rows_no_alias(omp2gpu_array *set);

/* Whether they do not alias, or are the same pointer, or the same rows that do not alias. */
int omp2gpu_no_alias_or_same(omp2gpu_array *a, omp2gpu_array *b);

/* Whether they do not alias, or lie a whole number of rows apart, each of `pitch` bytes. */
int omp2gpu_no_alias_or_rows(omp2gpu_array *a, omp2gpu_array *b, long pitch);

/* The bytes from `pointer` to the end of its allocation. An unknown one declines, and gives 0. */
long omp2gpu_bytes_from(omp2gpu_launch *launch, const void *pointer);

/* Device memory that lasts until the launch ends, with undefined contents or zeroed. */
omp2gpu_array *omp2gpu_scratch(omp2gpu_launch *launch, long bytes);
omp2gpu_array *omp2gpu_zeroed_scratch(omp2gpu_launch *launch, long bytes);

/* The room for one thread's `bytes` of scratch. */
static inline long omp2gpu_aligned(long bytes) { return (omp2gpu_max(bytes, 1) + 15) / 16 * 16; }

/* Scratch that omp2gpu_end copies to `host`. All results of a launch come back in one copy. */
omp2gpu_array *omp2gpu_result(omp2gpu_launch *launch, void *host, long bytes);

/* An int by which a kernel's blocks count themselves. It is zero, and must be left so. Null if a
 * block cannot rely on seeing what those that came before it have stored. */
omp2gpu_array *omp2gpu_block_counter(omp2gpu_launch *launch);

/* Room for the value that each of so many blocks has for one variable of OMP2GPU_REDUCE. */
omp2gpu_array *omp2gpu_partials(omp2gpu_launch *launch, long blocks);

/* Like omp2gpu_block_counter, with a counter for each set of blocks; see OMP2GPU_MERGES_IN_SETS. */
omp2gpu_array *omp2gpu_set_counters(omp2gpu_launch *launch);

/* Waits for the launch's kernels so far, and copies part of a scratch buffer to the host. */
void omp2gpu_fetch(omp2gpu_array *scratch, long offset, long bytes, void *into);

/* ---- Scalars that stay on the device ----
 *
 * Fused launchers that follow one another may pass results on without the host. All but the last
 * call omp2gpu_another_follows. The host's variables are stale until that one has ended, or any has
 * returned 0. Together they have at most 16 results, of at most 8 bytes. */

void omp2gpu_another_follows(omp2gpu_launch *launch);

/* Like omp2gpu_result. The host gets the first kind when the last launch ends, and the second only
 * if a launcher returns 0. */
omp2gpu_array *omp2gpu_later_result(omp2gpu_launch *launch, void *host, long bytes);
omp2gpu_array *omp2gpu_device_result(omp2gpu_launch *launch, void *host, long bytes);

/* Where the kernel must also store a result of the first kind, if later kernels are to read it. */
omp2gpu_array *omp2gpu_keep(omp2gpu_launch *launch, omp2gpu_array *result);

/* Where the device has a variable's value, or null if the host has it. */
omp2gpu_array *omp2gpu_pending(omp2gpu_launch *launch, const void *host);

/* In a time loop, each launcher is followed by another until omp2gpu_overran is called. These give the
 * words by which its kernels know of the loop's tests; see omp2gpu_kernel.h. */
omp2gpu_array *omp2gpu_tests_before(omp2gpu_launch *launch);
omp2gpu_array *omp2gpu_tests_after(omp2gpu_launch *launch);
omp2gpu_array *omp2gpu_progress(omp2gpu_launch *launch);

/* ---- Running kernels ---- */

/* Kernels stride over their iterations, so any grid gives the right result. A block (OpenCL's
 * work-group) has at most OMP2GPU_MAX_BLOCK threads: a power of two, unless it runs one iteration. */
#define OMP2GPU_MAX_BLOCK 256

typedef struct {
    unsigned group[3], groups[3];
    long block_count, thread_count;
} omp2gpu_grid;

/* A launch configuration: this many threads along x, y and z. Zero counts as one. */
typedef struct {
    long x, y, z;
    /* Each block has a cost of its own, so use only as many as the device runs at once. */
    int few_blocks;
    /* Each thread needs this much scratch, so use only as many as memory allows. */
    long bytes_per_thread;
    /* If set, a block spans exactly this many threads along x, and there is one block along x. */
    int lanes;
    int one_block;
    /* If set, the grid has at most this many threads. */
    long most_threads;
    /* If set, a block is exactly this wide and high. Ask omp2gpu_fits first. */
    int block[2];
    /* If set, y and z count blocks, and the threads of one share the loops on x. Their number is a
     * power of two only if the block `reduces` values. */
    int block_per_iteration, reduces;
    long bytes_per_block;
    /* With `lanes`: a plane of blocks for the long rows comes before that for the short ones. */
    int bins_rows;
    /* The kernel does not stride. Ask omp2gpu_covers first. */
    int covers;
    /* If set, this kernel runs first, and sums slices of the y rows. Both kernels get two more
     * arguments: memory for the slices' sums, and the number of slices in a row, as an int. */
    omp2gpu_kernel *slicer;
    long row_length, bytes_per_slice;
    /* How the grid departs from the cost model's. Only omp2gpu_choose sets it. */
    int variations;
    /* The kernel has few operations. Only omp2gpu_grid_for sets it. */
    int is_brief;
} omp2gpu_config;

/* How a kernel compares with the plain one, and with those that were offered before it. */
typedef enum { OMP2GPU_SURELY_FASTER, OMP2GPU_LIKELY_FASTER, OMP2GPU_POSSIBLY_FASTER } omp2gpu_odds;

/* Says that a kernel can take the plain one's place in the omp2gpu_choose that follows. */
void omp2gpu_offer(omp2gpu_kernel *kernel, omp2gpu_odds odds, omp2gpu_config config);

/* Returns the kernel to run, and puts its configuration in the place of the plain one's. Where the
 * cost model is unsure, some launches are timed, and the later ones get the winner. */
omp2gpu_kernel *omp2gpu_choose(omp2gpu_launch *launch, omp2gpu_kernel *plain, omp2gpu_config *config);

/* omp2gpu_choose and omp2gpu_grid_for, for a loop with one kernel. */
omp2gpu_grid omp2gpu_best_grid(omp2gpu_launch *launch, omp2gpu_kernel *kernel, omp2gpu_config config);

/* Whether kernels other than the plain ones may run. OMP2GPU_TUNED=0 forbids them. */
int omp2gpu_may_tune(void);

/* Whether the device is a GPU that can run a kernel in blocks of this many threads. */
int omp2gpu_fits(omp2gpu_launch *launch, omp2gpu_kernel *kernel, int threads);

/* Whether the device is a GPU on which a grid can have this many threads along x, y and z. */
int omp2gpu_covers(omp2gpu_launch *launch, long x, long y, long z);

/* Whether this many blocks, one to a compute unit at a time, leave few units idle. It may be asked
 * once omp2gpu_fits has said yes. */
int omp2gpu_keeps_units_busy(long blocks);

/* How the threads of a block per iteration would work: on adjacent memory, where the plain kernel's
 * would not; on other memory; or at times not at all, while one of them runs a loop. */
typedef enum { OMP2GPU_ALONG_ROWS, OMP2GPU_ACROSS_ROWS, OMP2GPU_PARTLY_SERIAL } omp2gpu_block_work;

/* Whether blocks that share loops of about `length` iterations beat a kernel of so many `threads`. */
int omp2gpu_block_per_iteration_pays(omp2gpu_launch *launch, long threads, long length,
                                     omp2gpu_block_work work);

/* How many lanes should share each of `rows` inner loops of about `length` iterations. They
 * `walk_rows` if adjacent iterations use adjacent memory and adjacent rows do not; it is -1 if the
 * opposite holds. */
int omp2gpu_lanes(omp2gpu_launch *launch, long rows, long length, int walk_rows);

/* `count`, or 1 on a device without lanes. It may be asked once omp2gpu_fits has said yes. */
int omp2gpu_lanes_up_to(int count);

/* Whether these bytes from a fully described pointer lie in its memory on the device. */
int omp2gpu_holds(omp2gpu_array *array, long offset, long bytes);

/* Whether a pointer is a multiple of 16. Its copy on the device then is one too. */
int omp2gpu_is_aligned(omp2gpu_array *array);

/* Copies the first bytes of a fully described array, for kernels that take it by value. What the
 * loop cannot reach becomes zero. Call it before omp2gpu_acquire. */
void omp2gpu_read_table(omp2gpu_array *array, void *into, size_t bytes);

/* The bytes that a fully described pointer or set may reach, or 0. */
long omp2gpu_size_of(omp2gpu_array *array);

/* Call it before omp2gpu_acquire for every kernel that may run: it also loads the kernel. */
omp2gpu_grid omp2gpu_grid_for(omp2gpu_launch *launch, omp2gpu_kernel *kernel, omp2gpu_config config);

/* An OpenCL kernel takes an array as two parameters, a buffer and a `long` offset in bytes. */
typedef struct {
    const void *value;
    size_t bytes; /* 0 if `value` is an omp2gpu_array */
} omp2gpu_arg;

#define OMP2GPU_VALUE(variable) {&(variable), sizeof(variable)}
#define OMP2GPU_CONTENTS(address, bytes) {address, bytes}
#define OMP2GPU_ARRAY(array) {array, 0}

/* Starts a kernel without waiting for it. */
void omp2gpu_run(omp2gpu_launch *launch, omp2gpu_kernel *kernel, omp2gpu_grid grid,
                 const omp2gpu_arg *args, size_t count);

#define OMP2GPU_RUN(launch, kernel, grid, ...)                            \
    omp2gpu_run(launch, kernel, grid, (const omp2gpu_arg[]){__VA_ARGS__}, \
                sizeof((const omp2gpu_arg[]){__VA_ARGS__}) / sizeof(omp2gpu_arg))

/* ---- Random numbers ---- */

/* A new key for the streams of one launch: from a generator's state, from the state that the C
 * library keeps, or from the clock. */
long omp2gpu_stream_key(const void *state, size_t bytes);
long omp2gpu_stream_key_from_library(void);
long omp2gpu_stream_key_from_clock(void);

/* ---- Calls that kernels leave for the host ---- */

enum {
    /* A kernel may log the call number -1. Its work is then dropped, and the CPU runs the loop. */
    OMP2GPU_MAY_GIVE_UP = 1,
    /* The loop has statements for the host, whose memory is not described. */
    OMP2GPU_REPLAYED = 2
};

/* Makes a log for at most `most` records of `width` words, which omp2gpu_end fetches for
 * omp2gpu_next_record. Returns how many it has room for, beside a spare one. If there are more, the
 * launch gives up. */
long omp2gpu_open_log(omp2gpu_launch *launch, omp2gpu_array **records, omp2gpu_array **count,
                      long most, long width, int flags);

void omp2gpu_assertion_failed(const char *file, int line, const char *text);

/* MPI_Abort for all ranks. Only programs that use MPI have it. */
int omp2gpu_abort_ranks(int status);

#endif
