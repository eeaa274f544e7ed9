/* Threads, processes, entry points, grids and the choice of where to run. */
#include "mock.h"
#include "omp2gpu_team.h"

#include <omp.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COUNT = 20000, THREADS = 4, ROUNDS = 50 };

static void in_threads(void *(*work)(void *), void *argument) {
    pthread_t threads[THREADS];
    for (int index = 0; index < THREADS; index++) {
        pthread_create(&threads[index], NULL, work, argument);
    }
    for (int index = 0; index < THREADS; index++) {
        pthread_join(threads[index], NULL);
    }
}

static void *allocate_and_launch(void *unused) {
    for (long round = 1; round <= ROUNDS; round++) {
        long count = round % 10 ? 50 * round : 100000, *values = counting(count);
        CHECK(increment(values, count));
        omp2gpu_wait();
        CHECK(round % 3 == 0 || counts_from(values, count, 1));
        free(values);
    }
    return unused;
}

CASE(pthreads_launch_at_once) { in_threads(allocate_and_launch, NULL); }

static void *update_own_part(void *values) {
    static atomic_long next_part;
    long *part = (long *)values + next_part++ % THREADS * COUNT;
    for (long index = 0; index < COUNT; index++) {
        OMP2GPU_WRITING(part[index])++;
    }
    return NULL;
}

CASE(pthreads_announce_each_element) {
    long *values = counting(THREADS * COUNT);
    for (int round = 0; round < 3; round++) {
        increment(values, THREADS * COUNT);
        in_threads(update_own_part, values);
    }
    CHECK(counts_from(values, THREADS * COUNT, 6) && mock.copies < 600);
}

static int increment_as_team(long *values, bool declines, bool may_have_tasks) {
    omp2gpu_team team = omp2gpu_team_meet(NULL, 0, may_have_tasks);
    CHECK(team.leads == (omp_get_thread_num() == 0));
    return omp2gpu_team_agree(team, team.leads && !declines && increment(values, COUNT));
}

CASE(a_team_launches_once) {
    long *values = counting(COUNT);
    CHECK(increment_as_team(values, false, false));
#pragma omp parallel num_threads(THREADS)
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(increment_as_team(values, round % 2, round % 3 == 0) == !(round % 2));
    }
    CHECK(counts_from(values, COUNT, 1 + ROUNDS / 2) && FALLBACKS == 0);
}

CASE(teams_of_changing_sizes_shake_hands) {
    long *values = counting(COUNT);
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel num_threads(2 + round % THREADS)
        CHECK(increment_as_team(values, false, false) && !increment_as_team(values, true, false));
    }
    CHECK(counts_from(values, COUNT, ROUNDS) && FALLBACKS == 0);
}

CASE(launches_inside_other_regions_decline) {
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    {
        long *values = counting(COUNT);
        CHECK(!increment(values, COUNT));
#pragma omp parallel num_threads(2)
        CHECK(!increment_as_team(values, false, false));
#pragma omp parallel num_threads(1)
        CHECK(!increment_as_team(values, false, false));
    }
    CHECK(FALLBACKS == 6);
}

CASE(a_child_has_the_data_and_uses_the_cpu) {
    long *values = counting(COUNT);
    increment(values, COUNT);
    if (fork() == 0) {
        CHECK(!increment(values, COUNT) && counts_from(values, COUNT, 2));
        free(values);
        exit(0);
    }
    int status;
    CHECK(wait(&status) > 0 && status == 0);
    CHECK(increment(values, COUNT) && counts_from(values, COUNT, 2));
}

static long *kept;

static void launch_at_exit(void) { CHECK(increment(kept, COUNT) && counts_from(kept, COUNT, 2)); }

CASE(exit_handlers_launch) {
    atexit(launch_at_exit);
    kept = counting(COUNT);
    increment(kept, COUNT);
}

static void library_function(long *values, int depth) {
    OMP2GPU_ENTRY_POINT;
    increment(values, COUNT);
    if (depth > 0) {
        library_function(values, depth - 1);
        CHECK(DOWN == 0);
    }
}

CASE(entry_points_return_data_to_unseen_callers) {
    long *values = counting(COUNT);
    library_function(values, 2);
    CHECK(values[9] == 12);
    OMP2GPU_ENTRY_POINT;
    values[9] = 0;
    increment(values, COUNT);
    omp2gpu_call_unseen();
    CHECK(values[9] == 1);
    library_function(values, 0);
    CHECK(values[9] == 2);
}

