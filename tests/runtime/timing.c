/* What `auto` makes of the time that loops take, on a clock that the cases advance themselves. */
#include "mock.h"

#include <omp.h>

#include "omp2gpu_team.h"

enum { COUNT = 1 << 10, STEPS = 3000 };

/* By the estimate, a core takes a millisecond. */
static const double work = 4e6;

static long threads = 1 << 20;

static int launches(omp2gpu_loop *loop, double operations, long *values) {
    omp2gpu_register(mock_kernel.module);
    omp2gpu_launch *launch = omp2gpu_begin(loop, operations);
    omp2gpu_grid_for(launch, &mock_kernel, (omp2gpu_config){.x = threads});
    long count = COUNT;
    omp2gpu_array *array = omp2gpu_pointer(launch, "values", values, 0);
    omp2gpu_uses(array, SURE_WRITE, OMP2GPU_SPAN(0, LONGS(COUNT)));
    return RUN(launch, add_one, OMP2GPU_ARRAY(array), OMP2GPU_VALUE(count));
}

/* Returns the time of all steps, each of which takes so long on either side. */
static double run_steps(double on_cpu, double on_device) {
    static omp2gpu_loop loop = {.file = "loop.c", .line = 7};
    long *values = counting(COUNT);
    omp_set_num_threads(1);
    mock_open();
    for (int step = 0; step < STEPS; step++) {
        bool was_launched = launches(&loop, work, values);
        for (long index = 0; !was_launched && index < COUNT; index++) {
            values[index]++;
        }
        mock.seconds += was_launched ? on_device : on_cpu;
    }
    CHECK(counts_from(values, COUNT, STEPS) && FALLBACKS == 0);
    return mock.seconds;
}

CASE(auto_keeps_a_device_that_beats_the_estimate) {
    CHECK(run_steps(1e-3, 1e-4) < 1.001 * STEPS * 1e-4);
}

CASE(auto_measures_a_loop_that_was_underestimated) {
    CHECK(run_steps(1, 0.01) < STEPS * 0.01 + 2);
}

CASE(auto_fails_to_gain) {
    CHECK(run_steps(2e-3, 3e-3) < 1.05 * STEPS * 2e-3);
}

CASE(auto_opens_no_device_for_tiny_loops) {
    static omp2gpu_loop loop;
    long *values = counting(COUNT);
    for (int step = 0; step < STEPS; step++) {
        CHECK(!launches(&loop, 100, values));
        mock.seconds += 1e-3;
    }
    CHECK(!mock.is_open);
}

CASE(auto_opens_the_device_for_a_timer_once_there_is_data) {
    omp2gpu_register(mock_kernel.module);
    omp2gpu_wait();
    counting((1 << 20) / sizeof(long));
    CHECK(!mock.is_open);
    omp2gpu_wait();
    CHECK(mock.is_open);
}

CASE(auto_opens_no_device_for_loops_that_only_set_up) {
    static omp2gpu_module module = {.file = "setup", .only_sets_up = 1};
    omp2gpu_register(&module);
    counting((64 << 20) / sizeof(long));
    omp2gpu_wait();
    CHECK(!mock.is_open);
}

/* Returns the time of ten long runs. The device opens after the first. */
static double run_long_steps(omp2gpu_loop *loop, double operations, double on_cpu, double on_device) {
    static omp2gpu_loop other;
    long *values = counting(COUNT), *others = counting(COUNT);
    omp_set_num_threads(1);
    mock.seconds_per_kernel = on_device;
    for (int step = 0; step < 10; step++) {
        if (!launches(loop, operations, values)) {
            add_one((long[]){(long)values, COUNT});
            mock.seconds += on_cpu;
        }
        mock_open();
        mock.seconds_per_kernel = 0;
        if (!launches(&other, work, others)) {
            add_one((long[]){(long)others, COUNT});
        }
        mock.seconds_per_kernel = on_device;
        omp2gpu_wait();
    }
    CHECK(counts_from(values, COUNT, 10) && counts_from(others, COUNT, 10) && FALLBACKS == 0);
    return mock.seconds;
}

CASE(auto_never_tries_a_few_long_threads) {
    static omp2gpu_loop loop;
    threads = 8;
    CHECK(run_long_steps(&loop, 4e9, 1, 50) < 10.01);
}

CASE(auto_never_tries_a_few_threads_of_unknown_length) {
    static omp2gpu_loop loop = {.has_unknown_trips = 1};
    threads = 8;
    CHECK(run_long_steps(&loop, 1e3, 1, 50) < 10.01);
}

CASE(auto_stops_waiting_for_one_long_iteration) {
    static omp2gpu_loop loop = {.file = "loop.c", .line = 7, .has_unknown_trips = 1};
    CHECK(run_long_steps(&loop, work, 1, 4) < 10.2);
}

CASE(auto_returns_to_a_kernel_that_was_late_but_faster) {
    static omp2gpu_loop loop = {.file = "loop.c", .line = 7, .has_unknown_trips = 1};
    CHECK(run_long_steps(&loop, work, 1, 0.2) < 5);
}

CASE(auto_puts_off_a_table_of_many_allocations) {
    static omp2gpu_loop loop;
    enum { ROWS = 20000 };
    long **table = malloc(ROWS * sizeof *table), first_launch = -1;
    for (long row = 0; row < ROWS; row++) {
        table[row] = counting(1);
    }
    omp_set_num_threads(1);
    mock_open();
    for (int step = 0; step < 20 && first_launch < 0; step++) {
        omp2gpu_launch *launch = omp2gpu_begin(&loop, work);
        omp2gpu_array *rows = omp2gpu_pointer_set(launch, "rows", 0);
        omp2gpu_uses(rows, SURE_READ, OMP2GPU_SPAN(0, LONGS(1)));
        omp2gpu_link(omp2gpu_pointer(launch, "table", table, 0), OMP2GPU_SPAN(0, LONGS(ROWS)), rows);
        first_launch = omp2gpu_acquire(launch) && omp2gpu_end(launch) ? step : -1;
        mock.seconds += 0.1;
    }
    CHECK(first_launch >= 9 && first_launch <= 11);
}

/* The teams differ in size, and a thread that counted wrongly would wait for ever. */
CASE(auto_lets_teams_pass_while_it_pauses) {
    static omp2gpu_loop loop;
    long *values = counting(COUNT), meetings = 0;
    for (int region = 0; region < 6; region++) {
#pragma omp parallel num_threads(2 + region / 2)
        for (int step = 0; step < 500; step++) {
            omp2gpu_team team = omp2gpu_team_meet(0, 0, 0);
            if (team.leads) {
                meetings++;
                mock.seconds += 1e-6;
            }
            CHECK(!omp2gpu_team_agree(team, team.leads && launches(&loop, 100, values)));
        }
    }
    CHECK(meetings < 30);
}
