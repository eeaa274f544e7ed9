/* Pointers that kernels load from memory. */
#include "mock.h"

#include "core/launch.h"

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

static const void *last_closure;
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
    last_were_apart = omp2gpu_apart(written, read) && omp2gpu_apart(written, source);
    last_closure = launch->closure;
    return RUN(launch, copy_plus_one, OMP2GPU_ARRAY(target), OMP2GPU_ARRAY(source),
               OMP2GPU_VALUE(rows));
}

CASE(rows_travel_together_and_once) {
    long **even = new_table(ROWS), **odd = new_table(ROWS);
    CHECK(step(odd, even, ROWS) && last_were_apart);
    const void *first_closure = last_closure;
    for (int pair = 0; pair < 5; pair++) {
        CHECK(step(even, odd, ROWS) && step(odd, even, ROWS) && last_closure == first_closure);
    }
    CHECK(step(odd, even, ROWS / 2) && last_closure == first_closure);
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
