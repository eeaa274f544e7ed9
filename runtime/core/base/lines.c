/* The tables are searched as text, since only reports ask.
 * SPDX-License-Identifier: 0BSD
 */
#include "lines.h"

static OMP2GPU_LIST(const char *) tables;

void omp2gpu_add_lines(const char *table) {
    bool is_known = !table;
    OMP2GPU_EACH(known, tables) {
        is_known = is_known || strcmp(*known, table) == 0;
    }
    if (!is_known) {
        OMP2GPU_PUSH(tables, table);
    }
}

/* How many whole parts two paths share at their ends. A build may name a file from any folder. */
static int common_parts(const char *a, size_t a_length, const char *b) {
    int parts = 0;
    for (size_t b_length = strlen(b);; a_length--, b_length--) {
        char left = a_length ? a[a_length - 1] : '/', right = b_length ? b[b_length - 1] : '/';
        parts += left == '/' && right == '/';
        if (left != right || !a_length || !b_length) {
            return parts;
        }
    }
}

static const char *pairs_of(const char *file) {
    const char *best = "";
    int most = 0;
    OMP2GPU_EACH(table, tables) {
        for (const char *row = *table, *tab; (tab = strchr(row, '\t')); row = strchr(tab, '\n') + 1) {
            int parts = common_parts(row, (size_t)(tab - row), file);
            best = parts > most ? tab + 1 : best;
            most = parts > most ? parts : most;
        }
    }
    return best;
}

omp2gpu_site omp2gpu_original_of_call(omp2gpu_site site) {
    for (const char *pair = pairs_of(site.file); *pair && *pair != '\n';) {
        char *rest;
        long converted = strtol(pair, &rest, 10), original = strtol(rest + 1, &rest, 10);
        if (converted == site.line) {
            return (omp2gpu_site){site.file, (int)original};
        }
        pair = rest + 1;
    }
    return site;
}
