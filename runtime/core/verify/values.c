/* Compares the numbers in host memory with a copy of the device's.
 * SPDX-License-Identifier: 0BSD
 */
#include "values.h"

#include <stdio.h>

/* A hundred last bits of a `float`. */
#define LEAST_FLOAT_TOLERANCE 1e-5

typedef struct {
    double tolerance;
    omp2gpu_suspects *suspects;
    omp2gpu_difference worst;
} comparison;

void omp2gpu_read_layout(const char *layout, omp2gpu_fields *fields) {
    omp2gpu_field next;
    int length;
    fields->count = 0;
    while (sscanf(layout, "%ld %c %ld %ld %ld %ld %ld %d %n", &next.array, &next.kind, &next.bytes,
                  &next.stride, &next.offset, &next.count, &next.pitch, &next.may_vary,
                  &length) == 8) {
        next.name = layout + length;
        OMP2GPU_PUSH(*fields, next);
        layout = strchrnul(next.name, '\n');
    }
}

static bool visit_element(omp2gpu_number *number, omp2gpu_span span, omp2gpu_number_visitor *visit,
                          void *context) {
    const omp2gpu_field *field = number->field;
    long first = number->piece->base + number->element * field->stride + field->offset;
    number->item = omp2gpu_max(0, (span.low - first + field->pitch - 1) / field->pitch);
    for (; number->item < field->count; number->item++) {
        number->address = first + number->item * field->pitch;
        if (number->address + field->bytes > span.high) {
            break;
        }
        if (!visit(context, number)) {
            return false;
        }
    }
    return true;
}

bool omp2gpu_each_number(const omp2gpu_piece *piece, omp2gpu_view spans,
                         omp2gpu_number_visitor *visit, void *context) {
    long stride = piece->fields->stride;
    omp2gpu_number number = {.piece = piece};
    OMP2GPU_EACH(span, spans) {
        long last = omp2gpu_div(span->high - piece->base, stride);
        number.element = stride ? (span->low - piece->base) / stride - 1 : 0;
        for (; number.element <= last; number.element++) {
            for (number.field = piece->fields; number.field < piece->fields_end; number.field++) {
                if (!visit_element(&number, *span, visit, context)) {
                    return false;
                }
            }
        }
    }
    return true;
}

static const char *place_in(const char *copy, const omp2gpu_piece *piece, long address) {
    return copy + (address - piece->hull.low);
}

const char *omp2gpu_on_device(const omp2gpu_number *number) {
    return place_in(number->piece->device, number->piece, number->address);
}

static void visit_unequal(comparison *state, const omp2gpu_piece *piece, const omp2gpu_spans *spans,
                          const char *copy, omp2gpu_number_visitor *visit) {
    OMP2GPU_EACH(span, *spans) {
        size_t bytes = (size_t)omp2gpu_length(*span);
        if (state->worst.likeness != OMP2GPU_DIFFERS &&
            memcmp((const void *)span->low, place_in(copy, piece, span->low), bytes) != 0) {
            omp2gpu_each_number(piece, OMP2GPU_ONLY(*span), visit, state);
        }
    }
}

double omp2gpu_real_at(const omp2gpu_number *number, const void *place) {
    union {
        float narrow;
        double wide;
    } value;
    memcpy(&value, place, (size_t)number->field->bytes);
    return number->field->bytes == sizeof value.narrow ? value.narrow : value.wide;
}

static const uint64_t infinity_bits = 0x7ffUL << 52;

static uint64_t magnitude_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits << 1 >> 1;
}

bool omp2gpu_is_finite(double value) { return magnitude_bits(value) < infinity_bits; }
static bool is_nan(double value) { return magnitude_bits(value) > infinity_bits; }
static double magnitude(double value) { return value < 0 ? -value : value; }

static void print_number(char text[static 32], const void *place, const omp2gpu_number *number) {
    const omp2gpu_field *field = number->field;
    unsigned long bits = 0, sign = 1UL << (8 * field->bytes - 1);
    memcpy(&bits, place, (size_t)field->bytes);
    if (field->kind == 'f') {
        int digits = field->bytes == sizeof(float) ? 9 : 17;
        snprintf(text, 32, "%.*g", digits, omp2gpu_real_at(number, place));
    } else if (field->kind == 'i') {
        snprintf(text, 32, "%ld", (long)((bits ^ sign) - sign));
    } else {
        snprintf(text, 32, "%lu", bits);
    }
}

