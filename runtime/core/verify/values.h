/* Compares the numbers in host memory with a copy of the device's. It needs the lock.
 *
 * A launcher's layout has a line for each kind of number in each of its arrays and results:
 * `ARRAY KIND BYTES STRIDE OFFSET COUNT PITCH MAY_VARY NAME`, with the meanings below.
 *
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_VALUES_H
#define OMP2GPU_VALUES_H

#include "../base/spans.h"

typedef struct {
    /* Counts the launch's pointers, sets and results. */
    long array;
    /* `f` for floating point, `i` or `u` for integers. */
    char kind;
    /* Each element has `count` numbers from `offset` on. A single variable has no stride. */
    long bytes, stride, offset, count, pitch;
    /* It depends on the order of the iterations. */
    int may_vary;
    /* The array's name, a tab and the member's, up to a newline. */
    const char *name;
} omp2gpu_field;

typedef OMP2GPU_LIST(omp2gpu_field) omp2gpu_fields;

/* What a loop uses of one allocation through one array. */
typedef struct {
    const omp2gpu_field *fields, *fields_end;
    /* The address of element 0. */
    long base;
    /* Otherwise it is a result, which lies in scratch memory. */
    bool is_in_block;
    omp2gpu_spans reads, writes;
    /* For a row: where its table begins, and which slots of that the loop uses. */
    long table;
    omp2gpu_span slots;
    /* Where `hull` lies on the device, and copies of it. Two equal ones from before are dropped. */
    omp2gpu_span hull;
    void *buffer;
    long offset;
    char *device, *device_before, *host_before;
} omp2gpu_piece;

typedef OMP2GPU_LIST(omp2gpu_piece) omp2gpu_pieces;

/* From the mildest to the worst. */
typedef enum {
    OMP2GPU_AGREES,
    OMP2GPU_BY_ROUNDING,
    OMP2GPU_BY_ORDER,
    OMP2GPU_DIFFERS
} omp2gpu_likeness;

typedef struct {
    const omp2gpu_piece *piece;
    const omp2gpu_field *field;
    long address, element, item;
} omp2gpu_number;

typedef struct {
    omp2gpu_likeness likeness;
    omp2gpu_number number;
    char on_host[32], on_device[32];
} omp2gpu_difference;

/* A real that differs beyond the tolerance. Only reruns.c can excuse it. */
typedef struct {
    omp2gpu_number number;
    double distance;
    /* Its value in the latest plain run, and the most that it has moved from there. */
    double plain, by_itself, by_rounding;
} omp2gpu_suspect;

typedef OMP2GPU_LIST(omp2gpu_suspect) omp2gpu_suspects;

void omp2gpu_read_layout(const char *layout, omp2gpu_fields *fields);

/* Visits the numbers that lie in `spans`, until the visitor returns false. */
typedef bool omp2gpu_number_visitor(void *context, const omp2gpu_number *number);
bool omp2gpu_each_number(const omp2gpu_piece *piece, omp2gpu_view spans,
                         omp2gpu_number_visitor *visit, void *context);

const char *omp2gpu_on_device(const omp2gpu_number *number);
bool omp2gpu_is_same(const omp2gpu_number *number, const void *a, const void *b);
double omp2gpu_real_at(const omp2gpu_number *number, const void *place);
/* It holds under -ffast-math too. */
bool omp2gpu_is_finite(double value);

/* A written number, with its values on both sides. */
omp2gpu_difference omp2gpu_difference_in(const omp2gpu_number *number, omp2gpu_likeness likeness);

/* The first number that is read and is not the same in `device_before`. */
omp2gpu_difference omp2gpu_compare_inputs(const omp2gpu_piece *piece);

/* The first of the worst differences in what is written, apart from the suspects. */
omp2gpu_difference omp2gpu_compare_outputs(const omp2gpu_pieces *pieces, double tolerance,
                                           omp2gpu_suspects *suspects);

#endif
