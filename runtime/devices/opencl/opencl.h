/* What the files of the OpenCL device layer share. It needs OpenCL 1.2.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_OPENCL_H
#define OMP2GPU_OPENCL_H

#include "../../core/base/device.h"

#undef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

typedef struct {
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    bool is_gpu;
    /* What every build is given. */
    char options[256];
} omp2gpu_opencl_state;

extern omp2gpu_opencl_state omp2gpu_opencl;

const char *omp2gpu_opencl_failure(const char *call, cl_int error);
#define OMP2GPU_CALL(function, ...) omp2gpu_opencl_failure(#function, function(__VA_ARGS__))

/* Sets the platform, device, context and queue. */
const char *omp2gpu_opencl_select(void);

/* A text about a device, which is empty if the query fails. */
typedef struct {
    char text[256];
} omp2gpu_opencl_text;

omp2gpu_opencl_text omp2gpu_opencl_describe(cl_device_id device, cl_device_info what);

/* Builds a program, through the cache. `file` names it in messages. */
const char *omp2gpu_opencl_build(const char *source, const char *file, cl_program *program);

/* The size of a warp, and whether kernels can follow the addresses that they are told. */
const char *omp2gpu_opencl_query_warp(int *warp);
const char *omp2gpu_opencl_probe_addresses(void);

#endif
