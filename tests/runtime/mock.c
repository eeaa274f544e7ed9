#include "mock.h"

#include "core/launch/startup.h"

typedef struct {
    long bytes;
    char *memory;
} buffer;

typedef struct {
    enum { WRITES, READS, FILLS, SWAPS, LAUNCHES } kind;
    omp2gpu_rectangle place;
    char *pinned;
    long args[8];
} command;

struct mock mock = {.memory_limit = 1L << 40};

static omp2gpu_module module = {.file = "mock"};
omp2gpu_kernel mock_kernel = {.module = &module, .name = "any"};

static OMP2GPU_LIST(command) commands;
static size_t commands_done, fences[OMP2GPU_FENCES];

double __wrap_omp2gpu_seconds(void) { return mock.seconds; }

void mock_open(void) {
    omp2gpu_register(&module);
    CHECK(!omp2gpu_await_device());
}

static bool fails(int *countdown) { return *countdown > 0 && --*countdown == 0; }

static void execute(const command *next) {
    if (next->kind == LAUNCHES) {
        ((mock_body *)next->args[0])(next->args + 1);
        return;
    }
    omp2gpu_rectangle place = next->place;
    for (long row = 0; row < place.rows; row++) {
        char *device = ((buffer *)place.buffer)->memory + place.offset + row * place.pitch;
        if (next->kind == FILLS) {
            memset(device, (int)next->args[0], place.bytes);
        } else if (next->kind == SWAPS) {
            for (long at = 0; at < place.bytes; at++) {
                char own = device[at];
                device[at] = next->pinned[at];
                next->pinned[at] = own;
            }
        } else if (next->kind == WRITES) {
            memcpy(device, next->pinned + row * place.bytes, place.bytes);
        } else {
            memcpy(next->pinned + row * place.bytes, device, place.bytes);
        }
    }
}

const char *omp2gpu_device_open(omp2gpu_device_facts *facts) {
    *facts = (omp2gpu_device_facts){.name = "mock",
                                    .is_gpu = true,
                                    .moves_boxes = true,
                                    .memory_bytes = 1L << 36,
                                    .compute_units = 100,
                                    .warp = 32,
                                    .max_group = {1024, 1024, 64},
                                    .max_groups = {INT32_MAX, 65535, 65535}};
    mock.is_open = true;
    return getenv("MOCK_ABSENT") ? "the mock is absent" : NULL;
}

const char *omp2gpu_device_load_module(const omp2gpu_module *loaded, void **program) {
    *program = (void *)loaded;
    return NULL;
}

const char *omp2gpu_device_load_kernel(void *program, const char *name, void **kernel,
                                       long *max_threads) {
    (void)name;
    *kernel = program;
    *max_threads = 1024;
    return NULL;
}

const char *omp2gpu_device_allocate(long bytes, void **made) {
    if (fails(&mock.failing_allocation) || mock.memory_used + bytes > mock.memory_limit) {
        return "the mock refuses";
    }
    buffer *fresh = *made = malloc(sizeof *fresh);
    *fresh = (buffer){bytes, aligned_alloc(256, bytes)};
    memset(fresh->memory, 0xa5, omp2gpu_min(bytes, OMP2GPU_MIB));
    mock.memory_used += bytes;
    mock.allocations++;
    return NULL;
}

void omp2gpu_device_release(void *gone) {
    omp2gpu_device_finish();
    mock.memory_used -= ((buffer *)gone)->bytes;
    free(((buffer *)gone)->memory);
    free(gone);
}

const char *omp2gpu_device_address(void *asked, uint64_t *address) {
    *address = (uint64_t)((buffer *)asked)->memory;
    return NULL;
}

const char *omp2gpu_device_pin(long bytes, void **memory) {
    *memory = malloc(bytes);
    return NULL;
}

static const char *copy(command next, int *countdown) {
    if (fails(countdown)) {
        return "the mock refuses";
    }
    OMP2GPU_PUSH(commands, next);
    mock.copies++;
    return NULL;
}

const char *omp2gpu_device_write(omp2gpu_rectangle to, const void *pinned) {
    return copy((command){WRITES, to, (char *)pinned, {0}}, &mock.failing_write);
}

