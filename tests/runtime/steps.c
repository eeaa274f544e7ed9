/* Random time loops over grids of one size, against a mirror that knows no device. Their launches
 * repeat, their copies exchange buffers, and now and then something else happens between two of them. */
#include "mock.h"

#include "core/coherence/accounts.h"

enum { GRIDS = 3, EDGE = 34, PLANE = EDGE * EDGE, CELLS = EDGE * PLANE, INNER = EDGE - 2 };
enum { LOOPS = 60, MOST_STATEMENTS = 4, STEPS_OF_LOOP = 14 };

/* In elements. The first four are large. */
static const omp2gpu_range parts[] = {
    {0, CELLS, 1, 0, 1, 0},
    {PLANE + EDGE + 1, INNER, INNER, EDGE, INNER, PLANE},
    {EDGE + 1, INNER, EDGE * EDGE - 2, EDGE, 1, 0},
    {PLANE, INNER * PLANE, 1, 0, 1, 0},
    {0, PLANE, 1, 0, 1, 0},
    {0, 1, EDGE, EDGE, EDGE, PLANE},
    {1, 1, EDGE, EDGE, EDGE, PLANE},
    {PLANE - EDGE, EDGE, EDGE, PLANE, 1, 0},
    {PLANE - 2 * EDGE, EDGE, EDGE, PLANE, 1, 0},
    {CELLS / 2 + EDGE / 2, 1, 1, 0, 1, 0},
};

typedef struct {
    enum { COPIES, ROTATES, OVERWRITES, UPDATES, HOST_READS, HOST_UPDATES, KINDS } kind;
    int to, from;
    const omp2gpu_range *part;
    omp2gpu_loop loop;
} statement;

static unsigned long *grids[GRIDS], *mirrors[GRIDS];
static uint64_t state;
static long exchanges, vain_exchanges;

static int below(int limit) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (int)((state >> 33) % (uint64_t)limit);
}

#define EACH_CELL(cell, part)                                                                             \
    for (long row = 0; row < (part)->rows * (part)->planes; row++)                                        \
        for (long cell = (part)->offset + row / (part)->rows * (part)->plane_pitch + row % (part)->rows * (part)->pitch, \
                  end = cell + (part)->bytes;                                                             \
             cell < end; cell++)

static void compute(const long *args) {
    const statement *own = (const statement *)args[0];
    unsigned long *to = (unsigned long *)args[1], *from = (unsigned long *)args[2], *third = (unsigned long *)args[3];
    EACH_CELL(cell, own->part) {
        to[cell] = own->kind <= ROTATES ? from[cell] : 3 * from[cell] + (own->kind == OVERWRITES ? 1 : to[cell]);
        if (own->kind == ROTATES) {
            from[cell] = third[cell];
        }
    }
}

static omp2gpu_array *describe(omp2gpu_launch *launch, int grid, int access, const omp2gpu_range *part) {
    omp2gpu_array *array = omp2gpu_elements(launch, "grid", grids[grid], sizeof(long), 0);
    omp2gpu_uses(array, access, *part);
    return array;
}

static void compute_in(unsigned long **all, const statement *own) {
    compute((long[]){(long)own, (long)all[own->to], (long)all[own->from], (long)all[GRIDS - own->to - own->from]});
}

static void launch_or_run(statement *own) {
    omp2gpu_launch *launch = omp2gpu_begin(&own->loop, 1e9);
    omp2gpu_array *to = describe(launch, own->to, own->kind == UPDATES ? SURE_WRITE : SURE_OVERWRITE, own->part);
    omp2gpu_array *from = describe(launch, own->from, own->kind == ROTATES ? SURE_WRITE : SURE_READ, own->part);
    omp2gpu_array *third = NULL;
    if (own->kind <= ROTATES) {
        omp2gpu_only_copies(to, from);
    }
    if (own->kind == ROTATES) {
        third = describe(launch, GRIDS - own->to - own->from, SURE_READ, own->part);
        omp2gpu_only_copies(from, third);
    }
    if (below(2) && omp2gpu_no_alias(to, from) && below(20) == 0) {
        omp2gpu_host_reads(grids[own->to] + own->part->offset, 1);
    }
    if (below(200) == 0) {
        omp2gpu_decline(launch, NULL);
    }
    if (!RUN(launch, compute, OMP2GPU_VALUE(own), OMP2GPU_ARRAY(to), OMP2GPU_ARRAY(from), OMP2GPU_ARRAY(third))) {
        compute_in(grids, own);
    }
    compute_in(mirrors, own);
}

