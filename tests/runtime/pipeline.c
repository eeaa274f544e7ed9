/* Time loops on the CUDA device layer, over a simulated driver. Each also runs on plain arrays, which
 * must end up the same however the launches were batched, foreseen or cancelled. */
#include "simulated_cuda.h"

enum { LENGTH = 24, ARRAYS = 3, LONGEST_STEP = 12 };

typedef unsigned long number;

static void mix_into(number *to, const number *from, number factor, number term) {
    for (int at = 0; at < LENGTH; at++) {
        to[at] = to[at] * 3 + from[(at + 1) % LENGTH] * factor + term;
    }
}

static number sum_of(const number *values, number sum) {
    for (int at = 0; at < LENGTH; at++) {
        sum = sum * 31 + values[at];
    }
    return sum;
}

static void mix_body(const long *args) {
    mix_into((number *)args[1], (number *)args[2], late_value(args, 0, args[3]), args[4]);
}

static void silent_sum_body(const long *args) {
    *(number *)args[3] = sum_of((number *)args[1], late_value(args, 0, args[2]));
}

static void sum_body(const long *args) {
    silent_sum_body(args);
    report_to(args[4]);
}

/* omp2gpu_kernel.h describes the words that count a loop's tests. */
static bool has_stopped(const int *before) { return before && *before & 1; }

static bool ends_loop(number sum) { return sum % 251 == 0; }

/* Both take the scalar from the device if it is there, and do nothing once a test has ended the loop. */
static void tested_sum_body(const long *args) {
    const number *pending = (number *)args[3];
    int *before = (int *)args[5], *after = (int *)args[6], *progress = (int *)args[7];
    if (has_stopped(before)) {
        *after = *before;
        return;
    }
    number sum = *(number *)args[4] = sum_of((number *)args[1], pending ? *pending : (number)args[2]);
    if (before) {
        *progress = *after = *before + 2 + ends_loop(sum);
    }
}

static void tested_mix_body(const long *args) {
    const number *pending = (number *)args[4];
    if (!has_stopped((int *)args[6])) {
        mix_into((number *)args[1], (number *)args[2], pending ? *pending : (number)args[3], args[5]);
    }
}

static const omp2gpu_entry entries[] = {
    {"tested_sum", &(simulated_kernel){tested_sum_body, 8}, 1, 0},
    {"tested_mix", &(simulated_kernel){tested_mix_body, 7}, 1, 0},
    {"mix", &(simulated_kernel){mix_body, 5}, 1, 1 << 3},
    {"sum", &(simulated_kernel){sum_body, 5}, 1, 1 << 2},
    {"silent_sum", &(simulated_kernel){silent_sum_body, 5}, 1, 1 << 2},
    {"omp2gpu_move", &simulated_move, 1, 0},
    {0},
};
static omp2gpu_module module = {.file = "simulated", .entries = entries};
static omp2gpu_loop loop = {.file = "loop.c", .line = 7};
OMP2GPU_KERNEL(mix);
OMP2GPU_KERNEL(sum);
OMP2GPU_KERNEL(silent_sum);
OMP2GPU_KERNEL(tested_sum);
OMP2GPU_KERNEL(tested_mix);

/* The program's arrays and scalar, and what they should hold. */
static number *arrays[ARRAYS], scalar, models[ARRAYS][LENGTH], model_scalar;

static omp2gpu_array *use(omp2gpu_launch *launch, int index, int access) {
    omp2gpu_array *array = omp2gpu_pointer(launch, "array", arrays[index], 0);
    omp2gpu_uses(array, access, OMP2GPU_SPAN(0, LONGS(LENGTH)));
    return array;
}

static void launch_mix_alone(int to, int from, number term, double work) {
    omp2gpu_launch *launch = omp2gpu_begin(&loop, work);
    omp2gpu_array *target = use(launch, to, SURE_WRITE), *source = use(launch, from, SURE_READ);
    omp2gpu_grid grid = omp2gpu_grid_for(launch, &mix, (omp2gpu_config){.x = LENGTH});
    CHECK(omp2gpu_acquire(launch));
    OMP2GPU_RUN(launch, &mix, grid, OMP2GPU_ARRAY(target), OMP2GPU_ARRAY(source),
                OMP2GPU_VALUE(scalar), OMP2GPU_VALUE(term));
    CHECK(omp2gpu_end(launch));
}

