/* Pointers that kernels load from memory. */
#include "mock.h"

#include "core/tables/description.h"

enum { ROWS = 3000, COLUMNS = 24 };

static long **new_table(long rows) {
    long **table = malloc(LONGS(rows));
    for (long row = 0; row < rows; row++) {
        table[row] = counting(COLUMNS);
    }
    return table;
}

static void copy_plus_one(const long *args) {
    long **to = (long **)args[0], **from = (long **)args[1];
    for (long row = 0; row < args[2]; row++) {
        for (long column = 0; column < COLUMNS; column++) {
            to[row][column] = from[row][column] + 1;
        }
    }
}

static const void *last_reachable;
static bool last_were_apart;

static int step(long **to, long **from, long rows) {
    omp2gpu_launch *launch = mock_begin();
    omp2gpu_array *target = omp2gpu_pointer(launch, "to", to, 0);
    omp2gpu_array *source = omp2gpu_pointer(launch, "from", from, 0);
    omp2gpu_array *written = omp2gpu_pointer_set(launch, "to[]", 0);
    omp2gpu_array *read = omp2gpu_pointer_set(launch, "from[]", 0);
    omp2gpu_link(target, OMP2GPU_SPAN(0, LONGS(rows)), written);
    omp2gpu_link(source, OMP2GPU_SPAN(0, LONGS(rows)), read);
    omp2gpu_uses(written, SURE_OVERWRITE, OMP2GPU_SPAN(0, LONGS(COLUMNS)));
    omp2gpu_uses(read, SURE_READ, OMP2GPU_SPAN(0, LONGS(COLUMNS)));
    last_were_apart = omp2gpu_no_alias(written, read) && omp2gpu_no_alias(written, source);
    last_reachable = launch->reachable;
    return RUN(launch, copy_plus_one, OMP2GPU_ARRAY(target), OMP2GPU_ARRAY(source),
               OMP2GPU_VALUE(rows));
}

CASE(rows_travel_together_and_once) {
    long **even = new_table(ROWS), **odd = new_table(ROWS);
    CHECK(step(odd, even, ROWS) && last_were_apart);
    const void *first_reachable = last_reachable;
    for (int pair = 0; pair < 5; pair++) {
        CHECK(step(even, odd, ROWS) && step(odd, even, ROWS) && last_reachable == first_reachable);
    }
    CHECK(step(odd, even, ROWS / 2) && last_reachable == first_reachable);
    CHECK(mock.copies <= 3 && UP < 1.02 * LONGS(ROWS * (COLUMNS + 2)));
    for (long row = 0; row < ROWS; row++) {
        CHECK(counts_from(odd[row], COLUMNS, 11));
    }
    CHECK(mock.copies < 30 && DOWN < 1.02 * LONGS(ROWS * COLUMNS));
    CHECK(step(odd, odd, ROWS) && !last_were_apart);
}

CASE(swapped_and_replaced_rows_are_followed) {
    long **even = new_table(4), **odd = new_table(4), *first = even[0];
    increment(first, COLUMNS);
    step(odd, even, 4);
    omp2gpu_host_writes(even, 4);
    even[0] = even[3];
    even[3] = first;
    long before = UP;
    CHECK(step(odd, even, 4) && UP == before + LONGS(4));
    CHECK(counts_from(odd[0], COLUMNS, 1) && counts_from(odd[3], COLUMNS, 2));
    free(even[1]);
    CHECK(!step(odd, even, 4) && FALLBACKS == 1);
}

CASE(a_table_on_the_stack_is_checked_at_each_launch) {
    long **odd = new_table(2), *other = counting(COLUMNS);
    long *rows[2] = {counting(COLUMNS), counting(COLUMNS)};
    OMP2GPU_KNOW_LOCAL(rows);
    increment(other, COLUMNS);
    step(odd, rows, 2);
    rows[1] = other;
    CHECK(step(odd, rows, 2) && counts_from(odd[1], COLUMNS, 2));
}

typedef struct node {
    long value;
    struct node *next;
} node;

static void visit_nodes(const long *args) {
    node *at = (node *)args[0];
    for (long count = 0; count < args[1] && at; count++, at = at->next) {
        at->value++;
    }
}

static int walk(node *head, long count) {
    omp2gpu_launch *launch = mock_begin();
    omp2gpu_array *first = omp2gpu_pointer(launch, "head", head, 0);
    omp2gpu_array *rest = omp2gpu_pointer_set(launch, "next", 0);
    omp2gpu_range next =
        OMP2GPU_ROWS(offsetof(node, next), sizeof(node *), OMP2GPU_ANY, sizeof(node));
    omp2gpu_uses(first, OMP2GPU_WRITE, OMP2GPU_WHOLE);
    omp2gpu_uses(rest, OMP2GPU_WRITE, OMP2GPU_WHOLE);
    omp2gpu_link(first, next, rest);
    omp2gpu_link(rest, next, rest);
    return RUN(launch, visit_nodes, OMP2GPU_ARRAY(first), OMP2GPU_VALUE(count));
}