static void run_on_host(const statement *own) {
    const omp2gpu_range *part = own->part;
    unsigned long *grid = grids[own->to], *mirror = mirrors[own->to];
    omp2gpu_host_box(own->kind == HOST_READS ? OMP2GPU_READ : OMP2GPU_WRITE, grid + part->offset, LONGS(part->bytes),
                     part->rows, LONGS(part->pitch), part->planes, LONGS(part->plane_pitch), __FILE__, __LINE__);
    EACH_CELL(cell, part) {
        CHECK(grid[cell] == mirror[cell]);
        if (own->kind == HOST_UPDATES) {
            grid[cell] = mirror[cell] += state;
        }
    }
}

static void run_statement(statement *own) { own->kind < HOST_READS ? launch_or_run(own) : run_on_host(own); }

/* They outlive their launches, since the mock runs kernels late. */
static statement *any_statement(int kinds, int large_part) {
    statement *own = omp2gpu_new(sizeof *own);
    int to = below(GRIDS), part = below(2) ? large_part : below(OMP2GPU_COUNT(parts));
    *own = (statement){below(kinds), to, (to + 1 + below(2)) % GRIDS, &parts[part], {.file = "steps.c"}};
    return own;
}

static void renew(int grid) {
    free(grids[grid]);
    grids[grid] = malloc(LONGS(CELLS));
    mirrors[grid] = realloc(mirrors[grid], LONGS(CELLS));
    for (long cell = 0; cell < CELLS; cell++) {
        grids[grid][cell] = mirrors[grid][cell] = state * (uint64_t)(grid + 1) + (uint64_t)cell;
    }
}

static void run_time_loop(void) {
    statement *body[MOST_STATEMENTS];
    int length = 2 + below(MOST_STATEMENTS - 1), large_part = below(4);
    for (int index = 0; index < length; index++) {
        body[index] = any_statement(below(4) ? HOST_READS : KINDS, large_part);
    }
    for (int index = 0; index < STEPS_OF_LOOP * length; index++) {
        run_statement(body[index % length]);
        if (below(20) == 0) {
            below(8) ? run_statement(any_statement(KINDS, large_part)) : renew(below(GRIDS));
        }
    }
    for (int index = 0; index < length; index++) {
        exchanges += body[index]->loop.state ? body[index]->loop.state->exchanges : 0;
        vain_exchanges += body[index]->loop.state ? body[index]->loop.state->vain_exchanges : 0;
    }
}

CASE(random_time_loops_match_their_mirror) {
    const char *seeds = getenv("MODEL_SEEDS");
    for (long seed = 1; seed <= (seeds ? atol(seeds) : 1) * LOOPS; seed++) {
        state = (uint64_t)seed;
        for (int grid = 0; grid < GRIDS; grid++) {
            renew(grid);
        }
        run_time_loop();
        for (int grid = 0; grid < GRIDS; grid++) {
            run_statement(&(statement){.kind = HOST_READS, .to = grid, .part = parts});
        }
    }
    CHECK(vain_exchanges > LOOPS / 2 && exchanges > vain_exchanges + LOOPS / 2);
}

CASE(a_copy_back_needs_no_kernel) {
    statement stencil = {OVERWRITES, 1, 0, &parts[1], {.file = "steps.c"}};
    statement edge = {UPDATES, 0, 2, &parts[5], {.file = "steps.c"}};
    statement back = {COPIES, 0, 1, &parts[1], {.file = "steps.c"}};
    for (int grid = 0; grid < GRIDS; grid++) {
        renew(grid);
    }
    for (int step = 0; step < 4; step++) {
        run_statement(&edge);
        run_statement(&stencil);
        run_statement(&back);
    }
    CHECK(back.loop.state->exchanges == 4 && back.loop.state->vain_exchanges == 0);
    run_statement(&(statement){.kind = HOST_READS, .to = 1, .part = parts});
    run_statement(&(statement){.kind = HOST_READS, .to = 0, .part = parts});
}
