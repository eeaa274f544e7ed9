/* Compares the numbers in host memory with a copy of the device's. It needs the lock.
 *
 * A launcher's layout has a line for each kind of number in each of its arrays and results:
 * `ARRAY KIND BYTES STRIDE OFFSET COUNT PITCH MAY_VARY NAME`, with the meanings below.
 *
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_VALUES_H
#define OMP2GPU_VALUES_H

#include "spans.h"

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
    omp2gpu_likeness likeness;
    const omp2gpu_piece *piece;
    const omp2gpu_field *field;
    long address, element, item;
    char on_host[32], on_device[32];
} omp2gpu_difference;

void omp2gpu_read_layout(const char *layout, omp2gpu_fields *fields);

/* The first number that is read and is not the same in `device_before`. */
omp2gpu_difference omp2gpu_compare_inputs(const omp2gpu_piece *piece);

/* The first of the worst differences in what is written. */
omp2gpu_difference omp2gpu_compare_outputs(const omp2gpu_pieces *pieces, double tolerance);

#endif