static void launch_mix(int to, int from, number term, double work) {
    launch_mix_alone(to, from, term, work);
    mix_into(models[to], models[from], model_scalar, term);
}

static void launch_sum(omp2gpu_kernel *kernel, int from) {
    omp2gpu_launch *launch = omp2gpu_begin(&loop, LENGTH);
    omp2gpu_array *source = use(launch, from, SURE_READ);
    omp2gpu_grid grid = omp2gpu_grid_for(launch, kernel, (omp2gpu_config){.x = LENGTH});
    omp2gpu_array *result = omp2gpu_result(launch, &scalar, sizeof scalar);
    omp2gpu_array *counter = omp2gpu_block_counter(launch);
    CHECK(omp2gpu_acquire(launch));
    OMP2GPU_RUN(launch, kernel, grid, OMP2GPU_ARRAY(source), OMP2GPU_VALUE(scalar),
                OMP2GPU_ARRAY(result), OMP2GPU_ARRAY(counter));
    CHECK(omp2gpu_end(launch));
    CHECK(scalar == (model_scalar = sum_of(models[from], model_scalar)));
}

static void start(void) {
    omp2gpu_register(&module);
    for (int index = 0; index < ARRAYS; index++) {
        arrays[index] = (number *)counting(LENGTH);
        memcpy(models[index], arrays[index], sizeof models[index]);
    }
}

static void compare(void) {
    for (int index = 0; index < ARRAYS; index++) {
        omp2gpu_host_reads(arrays[index], LENGTH);
        CHECK(memcmp(arrays[index], models[index], sizeof models[index]) == 0);
    }
}

typedef enum { SUM, PROBE, POKE, POKE_BYTE, CLEAR, COPY, LINGER, CLOCK, LONG_MIX, MIX } action;

static void perform(action kind, int own, int step) {
    int other = (own + 1) % ARRAYS;
    if (kind == SUM) {
        launch_sum(&sum, own);
    } else if (kind == PROBE) {
        omp2gpu_host_reads_2d(arrays[own], 1, 3, 8);
        CHECK((scalar = arrays[own][16]) == (model_scalar = models[own][16]));
    } else if (kind == POKE) {
        omp2gpu_host_overwrites(&arrays[own][5], 1);
        arrays[own][5] = models[own][5] = scalar;
    } else if (kind == POKE_BYTE) {
        omp2gpu_host_overwrites((char *)arrays[own] + 1, 1);
        ((char *)arrays[own])[1] = ((char *)models[own])[1] = (char)step;
    } else if (kind == CLEAR) {
        omp2gpu_memset(arrays[own], step % 2, LONGS(4));
        memset(models[own], step % 2, LONGS(4));
    } else if (kind == COPY) {
        omp2gpu_memcpy(arrays[own], arrays[other], LONGS(7));
        memcpy(models[own], models[other], LONGS(7));
    } else if (kind == LINGER) {
        simulation.seconds += 1e-3;
    } else if (kind == CLOCK) {
        omp2gpu_wait();
    } else {
        launch_mix(own, other, own ? step : 1, kind == LONG_MIX ? 1e8 : LENGTH);
    }
}

static action any_action(int kinds) { return omp2gpu_min(chance(kinds), MIX); }

CASE(random_time_loops) {
    start();
    for (unsigned seed = 0; seed < 150; seed++) {
        simulation.seed = seed;
        simulation.impatience = seed % 3 ? 1000 : 3;
        int length = 1 + chance(LONGEST_STEP), owners[LONGEST_STEP], rotation = chance(2);
        action actions[LONGEST_STEP];
        for (int at = 0; at < length; at++) {
            actions[at] = any_action(seed % 2 ? MIX + 3 : 3 * MIX);
            owners[at] = chance(ARRAYS);
        }
        for (int step = 0; step < 100; step++) {
            for (int at = 0; at < length; at++) {
                action kind = chance(100) ? actions[at] : any_action(MIX + 1);
                perform(kind, (owners[at] + rotation * step) % ARRAYS, step);
            }
        }
        compare();
    }
    bool is_on = !getenv("OMP2GPU_PIPELINE");
    CHECK((omp2gpu_totals.launches_ahead > 1000) == is_on && (simulation.closed_gates > 100) == is_on);
    CHECK((omp2gpu_totals.launches_in_graphs > 10000) == is_on && (simulation.updates > 1000) == is_on);
}

