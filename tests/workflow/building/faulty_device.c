/* A layer for the OpenCL loader, which gives the device under a SYCL program the fault that the
 * variable FAULT names: `doubles`, `memory`, `kernels` or `waiting`. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdlib.h>
#include <string.h>

static const cl_icd_dispatch *next;
static cl_icd_dispatch ours;
static int launches;

static int has(const char *fault) { return strcmp(getenv("FAULT"), fault) == 0; }

static cl_int describe(cl_device_id device, cl_device_info what, size_t size, void *value, size_t *length) {
    cl_int status = next->clGetDeviceInfo(device, what, size, value, length);
    if (!has("doubles") || status != CL_SUCCESS || !value) {
        return status;
    }
    char *extension = what == CL_DEVICE_EXTENSIONS ? strstr(value, "cl_khr_fp64") : NULL;
    if (extension) {
        memset(extension, ' ', strlen("cl_khr_fp64"));
    }
    if (what == CL_DEVICE_DOUBLE_FP_CONFIG) {
        memset(value, 0, size);
    }
    return status;
}

typedef void *allocator(cl_context, cl_device_id, const void *, size_t, cl_uint, cl_int *);
static allocator *real_allocate;

static void *allocate(cl_context context, cl_device_id device, const void *properties, size_t bytes,
                      cl_uint alignment, cl_int *status) {
    if (has("memory") && bytes > 5000000) {
        *status = CL_OUT_OF_RESOURCES;
        return NULL;
    }
    return real_allocate(context, device, properties, bytes, alignment, status);
}

static void *find_extension(cl_platform_id platform, const char *name) {
    void *function = next->clGetExtensionFunctionAddressForPlatform(platform, name);
    if (!function || strcmp(name, "clDeviceMemAllocINTEL") != 0) {
        return function;
    }
    real_allocate = (allocator *)function;
    return (void *)allocate;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t *offset,
                     const size_t *items, const size_t *group, cl_uint count, const cl_event *after,
                     cl_event *event) {
    launches++;
    return next->clEnqueueNDRangeKernel(queue, kernel, axes, offset, items, group, count, after, event);
}

/* The device layer's trial is the first kernel. */
static int has_failed(void) { return has("kernels") || (has("waiting") && launches > 1); }

static cl_int finish(cl_command_queue queue) {
    cl_int status = next->clFinish(queue);
    return has_failed() ? CL_OUT_OF_RESOURCES : status;
}

cl_int clGetLayerInfo(cl_layer_info what, size_t size, void *value, size_t *length) {
    cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (what != CL_LAYER_API_VERSION || (value && size < sizeof version)) {
        return CL_INVALID_VALUE;
    }
    if (value) {
        memcpy(value, &version, sizeof version);
    }
    if (length) {
        *length = sizeof version;
    }
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *below, cl_uint *own_count,
                   const cl_icd_dispatch **own) {
    next = below;
    ours.clGetDeviceInfo = describe;
    ours.clGetExtensionFunctionAddressForPlatform = find_extension;
    ours.clEnqueueNDRangeKernel = launch;
    ours.clFinish = finish;
    *own = &ours;
    *own_count = count < sizeof ours / sizeof(void *) ? count : sizeof ours / sizeof(void *);
    return CL_SUCCESS;
}
