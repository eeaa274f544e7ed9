/* Prints a line for each OpenCL device. `omp2gpu doctor` builds and runs it. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

enum { MOST = 64 };

static void list(cl_platform_id platform) {
    cl_device_id devices[MOST];
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST, devices, &count) != CL_SUCCESS) {
        return;
    }
    for (cl_uint i = 0; i < count && i < MOST; i++) {
        char name[1024] = "unnamed";
        cl_device_type type = 0;
        clGetDeviceInfo(devices[i], CL_DEVICE_NAME, sizeof name, name, NULL);
        clGetDeviceInfo(devices[i], CL_DEVICE_TYPE, sizeof type, &type, NULL);
        printf("%s (%s)\n", name, type & CL_DEVICE_TYPE_GPU ? "GPU" : "not a GPU");
    }
}

int main(void) {
    cl_platform_id platforms[MOST];
    cl_uint count = 0;
    if (clGetPlatformIDs(MOST, platforms, &count) != CL_SUCCESS) {
        return 0;
    }
    for (cl_uint i = 0; i < count && i < MOST; i++) {
        list(platforms[i]);
    }
    return 0;
}
