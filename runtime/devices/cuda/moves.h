/* Small copies and fills as kernels. These join a batch, and a download reports like a reduction.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_CUDA_MOVES_H
#define OMP2GPU_CUDA_MOVES_H

#include "call.h"

/* Every module brings omp2gpu_move, and the first that is offered serves. */
void omp2gpu_moves_use(omp2gpu_cuda_kernel *for_rows, omp2gpu_cuda_kernel *for_boxes);

/* Each returns whether it has taken the work on. */
bool omp2gpu_move_up(omp2gpu_rectangle to, const void *pinned);
bool omp2gpu_move_down(omp2gpu_rectangle from, void *pinned);
bool omp2gpu_move_across(void *to, const void *from, long bytes);
bool omp2gpu_move_fill(void *to, long bytes, unsigned char value);

/* Must precede all other work. The latest download is put off until then, to report if it
 * `is_awaited`. */
void omp2gpu_moves_release(bool is_awaited);

#endif
