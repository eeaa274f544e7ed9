/* Building OpenCL programs, from the cache where possible.
 * SPDX-License-Identifier: 0BSD
 */
#include "opencl.h"

#include <stdio.h>

#include "../../core/base/cache.h"
#include "../../core/base/settings.h"

static omp2gpu_bytes key_for(omp2gpu_opencl_unit unit);
static const char *compile(omp2gpu_opencl_unit unit, cl_program *program);
static void store_binary(const char *folder, const omp2gpu_bytes *key, cl_program program);

const char *omp2gpu_opencl_build(omp2gpu_opencl_unit unit, cl_program *program) {
    const char *folder = omp2gpu_settings()->cache_folder;
    if ((*program = omp2gpu_opencl_from_cache(unit))) {
        return NULL;
    }
    OMP2GPU_TRY(compile(unit, program));
    /* PoCL has a cache of its own, and for a binary it would compile the kernels that never run too. */
    if (folder && (!omp2gpu_opencl.is_pocl || omp2gpu_settings()->is_cache_chosen)) {
        omp2gpu_bytes key = key_for(unit);
        store_binary(folder, &key, *program);
        omp2gpu_delete(key.at);
    }
    return NULL;
}

static void append_text(omp2gpu_bytes *key, const char *text) {
    size_t bytes = strlen(text) + 1;
    OMP2GPU_RESERVE(*key, key->count + bytes);
    memcpy(key->at + key->count, text, bytes);
    key->count += bytes;
}

static omp2gpu_bytes key_for(omp2gpu_opencl_unit unit) {
    static const cl_platform_info of_platform[] = {CL_PLATFORM_NAME, CL_PLATFORM_VERSION};
    static const cl_device_info of_device[] = {CL_DEVICE_NAME, CL_DEVICE_VERSION,
                                               CL_DRIVER_VERSION};
    omp2gpu_bytes key = {0};
    for (size_t index = 0; index < OMP2GPU_COUNT(of_platform); index++) {
        char text[1024] = "";
        clGetPlatformInfo(omp2gpu_opencl.platform, of_platform[index], sizeof text, text, NULL);
        append_text(&key, text);
    }
    for (size_t index = 0; index < OMP2GPU_COUNT(of_device); index++) {
        append_text(&key, omp2gpu_opencl_describe(omp2gpu_opencl.device, of_device[index]).text);
    }
    append_text(&key, omp2gpu_opencl.options);
    append_text(&key, unit.options);
    append_text(&key, unit.preamble);
    append_text(&key, unit.source);
    return key;
}

static cl_int build(cl_program program, omp2gpu_opencl_unit unit) {
    char options[2 * sizeof omp2gpu_opencl.options];
    snprintf(options, sizeof options, "%s%s", omp2gpu_opencl.options, unit.options);
    return clBuildProgram(program, 1, &omp2gpu_opencl.device, options, NULL, NULL);
}

cl_program omp2gpu_opencl_from_cache(omp2gpu_opencl_unit unit) {
    const char *folder = omp2gpu_settings()->cache_folder;
    omp2gpu_bytes key = key_for(unit), binary = {0};
    cl_program program = NULL;
    if (folder && omp2gpu_cache_load(folder, &key, &binary)) {
        const unsigned char *data = binary.at;
        program = clCreateProgramWithBinary(omp2gpu_opencl.context, 1, &omp2gpu_opencl.device,
                                            &binary.count, &data, NULL, NULL);
    }
    if (program && build(program, unit) != CL_SUCCESS) {
        clReleaseProgram(program);
        program = NULL;
    }
    omp2gpu_delete(binary.at);
    omp2gpu_delete(key.at);
    return program;
}

static void store_binary(const char *folder, const omp2gpu_bytes *key, cl_program program) {
    omp2gpu_bytes binary = {0};
    if (!clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof binary.count, &binary.count,
                          NULL) &&
        binary.count > 0) {
        binary.at = omp2gpu_new(binary.count);
        if (!clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary.at, &binary.at, NULL)) {
            omp2gpu_cache_store(folder, key, &binary);
        }
    }
    omp2gpu_delete(binary.at);
}

/* A problem holds only the beginning of a long log. */
static const char *with_log(cl_program program, const char *file, const char *problem) {
    size_t bytes = 0;
    clGetProgramBuildInfo(program, omp2gpu_opencl.device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = omp2gpu_new(bytes + 1);
    clGetProgramBuildInfo(program, omp2gpu_opencl.device, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    problem = omp2gpu_problem("the kernels of %s do not build: %s\n%s", file, problem, log);
    omp2gpu_delete(log);
    return problem;
}

static const char *compile(omp2gpu_opencl_unit unit, cl_program *program) {
    cl_int error;
    const char *texts[] = {unit.preamble, unit.source};
    *program = clCreateProgramWithSource(omp2gpu_opencl.context, 2, texts, NULL, &error);
    OMP2GPU_TRY(omp2gpu_opencl_failure("clCreateProgramWithSource", error));
    const char *problem = omp2gpu_opencl_failure("clBuildProgram", build(*program, unit));
    if (problem) {
        problem = with_log(*program, unit.file, problem);
        clReleaseProgram(*program);
        *program = NULL;
    }
    return problem;
}
