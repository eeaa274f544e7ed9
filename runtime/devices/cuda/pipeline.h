/* What lets CUDA's and HIP's kernels follow one another without a gap; see ../channel/channel.h.
 *
 *     void axpy(OMP2GPU_GATE, OMP2GPU_LATE(double, a, 0), ...)
 *     {
 *         OMP2GPU_PASS_GATE();
 *         double a = OMP2GPU_ARRIVED(a);
 *
 * A kernel that takes the gate must pass it before all else, since it may be started before the
 * kernel before it has ended, or turn out not to be wanted. Its late parameters count from 0.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "../channel/channel.h"

#define OMP2GPU_GATE const omp2gpu_channel *omp2gpu_gate
#define OMP2GPU_LATE(type, name, number) omp2gpu_late<type, number> name##__late
#define OMP2GPU_ARRIVED(name) name##__late.value(omp2gpu_gate)

/* The test also keeps compilers from moving loads through `restrict` pointers before the wait. */
#define OMP2GPU_PASS_GATE()                     \
    OMP2GPU_AWAIT_KERNEL_BEFORE_();             \
    if (omp2gpu_gate && !omp2gpu_gate->is_open) \
    return

#if !defined __HIPCC__ && __CUDA_ARCH__ >= 900
#define OMP2GPU_AWAIT_KERNEL_BEFORE_() asm volatile("griddepcontrol.wait;" ::: "memory")
#define OMP2GPU_ADMIT_NEXT_KERNEL() asm volatile("griddepcontrol.launch_dependents;")
#else
#define OMP2GPU_AWAIT_KERNEL_BEFORE_() (void)0
#endif

#ifdef __HIPCC__
#define OMP2GPU_LOAD_PAIR(to, at) (to[0] = (at)[0], to[1] = (at)[1])
#else
#define OMP2GPU_LOAD_PAIR(to, at) \
    asm volatile("ld.volatile.v2.u64 {%0, %1}, [%2];" : "=l"(to[0]), "=l"(to[1]) : "l"(at))
#define OMP2GPU_WARP_BARRIER() __syncwarp()
#endif
#if !defined __HIPCC__ && __CUDA_ARCH__ >= 700
#define OMP2GPU_HANDOVER_FENCE() asm volatile("fence.acq_rel.gpu;" ::: "memory")
#define OMP2GPU_SYSTEM_FENCE() asm volatile("fence.acq_rel.sys;" ::: "memory")
#else
#define OMP2GPU_SYSTEM_FENCE() __threadfence_system()
#endif
#define OMP2GPU_TICKS() clock64()
#include "answer.h"

#define OMP2GPU_REPORT_TO(finished_blocks) omp2gpu_report((omp2gpu_channel *)(finished_blocks))
#define OMP2GPU_IF_WHOLE_BLOCK(test) if (test)
#define OMP2GPU_SKIPS_KERNELS 1

template <class Number, int number> struct omp2gpu_late {
    static_assert(sizeof(Number) <= 8 && number < OMP2GPU_LATE_VALUES, "it must fit in an answer");
    Number given;

    __device__ Number value(OMP2GPU_GATE) const
    {
        Number arrived = given;
        if (omp2gpu_gate) {
            unsigned long word = omp2gpu_gate->late[number];
            memcpy(&arrived, &word, sizeof arrived);
        }
        return arrived;
    }
};

/* The runtime learns from a kernel's type what it takes, so that an edit cannot mislead it. */
template <int next, class... Parameters> struct omp2gpu_late_ones {
    static const unsigned long mask = 0;
};
template <int next, class First, class... Rest> struct omp2gpu_late_ones<next, First, Rest...> {
    static const unsigned long mask = omp2gpu_late_ones<next, Rest...>::mask << 1;
};
template <int next, class Number, int number, class... Rest>
struct omp2gpu_late_ones<next, omp2gpu_late<Number, number>, Rest...> {
    static_assert(number == next, "late parameters count from 0");
    static const unsigned long mask = omp2gpu_late_ones<next + 1, Rest...>::mask << 1 | 1;
};

template <class Kernel> struct omp2gpu_signature {
    static const unsigned long has_gate = 0, late = 0;
};
template <class... Rest> struct omp2gpu_signature<void(const omp2gpu_channel *, Rest...)> {
    static const unsigned long has_gate = 1, late = omp2gpu_late_ones<0, Rest...>::mask << 1;
};

#define OMP2GPU_ENTRY(kernel)                                                    \
    {#kernel, (const void *)kernel, omp2gpu_signature<decltype(kernel)>::has_gate, \
     omp2gpu_signature<decltype(kernel)>::late}

/* The runtime's small copies and fills, a word for each thread. Either side may be the host's. */
static __global__ void omp2gpu_move(OMP2GPU_GATE, volatile unsigned *to, const volatile unsigned *from,
                                    unsigned pattern, int count, int width, long to_pitch,
                                    long from_pitch, int *finished_blocks)
{
    OMP2GPU_PASS_GATE();
    int row = THREAD_X / width, column = THREAD_X % width;
    if (THREAD_X < count)
        to[row * to_pitch + column] = from ? from[row * from_pitch + column] : pattern;
    if (!finished_blocks)
        return;
    BARRIER();
    if (threadIdx.x > 0)
        return;
    if (gridDim.x > 1) {
        OMP2GPU_SYSTEM_FENCE();
        if (atomicAdd(finished_blocks, 1) + 1 < (int)gridDim.x)
            return;
        *finished_blocks = 0;
    }
    OMP2GPU_REPORT_TO(finished_blocks);
}

struct omp2gpu_boxes {
    struct {
        long first, width, rows, pitch, planes, plane_pitch;
    } at[4];
};

template <class Unit> static __device__ void omp2gpu_move_unit(Unit *to, Unit *from, int swaps)
{
    Unit value = *from;
    if (swaps)
        *from = *to;
    *to = value;
}

/* Copies or swaps the same boxes of two buffers. Each row of blocks has one, which counts words or bytes. */
static __global__ void omp2gpu_move_boxes(OMP2GPU_GATE, char *to, char *from, omp2gpu_boxes boxes, int in_words,
                                          int swaps)
{
    OMP2GPU_PASS_GATE();
    auto box = boxes.at[blockIdx.y];
    for (long unit = THREAD_X; unit < box.width * box.rows * box.planes; unit += THREADS_X) {
        long row = unit / box.width, plane = row / box.rows;
        long at = box.first + plane * box.plane_pitch + (row - plane * box.rows) * box.pitch + (unit - row * box.width);
        if (in_words)
            omp2gpu_move_unit((unsigned *)to + at, (unsigned *)from + at, swaps);
        else
            omp2gpu_move_unit(to + at, from + at, swaps);
    }
}
