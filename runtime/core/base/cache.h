/* A folder of what runs leave for later ones, such as compiled programs. Any failure counts as a miss.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_CACHE_H
#define OMP2GPU_CACHE_H

#include "support.h"

typedef OMP2GPU_LIST(unsigned char) omp2gpu_bytes;

/* `key` is all that the binary depends on. The caller deletes `binary->at`. */
bool omp2gpu_cache_load(const char *folder, const omp2gpu_bytes *key, omp2gpu_bytes *binary);
void omp2gpu_cache_store(const char *folder, const omp2gpu_bytes *key, const omp2gpu_bytes *binary);

#endif
