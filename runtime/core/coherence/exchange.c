/* SPDX-License-Identifier: 0BSD */
#include "exchange.h"

#include "slab.h"
#include "staging.h"

omp2gpu_deferred_copies omp2gpu_deferred;

typedef struct {
    omp2gpu_range at[OMP2GPU_MOST_BOXES];
    int count;
} boxes;

static void add_box(boxes *all, omp2gpu_range box) {
    if (!omp2gpu_range_is_empty(box)) {
        all->at[all->count++] = box;
    }
}

static long plane_bytes(const omp2gpu_shape *shape) { return (shape->rows - 1) * shape->pitch + shape->bytes; }

/* Whether the device can move a shape, and its rim in a span. Planes that interleave have no such rim. */
static bool suits_boxes(const omp2gpu_shape *shape, omp2gpu_span within) {
    return omp2gpu_facts.moves_boxes && !shape->clipped && omp2gpu_includes(within, shape->hull) &&
           (shape->planes == 1 || shape->plane_pitch >= plane_bytes(shape));
}

/* The bytes of a span that lie outside a shape. */
static boxes rim_of(const omp2gpu_shape *shape, omp2gpu_span within) {
    boxes rim = {0};
    add_box(&rim, OMP2GPU_SPAN(within.low, shape->hull.low - within.low));
    add_box(&rim, OMP2GPU_BOX(shape->first + shape->bytes, shape->pitch - shape->bytes, shape->rows - 1,
                              shape->pitch, shape->planes, shape->plane_pitch));
    add_box(&rim, OMP2GPU_ROWS(shape->first + plane_bytes(shape), shape->plane_pitch - plane_bytes(shape),
                               shape->planes - 1, shape->plane_pitch));
    add_box(&rim, OMP2GPU_SPAN(shape->hull.high, within.high - shape->hull.high));
    return rim;
}

static void must(const char *problem, const omp2gpu_deferred_copy *copy) {
    if (problem) {
        omp2gpu_fatal(copy->loop->site, "the device failed: %s", problem);
    }
    omp2gpu_device_is_busy = true;
}

static void move_boxes(const omp2gpu_deferred_copy *copy, boxes all, bool swaps) {
    for (int index = 0; index < all.count; index++) {
        all.at[index].offset += copy->to->offset;
    }
    if (all.count > 0) {
        void *to = copy->to->slab->buffer.handle, *from = copy->from->slab->buffer.handle;
        must(omp2gpu_device_move_boxes(to, from, all.at, all.count, swaps), copy);
    }
}

static void forget(omp2gpu_deferred_copy *copy) { *copy = omp2gpu_deferred.at[--omp2gpu_deferred.count]; }

void omp2gpu_deferred_make(omp2gpu_deferred_copy *copy) {
    const omp2gpu_shape *shape = &copy->shape;
    if (omp2gpu_is_solid(shape)) {
        long offset = copy->to->offset + shape->first;
        void *to = copy->to->slab->buffer.handle, *from = copy->from->slab->buffer.handle;
        must(omp2gpu_device_copy(to, offset, from, offset, shape->bytes), copy);
    } else {
        omp2gpu_range box = {shape->first, shape->bytes, shape->rows, shape->pitch, shape->planes, shape->plane_pitch};
        move_boxes(copy, (boxes){{box}, 1}, false);
    }
    copy->loop->vain_exchanges++;
    forget(copy);
}

static bool is_most_of(const omp2gpu_shape *shape, omp2gpu_span span) {
    return omp2gpu_shape_bytes(shape) >= omp2gpu_length(span) / 4 * 3;
}

void omp2gpu_deferred_overwrite(omp2gpu_deferred_copy *copy, const omp2gpu_shape *overwritten) {
    omp2gpu_span hull = copy->shape.hull;
    if (omp2gpu_shapes_are_equal(overwritten, &copy->shape) || omp2gpu_shape_includes(overwritten, &copy->shape)) {
        forget(copy);
    } else if (omp2gpu_is_solid(&copy->shape) && suits_boxes(overwritten, hull) &&
               is_most_of(overwritten, hull)) {
        move_boxes(copy, rim_of(overwritten, hull), false);
        forget(copy);
    } else {
        omp2gpu_deferred_make(copy);
    }
}

static omp2gpu_deferred_copy *copy_with(const omp2gpu_block *block) {
    OMP2GPU_EACH(copy, omp2gpu_deferred) {
        if (copy->to == block || copy->from == block) {
            return copy;
        }
    }
    return NULL;
}

void omp2gpu_deferred_precede(omp2gpu_direction direction, const omp2gpu_block *block, omp2gpu_view bytes) {
    omp2gpu_deferred_copy *copy = copy_with(block);
    if (!copy || (copy->from == block && direction == OMP2GPU_TO_HOST)) {
        return;
    }
    OMP2GPU_EACH(span, bytes) {
        long start = block->node.span.low;
        omp2gpu_shape moved = omp2gpu_solid((omp2gpu_span){span->low - start, span->high - start});
        if (!omp2gpu_shapes_are_apart(&moved, &copy->shape)) {
            omp2gpu_deferred_make(copy);
            return;
        }
    }
}

void omp2gpu_deferred_leave(const omp2gpu_block *block) {
    omp2gpu_deferred_copy *copy = copy_with(block);
    if (copy) {
        (copy->to == block ? forget : omp2gpu_deferred_make)(copy);
    }
}

/* Nothing else lies in its buffer, and no pointer on the device leads there. */
static bool owns_buffer(const omp2gpu_block *block) {
    return omp2gpu_is_resident(block) && omp2gpu_length(block->node.span) > OMP2GPU_LARGEST_SMALL_BLOCK &&
           block->slots.count == 0 && !block->slab->buffer.address;
}

static omp2gpu_span all_of(const omp2gpu_block *block) { return (omp2gpu_span){0, omp2gpu_length(block->node.span)}; }

bool omp2gpu_can_exchange(const omp2gpu_block *to, const omp2gpu_block *from, const omp2gpu_shape *shape) {
    omp2gpu_span all = all_of(to);
    bool is_whole = omp2gpu_is_solid(shape) && shape->bytes == all.high;
    return to != from && owns_buffer(to) && owns_buffer(from) && to->offset == from->offset &&
           all_of(from).high == all.high && (is_whole || (suits_boxes(shape, all) && is_most_of(shape, all)));
}

void omp2gpu_exchange(omp2gpu_block *to, omp2gpu_block *from, const omp2gpu_shape *shape,
                      omp2gpu_loop_state *loop) {
    omp2gpu_deferred_copy *earlier;
    if ((earlier = copy_with(from))) {
        omp2gpu_deferred_make(earlier);
    }
    if ((earlier = copy_with(to))) {
        earlier->to == to ? omp2gpu_deferred_overwrite(earlier, shape) : omp2gpu_deferred_make(earlier);
    }
    omp2gpu_buffer buffer = to->slab->buffer;
    to->slab->buffer = from->slab->buffer;
    from->slab->buffer = buffer;
    omp2gpu_deferred_copy back = {from, to, *shape, loop};
    move_boxes(&back, rim_of(shape, all_of(to)), true);
    OMP2GPU_PUSH(omp2gpu_deferred, back);
    loop->exchanges++;
}
