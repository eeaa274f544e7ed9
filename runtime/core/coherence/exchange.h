/* A copy between two blocks of one size can be made by exchanging their buffers. The source then lacks
 * the bytes that it gave, and the copy back is deferred. In a time loop it is seldom made, since the
 * next step overwrites them.
 *
 * The shapes here count from the start of a block.
 *
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_EXCHANGE_H
#define OMP2GPU_EXCHANGE_H

#include "accounts.h"
#include "block.h"

typedef struct {
    omp2gpu_block *to, *from;
    omp2gpu_shape shape;
    /* The loop that exchanged them. */
    omp2gpu_loop_state *loop;
} omp2gpu_deferred_copy;

/* No block takes part in more than one. */
typedef OMP2GPU_LIST(omp2gpu_deferred_copy) omp2gpu_deferred_copies;
extern omp2gpu_deferred_copies omp2gpu_deferred;

/* Both blocks must have their places on the device. */
bool omp2gpu_can_exchange(const omp2gpu_block *to, const omp2gpu_block *from, const omp2gpu_shape *shape);
void omp2gpu_exchange(omp2gpu_block *to, omp2gpu_block *from, const omp2gpu_shape *shape,
                      omp2gpu_loop_state *loop);

/* These take the copy out of the list, where the last gets its place. The second is for a kernel that
 * is sure to overwrite a shape, and makes only the rest of the copy. */
void omp2gpu_deferred_make(omp2gpu_deferred_copy *copy);
void omp2gpu_deferred_overwrite(omp2gpu_deferred_copy *copy, const omp2gpu_shape *overwritten);

/* To be called before bytes move between a block and the host, and before it leaves the device. */
void omp2gpu_deferred_precede(omp2gpu_direction direction, const omp2gpu_block *block, omp2gpu_view bytes);
void omp2gpu_deferred_leave(const omp2gpu_block *block);

#endif
