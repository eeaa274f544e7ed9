/* Compares the numbers in host memory with a copy of the device's.
 * SPDX-License-Identifier: 0BSD
 */
#include "values.h"

#include <float.h>
#include <stdio.h>

/* Sums of `float` in another order differ by this much. */
#define LEAST_FLOAT_TOLERANCE 1e-3
/* What cancellation may leave, relative to the largest number that a loop uses. */
#define FLOAT_NOISE 1e-5
#define DOUBLE_NOISE 1e-12

typedef struct {
    const omp2gpu_pieces *pieces;
    double tolerance;
    /* Negative until it is needed. */
    double largest;
    omp2gpu_difference worst;
} comparison;

/* It gets a number's place as a difference that has no likeness yet. */
typedef void visitor(comparison *state, omp2gpu_difference *number);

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

static void visit_element(comparison *state, omp2gpu_difference *number, omp2gpu_span span,
                          visitor *visit) {
    const omp2gpu_field *field = number->field;
    long first = number->piece->base + number->element * field->stride + field->offset;
    number->item = omp2gpu_max(0, (span.low - first + field->pitch - 1) / field->pitch);
    for (; number->item < field->count; number->item++) {
        number->address = first + number->item * field->pitch;
        if (number->address + field->bytes > span.high) {
            return;
        }
        visit(state, number);
    }
}

static void visit_span(comparison *state, const omp2gpu_piece *piece, omp2gpu_span span,
                       visitor *visit) {
    long stride = piece->fields->stride;
    long last = omp2gpu_div(span.high - piece->base, stride);
    omp2gpu_difference number = {.piece = piece};
    number.element = stride ? (span.low - piece->base) / stride - 1 : 0;
    for (; number.element <= last && state->worst.likeness != OMP2GPU_DIFFERS; number.element++) {
        for (number.field = piece->fields; number.field < piece->fields_end; number.field++) {
            visit_element(state, &number, span, visit);
        }
    }
}

static const char *place_in(const char *copy, const omp2gpu_piece *piece, long address) {
    return copy + (address - piece->hull.low);
}

static void visit_unequal(comparison *state, const omp2gpu_piece *piece, const omp2gpu_spans *spans,
                          const char *copy, visitor *visit) {
    OMP2GPU_EACH(span, *spans) {
        size_t bytes = (size_t)omp2gpu_length(*span);
        if (memcmp((const void *)span->low, place_in(copy, piece, span->low), bytes) != 0) {
            visit_span(state, piece, *span, visit);
        }
    }
}

static double real_at(const void *place, const omp2gpu_field *field) {
    union {
        float narrow;
        double wide;
    } value;
    memcpy(&value, place, (size_t)field->bytes);
    return field->bytes == sizeof value.narrow ? value.narrow : value.wide;
}

static void print_number(char text[static 32], const void *place, const omp2gpu_field *field) {
    unsigned long bits = 0, sign = 1UL << (8 * field->bytes - 1);
    memcpy(&bits, place, (size_t)field->bytes);
    if (field->kind == 'f') {
        snprintf(text, 32, "%.*g", field->bytes == sizeof(float) ? 9 : 17, real_at(place, field));
    } else if (field->kind == 'i') {
        snprintf(text, 32, "%ld", (long)((bits ^ sign) - sign));
    } else {
        snprintf(text, 32, "%lu", bits);
    }
}

static bool same(const omp2gpu_difference *number, const void *a, const void *b) {
    return memcmp(a, b, (size_t)number->field->bytes) == 0;
}

static void keep_if_worse(comparison *state, const omp2gpu_difference *number,
                          omp2gpu_likeness likeness, const char *on_device) {
    if (likeness > state->worst.likeness) {
        state->worst = *number;
        state->worst.likeness = likeness;
        print_number(state->worst.on_host, (const void *)number->address, number->field);
        print_number(state->worst.on_device, on_device, number->field);
    }
}

static void compare_input(comparison *state, omp2gpu_difference *number) {
    const char *on_device = place_in(number->piece->device_before, number->piece, number->address);
    if (!same(number, (const void *)number->address, on_device)) {
        keep_if_worse(state, number, OMP2GPU_DIFFERS, on_device);
    }
}

omp2gpu_difference omp2gpu_compare_inputs(const omp2gpu_piece *piece) {
    comparison state = {0};
    visit_unequal(&state, piece, &piece->reads, piece->device_before, compare_input);
    return state.worst;
}

static double magnitude(double value) { return value < 0 ? -value : value; }

static void measure(comparison *state, omp2gpu_difference *number) {
    if (number->field->kind == 'f') {
        double size = magnitude(real_at((const void *)number->address, number->field));
        state->largest = size > state->largest && size <= DBL_MAX ? size : state->largest;
    }
}

static double largest_number(comparison *state) {
    if (state->largest < 0) {
        state->largest = 0;
        OMP2GPU_EACH(piece, *state->pieces) {
            OMP2GPU_EACH(span, piece->reads) {
                visit_span(state, piece, *span, measure);
            }
            OMP2GPU_EACH(span, piece->writes) {
                visit_span(state, piece, *span, measure);
            }
        }
    }
    return state->largest;
}

static omp2gpu_likeness compare_reals(comparison *state, double a, double b, bool is_float) {
    double tolerance = state->tolerance, distance = magnitude(a - b);
    tolerance = is_float && tolerance < LEAST_FLOAT_TOLERANCE ? LEAST_FLOAT_TOLERANCE : tolerance;
    if (a == b || (a != a && b != b) ||
        (distance <= DBL_MAX && distance <= tolerance * magnitude(a))) {
        return OMP2GPU_AGREES;
    }
    double noise = (is_float ? FLOAT_NOISE : DOUBLE_NOISE) * largest_number(state);
    return distance <= noise ? OMP2GPU_BY_ROUNDING : OMP2GPU_DIFFERS;
}

/* A range may include numbers that nothing uses, in which the two sides need never have agreed. */
static bool is_untouched(const omp2gpu_difference *number, const char *on_device) {
    const omp2gpu_piece *piece = number->piece;
    return piece->host_before &&
           same(number, on_device, place_in(piece->device_before, piece, number->address)) &&
           same(number, (const void *)number->address,
                place_in(piece->host_before, piece, number->address));
}

static void compare_output(comparison *state, omp2gpu_difference *number) {
    const omp2gpu_field *field = number->field;
    const char *on_host = (const char *)number->address;
    const char *on_device = place_in(number->piece->device, number->piece, number->address);
    if (same(number, on_host, on_device) || is_untouched(number, on_device)) {
        return;
    }
    omp2gpu_likeness likeness = OMP2GPU_DIFFERS;
    if (field->kind == 'f') {
        likeness = compare_reals(state, real_at(on_host, field), real_at(on_device, field),
                                 field->bytes == sizeof(float));
    }
    bool is_excused = likeness == OMP2GPU_DIFFERS && field->may_vary;
    keep_if_worse(state, number, is_excused ? OMP2GPU_BY_ORDER : likeness, on_device);
}

omp2gpu_difference omp2gpu_compare_outputs(const omp2gpu_pieces *pieces, double tolerance) {
    comparison state = {.pieces = pieces, .tolerance = tolerance, .largest = -1};
    OMP2GPU_EACH(piece, *pieces) {
        visit_unequal(&state, piece, &piece->writes, piece->device, compare_output);
    }
    return state.worst;
}
