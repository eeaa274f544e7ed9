/* Divides the memory of an acquired launch into pieces that can be compared.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_PIECES_H
#define OMP2GPU_PIECES_H

#include "../tables/description.h"
#include "values.h"

/* Arrays without a field are left out. */
void omp2gpu_find_pieces(omp2gpu_launch *launch, const omp2gpu_fields *fields,
                         omp2gpu_pieces *pieces);
void omp2gpu_release_pieces(omp2gpu_pieces *pieces);

#endif
