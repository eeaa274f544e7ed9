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
    bool is_gpu, is_nvidia, is_pocl;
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

/* A text with another before it, and options besides those of every build. `file` names it in messages. */
typedef struct {
    const char *preamble, *source, *options, *file;
} omp2gpu_opencl_unit;

/* Builds a program, through the cache. */
const char *omp2gpu_opencl_build(omp2gpu_opencl_unit unit, cl_program *program);

/* Null unless the cache has it. */
cl_program omp2gpu_opencl_from_cache(omp2gpu_opencl_unit unit);

/* The programs that a module is built as. Each kernel is in one of them, which may be built only when it is asked for. */
typedef struct omp2gpu_opencl_programs omp2gpu_opencl_programs;
const char *omp2gpu_opencl_prepare(const omp2gpu_module *module, omp2gpu_opencl_programs **programs);
const char *omp2gpu_opencl_program_of(omp2gpu_opencl_programs *programs, const char *kernel, cl_program *program);

/* The size of a warp, and whether kernels can follow the addresses that they are told. */
const char *omp2gpu_opencl_query_warp(int *warp);
const char *omp2gpu_opencl_probe_addresses(void);

#endif
