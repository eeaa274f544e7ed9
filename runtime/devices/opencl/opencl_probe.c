/* What only a kernel can tell: the size of a warp, and the address of a buffer. OpenCL 1.2 does not
 * promise that an address stays valid from one kernel to the next, so that is tried first.
 * SPDX-License-Identifier: 0BSD
 */
#include "opencl.h"

static const char probe_source[] =
    "kernel void reveal(global ulong *answer, global char *buffer) { *answer = (ulong)buffer; }\n"
    "kernel void follow(global ulong *answer, ulong address) {\n"
    "    *answer = *(global ulong *)address;\n"
    "}\n";

static cl_kernel reveal, follow;
static cl_mem answer;

const char *omp2gpu_opencl_query_warp(int *warp) {
    cl_program program;
    cl_int error;
    size_t multiple = 0;
    OMP2GPU_TRY(omp2gpu_opencl_build((omp2gpu_opencl_unit){"\n", probe_source, "", "the runtime's probe"}, &program));
    reveal = clCreateKernel(program, "reveal", &error);
    OMP2GPU_TRY(omp2gpu_opencl_failure("clCreateKernel", error));
    follow = clCreateKernel(program, "follow", &error);
    OMP2GPU_TRY(omp2gpu_opencl_failure("clCreateKernel", error));
    OMP2GPU_TRY(OMP2GPU_CALL(clGetKernelWorkGroupInfo, reveal, omp2gpu_opencl.device,
                             CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, sizeof multiple,
                             &multiple, NULL));
    *warp = multiple > 0 ? (int)multiple : 1;
    return NULL;
}

/* `argument` is a cl_mem or an address. */
static const char *ask(cl_kernel kernel, const void *argument, uint64_t *value) {
    size_t one = 1;
    OMP2GPU_TRY(OMP2GPU_CALL(clSetKernelArg, kernel, 0, sizeof answer, &answer));
    OMP2GPU_TRY(OMP2GPU_CALL(clSetKernelArg, kernel, 1, sizeof(uint64_t), argument));
    OMP2GPU_TRY(OMP2GPU_CALL(clEnqueueNDRangeKernel, omp2gpu_opencl.queue, kernel, 1, NULL, &one,
                             &one, 0, NULL, NULL));
    return OMP2GPU_CALL(clEnqueueReadBuffer, omp2gpu_opencl.queue, answer, CL_TRUE, 0,
                        sizeof *value, value, 0, NULL, NULL);
}

const char *omp2gpu_device_address(void *buffer, uint64_t *address) {
    if (!answer) {
        return "its kernels were not marked as loading pointers";
    }
    return ask(reveal, &buffer, address);
}

static const char *try_addresses(void *buffer) {
    const uint64_t written = 0x0123456789abcdefu;
    uint64_t address = 0, again = 0, found = 0;
    OMP2GPU_TRY(OMP2GPU_CALL(clEnqueueWriteBuffer, omp2gpu_opencl.queue, buffer, CL_TRUE, 0,
                             sizeof written, &written, 0, NULL, NULL));
    OMP2GPU_TRY(ask(reveal, &buffer, &address));
    OMP2GPU_TRY(ask(reveal, &buffer, &again));
    OMP2GPU_TRY(address && address == again ? ask(follow, &address, &found) : NULL);
    return found == written ? NULL : "the device cannot follow pointers that are stored in memory";
}

static const char *probe(void) {
    void *buffer, *answer_buffer;
    OMP2GPU_TRY(omp2gpu_device_allocate(OMP2GPU_KIB, &answer_buffer));
    answer = answer_buffer;
    OMP2GPU_TRY(omp2gpu_device_allocate(OMP2GPU_KIB, &buffer));
    const char *problem = try_addresses(buffer);
    omp2gpu_device_release(buffer);
    return problem;
}

const char *omp2gpu_opencl_probe_addresses(void) {
    static bool has_probed;
    static const char *problem;
    if (!has_probed) {
        has_probed = true;
        problem = omp2gpu_copy_text(probe());
    }
    return problem;
}
