/* The device layer on OpenCL. All work goes to one in-order queue.
 * SPDX-License-Identifier: 0BSD
 */
#include "opencl.h"

#include <stdio.h>

#include "../channel/reports.h"

/* Some drivers queue without limit, at a cost in host memory for each command. */
enum { MOST_QUEUED_LAUNCHES = 4096 };

omp2gpu_opencl_state omp2gpu_opencl;

/* A kernel keeps its arguments, so only those that have changed are set. */
typedef struct {
    cl_kernel handle;
    /* The value of each one that fits a word, for as long as no buffer has been released. */
    OMP2GPU_LIST(uint64_t) arguments;
    unsigned long releases;
} opencl_kernel;

static unsigned long releases;
static cl_event fences[OMP2GPU_FENCES];
static int queued_launches;
/* NVIDIA's driver starts a kernel unasked, and a flush costs a fifth of a launch there. */
static bool needs_flush;

static struct {
    size_t arguments;
    cl_ulong constant_memory, local_memory;
} most_bytes;

const char *omp2gpu_opencl_failure(const char *call, cl_int error) {
    switch (error) {
    case CL_SUCCESS:
        return NULL;
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_RESOURCES:
    case CL_OUT_OF_HOST_MEMORY:
        return omp2gpu_problem("%s: out of resources (error %d)", call, error);
    case CL_INVALID_BUFFER_SIZE:
        return omp2gpu_problem("%s: the buffer is larger than the device allows", call);
    default:
        return omp2gpu_problem("%s: OpenCL error %d", call, error);
    }
}

#define OMP2GPU_QUERY(what, value) \
    OMP2GPU_TRY(                   \
        OMP2GPU_CALL(clGetDeviceInfo, omp2gpu_opencl.device, what, sizeof(value), &(value), NULL))

/* By the platform, since another's compiler for the same hardware has other extensions. */
static const char *vendor_option(void) {
    char vendor[256] = "";
    clGetPlatformInfo(omp2gpu_opencl.platform, CL_PLATFORM_VENDOR, sizeof vendor, vendor, NULL);
    return strstr(vendor, "NVIDIA")           ? " -DOMP2GPU_VENDOR_NVIDIA"
           : strstr(vendor, "Advanced Micro") ? " -DOMP2GPU_VENDOR_AMD"
           : strstr(vendor, "Intel")          ? " -DOMP2GPU_VENDOR_INTEL"
                                              : "";
}

/* As __CUDA_ARCH__ has it, or 0. */
static unsigned nvidia_architecture(void) {
    enum { MAJOR = 0x4000, MINOR = 0x4001 };
    cl_uint major = 0, minor = 0;
    clGetDeviceInfo(omp2gpu_opencl.device, MAJOR, sizeof major, &major, NULL);
    clGetDeviceInfo(omp2gpu_opencl.device, MINOR, sizeof minor, &minor, NULL);
    return 100 * major + 10 * minor;
}

