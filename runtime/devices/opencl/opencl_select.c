/* Choosing and opening an OpenCL device.
 * SPDX-License-Identifier: 0BSD
 */
#include "opencl.h"

#include "../../core/base/fp_state.h"
#include "../../core/base/settings.h"

enum { MOST_PLATFORMS = 16, MOST_DEVICES = 64 };

typedef struct {
    cl_platform_id platform;
    cl_device_id device;
    bool is_gpu;
} candidate;

typedef OMP2GPU_LIST(candidate) candidates;

static const char *try_in_turn(const candidates *all, bool gpus, const char *problem);
static void list_wanted(candidates *wanted);

const char *omp2gpu_opencl_select(void) {
    const char *name = omp2gpu_settings()->device;
    candidates wanted = {0};
    list_wanted(&wanted);
    const char *problem = name ? omp2gpu_problem("no OpenCL device matches OMP2GPU_DEVICE=%s", name)
                               : "no OpenCL device was found";
    problem = try_in_turn(&wanted, true, problem);
    problem = problem ? try_in_turn(&wanted, false, problem) : NULL;
    omp2gpu_delete(wanted.at);
    return problem;
}

omp2gpu_opencl_text omp2gpu_opencl_describe(cl_device_id device, cl_device_info what) {
    omp2gpu_opencl_text answer;
    if (clGetDeviceInfo(device, what, sizeof answer.text, answer.text, NULL) != CL_SUCCESS) {
        answer.text[0] = '\0';
    }
    return answer;
}

static const char *type_of(cl_device_id device) {
    cl_device_type type = 0;
    clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    return type & CL_DEVICE_TYPE_GPU ? "gpu" : type & CL_DEVICE_TYPE_CPU ? "cpu" : "accelerator";
}

/* Devices are numbered through all platforms. A platform that fails has none. */
static void list_wanted(candidates *wanted) {
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    long number = 0;
    clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count);
    for (cl_uint platform = 0; platform < platform_count && platform < MOST_PLATFORMS; platform++) {
        cl_device_id devices[MOST_DEVICES];
        cl_uint count = 0;
        clGetDeviceIDs(platforms[platform], CL_DEVICE_TYPE_ALL, MOST_DEVICES, devices, &count);
        for (cl_uint index = 0; index < count && index < MOST_DEVICES; index++) {
            const char *type = type_of(devices[index]);
            omp2gpu_opencl_text name = omp2gpu_opencl_describe(devices[index], CL_DEVICE_NAME);
            if (omp2gpu_device_is_wanted(number++, type, name.text)) {
                OMP2GPU_PUSH(*wanted, (candidate){platforms[platform], devices[index],
                                                  !strcmp(type, "gpu")});
            }
        }
    }
}

/* Double precision always has denormal numbers; single precision need not. */
static const char *missing_arithmetic(cl_device_id device) {
    cl_device_fp_config doubles = 0, floats = 0;
    clGetDeviceInfo(device, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof doubles, &doubles, NULL);
    clGetDeviceInfo(device, CL_DEVICE_SINGLE_FP_CONFIG, sizeof floats, &floats, NULL);
    bool lacks_denormals = !(floats & CL_FP_DENORM) && !omp2gpu_fp_is_relaxed();
    return !doubles ? "double precision" : lacks_denormals ? "denormal floats" : NULL;
}

static const char *open_candidate(candidate chosen) {
    const char *missing = missing_arithmetic(chosen.device);
    if (missing) {
        return omp2gpu_problem("%s has no %s",
                               omp2gpu_opencl_describe(chosen.device, CL_DEVICE_NAME).text, missing);
    }
    cl_int error;
    cl_context_properties on[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)chosen.platform, 0};
    cl_context context = clCreateContext(on, 1, &chosen.device, NULL, NULL, &error);
    OMP2GPU_TRY(omp2gpu_opencl_failure("clCreateContext", error));
    cl_command_queue queue = clCreateCommandQueue(context, chosen.device, 0, &error);
    if (error != CL_SUCCESS) {
        clReleaseContext(context);
        return omp2gpu_opencl_failure("clCreateCommandQueue", error);
    }
    omp2gpu_opencl = (omp2gpu_opencl_state){.platform = chosen.platform,
                                            .device = chosen.device,
                                            .context = context,
                                            .queue = queue,
                                            .is_gpu = chosen.is_gpu};
    return NULL;
}

/* Ranks start at different devices, and move on from one that cannot be opened. */
static const char *try_in_turn(const candidates *all, bool gpus, const char *problem) {
    candidates pool = {0};
    OMP2GPU_EACH(next, *all) {
        if (next->is_gpu == gpus) {
            OMP2GPU_PUSH(pool, *next);
        }
    }
    size_t rank = (size_t)omp2gpu_settings()->local_rank;
    for (size_t tried = 0; problem && tried < pool.count; tried++) {
        if ((problem = open_candidate(pool.at[(rank + tried) % pool.count]))) {
            omp2gpu_warn("an OpenCL device is passed over: %s", problem);
        }
    }
    omp2gpu_delete(pool.at);
    return problem;
}
