/* Random kernels, host accesses, reallocations and faults, against a mirror that knows no device.
 * MODEL_SEEDS sets how many runs there are. */
#include "mock.h"

enum {
    ARRAYS = 10,
    HEAP_ARRAYS = 7,
    TABLE_ROWS = 4,
    SHORTEST = 64,
    STEPS = 1500,
    STATIC_COUNT = 900
};

typedef struct {
    unsigned long *host, *mirror;
    long count;
    bool resident, tracked;
} array;

/* Elements, not bytes. */
typedef struct {
    long first, run, rows, pitch, planes, plane_pitch, count;
} pattern;

static array arrays[ARRAYS];
static unsigned long **table;
static int rows_of_table[TABLE_ROWS];
static uint64_t state;

static long below(long limit) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (long)((state >> 33) % (uint64_t)limit);
}

/* Few distinct values, so that patterns repeat and contain one another. */
static pattern any_pattern(long count) {
    static const long pitches[] = {1, 3, 40, 40, 40, -40, 0, 41};
    pattern shape = {
        below(3) ? below(4) * 41 % count : below(count), 1 + below(3), 1, 0, 1, 0, count};
    if (below(3) == 0) {
        shape.run = 1 + below(count);
        return shape;
    }
    shape.rows = 1 + below(3) * 9;
    shape.pitch = pitches[below(8)];
    shape.planes = 1 + below(2) * below(4);
    shape.plane_pitch = (long[]){800, -800, 7, 40}[below(4)];
    return shape;
}

static omp2gpu_range range_of(pattern shape) {
    return OMP2GPU_BOX(LONGS(shape.first), LONGS(shape.run), shape.rows, LONGS(shape.pitch),
                       shape.planes, LONGS(shape.plane_pitch));
}

#define EACH_INDEX(index, shape)                                                                 \
    for (long plane = 0; plane < (shape).planes; plane++)                                        \
        for (long row = 0; row < (shape).rows; row++)                                            \
            for (long start = (shape).first + plane * (shape).plane_pitch + row * (shape).pitch, \
                      index = omp2gpu_max(start, 0);                                             \
                 index < start + (shape).run && index < (shape).count; index++)

static unsigned long sum(const unsigned long *values, pattern shape) {
    unsigned long total = 1;
    EACH_INDEX(index, shape) {
        total = total * 31 + values[index];
    }
    return total;
}

static void store(unsigned long *values, pattern shape, int access, unsigned long value) {
    EACH_INDEX(index, shape) {
        if (access == OMP2GPU_OVERWRITE) {
            values[index] = value + index;
        } else if (index % 3) {
            values[index] += value;
        }
    }
}

typedef struct {
    pattern read, written;
    int access;
} job;

/* They outlive the launch, since the mock runs kernels late. */
static job jobs[STEPS];

static void combine(const long *args) {
    const job *work = (const job *)args[2];
    store((unsigned long *)args[0], work->written, work->access,
          sum((unsigned long *)args[1], work->read));
}

static void combine_rows(const long *args) {
    for (int row = 0; row < TABLE_ROWS; row++) {
        combine((long[]){((long *)args[0])[row], args[1], args[2]});
    }
}

static omp2gpu_array *describe(omp2gpu_launch *launch, const array *used, int access,
                               pattern shape) {
    omp2gpu_array *described = omp2gpu_pointer(launch, "array", used->host, 0);
    if (!used->tracked) {
        omp2gpu_extent(described, 0, LONGS(used->count));
    }
    omp2gpu_uses(described, access, range_of(shape));
    return described;
}

static void launch_or_run(omp2gpu_launch *launch, mock_body *body, omp2gpu_array *target,
                          void *host, const array *from, const job *work) {
    omp2gpu_array *source = describe(launch, from, OMP2GPU_READ, work->read);
    if (below(12) == 0) {
        omp2gpu_decline(launch, NULL);
    }
    if (below(2)) {
        omp2gpu_no_alias(target, source);
    }
    if (!RUN(launch, body, OMP2GPU_ARRAY(target), OMP2GPU_ARRAY(source), OMP2GPU_VALUE(work))) {
        body((long[]){(long)host, (long)from->host, (long)work});
    }
}

static int any_write(void) { return below(2) ? OMP2GPU_WRITE : OMP2GPU_OVERWRITE; }

static void kernel(job *work, array *to, const array *from) {
    *work = (job){any_pattern(from->count), any_pattern(to->count), any_write()};
    omp2gpu_launch *launch = mock_begin();
    launch_or_run(launch, combine, describe(launch, to, work->access, work->written), to->host,
                  from, work);
    combine((long[]){(long)to->mirror, (long)from->mirror, (long)work});
}

static void table_kernel(job *work, const array *from) {
    pattern written = {below(2) * 8, 8 << below(3), 1 + below(2), 20, 1, 0, SHORTEST};
    *work = (job){any_pattern(from->count), written, any_write()};
    omp2gpu_launch *launch = mock_begin();
    omp2gpu_array *slots = omp2gpu_pointer(launch, "table", table, 0);
    omp2gpu_array *rows = omp2gpu_pointer_set(launch, "rows", 0);
    omp2gpu_link(slots, OMP2GPU_SPAN(0, LONGS(TABLE_ROWS)), rows);
    omp2gpu_uses(slots, below(2) ? OMP2GPU_WRITE : OMP2GPU_READ, OMP2GPU_WHOLE);
    omp2gpu_uses(rows, work->access, range_of(written));
    launch_or_run(launch, combine_rows, slots, table, from, work);
    for (int row = 0; row < TABLE_ROWS; row++) {
        combine((long[]){(long)arrays[rows_of_table[row]].mirror, (long)from->mirror, (long)work});
    }
}