/* One array is only on the device; the other is to be overwritten, and so was not sent. */
CASE(refused_launch_loses_nothing) {
    long *resident = counting(COUNT), *unsent = counting(COUNT), result = 5;
    CHECK(increment(resident, COUNT));
    mock.refuses = true;
    omp2gpu_launch *launch = mock_begin();
    omp2gpu_range all = OMP2GPU_SPAN(0, LONGS(COUNT));
    omp2gpu_array *array = omp2gpu_pointer(launch, "resident", resident, 0);
    omp2gpu_uses(array, SURE_WRITE, all);
    omp2gpu_uses(omp2gpu_pointer(launch, "unsent", unsent, 0), SURE_OVERWRITE, all);
    omp2gpu_result(launch, &result, sizeof result);
    CHECK(!RUN(launch, add_one, OMP2GPU_ARRAY(array)));
    CHECK(resident[9] == 10 && unsent[9] == 9 && result == 5);
    long sent = UP;
    CHECK(!increment(resident, COUNT) && UP == sent);
    CHECK(counts_from(resident, COUNT, 2) && counts_from(unsent, COUNT, 0));
}

/* Two kernels for one loop, of which the second is refused. */
static int launch_in_two_passes(long *values, bool first_writes) {
    mock_body *body = add_one;
    long count = COUNT;
    omp2gpu_launch *launch = mock_begin();
    omp2gpu_array *array = omp2gpu_pointer(launch, "values", values, 0);
    omp2gpu_uses(array, SURE_WRITE, OMP2GPU_SPAN(0, LONGS(COUNT)));
    omp2gpu_array *first = first_writes ? array : omp2gpu_scratch(launch, LONGS(COUNT));
    omp2gpu_grid grid = omp2gpu_grid_for(launch, &mock_kernel, (omp2gpu_config){.x = 1});
    CHECK(omp2gpu_acquire(launch));
    OMP2GPU_RUN(launch, &mock_kernel, grid, OMP2GPU_VALUE(body), OMP2GPU_ARRAY(first),
                OMP2GPU_VALUE(count));
    mock.refuses = true;
    OMP2GPU_RUN(launch, &mock_kernel, grid, OMP2GPU_VALUE(body), OMP2GPU_ARRAY(array),
                OMP2GPU_VALUE(count));
    return omp2gpu_end(launch);
}

CASE(refused_second_pass_falls_back) {
    long *values = counting(COUNT);
    CHECK(!launch_in_two_passes(values, false) && counts_from(values, COUNT, 0));
}

CASE(fails_halfway_through_a_loop) { launch_in_two_passes(counting(COUNT), true); }

CASE(any_side) {
    long *values = counting(COUNT);
    increment(values, COUNT);
    increment(values, COUNT);
    omp2gpu_host_range(OMP2GPU_READ, values, 8, 1, 0, "reader.c", 12);
    CHECK(values[0] == 2);
}

static int runs_on_device(omp2gpu_loop *loop, double work, long *values, long count) {
    omp2gpu_launch *launch = omp2gpu_begin(loop, work);
    omp2gpu_grid_for(launch, &mock_kernel, (omp2gpu_config){.x = count});
    omp2gpu_uses(omp2gpu_pointer(launch, "values", values, 0), SURE_WRITE,
                 OMP2GPU_SPAN(0, LONGS(count)));
    return omp2gpu_acquire(launch) && omp2gpu_end(launch);
}

CASE(auto_follows_the_data) {
    static omp2gpu_loop tiny, hot, contested;
    long count = 1 << 18, *values = counting(count), contested_runs = 0;
    omp_set_num_threads(1);
    mock_open();
    CHECK(!runs_on_device(&tiny, 100, values, 10));
    CHECK(runs_on_device(&hot, 3e5, values, count));
    CHECK(runs_on_device(&tiny, 100, values, 10));
    for (int run = 0; run < 200; run++) {
        omp2gpu_host_writes_all(values);
        contested_runs += runs_on_device(&contested, 3e5, values, count);
    }
    CHECK(contested_runs < 10 && FALLBACKS == 0);
}

CASE(auto_moves_a_small_loop_that_feeds_a_kernel) {
    static omp2gpu_loop clear, hot;
    long count = 1 << 14, runs = 0;
    omp_set_num_threads(1);
    mock_open();
    CHECK(runs_on_device(&hot, 1e7, counting(count), count));
    for (int step = 0; step < 20; step++) {
        long *fresh = counting(count);
        omp2gpu_launch *launch = omp2gpu_begin(&clear, 100);
        omp2gpu_grid_for(launch, &mock_kernel, (omp2gpu_config){.x = count});
        omp2gpu_uses(omp2gpu_pointer(launch, "fresh", fresh, 0), SURE_OVERWRITE,
                     OMP2GPU_SPAN(0, LONGS(count)));
        runs += omp2gpu_acquire(launch) && omp2gpu_end(launch);
        CHECK(runs_on_device(&hot, 1e7, fresh, count));
        free(fresh);
    }
    CHECK(runs == 19);
}

