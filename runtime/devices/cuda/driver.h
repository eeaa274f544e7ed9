/* What the files of the CUDA device layer share. HIP has a twin of the same API.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_CUDA_DRIVER_H
#define OMP2GPU_CUDA_DRIVER_H

#include "../../core/base/device.h"

#ifdef __HIP_PLATFORM_AMD__
#include "../hip/cuda_names.h"
#else
#include <cuda_runtime_api.h>
#define OMP2GPU_PLATFORM "CUDA"
#define OMP2GPU_MOST_THREADS (1L << 62)
/* A graph's arguments may be changed while it runs, and kernels may be launched behind a gate. */
#define OMP2GPU_IS_CUDA 1
/* Programmatic dependent launch, also within graphs. */
#define OMP2GPU_MAY_OVERLAP (CUDART_VERSION >= 12030)
#endif

/* All work goes to this stream, once omp2gpu_queue_drain has submitted what comes before it. */
extern cudaStream_t omp2gpu_stream;

const char *omp2gpu_cuda_failure(const char *call, cudaError_t error);

/* The current device belongs to the thread, and any thread may launch. */
const char *omp2gpu_cuda_select(void);

#define OMP2GPU_CALL(function, ...) \
    omp2gpu_cuda_failure(OMP2GPU_TEXT_(function), function(__VA_ARGS__))
#define OMP2GPU_ON_DEVICE(function, ...) \
    (__extension__(omp2gpu_cuda_select() ?: OMP2GPU_CALL(function, __VA_ARGS__)))

/* For work that the rest of the runtime takes to be under way. */
static inline void omp2gpu_must(const char *problem) {
    if (problem) {
        omp2gpu_fatal((omp2gpu_site){0}, "the device failed: %s", problem);
    }
}

#endif
