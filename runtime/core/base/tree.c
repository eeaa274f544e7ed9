/* A treap: a search tree by address that is also a heap by a hash of the address, which keeps it
 * balanced in whatever order the allocator hands memory out.
 * SPDX-License-Identifier: 0BSD
 */
#include "tree.h"

static uint64_t priority(const omp2gpu_node *node) {
    uint64_t mixed = (uint64_t)node->span.low * 0x9e3779b97f4a7c15u;
    return (mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93u;
}

static omp2gpu_node **towards(omp2gpu_node *parent, const omp2gpu_node *node) {
    return node->span.low < parent->span.low ? &parent->below : &parent->above;
}

void omp2gpu_tree_insert(omp2gpu_node **root, omp2gpu_node *node) {
    uint64_t rank = priority(node);
    while (*root && priority(*root) > rank) {
        root = towards(*root, node);
    }
    omp2gpu_node *rest = *root, **below = &node->below, **above = &node->above;
    *root = node;
    while (rest) {
        if (rest->span.low < node->span.low) {
            *below = rest;
            below = &rest->above;
            rest = *below;
        } else {
            *above = rest;
            above = &rest->below;
            rest = *above;
        }
    }
    *below = *above = NULL;
}

void omp2gpu_tree_remove(omp2gpu_node **root, omp2gpu_node *node) {
    while (*root != node) {
        root = towards(*root, node);
    }
    omp2gpu_node *below = node->below, *above = node->above;
    while (below && above) {
        if (priority(below) > priority(above)) {
            *root = below;
            root = &below->above;
            below = *root;
        } else {
            *root = above;
            root = &above->below;
            above = *root;
        }
    }
    *root = below ? below : above;
}

omp2gpu_node *omp2gpu_tree_first(omp2gpu_node *root, omp2gpu_span span) {
    omp2gpu_node *lowest = NULL;
    while (root && !(lowest && lowest->span.low <= span.low)) {
        if (root->span.high > span.low) {
            lowest = root;
            root = root->below;
        } else {
            root = root->above;
        }
    }
    return lowest && omp2gpu_overlap(lowest->span, span) ? lowest : NULL;
}

omp2gpu_span omp2gpu_tree_gap(const omp2gpu_node *root, long address) {
    omp2gpu_span gap = OMP2GPU_EVERYWHERE;
    while (root) {
        if (root->span.low > address) {
            gap.high = root->span.low;
            root = root->below;
        } else {
            gap.low = root->span.high;
            root = root->above;
        }
    }
    return gap;
}
