/* An ordered set of disjoint address intervals, whose nodes are embedded in their owners.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_TREE_H
#define OMP2GPU_TREE_H

#include "spans.h"

typedef struct omp2gpu_node {
    omp2gpu_span span;
    struct omp2gpu_node *below, *above;
} omp2gpu_node;

void omp2gpu_tree_insert(omp2gpu_node **root, omp2gpu_node *node);
void omp2gpu_tree_remove(omp2gpu_node **root, omp2gpu_node *node);

/* The lowest node that overlaps `span`, or null. */
omp2gpu_node *omp2gpu_tree_first(omp2gpu_node *root, omp2gpu_span span);

/* The gap between nodes around an address that lies in none. */
omp2gpu_span omp2gpu_tree_gap(const omp2gpu_node *root, long address);

#endif
