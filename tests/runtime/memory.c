/* Which bytes move, and how allocations are found. */
#include "mock.h"

#include <sys/mman.h>

#include "core/memory/registry.h"

enum { COUNT = 100000, SIDE = 300 };

static void nothing(const long *args) { (void)args; }

static int touch(void *pointer, int flags, int access, omp2gpu_range range) {
    omp2gpu_launch *launch = mock_begin();
    omp2gpu_array *array = omp2gpu_pointer(launch, "values", pointer, flags);
    omp2gpu_uses(array, access, range);
    return RUN(launch, nothing, OMP2GPU_ARRAY(array));
}

CASE(data_stays_on_the_device) {
    long *values = counting(COUNT);
    for (int step = 0; step < 50; step++) {
        CHECK(increment(values, COUNT));
        CHECK(counts_from(values + 500, 1, 501 + step));
    }
    CHECK(UP == LONGS(COUNT) && DOWN == LONGS(50));
    free(values);
    omp2gpu_host_reads_anything();
    CHECK(DOWN == LONGS(50));
}

CASE(large_arrays_pass_through_the_ring) {
    long count = 6 * OMP2GPU_MIB + 3, *values = counting(count);
    CHECK(increment(values, count) && counts_from(values, count, 1));
    CHECK(UP == LONGS(count) && DOWN == LONGS(count));
}