const char *omp2gpu_device_read(omp2gpu_rectangle from, void *pinned) {
    return copy((command){READS, from, pinned, {0}}, &mock.failing_read);
}

const char *omp2gpu_device_fill(void *filled, long offset, long bytes, unsigned char value) {
    OMP2GPU_PUSH(commands, (command){FILLS, {filled, offset, bytes, 1, 0}, NULL, {value}});
    return NULL;
}

const char *omp2gpu_device_copy(void *to, long to_offset, void *from, long from_offset, long bytes) {
    char *source = ((buffer *)from)->memory + from_offset;
    OMP2GPU_PUSH(commands, (command){WRITES, {to, to_offset, bytes, 1, 0}, source, {0}});
    return NULL;
}

const char *omp2gpu_device_move_boxes(void *to, void *from, const omp2gpu_range *boxes, int count, bool swaps) {
    for (const omp2gpu_range *box = boxes; box < boxes + count; box++) {
        for (long row = 0; row < box->rows * box->planes; row++) {
            long offset = box->offset + row / box->rows * box->plane_pitch + row % box->rows * box->pitch;
            char *source = ((buffer *)from)->memory + offset;
            OMP2GPU_PUSH(commands, (command){swaps ? SWAPS : WRITES, {to, offset, box->bytes, 1, 0}, source, {0}});
        }
    }
    return NULL;
}

const char *omp2gpu_device_launch(void *kernel, const omp2gpu_grid *grid,
                                  const omp2gpu_device_arg *args, size_t count) {
    if (mock.refuses) {
        return "the mock refuses";
    }
    command launch = {.kind = LAUNCHES};
    CHECK(kernel && grid->thread_count > 0 && count <= OMP2GPU_COUNT(launch.args));
    for (size_t index = 0; index < count; index++) {
        const buffer *base = args[index].buffer;
        launch.args[index] = (base ? (long)base->memory : 0) + args[index].offset;
        if (args[index].bytes) {
            memcpy(&launch.args[index], args[index].value, sizeof(long));
        }
    }
    OMP2GPU_PUSH(commands, launch);
    mock.busy_until = mock.seconds + mock.seconds_per_kernel;
    return NULL;
}

const char *omp2gpu_device_set_fence(int fence) {
    fences[fence] = commands.count;
    return NULL;
}

static const char *run_until(size_t end) {
    while (commands_done < end) {
        execute(&commands.at[commands_done++]);
    }
    return NULL;
}

bool omp2gpu_device_has_passed(int fence) {
    if (mock.seconds < mock.busy_until) {
        mock.seconds += 1e-3;
        return false;
    }
    return !run_until(fences[fence]);
}

const char *omp2gpu_device_await_fence(int fence) { return run_until(fences[fence]); }

const char *omp2gpu_device_finish(void) {
    if (mock.seconds < mock.busy_until) {
        mock.seconds = mock.busy_until;
    }
    return run_until(commands.count);
}

omp2gpu_launch *mock_begin(void) {
    static omp2gpu_loop loop = {.file = "loop.c", .line = 7};
    return omp2gpu_begin(&loop, 1e9);
}

int mock_run(omp2gpu_launch *launch, mock_body *body, const omp2gpu_arg *args, size_t count) {
    omp2gpu_grid grid = omp2gpu_grid_for(launch, &mock_kernel, (omp2gpu_config){.x = 1});
    if (!omp2gpu_acquire(launch)) {
        return 0;
    }
    omp2gpu_arg all[8] = {OMP2GPU_VALUE(body)};
    memcpy(all + 1, args, count * sizeof *args);
    omp2gpu_run(launch, &mock_kernel, grid, all, count + 1);
    return omp2gpu_end(launch);
}

void add_one(const long *args) {
    for (long index = 0; index < args[1]; index++) {
        ((long *)args[0])[index]++;
    }
}

int increment(long *values, long count) {
    omp2gpu_launch *launch = mock_begin();
    omp2gpu_array *array = omp2gpu_pointer(launch, "values", values, 0);
    omp2gpu_uses(array, SURE_WRITE, OMP2GPU_SPAN(0, LONGS(count)));
    int launched = RUN(launch, add_one, OMP2GPU_ARRAY(array), OMP2GPU_VALUE(count));
    if (!launched) {
        add_one((long[]){(long)values, count});
    }
    return launched;
}