bool omp2gpu_is_same(const omp2gpu_number *number, const void *a, const void *b) {
    return memcmp(a, b, (size_t)number->field->bytes) == 0;
}

static omp2gpu_difference describe(const omp2gpu_number *number, omp2gpu_likeness likeness,
                                   const char *on_device) {
    omp2gpu_difference difference = {.likeness = likeness, .number = *number};
    print_number(difference.on_host, (const void *)number->address, number);
    print_number(difference.on_device, on_device, number);
    return difference;
}

omp2gpu_difference omp2gpu_difference_in(const omp2gpu_number *number, omp2gpu_likeness likeness) {
    return describe(number, likeness, omp2gpu_on_device(number));
}

static bool compare_input(void *context, const omp2gpu_number *number) {
    const char *on_device = place_in(number->piece->device_before, number->piece, number->address);
    bool is_same = omp2gpu_is_same(number, (const void *)number->address, on_device);
    if (!is_same) {
        ((comparison *)context)->worst = describe(number, OMP2GPU_DIFFERS, on_device);
    }
    return is_same;
}

omp2gpu_difference omp2gpu_compare_inputs(const omp2gpu_piece *piece) {
    comparison state = {0};
    visit_unequal(&state, piece, &piece->reads, piece->device_before, compare_input);
    return state.worst;
}

/* Returns whether the two agree, or have become a suspect. */
static bool compare_reals(comparison *state, const omp2gpu_number *number) {
    double a = omp2gpu_real_at(number, (const void *)number->address);
    double b = omp2gpu_real_at(number, omp2gpu_on_device(number));
    if (!omp2gpu_is_finite(a) || !omp2gpu_is_finite(b)) {
        return is_nan(a) && is_nan(b);
    }
    bool is_coarse = number->field->bytes == sizeof(float) && state->tolerance < LEAST_FLOAT_TOLERANCE;
    double distance = magnitude(a - b);
    if (distance <= (is_coarse ? LEAST_FLOAT_TOLERANCE : state->tolerance) * magnitude(a)) {
        return true;
    }
    if (!number->field->may_vary) {
        OMP2GPU_PUSH(*state->suspects, (omp2gpu_suspect){*number, distance, a, 0, 0});
    }
    return !number->field->may_vary;
}

/* A range may include numbers that nothing uses, in which the two sides need never have agreed. */
static bool is_untouched(const omp2gpu_number *number) {
    const omp2gpu_piece *piece = number->piece;
    return piece->host_before &&
           omp2gpu_is_same(number, omp2gpu_on_device(number),
                           place_in(piece->device_before, piece, number->address)) &&
           omp2gpu_is_same(number, (const void *)number->address,
                           place_in(piece->host_before, piece, number->address));
}

static bool compare_output(void *context, const omp2gpu_number *number) {
    comparison *state = context;
    if (omp2gpu_is_same(number, (const void *)number->address, omp2gpu_on_device(number)) ||
        is_untouched(number) || (number->field->kind == 'f' && compare_reals(state, number))) {
        return true;
    }
    omp2gpu_likeness likeness = number->field->may_vary ? OMP2GPU_BY_ORDER : OMP2GPU_DIFFERS;
    if (likeness > state->worst.likeness) {
        state->worst = omp2gpu_difference_in(number, likeness);
    }
    return likeness != OMP2GPU_DIFFERS;
}

omp2gpu_difference omp2gpu_compare_outputs(const omp2gpu_pieces *pieces, double tolerance,
                                           omp2gpu_suspects *suspects) {
    comparison state = {.tolerance = tolerance, .suspects = suspects};
    suspects->count = 0;
    OMP2GPU_EACH(piece, *pieces) {
        visit_unequal(&state, piece, &piece->writes, piece->device, compare_output);
    }
    return state.worst;
}
