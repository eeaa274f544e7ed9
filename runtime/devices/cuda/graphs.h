/* Sequences of launches that recur, kept as graphs.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_CUDA_GRAPHS_H
#define OMP2GPU_CUDA_GRAPHS_H

#include "call.h"

/* Starts all the calls in their order, or none if their sequence has not been seen often enough. */
bool omp2gpu_graph_replay(const omp2gpu_call *calls, size_t count);

#endif
