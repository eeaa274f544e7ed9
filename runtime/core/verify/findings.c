/* The lines of JSON that `omp2gpu verify` gets.
 * SPDX-License-Identifier: 0BSD
 */
#include "findings.h"

#include <errno.h>
#include <stdio.h>

/* Writes `text` up to a tab or a newline, and returns where that is. */
static const char *write_text(FILE *file, const char *key, const char *text) {
    fprintf(file, ", \"%s\": \"", key);
    for (; *text && *text != '\t' && *text != '\n'; text++) {
        bool is_plain = (unsigned char)*text >= ' ' && *text != '"' && *text != '\\';
        fprintf(file, is_plain ? "%c" : "\\u%04x", *text);
    }
    fputc('"', file);
    return text;
}

static FILE *begin_line(const char *event, const omp2gpu_tally *tally) {
    const char *path = omp2gpu_verify_request()->file;
    FILE *file = fopen(path, "a");
    if (!file) {
        omp2gpu_fatal(tally->site, "cannot write %s: %s", path, strerror(errno));
    }
    fprintf(file, "{\"event\": \"%s\", \"line\": %d, \"runs\": %ld", event, tally->site.line,
            tally->runs);
    write_text(file, "file", tally->site.file);
    return file;
}

static void end_line(FILE *file) {
    fputs("}\n", file);
    fclose(file);
}

void omp2gpu_write_tally(const omp2gpu_tally *tally) {
    FILE *file = begin_line("tally", tally);
    fprintf(file, ", \"compared\": %ld", tally->compared);
    end_line(file);
}

void omp2gpu_write_poisoned(const omp2gpu_tally *tally, const omp2gpu_field *field) {
    FILE *file = begin_line("poisoned", tally);
    write_text(file, "array", field->name);
    end_line(file);
}

/* Counts an element from the closest row at or below it, as the program would. */
static void write_row(FILE *file, omp2gpu_number *number) {
    const omp2gpu_piece *piece = number->piece;
    const long *closest = NULL;
    for (const long *slot = (long *)piece->slots.low; slot < (long *)piece->slots.high; slot++) {
        if (*slot >= piece->base && *slot <= number->address && (!closest || *slot > *closest)) {
            closest = slot;
        }
    }
    if (closest) {
        fprintf(file, ", \"row\": %ld", closest - (const long *)piece->table);
        number->element = omp2gpu_div(number->address - *closest, number->field->stride);
    }
}

void omp2gpu_write_difference(const char *event, const omp2gpu_tally *tally,
                              omp2gpu_difference difference) {
    static const char *const likenesses[] = {"agrees", "rounding", "order", "differs"};
    FILE *file = begin_line(event, tally);
    write_text(file, "likeness", likenesses[difference.likeness]);
    write_text(file, "member", write_text(file, "array", difference.number.field->name) + 1);
    write_row(file, &difference.number);
    if (difference.number.field->stride) {
        fprintf(file, ", \"element\": %ld", difference.number.element);
    }
    if (difference.number.field->count > 1) {
        fprintf(file, ", \"item\": %ld", difference.number.item);
    }
    write_text(file, "on_host", difference.on_host);
    write_text(file, "on_device", difference.on_device);
    end_line(file);
}