CASE(cyclic_lists_come_back_with_host_pointers) {
    long count = 50000;
    node *nodes = malloc(count * sizeof *nodes), *outside = malloc(sizeof *outside);
    for (long index = 0; index < count; index++) {
        nodes[index] = (node){index, index + 1 < count ? nodes + index + 1 : outside};
    }
    *outside = (node){count, nodes};
    CHECK(walk(nodes, count + 1));
    OMP2GPU_WRITING(outside->next) = NULL;
    CHECK(walk(nodes, 2 * count));
    omp2gpu_host_reads_anything();
    long expected = 2;
    for (node *at = nodes; at; at = at->next) {
        CHECK(at->value == expected++);
    }
    CHECK(expected == count + 3);
}

CASE(a_slot_may_be_reused_for_data) {
    node *only = calloc(1, sizeof *only);
    CHECK(walk(only, 1) && increment((long *)only, 2));
    omp2gpu_host_reads(only, 1);
    CHECK(only->value == 2 && (long)only->next == 1);
}

typedef struct {
    bool rows_apart, apart, apart_or_same;
} answers;

static omp2gpu_array *cube_rows(omp2gpu_launch *launch, long ***cube, int access) {
    omp2gpu_array *table = omp2gpu_pointer(launch, "cube", cube, 0);
    omp2gpu_array *planes = omp2gpu_pointer_set(launch, "cube[]", 0);
    omp2gpu_array *rows = omp2gpu_pointer_set(launch, "cube[][]", 0);
    omp2gpu_link(table, OMP2GPU_SPAN(0, LONGS(2)), planes);
    omp2gpu_link(table, OMP2GPU_SPAN(LONGS(1), LONGS(1)), planes);
    omp2gpu_link(planes, OMP2GPU_SPAN(0, LONGS(3)), rows);
    omp2gpu_link(planes, OMP2GPU_SPAN(LONGS(1), LONGS(3)), rows);
    omp2gpu_uses(rows, access, OMP2GPU_SPAN(0, LONGS(COLUMNS)));
    return rows;
}

static void do_nothing(const long *args) { (void)args; }

/* Of two planes with four rows each. The second launch must find the answers remembered. */
static bool answers_are(long ***to, long ***from, answers wanted) {
    bool agree = true;
    for (long round = 0; round < 2; round++) {
        omp2gpu_launch *launch = mock_begin();
        omp2gpu_array *written = cube_rows(launch, to, OMP2GPU_WRITE);
        omp2gpu_array *read = cube_rows(launch, from, OMP2GPU_READ);
        agree &= omp2gpu_rows_no_alias(written) == wanted.rows_apart &&
                 omp2gpu_no_alias(written, read) == wanted.apart &&
                 omp2gpu_no_alias_or_same(written, read) == wanted.apart_or_same;
        CHECK(round == 0 || launch->reachable == last_reachable);
        last_reachable = launch->reachable;
        CHECK(RUN(launch, do_nothing, OMP2GPU_VALUE(round)));
    }
    return agree;
}

static long ***cut_cube(long *block, long pitch) {
    long ***cube = malloc(LONGS(3)), **rows = malloc(LONGS(12));
    for (long row = 0; row < 12; row++) {
        rows[row] = block ? block + row * pitch : counting(COLUMNS);
        cube[row / 4] = rows + row / 4 * 4;
    }
    return cube;
}

CASE(rows_are_told_apart_by_their_bytes) {
    long *block = counting(24 * COLUMNS);
    long ***separate = cut_cube(NULL, 0), ***even = cut_cube(block, 2 * COLUMNS);
    long ***odd = cut_cube(block + COLUMNS, 2 * COLUMNS), ***tight = cut_cube(block, COLUMNS - 1);
    long ***downwards = cut_cube(block + 11 * COLUMNS, -COLUMNS);
    CHECK(answers_are(separate, even, (answers){true, true, true}));
    CHECK(answers_are(even, odd, (answers){true, true, true}));
    CHECK(answers_are(downwards, separate, (answers){true, true, true}));
    CHECK(answers_are(tight, separate, (answers){false, true, true}));
    CHECK(answers_are(separate, separate, (answers){true, false, true}));
    CHECK(answers_are(even, even, (answers){true, false, true}));
    CHECK(answers_are(tight, tight, (answers){false, false, false}));
    CHECK(answers_are(separate, separate + 1, (answers){true, false, false}));
    CHECK(answers_are(even, cut_cube(block + 1, 2 * COLUMNS), (answers){true, false, false}));
}

