/* Divides the memory of an acquired launch into pieces that can be compared.
 * SPDX-License-Identifier: 0BSD
 */
#include "pieces.h"

#include "../coherence/held.h"
#include "../coherence/slab.h"
#include "../tables/reachable.h"

typedef struct {
    const omp2gpu_array *set;
    /* What all its pieces have in common. */
    omp2gpu_piece start;
    omp2gpu_pieces *pieces;
} rows;

static void add_in_block(omp2gpu_pieces *pieces, omp2gpu_piece piece, const omp2gpu_block *block) {
    omp2gpu_spans_tidy(&piece.reads);
    omp2gpu_spans_tidy(&piece.writes);
    omp2gpu_holds_remove_from(&piece.reads);
    omp2gpu_holds_remove_from(&piece.writes);
    piece.hull = omp2gpu_hull(omp2gpu_view_hull(OMP2GPU_VIEW(piece.reads)),
                              omp2gpu_view_hull(OMP2GPU_VIEW(piece.writes)));
    piece.is_in_block = true;
    piece.buffer = block->slab->buffer.handle;
    piece.offset = omp2gpu_device_offset(block, piece.hull.low);
    OMP2GPU_PUSH(*pieces, piece);
}

static void add_pointer(omp2gpu_pieces *pieces, omp2gpu_piece piece, const omp2gpu_array *array) {
    OMP2GPU_EACH(use, array->uses) {
        omp2gpu_shape shape = omp2gpu_shape_of(use->range, array->pointer, array->window);
        if (use->access & OMP2GPU_OVERWRITE) {
            omp2gpu_shape_append(&shape, &piece.writes);
        }
        if (use->access & OMP2GPU_READ) {
            omp2gpu_shape_widen(&shape, OMP2GPU_READ);
            omp2gpu_shape_append(&shape, &piece.reads);
        }
    }
    add_in_block(pieces, piece, array->block);
}

static bool reaches(const omp2gpu_array *set, omp2gpu_block *block) {
    return set->role == OMP2GPU_POINTER_SET && omp2gpu_reachable_reaches(set, block, NULL, NULL);
}

/* A walk does not say which of the sets that share a block uses which bytes. */
static const omp2gpu_array *owner_of(omp2gpu_launch *launch, omp2gpu_block *block) {
    const omp2gpu_array *reader = NULL;
    OMP2GPU_EACH_ARRAY(set, launch) {
        if (reaches(set, block) && omp2gpu_is_written(set)) {
            return set;
        }
        reader = !reader && reaches(set, block) ? set : reader;
    }
    return reader;
}

static void add_row(void *context, omp2gpu_block *block, omp2gpu_view reads, omp2gpu_view writes) {
    const rows *found = context;
    if (owner_of(found->set->launch, block) == found->set) {
        omp2gpu_piece piece = found->start;
        piece.base = block->node.span.low;
        omp2gpu_spans_add(&piece.reads, reads);
        omp2gpu_spans_add(&piece.writes, writes);
        add_in_block(found->pieces, piece, block);
    }
}

static void add_rows(omp2gpu_pieces *pieces, omp2gpu_piece start, const omp2gpu_array *set) {
    OMP2GPU_EACH_ARRAY(table, set->launch) {
        OMP2GPU_EACH(use, table->uses) {
            omp2gpu_shape slots = omp2gpu_shape_of(use->range, table->pointer, table->window);
            if (use->to == set && table->block && omp2gpu_is_solid(&slots)) {
                start.table = table->pointer;
                start.slots = omp2gpu_hull(start.slots, slots.hull);
            }
        }
    }
    omp2gpu_reachable_visit(set->launch, OMP2GPU_ALL_BLOCKS, add_row, &(rows){set, start, pieces});
}

static void add_result(omp2gpu_pieces *pieces, omp2gpu_piece piece, const omp2gpu_array *result) {
    piece.hull = (omp2gpu_span){result->pointer, result->pointer + result->bytes};
    piece.buffer = result->buffer;
    piece.offset = result->offset;
    OMP2GPU_PUSH(piece.writes, piece.hull);
    OMP2GPU_PUSH(*pieces, piece);
}

static void add_array(omp2gpu_pieces *pieces, omp2gpu_piece start, const omp2gpu_array *array) {
    if (array->role == OMP2GPU_POINTER_SET) {
        add_rows(pieces, start, array);
    } else if (array->role == OMP2GPU_SCRATCH) {
        add_result(pieces, start, array);
    } else if (array->block) {
        add_pointer(pieces, start, array);
    }
}

void omp2gpu_find_pieces(omp2gpu_launch *launch, const omp2gpu_fields *fields,
                         omp2gpu_pieces *pieces) {
    const omp2gpu_field *next = fields->at, *end = fields->at + fields->count;
    long number = 0;
    OMP2GPU_EACH_ARRAY(array, launch) {
        if (array->role == OMP2GPU_SCRATCH && array->contents != OMP2GPU_RESULT) {
            continue;
        }
        const omp2gpu_field *first = next;
        while (next < end && next->array == number) {
            next++;
        }
        if (next > first) {
            omp2gpu_piece start = {.fields = first, .fields_end = next, .base = array->pointer};
            add_array(pieces, start, array);
        }
        number++;
    }
}

void omp2gpu_release_pieces(omp2gpu_pieces *pieces) {
    OMP2GPU_EACH(piece, *pieces) {
        omp2gpu_delete(piece->reads.at);
        omp2gpu_delete(piece->writes.at);
        omp2gpu_delete(piece->device);
        omp2gpu_delete(piece->device_before);
        omp2gpu_delete(piece->host_before);
    }
    pieces->count = 0;
}