CASE(steps_of_any_period_become_graphs) {
    start();
    for (int period = 1; period < 60; period += 7) {
        long before = simulation.direct_launches;
        for (int count = 0; count < 20000; count++) {
            int own = count % period * (count % period + 1) / 2 % ARRAYS;
            launch_mix(own, (own + 1) % ARRAYS, count, LENGTH);
        }
        compare();
        CHECK(simulation.direct_launches - before < 1000);
    }
}

CASE(the_launch_after_a_sum_is_made_ahead) {
    start();
    for (int step = 0; step < 1000; step++) {
        launch_sum(&sum, step % 2);
        launch_mix(!(step % 2), step % 2, step, 1e8);
    }
    compare();
    CHECK(omp2gpu_totals.launches_ahead > 800);
}

CASE(a_kernel_that_never_reports_is_awaited) {
    start();
    for (int step = 0; step < 100; step++) {
        launch_sum(step < 50 || step % 2 ? &sum : &silent_sum, 0);
        launch_mix(0, 1, step, LENGTH);
    }
    compare();
}

/* A fused launcher of a time loop. One that withdraws leaves its part of the step to the host. */
static bool launch_tested(omp2gpu_kernel *kernel, int own, number term) {
    omp2gpu_launch *launch = omp2gpu_begin(&loop, LENGTH);
    if (!omp2gpu_may_fuse(launch, 1e6) || chance(300) == 0) {
        return omp2gpu_withdraw(launch);
    }
    omp2gpu_another_follows(launch);
    bool sums = kernel == &tested_sum;
    omp2gpu_array *source = use(launch, own, SURE_READ), *pending = omp2gpu_pending(launch, &scalar);
    omp2gpu_array *target = sums ? omp2gpu_device_result(launch, &scalar, sizeof scalar) : use(launch, !own, SURE_WRITE);
    omp2gpu_array *before = omp2gpu_tests_before(launch), *after = omp2gpu_tests_after(launch);
    omp2gpu_array *progress = sums ? omp2gpu_progress(launch) : NULL;
    omp2gpu_grid grid = omp2gpu_grid_for(launch, kernel, (omp2gpu_config){.x = LENGTH});
    if (!omp2gpu_acquire(launch)) {
        return false;
    }
    if (sums) {
        OMP2GPU_RUN(launch, kernel, grid, OMP2GPU_ARRAY(source), OMP2GPU_VALUE(scalar), OMP2GPU_ARRAY(pending),
                    OMP2GPU_ARRAY(target), OMP2GPU_ARRAY(before), OMP2GPU_ARRAY(after), OMP2GPU_ARRAY(progress));
    } else {
        OMP2GPU_RUN(launch, kernel, grid, OMP2GPU_ARRAY(target), OMP2GPU_ARRAY(source), OMP2GPU_VALUE(scalar),
                    OMP2GPU_ARRAY(pending), OMP2GPU_VALUE(term), OMP2GPU_ARRAY(before));
    }
    return omp2gpu_end(launch);
}

CASE(the_host_is_set_back_to_the_test_that_ended_its_loop) {
    start();
    long steps_beyond = 0;
    for (unsigned seed = 0; seed < 150; seed++) {
        simulation.seed = seed;
        int limit = chance(600), step, model_step;
        for (step = 0; step < limit || omp2gpu_overran(); step++, steps_beyond++) {
            if (!launch_tested(&tested_sum, step % 2, 0) && !omp2gpu_overran()) {
                omp2gpu_host_reads(arrays[step % 2], LENGTH);
                scalar = sum_of(arrays[step % 2], scalar);
            }
            if (!omp2gpu_runs_ahead(1, OMP2GPU_SAVED(step)) && ends_loop(scalar)) {
                break;
            }
            if (!launch_tested(&tested_mix, step % 2, step) && !omp2gpu_overran()) {
                launch_mix_alone(!(step % 2), step % 2, step, LENGTH);
            }
        }
        for (model_step = 0; model_step < limit; model_step++, steps_beyond--) {
            if (ends_loop(model_scalar = sum_of(models[model_step % 2], model_scalar))) {
                break;
            }
            mix_into(models[!(model_step % 2)], models[model_step % 2], model_scalar, model_step);
        }
        CHECK(step == model_step && scalar == model_scalar);
        compare();
    }
    CHECK(steps_beyond > 100);
}