/* OpenCL 1.2 promises nothing between groups, so this is for the platforms that are known. */
static bool is_coherent(void) {
    char name[256] = "";
    clGetPlatformInfo(omp2gpu_opencl.platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
    return strstr(name, omp2gpu_opencl.is_gpu ? "NVIDIA" : "Portable Computing Language");
}

/* OpenCL reveals no limit on the number of groups; these are the lowest known. */
static const char *read_facts(omp2gpu_device_facts *facts) {
    cl_ulong memory;
    cl_uint units;
    size_t group[16];
    OMP2GPU_QUERY(CL_DEVICE_GLOBAL_MEM_SIZE, memory);
    OMP2GPU_QUERY(CL_DEVICE_MAX_COMPUTE_UNITS, units);
    OMP2GPU_QUERY(CL_DEVICE_MAX_WORK_ITEM_SIZES, group);
    OMP2GPU_QUERY(CL_DEVICE_MAX_PARAMETER_SIZE, most_bytes.arguments);
    OMP2GPU_QUERY(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, most_bytes.constant_memory);
    OMP2GPU_QUERY(CL_DEVICE_LOCAL_MEM_SIZE, most_bytes.local_memory);
    *facts = (omp2gpu_device_facts){.is_gpu = omp2gpu_opencl.is_gpu,
                                    .has_lanes = strstr(vendor_option(), "NVIDIA"),
                                    .is_coherent = is_coherent(),
                                    .memory_bytes = (long)(memory - memory / 32),
                                    .compute_units = (int)units,
                                    .max_group = {(long)group[0], (long)group[1], (long)group[2]},
                                    .max_groups = {INT32_MAX, 65535, 65535}};
    strcpy(facts->name, omp2gpu_opencl_describe(omp2gpu_opencl.device, CL_DEVICE_NAME).text);
    return NULL;
}

/* NVIDIA's driver moves an ordinary buffer to the card, but has an extension for one that stays. */
static cl_mem buffer_on_host(size_t bytes) {
    enum { CL_MEM_LOCATION_HOST_NV = 1 };
    if (!omp2gpu_opencl.is_gpu) {
        cl_mem_flags flags = CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR;
        return clCreateBuffer(omp2gpu_opencl.context, flags, bytes, NULL, NULL);
    }
    cl_mem (*create)(cl_context, cl_mem_flags, cl_bitfield, size_t, void *, cl_int *) =
        clGetExtensionFunctionAddressForPlatform(omp2gpu_opencl.platform, "clCreateBufferNV");
    cl_int error;
    return create ? create(omp2gpu_opencl.context, CL_MEM_READ_WRITE, CL_MEM_LOCATION_HOST_NV, bytes,
                           NULL, &error)
                  : NULL;
}

/* OpenCL does not promise that a kernel's stores show in a mapping. They do if both have one address. */
static const char *open_mailbox(omp2gpu_device_facts *facts) {
    uint64_t address = 0;
    cl_mem buffer = buffer_on_host(sizeof(omp2gpu_mailbox));
    void *mapped = buffer ? clEnqueueMapBuffer(omp2gpu_opencl.queue, buffer, CL_TRUE,
                                               CL_MAP_READ | CL_MAP_WRITE, 0,
                                               sizeof(omp2gpu_mailbox), 0, NULL, NULL, NULL)
                          : NULL;
    if (!mapped || omp2gpu_opencl_probe_addresses() || omp2gpu_device_address(buffer, &address) ||
        address != (uint64_t)mapped) {
        return NULL;
    }
    facts->mailbox = mapped;
    facts->mailbox_buffer = buffer;
    strcat(omp2gpu_opencl.options, " -DOMP2GPU_REPORTS");
    return omp2gpu_reports_open(facts, address);
}

const char *omp2gpu_device_open(omp2gpu_device_facts *facts) {
    OMP2GPU_TRY(omp2gpu_opencl_select());
    OMP2GPU_TRY(read_facts(facts));
    cl_device_fp_config floats;
    OMP2GPU_QUERY(CL_DEVICE_SINGLE_FP_CONFIG, floats);
    bool can_round = floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    char *options = omp2gpu_opencl.options;
    options += sprintf(options, "-cl-std=CL1.2 -w%s%s",
                       can_round ? " -cl-fp32-correctly-rounded-divide-sqrt" : "", vendor_option());
    OMP2GPU_TRY(omp2gpu_opencl_query_warp(&facts->warp));
    options += sprintf(options, " -DOMP2GPU_WARP=%d%s", facts->warp, facts->is_gpu ? "" : " -DOMP2GPU_CPU");
    omp2gpu_opencl.is_pocl = !facts->is_gpu && is_coherent();
    omp2gpu_opencl.is_nvidia = strstr(vendor_option(), "NVIDIA");
    if (omp2gpu_opencl.is_nvidia) {
        sprintf(options, " -DOMP2GPU_NVIDIA_ARCH=%u", nvidia_architecture());
    }
    needs_flush = !omp2gpu_opencl.is_nvidia;
    return facts->is_coherent ? open_mailbox(facts) : NULL;
}

const char *omp2gpu_device_load_module(const omp2gpu_module *module, void **program) {
    if (!module->source) {
        return omp2gpu_problem("%s has no OpenCL source", module->file);
    }
    OMP2GPU_TRY(omp2gpu_limit_problem("constant memory", (size_t)module->constant_bytes,
                                      most_bytes.constant_memory));
    OMP2GPU_TRY(module->loads_pointers ? omp2gpu_opencl_probe_addresses() : NULL);
    return omp2gpu_opencl_prepare(module, (omp2gpu_opencl_programs **)program);
}

const char *omp2gpu_device_load_kernel(void *program, const char *name, void **kernel,
                                       long *max_threads) {
    cl_int error;
    size_t threads;
    cl_ulong local_bytes;
    cl_program built;
    OMP2GPU_TRY(omp2gpu_opencl_program_of(program, name, &built));
    opencl_kernel *own = *kernel = omp2gpu_new(sizeof *own);
    own->handle = clCreateKernel(built, name, &error);
    OMP2GPU_TRY(omp2gpu_opencl_failure("clCreateKernel", error));
    OMP2GPU_TRY(OMP2GPU_CALL(clGetKernelWorkGroupInfo, own->handle, omp2gpu_opencl.device,
                             CL_KERNEL_WORK_GROUP_SIZE, sizeof threads, &threads, NULL));
    OMP2GPU_TRY(OMP2GPU_CALL(clGetKernelWorkGroupInfo, own->handle, omp2gpu_opencl.device,
                             CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes, &local_bytes, NULL));
    *max_threads = (long)threads;
    return omp2gpu_limit_problem("local memory", local_bytes, most_bytes.local_memory);
}

/* Drivers allocate on first use, so the buffer is used now, while failing still loses nothing. */
const char *omp2gpu_device_allocate(long bytes, void **buffer) {
    cl_int error;
    *buffer =
        clCreateBuffer(omp2gpu_opencl.context, CL_MEM_READ_WRITE, (size_t)bytes, NULL, &error);
    OMP2GPU_TRY(omp2gpu_opencl_failure("clCreateBuffer", error));
    const char *problem = omp2gpu_device_fill(*buffer, 0, sizeof(cl_uint), 0);
    if (problem) {
        clReleaseMemObject(*buffer);
    }
    return problem;
}

/* Running kernels may reach the buffer by its address, unknown to the driver. */
void omp2gpu_device_release(void *buffer) {
    clFinish(omp2gpu_opencl.queue);
    clReleaseMemObject(buffer);
    releases++;
}

/* GPU drivers copy fastest from the mapping of a buffer that they allocated on the host. */
const char *omp2gpu_device_pin(long bytes, void **memory) {
    if (!omp2gpu_opencl.is_gpu) {
        *memory = omp2gpu_new((size_t)bytes);
        return NULL;
    }
    cl_int error;
    cl_mem buffer =
        clCreateBuffer(omp2gpu_opencl.context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                       (size_t)bytes, NULL, &error);
    OMP2GPU_TRY(omp2gpu_opencl_failure("clCreateBuffer", error));
    *memory = clEnqueueMapBuffer(omp2gpu_opencl.queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                 0, (size_t)bytes, 0, NULL, NULL, &error);
    return omp2gpu_opencl_failure("clEnqueueMapBuffer", error);
}

/* Copies `bytes` columns of a rectangle, from the column `skipped` on. */
static const char *copy_columns(omp2gpu_rectangle shape, long skipped, long bytes, char *pinned,
                                bool writes) {
    size_t pitch = (size_t)shape.pitch, offset = (size_t)(shape.offset + skipped);
    size_t corner[3] = {offset % pitch, offset / pitch, 0}, origin[3] = {0, 0, 0};
    size_t size[3] = {(size_t)bytes, (size_t)shape.rows, 1};
    if (writes) {
        return OMP2GPU_CALL(clEnqueueWriteBufferRect, omp2gpu_opencl.queue, shape.buffer, CL_FALSE,
                            corner, origin, size, pitch, 0, (size_t)shape.bytes, 0,
                            pinned + skipped, 0, NULL, NULL);
    }
    return OMP2GPU_CALL(clEnqueueReadBufferRect, omp2gpu_opencl.queue, shape.buffer, CL_FALSE,
                        corner, origin, size, pitch, 0, (size_t)shape.bytes, 0, pinned + skipped, 0,
                        NULL, NULL);
}

/* Drivers see a buffer as rows of one pitch. They need not accept runs that wrap around, and may
 * want a whole pitch after the start of the last row, so that row goes by itself. */
static const char *copy_rectangle(omp2gpu_rectangle shape, char *pinned, bool writes) {
    omp2gpu_reports_note(false);
    size_t bytes = (size_t)shape.bytes, last = (size_t)(shape.offset + --shape.rows * shape.pitch);
    if (shape.rows > 0) {
        long left = omp2gpu_min(shape.bytes, shape.pitch - shape.offset % shape.pitch);
        OMP2GPU_TRY(copy_columns(shape, 0, left, pinned, writes));
        if (left < shape.bytes) {
            OMP2GPU_TRY(copy_columns(shape, left, shape.bytes - left, pinned, writes));
        }
    }
    pinned += shape.rows * shape.bytes;
    return writes ? OMP2GPU_CALL(clEnqueueWriteBuffer, omp2gpu_opencl.queue, shape.buffer, CL_FALSE,
                                 last, bytes, pinned, 0, NULL, NULL)
                  : OMP2GPU_CALL(clEnqueueReadBuffer, omp2gpu_opencl.queue, shape.buffer, CL_FALSE,
                                 last, bytes, pinned, 0, NULL, NULL);
}

const char *omp2gpu_device_write(omp2gpu_rectangle to, const void *pinned) {
    return copy_rectangle(to, (char *)pinned, true);
}

const char *omp2gpu_device_read(omp2gpu_rectangle from, void *pinned) {
    return copy_rectangle(from, pinned, false);
}

const char *omp2gpu_device_fill(void *buffer, long offset, long bytes, unsigned char value) {
    cl_uint pattern = value * 0x01010101u;
    size_t width = (offset | bytes) % (long)sizeof pattern ? 1 : sizeof pattern;
    omp2gpu_reports_note(false);
    return OMP2GPU_CALL(clEnqueueFillBuffer, omp2gpu_opencl.queue, buffer, &pattern, width,
                        (size_t)offset, (size_t)bytes, 0, NULL, NULL);
}

const char *omp2gpu_device_copy(void *to, long to_offset, void *from, long from_offset, long bytes) {
    omp2gpu_reports_note(false);
    return OMP2GPU_CALL(clEnqueueCopyBuffer, omp2gpu_opencl.queue, from, to, (size_t)from_offset,
                        (size_t)to_offset, (size_t)bytes, 0, NULL, NULL);
}

static const char *set_argument(opencl_kernel *kernel, cl_uint index, const void *value, size_t bytes) {
    uint64_t word = 0;
    memcpy(&word, value, bytes < sizeof word ? bytes : sizeof word);
    if (index < kernel->arguments.count && bytes <= sizeof word && kernel->arguments.at[index] == word) {
        return NULL;
    }
    const char *problem = OMP2GPU_CALL(clSetKernelArg, kernel->handle, index, bytes, value);
    if (problem) {
        kernel->arguments.count = 0;
    } else if (index < kernel->arguments.count) {
        kernel->arguments.at[index] = word;
    } else {
        OMP2GPU_PUSH(kernel->arguments, word);
    }
    return problem;
}

static const char *set_arguments(opencl_kernel *kernel, const omp2gpu_device_arg *args, size_t count) {
    size_t bytes = 0;
    for (size_t index = 0; index < count; index++) {
        bytes += args[index].bytes ? args[index].bytes : sizeof(cl_mem) + sizeof(cl_long);
    }
    OMP2GPU_TRY(omp2gpu_limit_problem("arguments", bytes, most_bytes.arguments));
    kernel->arguments.count = kernel->releases == releases ? kernel->arguments.count : 0;
    kernel->releases = releases;
    cl_uint next = 0;
    for (const omp2gpu_device_arg *arg = args; arg < args + count; arg++) {
        if (arg->bytes) {
            OMP2GPU_TRY(set_argument(kernel, next++, arg->value, arg->bytes));
        } else {
            OMP2GPU_TRY(set_argument(kernel, next++, &arg->buffer, sizeof(cl_mem)));
            OMP2GPU_TRY(set_argument(kernel, next++, &arg->offset, sizeof(cl_long)));
        }
    }
    return NULL;
}

static const char *finish_queue(void) {
    queued_launches = 0;
    OMP2GPU_TRY(OMP2GPU_CALL(clFinish, omp2gpu_opencl.queue));
    omp2gpu_reports_settle();
    return NULL;
}

const char *omp2gpu_device_launch(void *kernel, const omp2gpu_grid *grid,
                                  const omp2gpu_device_arg *args, size_t count) {
    size_t group[3], threads[3];
    for (int axis = 0; axis < 3; axis++) {
        group[axis] = grid->group[axis];
        threads[axis] = group[axis] * grid->groups[axis];
    }
    opencl_kernel *own = kernel;
    OMP2GPU_TRY(set_arguments(own, args, count));
    OMP2GPU_TRY(OMP2GPU_CALL(clEnqueueNDRangeKernel, omp2gpu_opencl.queue, own->handle, 3, NULL, threads,
                             group, 0, NULL, NULL));
    omp2gpu_reports_note(omp2gpu_will_report(args, count));
    /* The kernel is queued, so a failure from here on is no refusal. */
    const char *problem = ++queued_launches == MOST_QUEUED_LAUNCHES ? finish_queue()
                          : needs_flush ? OMP2GPU_CALL(clFlush, omp2gpu_opencl.queue)
                                        : NULL;
    if (problem) {
        omp2gpu_fatal((omp2gpu_site){0}, "the device failed: %s", problem);
    }
    return NULL;
}

const char *omp2gpu_device_set_fence(int fence) {
    if (fences[fence]) {
        clReleaseEvent(fences[fence]);
        fences[fence] = NULL;
    }
    OMP2GPU_TRY(
        OMP2GPU_CALL(clEnqueueMarkerWithWaitList, omp2gpu_opencl.queue, 0, NULL, &fences[fence]));
    return OMP2GPU_CALL(clFlush, omp2gpu_opencl.queue);
}

const char *omp2gpu_device_await_fence(int fence) {
    return OMP2GPU_CALL(clWaitForEvents, 1, &fences[fence]);
}

bool omp2gpu_device_has_passed(int fence) {
    cl_int state = CL_COMPLETE;
    clGetEventInfo(fences[fence], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    return state <= CL_COMPLETE;
}

const char *omp2gpu_device_finish(void) { return omp2gpu_await_report() ? NULL : finish_queue(); }
