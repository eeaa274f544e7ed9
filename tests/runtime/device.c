/* Launchers for the kernels beside this file, which run on a real device layer. */
#include "check.h"

enum { SIDE = 1100, ROWS = 500 };

OMP2GPU_EMBED(test_source, OMP2GPU_FILE("kernels.cl"));
__attribute__((weak)) extern const omp2gpu_entry test_entries[];

static omp2gpu_module module = {
    .file = "kernels", .source = test_source, .entries = test_entries, .loads_pointers = 1};

__attribute__((constructor)) static void start(void) { omp2gpu_register(&module); }

static void increment(omp2gpu_module *from, long *values, long count) {
    static omp2gpu_loop loop = {.file = "increment.c", .line = 3};
    static omp2gpu_kernel kernel = {.name = "add_one"};
    kernel.module = from;
    omp2gpu_launch *launch = omp2gpu_begin(&loop, 1e9);
    omp2gpu_array *array = omp2gpu_pointer(launch, "values", values, 0);
    omp2gpu_uses(array, SURE_WRITE, OMP2GPU_SPAN(0, LONGS(count)));
    omp2gpu_grid grid = omp2gpu_grid_for(launch, &kernel, (omp2gpu_config){.x = count});
    if (omp2gpu_acquire(launch)) {
        omp2gpu_run(launch, &kernel, grid,
                    (omp2gpu_arg[]){OMP2GPU_ARRAY(array), OMP2GPU_VALUE(count)}, 2);
        omp2gpu_end(launch);
        return;
    }
    for (long index = 0; index < count; index++) {
        values[index]++;
    }
}

static long sum_rows(long **table, long count) {
    static omp2gpu_loop loop = {.file = "sum.c", .line = 5};
    static omp2gpu_kernel kernel = {&module, "sum_rows", NULL};
    long sum = 0;
    omp2gpu_launch *launch = omp2gpu_begin(&loop, 1e9);
    omp2gpu_array *slots = omp2gpu_pointer(launch, "table", table, 0);
    omp2gpu_array *rows = omp2gpu_pointer_set(launch, "table[]", 0);
    omp2gpu_array *result = omp2gpu_result(launch, &sum, sizeof sum);
    omp2gpu_link(slots, OMP2GPU_SPAN(0, LONGS(count)), rows);
    omp2gpu_uses(rows, SURE_WRITE, OMP2GPU_SPAN(LONGS(1), LONGS(1)));
    omp2gpu_grid grid = omp2gpu_grid_for(launch, &kernel, (omp2gpu_config){.one_block = 1});
    if (omp2gpu_acquire(launch)) {
        omp2gpu_arg args[] = {OMP2GPU_ARRAY(slots), OMP2GPU_VALUE(count), OMP2GPU_ARRAY(result)};
        omp2gpu_run(launch, &kernel, grid, args, 3);
        omp2gpu_end(launch);
        return sum;
    }
    for (long row = 0; row < count; row++) {
        sum += table[row][1]++;
    }
    return sum;
}

static long *grid;

static void finish_at_exit(void) {
    increment(&module, grid, SIDE * SIDE);
    CHECK(counts_from(grid, SIDE * SIDE, 3));
}

/* The columns wrap around the end of a row. */
static void exchange_columns(void) {
    long *corner = grid + SIDE - 2;
    omp2gpu_host_writes_2d(corner, 4, SIDE - 1, SIDE);
    for (long row = 0; row < SIDE - 1; row++) {
        CHECK(corner[row * SIDE] == row * SIDE + SIDE - 1 &&
              corner[row * SIDE + 3] == row * SIDE + SIDE + 2);
    }
}

CASE(compute) {
    atexit(finish_at_exit);
    grid = counting(SIDE * SIDE);
    increment(&module, grid, SIDE * SIDE);
    exchange_columns();
    increment(&module, grid, SIDE * SIDE);
    long **table = malloc(LONGS(ROWS));
    for (long row = 0; row < ROWS; row++) {
        table[row] = counting(10);
    }
    CHECK(sum_rows(table, ROWS) == ROWS && sum_rows(table, ROWS) == 2 * ROWS);
    CHECK(counts_from(table[7] + 1, 1, 3));
}

CASE(broken_source) {
    static omp2gpu_module broken = {.file = "broken.c",
                                    .source = "kernel void add_one(void) { mistake; }"};
    long *values = counting(10);
    increment(&broken, values, 10);
    CHECK(counts_from(values, 10, 1));
}

CASE(too_many_constants) {
    static omp2gpu_module large = {.file = "large.c", .source = test_source, .constant_bytes = 1L << 40};
    long *values = counting(10);
    increment(&large, values, 10);
    CHECK(counts_from(values, 10, 1) && FALLBACKS == 1);
}

CASE(exit_at_once) { exit(0); }

CASE(exit_while_busy) { increment(&module, counting(10), 10); }