/* The small loop joins what a kernel wrote with an array that only it uses. */
CASE(auto_gathers_data_from_both_sides) {
    static omp2gpu_loop small, hot;
    long count = 1 << 10, *shared = counting(count), *own = counting(count), runs = 0;
    omp_set_num_threads(1);
    mock_open();
    for (int step = 0; step < 20; step++) {
        CHECK(runs_on_device(&hot, 1e7, shared, count));
        omp2gpu_launch *launch = omp2gpu_begin(&small, 100);
        omp2gpu_range all = OMP2GPU_SPAN(0, LONGS(count));
        omp2gpu_grid_for(launch, &mock_kernel, (omp2gpu_config){.x = count});
        omp2gpu_uses(omp2gpu_pointer(launch, "shared", shared, 0), SURE_READ, all);
        omp2gpu_uses(omp2gpu_pointer(launch, "own", own, 0), SURE_WRITE, all);
        runs += omp2gpu_acquire(launch) && omp2gpu_end(launch);
    }
    CHECK(runs == 20 && DOWN == 0);
}

/* Each run looks cheap, since it writes few bytes, but they come back in many small copies. */
CASE(auto_retreats_from_a_steady_loss) {
    static omp2gpu_loop loop;
    enum { PIECES = 40, PITCH = 1000 };
    long *values = counting(PIECES * PITCH), runs = 0;
    omp_set_num_threads(1);
    mock_open();
    for (int step = 0; step < 1000; step++) {
        omp2gpu_launch *launch = omp2gpu_begin(&loop, 9e4);
        omp2gpu_grid_for(launch, &mock_kernel, (omp2gpu_config){.x = PIECES});
        omp2gpu_array *array = omp2gpu_pointer(launch, "values", values, 0);
        for (long piece = 0; piece < PIECES; piece++) {
            omp2gpu_uses(array, SURE_OVERWRITE, OMP2GPU_SPAN(LONGS(piece * PITCH), 8 + piece));
        }
        runs += omp2gpu_acquire(launch) && omp2gpu_end(launch);
        omp2gpu_host_reads_all(values);
    }
    CHECK(runs > 0 && runs < 200 && FALLBACKS == 0);
}

static omp2gpu_grid grid_for(omp2gpu_config config) {
    omp2gpu_launch *launch = mock_begin();
    omp2gpu_grid grid = omp2gpu_grid_for(launch, &mock_kernel, config);
    CHECK(omp2gpu_acquire(launch) && omp2gpu_end(launch));
    unsigned threads = grid.group[0] * grid.group[1] * grid.group[2];
    CHECK(threads <= OMP2GPU_MAX_BLOCK && (threads & (threads - 1)) == 0 && grid.group[2] <= 64);
    CHECK(grid.groups[1] <= 65535 && grid.groups[2] <= 65535 && grid.block_count > 0);
    CHECK(grid.thread_count == grid.block_count * threads);
    return grid;
}

CASE(grids_respect_wishes_and_limits) {
    static const long sizes[] = {0, 1, 5, 258, 4096, 1L << 40};
    for (int index = 0; index < 6 * 6 * 6; index++) {
        omp2gpu_config config = {
            .x = sizes[index % 6], .y = sizes[index / 6 % 6], .z = sizes[index / 36]};
        grid_for(config);
        config.few_blocks = 1;
        CHECK(grid_for(config).block_count <= 800);
        config.bytes_per_thread = 1L << 26;
        CHECK(grid_for(config).thread_count <= 256);
        config.lanes = 32;
        omp2gpu_grid grid = grid_for(config);
        CHECK(grid.group[0] == 32 && grid.groups[0] == 1);
        config.one_block = 1;
        CHECK(grid_for(config).block_count == 1);
    }
    CHECK(grid_for((omp2gpu_config){.x = 1 << 20}).thread_count == 1 << 20);
    CHECK(grid_for((omp2gpu_config){.x = 4094, .y = 4094}).thread_count == 4096 * 4094);
    CHECK(grid_for((omp2gpu_config){.x = 4094, .y = 4094, .few_blocks = 1}).block_count > 700);
    omp2gpu_grid solid = grid_for((omp2gpu_config){.x = 222, .y = 52, .z = 198});
    CHECK(solid.group[0] == 32 && solid.group[1] == 2 && solid.group[2] == 4);
}
