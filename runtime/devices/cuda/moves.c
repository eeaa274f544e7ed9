/* On an H200, a kernel and an 8-byte download take 19 microseconds with the copy engine.
 * SPDX-License-Identifier: 0BSD
 */
#include "moves.h"

#include "queue.h"

enum { WORD = sizeof(uint32_t), MOST_OVER_BUS = 128 * OMP2GPU_KIB, MOST_ON_DEVICE = 2 * OMP2GPU_MIB };
enum { MOST_BLOCKS_FOR_BOX = 8192 };

/* Without `from`, every word becomes `pattern`. Sizes count bytes. */
typedef struct {
    void *to;
    const void *from;
    long bytes, rows, to_pitch, from_pitch;
    uint32_t pattern;
} move;

static omp2gpu_cuda_kernel *mover, *box_mover;
static move download;

void omp2gpu_moves_use(omp2gpu_cuda_kernel *for_rows, omp2gpu_cuda_kernel *for_boxes) {
    mover = for_rows;
    box_mover = for_boxes;
    omp2gpu_facts.moves_boxes = for_boxes != NULL;
}

static bool suits_kernel(const move *work, long most_bytes) {
    long all = (long)work->to | (long)work->from | work->bytes | work->to_pitch | work->from_pitch;
    long bytes = work->bytes * work->rows;
    return mover && all % WORD == 0 && bytes > 0 && bytes <= most_bytes;
}

static const char *start(const move *work, bool reports) {
    static omp2gpu_call call;
    int width = (int)(work->bytes / WORD), count = width * (int)work->rows;
    long to_pitch = work->to_pitch / WORD, from_pitch = work->from_pitch / WORD;
    unsigned blocks = (unsigned)(count - 1) / OMP2GPU_MAX_BLOCK + 1;
    omp2gpu_grid grid = {.group = {OMP2GPU_MAX_BLOCK, 1, 1}, .groups = {blocks, 1, 1}};
    const omp2gpu_device_arg args[] = {
        {.buffer = work->to},
        {.buffer = (void *)work->from},
        {.value = &work->pattern, .bytes = sizeof work->pattern},
        {.value = &count, .bytes = sizeof count},
        {.value = &width, .bytes = sizeof width},
        {.value = &to_pitch, .bytes = sizeof to_pitch},
        {.value = &from_pitch, .bytes = sizeof from_pitch},
        {.buffer = reports ? omp2gpu_facts.block_counter : NULL},
    };
    omp2gpu_call_record(&call, mover, &grid, args, OMP2GPU_COUNT(args));
    return omp2gpu_queue_launch(&call, count);
}

void omp2gpu_moves_release(bool is_awaited) {
    if (download.to) {
        omp2gpu_must(start(&download, is_awaited));
        download.to = NULL;
    }
}

static bool try(move work, long most_bytes) {
    omp2gpu_moves_release(false);
    return suits_kernel(&work, most_bytes) && !start(&work, false);
}

/* A cleared array need not cross the bus. */
bool omp2gpu_move_up(omp2gpu_rectangle to, const void *pinned) {
    move work = {(char *)to.buffer + to.offset, pinned, to.bytes, to.rows, to.pitch, to.bytes, 0};
    if (suits_kernel(&work, MOST_OVER_BUS) &&
        memcmp(pinned, (const char *)pinned + WORD, (size_t)(to.bytes * to.rows - WORD)) == 0) {
        memcpy(&work.pattern, pinned, WORD);
        work.from = NULL;
    }
    return try(work, MOST_OVER_BUS);
}

bool omp2gpu_move_down(omp2gpu_rectangle from, void *pinned) {
    const char *first = (char *)from.buffer + from.offset;
    move work = {pinned, first, from.bytes, from.rows, from.bytes, from.pitch, 0};
    omp2gpu_moves_release(false);
    download = suits_kernel(&work, MOST_OVER_BUS) ? work : download;
    return download.to != NULL;
}

bool omp2gpu_move_across(void *to, const void *from, long bytes) {
    return try((move){to, from, bytes, 1, 0, 0, 0}, MOST_ON_DEVICE) ||
           (box_mover && bytes > 0 && bytes <= MOST_ON_DEVICE / WORD &&
            !omp2gpu_device_move_boxes(to, (void *)from, &OMP2GPU_SPAN(0, bytes), 1, false));
}

bool omp2gpu_move_fill(void *to, long bytes, unsigned char value) {
    return try((move){to, NULL, bytes, 1, 0, 0, value * 0x01010101u}, MOST_ON_DEVICE);
}

static bool are_words(const void *to, const void *from, const omp2gpu_range *boxes, int count) {
    long all = (long)to | (long)from;
    for (const omp2gpu_range *box = boxes; box < boxes + count; box++) {
        all |= box->offset | box->bytes | box->pitch | box->plane_pitch;
    }
    return all % WORD == 0;
}

const char *omp2gpu_device_move_boxes(void *to, void *from, const omp2gpu_range *boxes, int count, bool swaps) {
    static omp2gpu_call call;
    omp2gpu_range counted[OMP2GPU_MOST_BOXES] = {0};
    int in_words = are_words(to, from, boxes, count), is_swap = swaps;
    long unit = in_words ? WORD : 1, most = 1;
    for (int index = 0; index < count; index++) {
        omp2gpu_range box = boxes[index];
        counted[index] = OMP2GPU_BOX(box.offset / unit, box.bytes / unit, box.rows, box.pitch / unit, box.planes,
                                     box.plane_pitch / unit);
        most = omp2gpu_max(most, box.bytes / unit * box.rows * box.planes);
    }
    long blocks = omp2gpu_min((most - 1) / OMP2GPU_MAX_BLOCK + 1, MOST_BLOCKS_FOR_BOX);
    omp2gpu_grid grid = {.group = {OMP2GPU_MAX_BLOCK, 1, 1}, .groups = {(unsigned)blocks, (unsigned)count, 1}};
    const omp2gpu_device_arg args[] = {
        {.buffer = to},
        {.buffer = from},
        {.value = counted, .bytes = sizeof counted},
        {.value = &in_words, .bytes = sizeof in_words},
        {.value = &is_swap, .bytes = sizeof is_swap},
    };
    omp2gpu_moves_release(false);
    omp2gpu_call_record(&call, box_mover, &grid, args, OMP2GPU_COUNT(args));
    return omp2gpu_queue_launch(&call, (double)most);
}