static void host_access(array *used, int access, pattern shape) {
    if (used->resident && below(20) == 0) {
        omp2gpu_host_block(access | OMP2GPU_READ, used->host + below(used->count), below(2), "", 0);
    } else if (used->resident) {
        omp2gpu_host_range(access, used->host + shape.first, LONGS(shape.run), shape.rows,
                           LONGS(shape.pitch), __FILE__, __LINE__);
    }
    if (access & OMP2GPU_READ) {
        CHECK(sum(used->host, shape) == sum(used->mirror, shape));
    }
    if (access & OMP2GPU_OVERWRITE) {
        store(used->host, shape, access, state);
        store(used->mirror, shape, access, state);
    }
}

static void host_pattern(array *used) {
    pattern shape = any_pattern(used->count);
    long last = shape.first + (shape.rows - 1) * shape.pitch;
    shape.rows = last < 0 || last >= used->count ? 1 : shape.rows;
    shape.run =
        omp2gpu_min(shape.run, used->count - omp2gpu_max(shape.first, shape.rows > 1 ? last : 0));
    shape.planes = 1;
    host_access(used, 1 + (int)below(3), shape);
}

static void host_walk(array *used) {
    int access = 1 + (int)below(3);
    for (long index = below(used->count), left = below(150); index < used->count && left--;
         index++) {
        host_access(used, access, (pattern){index, 1, 1, 0, 1, 0, used->count});
    }
}

static void point_row(int row, int target) {
    OMP2GPU_WRITING(table[row]) = arrays[target].host;
    rows_of_table[row] = target;
}

static void resize(int index, bool keeps) {
    array *changed = &arrays[index];
    long count = SHORTEST + below(below(3) ? 3000 : 50000);
    if (!keeps) {
        free(changed->host);
        changed->host = NULL;
        changed->count = 0;
    }
    changed->host = realloc(changed->host, LONGS(count));
    changed->mirror = realloc(changed->mirror, LONGS(count));
    for (long element = changed->count; element < count; element++) {
        changed->host[element] = changed->mirror[element] = state + element;
    }
    changed->count = count;
    changed->resident = changed->tracked = true;
    for (int row = 0; row < TABLE_ROWS; row++) {
        if (rows_of_table[row] == index) {
            point_row(row, index);
        }
    }
}

static void check_all(void) {
    omp2gpu_host_everything(below(2) ? OMP2GPU_READ : OMP2GPU_WRITE, __FILE__, __LINE__);
    for (array *each = arrays; each < arrays + ARRAYS; each++) {
        CHECK(memcmp(each->host, each->mirror, LONGS(each->count)) == 0);
    }
    for (int row = 0; row < TABLE_ROWS; row++) {
        CHECK(table[row] == arrays[rows_of_table[row]].host);
    }
}

static void rare_event(void) {
    switch (below(6)) {
    case 0:
        resize((int)below(HEAP_ARRAYS), below(2));
        break;
    case 1:
        point_row((int)below(TABLE_ROWS), (int)below(ARRAYS - 1));
        break;
    case 2:
        mock.failing_allocation = 1 + (int)below(2);
        break;
    case 3:
        mock.failing_write = 1 + (int)below(3);
        break;
    case 4:
        mock.memory_limit = (below(2) ? 100 : 8 + below(10)) * OMP2GPU_MIB;
        break;
    default:
        check_all();
    }
}

static void take_step(job *work) {
    array *one = &arrays[below(ARRAYS)], *other = &arrays[below(ARRAYS)];
    long choice = below(20);
    if (choice < 9) {
        kernel(work, one, other);
    } else if (choice < 13) {
        table_kernel(work, one);
    } else if (choice < 17) {
        host_pattern(one);
    } else if (choice < 18) {
        host_walk(one);
    } else {
        rare_event();
    }
}

/* After the heap's come a resident object, a nonresident one and one that is not tracked. */
static void set_up(void) {
    static unsigned long statics[3][STATIC_COUNT + 8], mirrors[3][STATIC_COUNT];
    table = calloc(TABLE_ROWS, sizeof *table);
    for (int index = 0; index < HEAP_ARRAYS; index++) {
        resize(index, false);
    }
    for (int kind = 0; kind < 3; kind++) {
        arrays[HEAP_ARRAYS + kind] =
            (array){statics[kind], mirrors[kind], STATIC_COUNT, !kind, kind < 2};
        if (kind < 2) {
            omp2gpu_track(statics[kind], LONGS(STATIC_COUNT), !kind, "static");
        }
    }
}

CASE(random_programs_match_their_mirror) {
    const char *seeds = getenv("MODEL_SEEDS");
    set_up();
    for (long seed = 1; seed <= (seeds ? atol(seeds) : 8); seed++) {
        state = (uint64_t)seed;
        for (int step = 0; step < STEPS; step++) {
            take_step(&jobs[step]);
        }
        check_all();
        omp2gpu_wait();
    }
    CHECK(omp2gpu_totals.launches > STEPS && FALLBACKS > 0);
}