CASE(offsets_beyond_four_gibibytes_work) {
    long start = 5L << 27;
    long *values = mmap(NULL, LONGS(start + 8), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    omp2gpu_allocation found;
    CHECK(omp2gpu_registry_at((long)(values + start), &found) && found.span.low == (long)values);
    omp2gpu_shape shape =
        omp2gpu_shape_of(OMP2GPU_ROWS(0, 1, 3L << 31, 2), (long)values, found.span);
    CHECK(shape.rows == LONGS(start + 8) / 2 && shape.clipped);
    CHECK(increment(values + start, 1) && counts_from(values + start, 1, 1) && UP == LONGS(1));
    munmap(values, LONGS(start + 8));
    CHECK(!omp2gpu_registry_at((long)(values + start), &found));
}

CASE(a_sweep_of_columns_ends_up_whole) {
    long *grid = counting(SIDE * SIDE);
    for (long column = 0; column < SIDE; column += 2) {
        omp2gpu_range cells = OMP2GPU_ROWS(LONGS(column), LONGS(1), SIDE, LONGS(SIDE));
        CHECK(touch(grid, 0, SURE_WRITE, cells));
    }
    CHECK(UP == LONGS(SIDE * SIDE) && counts_from(grid, SIDE * SIDE, 0));
}

CASE(interiors_and_halos_move_exactly) {
    long *grid = counting(SIDE * SIDE);
    omp2gpu_range interior = OMP2GPU_ROWS(LONGS(SIDE + 1), LONGS(SIDE - 2), SIDE - 2, LONGS(SIDE));
    for (long step = 1; step <= 10; step++) {
        CHECK(touch(grid, 0, SURE_OVERWRITE, interior));
        omp2gpu_host_reads_2d(grid + SIDE + 1, 1, SIDE - 2, SIDE);
        omp2gpu_host_overwrites_2d(grid + SIDE, 1, SIDE - 2, SIDE);
        CHECK(
            touch(grid, 0, SURE_READ, OMP2GPU_ROWS(LONGS(SIDE), LONGS(2), SIDE - 2, LONGS(SIDE))));
        CHECK(UP == step * LONGS(SIDE - 2) && DOWN == UP && mock.copies == 2 * step);
    }
}

CASE(a_walk_takes_few_copies) {
    long *values = counting(COUNT);
    increment(values, COUNT);
    for (long index = 0; index < COUNT; index++) {
        CHECK(counts_from(values + index, 1, index + 1));
    }
    increment(values, COUNT);
    for (long index = COUNT; index-- > 0;) {
        OMP2GPU_WRITING(values[index]) += 5;
    }
    CHECK(increment(values, COUNT) && counts_from(values, COUNT, 8));
    CHECK(mock.copies < 60 && DOWN == 3 * LONGS(COUNT));
}

CASE(realloc_keeps_the_devices_values) {
    long *values = counting(COUNT);
    increment(values, COUNT);
    values = reallocarray(values, 2, LONGS(COUNT));
    CHECK(values[COUNT - 1] == COUNT);
    CHECK(increment(values, COUNT) && counts_from(values, COUNT, 2));
}

CASE(partial_unmapping_keeps_the_rest) {
    long half = 1 << 16;
    long *values =
        mmap(NULL, LONGS(2 * half), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    increment(values, 2 * half);
    munmap(values, LONGS(half));
    CHECK(touch(values + half, 0, OMP2GPU_WRITE, OMP2GPU_WHOLE));
    values = mremap(values + half, LONGS(half), LONGS(4 * half), MREMAP_MAYMOVE);
    CHECK(values[half - 1] == 1 && touch(values, 0, OMP2GPU_READ, OMP2GPU_WHOLE));
}

CASE(fread_fetches_nothing) {
    long *values = counting(COUNT), stored[2] = {40, 41};
    increment(values, COUNT);
    CHECK(omp2gpu_fread(values, sizeof(long), COUNT, fmemopen(stored, sizeof stored, "r")) == 2);
    CHECK(DOWN == 0 && counts_from(values, 2, 40) && counts_from(values + 2, COUNT - 2, 3));
}

CASE(pointers_find_their_allocation) {
    static long all[300];
    long *below = all, *middle = all + 100, *above = all + 202;
    omp2gpu_track(below, LONGS(100), 1, "below");
    omp2gpu_track(middle, LONGS(100), 1, "middle");
    omp2gpu_track(above, LONGS(50), 1, "above");
    CHECK(touch(middle - 60, OMP2GPU_SHIFTED, OMP2GPU_READ, OMP2GPU_SPAN(LONGS(59), LONGS(31))));
    CHECK(UP == LONGS(30));
    CHECK(touch(middle, 0, OMP2GPU_READ, OMP2GPU_SPAN(LONGS(-5), LONGS(5))) && UP == LONGS(35));
    CHECK(touch(above - 1, OMP2GPU_SHIFTED, OMP2GPU_READ, OMP2GPU_WHOLE) && UP == LONGS(85));
    CHECK(touch(middle, 0, OMP2GPU_READ, OMP2GPU_SPAN(LONGS(500), 8)) && UP == LONGS(155));
    CHECK(touch(NULL, 0, OMP2GPU_READ, OMP2GPU_WHOLE) && FALLBACKS == 0);
    CHECK(!touch(middle - 1, OMP2GPU_SHIFTED, OMP2GPU_READ, OMP2GPU_WHOLE));
    CHECK(!touch(middle, 0, SURE_READ, OMP2GPU_SPAN(0, LONGS(101))));
    CHECK(!touch(NULL, 0, SURE_READ, OMP2GPU_SPAN(0, 8)));
    CHECK(!touch(all + 200, 0, OMP2GPU_READ, OMP2GPU_WHOLE) && FALLBACKS == 4);
}

CASE(unknown_extent) {
    static long hidden[8];
    CHECK(!touch(hidden, 0, OMP2GPU_READ, OMP2GPU_WHOLE));
    CHECK(!touch(hidden, 0, OMP2GPU_READ, OMP2GPU_WHOLE));
}

static void add_through_both(const long *args) {
    add_one((long[]){args[0], 6});
    add_one((long[]){args[1], 6});
}

CASE(untracked_aliases_share_a_block) {
    long values[10] = {0};
    omp2gpu_launch *launch = mock_begin();
    omp2gpu_array *low = omp2gpu_pointer(launch, "low", values, 0);
    omp2gpu_array *high = omp2gpu_pointer(launch, "high", values + 3, 0);
    omp2gpu_array *last = omp2gpu_pointer(launch, "last", values + 9, 0);
    omp2gpu_uses(low, SURE_WRITE, OMP2GPU_SPAN(0, LONGS(6)));
    omp2gpu_uses(last, SURE_READ, OMP2GPU_SPAN(0, LONGS(1)));
    omp2gpu_extent(high, 0, LONGS(6));
    omp2gpu_uses(high, OMP2GPU_WRITE, OMP2GPU_WHOLE);
    CHECK(!omp2gpu_no_alias(low, high) && omp2gpu_no_alias(high, last));
    CHECK(RUN(launch, add_through_both, OMP2GPU_ARRAY(low), OMP2GPU_ARRAY(high)));
    CHECK(memcmp(values, (long[]){1, 1, 1, 2, 2, 2, 1, 1, 1, 0}, sizeof values) == 0);
}

CASE(small_objects_are_compared_before_they_are_sent) {
    static const long table[4] = {1, 2, 3, 4};
    long values[4] = {0, 1, 2, 3};
    OMP2GPU_KNOW_LOCAL(values);
    increment(values, 4);
    increment(values, 4);
    CHECK(values[3] == 5 && UP == LONGS(4));
    values[3] = 9;
    increment(values, 4);
    CHECK(values[3] == 10 && UP == LONGS(4) + 1);
    OMP2GPU_KNOW_STATIC(table);
    CHECK(touch((void *)table, 0, OMP2GPU_WRITE, OMP2GPU_WHOLE));
}

CASE(a_new_allocation_replaces_one_freed_unseen) {
    static long reused[100];
    omp2gpu_track_scoped(reused, LONGS(100), 1, "old");
    increment(reused, 100);
    omp2gpu_track_scoped(reused + 10, LONGS(5), 1, "new");
    omp2gpu_host_reads_anything();
    CHECK(DOWN == 0 && increment(reused + 10, 1) && counts_from(reused + 10, 1, 1));
}

CASE(peeks_fetch_or_decline) {
    long *values = counting(10), hidden = 3, seen = -1;
    increment(values, 10);
    omp2gpu_launch *launch = mock_begin();
    omp2gpu_hoisted_load(launch, &seen, sizeof seen, values, LONGS(4), 0);
    CHECK(seen == 5 && omp2gpu_bytes_from(launch, values + 4) == LONGS(6));
    omp2gpu_hoisted_load(launch, &seen, sizeof seen, NULL, 8, 0);
    CHECK(seen == 0);
    omp2gpu_hoisted_load(launch, &seen, sizeof seen, &hidden, 0, 0);
    CHECK(!omp2gpu_acquire(launch) && values[9] == 10);
}

static void fill_results(const long *args) {
    *(long *)args[0] = 7 + *(long *)args[2];
    *(int *)args[1] = 8;
}

CASE(results_come_back_in_one_copy) {
    for (long run = 1, allocations = 0; run <= 3; run++) {
        long first = 0;
        int second = 0;
        omp2gpu_launch *launch = mock_begin();
        omp2gpu_array *one = omp2gpu_result(launch, &first, sizeof first);
        omp2gpu_array *zero = omp2gpu_zeroed_scratch(launch, 8);
        omp2gpu_array *two = omp2gpu_result(launch, &second, sizeof second);
        CHECK(
            RUN(launch, fill_results, OMP2GPU_ARRAY(one), OMP2GPU_ARRAY(two), OMP2GPU_ARRAY(zero)));
        CHECK(first == 7 && second == 8 && mock.copies == run);
        CHECK(run == 1 || mock.allocations == allocations);
        allocations = mock.allocations;
    }
}

CASE(the_least_recently_used_is_evicted) {
    long count = OMP2GPU_MIB, *arrays[3] = {counting(count), counting(count), counting(count)};
    mock.memory_limit = 2 * LONGS(count) + OMP2GPU_MIB;
    CHECK(increment(arrays[0], count) && increment(arrays[1], count) &&
          increment(arrays[0], count));
    CHECK(increment(arrays[2], count) && DOWN == LONGS(count) && arrays[1][5] == 6);
    CHECK(!increment(counting(3 * count), 1) && FALLBACKS == 1);
    CHECK(counts_from(arrays[0], count, 2) && counts_from(arrays[2], count, 1));
}

CASE(a_failed_upload_declines) {
    long *values = counting(COUNT);
    increment(values, COUNT / 2);
    mock.failing_write = 1;
    CHECK(!increment(values, COUNT) && increment(values, COUNT));
    CHECK(counts_from(values, COUNT / 2, 3) && FALLBACKS == 1);
}

CASE(fails_to_download) {
    long *values = counting(COUNT);
    increment(values, COUNT);
    mock.failing_read = 1;
    omp2gpu_host_range(OMP2GPU_READ, values, 8, 1, 0, "reader.c", 12);
}