CASE(a_row_or_plane_in_two_slots_is_noticed) {
    long ***cube = cut_cube(NULL, 0), *row = cube[1][3];
    CHECK(answers_are(cube, cube, (answers){true, false, true}));
    OMP2GPU_WRITING(cube[1][3]) = cube[0][0];
    CHECK(answers_are(cube, cube, (answers){false, false, false}));
    OMP2GPU_WRITING(cube[1][3]) = row;
    CHECK(answers_are(cube, cube, (answers){true, false, true}));
    for (long shift = 0; shift < 4; shift++) {
        OMP2GPU_WRITING(cube[1]) = cube[0] + shift;
        CHECK(answers_are(cube, cube, (answers){false, false, false}));
    }
}

CASE(a_pointer_is_told_from_rows_and_from_its_shifted_self) {
    long *block = counting(12 * COLUMNS), ***cube = cut_cube(block, COLUMNS), none = 0;
    omp2gpu_launch *launch = mock_begin();
    omp2gpu_array *rows = cube_rows(launch, cube, OMP2GPU_READ), *pointers[3];
    for (long index = 0; index < 3; index++) {
        pointers[index] = omp2gpu_pointer(launch, "one", block + 8 * COLUMNS - index / 2, 0);
        omp2gpu_uses(pointers[index], OMP2GPU_WRITE, OMP2GPU_SPAN(0, LONGS(COLUMNS)));
    }
    CHECK(omp2gpu_no_alias(rows, pointers[0]) && !omp2gpu_no_alias_or_same(pointers[2], rows));
    CHECK(!omp2gpu_no_alias(pointers[0], pointers[1]));
    CHECK(omp2gpu_no_alias_or_same(pointers[0], pointers[1]));
    CHECK(!omp2gpu_no_alias_or_same(pointers[0], pointers[2]));
    CHECK(RUN(launch, do_nothing, OMP2GPU_VALUE(none)));
}

static void sum_rows(const long *args) {
    long **rows = (long **)args[0], *sum = (long *)args[2];
    *sum = 0;
    for (long row = 0; row < args[1]; row++) {
        *sum += rows[row] ? rows[row][0] : 0;
    }
}

static long last_size;

/* Of the first elements, in rows whose lengths are not known. */
static long sum_of(long **rows, long count, bool on_device) {
    long sum;
    omp2gpu_launch *launch = mock_begin();
    omp2gpu_array *table = omp2gpu_pointer(launch, "rows", rows, 0);
    omp2gpu_array *set = omp2gpu_pointer_set(launch, "rows[]", 0);
    omp2gpu_array *result = omp2gpu_result(launch, &sum, sizeof sum);
    omp2gpu_link(table, OMP2GPU_SPAN(0, LONGS(count)), set);
    omp2gpu_uses(set, OMP2GPU_READ, OMP2GPU_WHOLE);
    last_size = omp2gpu_size_of(set);
    last_reachable = launch->reachable;
    if (!on_device) {
        omp2gpu_decline(launch, NULL);
    }
    if (!RUN(launch, sum_rows, OMP2GPU_ARRAY(table), OMP2GPU_VALUE(count), OMP2GPU_ARRAY(result))) {
        sum_rows((long[]){(long)rows, count, (long)&sum});
    }
    return sum;
}

CASE(pointers_into_one_block_are_kept_as_runs) {
    long **rows = malloc(LONGS(ROWS)), *block = counting(ROWS), *other = counting(COLUMNS);
    long all = ROWS * (ROWS - 1L) / 2;
    for (long row = 0; row < ROWS; row++) {
        rows[row] = block + row;
    }
    CHECK(sum_of(rows, ROWS, true) == all && last_size == LONGS(ROWS));
    const omp2gpu_block *table = omp2gpu_block_first((omp2gpu_span){(long)rows, (long)rows + 1});
    CHECK(table->slots.count == 1);
    OMP2GPU_WRITING(rows[100]) = other + 3;
    OMP2GPU_WRITING(rows[200]) = NULL;
    OMP2GPU_WRITING(rows[ROWS - 1]) = block;
    all -= 97 + 200 + ROWS - 1;
    CHECK(sum_of(rows, ROWS, true) == all && last_size == LONGS(ROWS + COLUMNS));
    CHECK(sum_of(rows + 150, 100, true) == 100 * 399 / 2 - 200 && table->slots.count <= 6);
}

CASE(a_table_that_stays_on_the_host_is_walked_once) {
    long **rows = new_table(4), *spare = counting(COLUMNS);
    CHECK(sum_of(rows, 4, false) == 0);
    const void *first_reachable = last_reachable;
    CHECK(sum_of(rows, 4, false) == 0 && last_reachable == first_reachable);
    rows[1] = spare + 5;
    CHECK(sum_of(rows, 4, false) == 5);
    free(rows[2]);
    rows[2] = counting(COLUMNS);
    increment(rows[2], COLUMNS);
    CHECK(sum_of(rows, 4, false) == 6);
    increment(spare, COLUMNS);
    CHECK(sum_of(rows, 4, false) == 7);
    const void *latest = last_reachable;
    CHECK(sum_of(rows, 4, true) == 7 && last_reachable == latest);
}
