/* Works out the bytes of a buffer from its count and its datatype.
 * SPDX-License-Identifier: 0BSD
 */
#include "buffer.h"

#include <limits.h>

#include "../core/coherence/copy.h"

/* A datatype that spans more than this, as one of absolute addresses may, counts as a whole. */
#define LARGEST_PROBED (8192 * OMP2GPU_MIB)
enum { MARK = 0xff };

static bool is_mostly_data(long data_bytes, omp2gpu_span hull) {
    return omp2gpu_length(hull) <= 2 * data_bytes;
}

/* Unpacks marks into fresh memory to see where they land, which serves every kind of datatype.
 * The result is empty if some did not arrive. */
static omp2gpu_spans probe(MPI_Datatype type, int size, omp2gpu_span hull) {
    omp2gpu_spans found = {0};
    int packed;
    MPI_Pack_size(1, type, MPI_COMM_SELF, &packed);
    char *marks = memset(omp2gpu_new((size_t)packed), MARK, (size_t)packed);
    char *start = omp2gpu_new((size_t)omp2gpu_length(hull) + 1), *end = start + omp2gpu_length(hull);
    long origin = (long)start - hull.low, arrived = 0;
    MPI_Unpack(marks, packed, &(int){0}, (void *)origin, 1, type, MPI_COMM_SELF);
    for (char *run = start; (run = memchr(run, MARK, (size_t)(end - run)));) {
        long bytes = (long)strlen(run), low = (long)run - origin;
        OMP2GPU_PUSH(found, (omp2gpu_span){low, low + bytes});
        run += bytes;
        arrived += bytes;
    }
    found.count = arrived == size ? found.count : 0;
    omp2gpu_delete(marks);
    omp2gpu_delete(start);
    return found;
}

static int forget_layout(MPI_Datatype type, int key, void *layout, void *unused) {
    (void)type, (void)key, (void)unused;
    omp2gpu_delete(((omp2gpu_spans *)layout)->at);
    omp2gpu_delete(layout);
    return MPI_SUCCESS;
}

/* It is kept as an attribute of the datatype, and so goes when that is freed. */
static omp2gpu_view layout_of(MPI_Datatype type, int size, omp2gpu_span hull) {
    static int key = MPI_KEYVAL_INVALID;
    if (key == MPI_KEYVAL_INVALID) {
        MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget_layout, &key, NULL);
    }
    omp2gpu_spans *layout;
    int is_known;
    MPI_Type_get_attr(type, key, &layout, &is_known);
    if (!is_known) {
        layout = omp2gpu_new(sizeof *layout);
        *layout = probe(type, size, hull);
        MPI_Type_set_attr(type, key, layout);
    }
    return OMP2GPU_VIEW(*layout);
}

static omp2gpu_span moved(omp2gpu_span span, long bytes) {
    return (omp2gpu_span){span.low + bytes, span.high + bytes};
}

void omp2gpu_message_add(omp2gpu_message *message, const void *buffer, long first, long count,
                         MPI_Datatype type) {
    MPI_Count size = 0, lower_bound, extent, data_start, data_extent;
    if (count < 1 || MPI_Type_size_x(type, &size) != MPI_SUCCESS || size < 1) {
        return;
    }
    MPI_Type_get_extent_x(type, &lower_bound, &extent);
    MPI_Type_get_true_extent_x(type, &data_start, &data_extent);
    long base = (long)buffer + first * extent;
    omp2gpu_span one = {data_start, data_start + data_extent};
    omp2gpu_span all = moved(omp2gpu_hull(one, moved(one, (count - 1) * extent)), base);
    omp2gpu_view layout = {0};
    omp2gpu_lock();
    if (!is_mostly_data(count * size, all) && size <= INT_MAX && data_extent <= LARGEST_PROBED) {
        layout = size == data_extent ? OMP2GPU_ONLY(one) : layout_of(type, (int)size, one);
    }
    for (long element = 0; layout.count > 0 && element < count; element++) {
        OMP2GPU_EACH(span, layout) {
            OMP2GPU_PUSH(message->bytes, moved(*span, base + element * extent));
        }
    }
    omp2gpu_unlock();
    if (layout.count == 0) {
        OMP2GPU_PUSH(message->bytes, all);
        message->has_gaps |= omp2gpu_length(all) != count * size;
    }
}

void omp2gpu_message_announce(const char *call, int access, omp2gpu_message *message) {
    omp2gpu_site site = {call, 0};
    omp2gpu_lock();
    omp2gpu_spans_tidy(&message->bytes);
    access |= message->has_gaps ? OMP2GPU_READ : 0;
    omp2gpu_blocks_host_access(access, OMP2GPU_VIEW(message->bytes), site);
    omp2gpu_flush_to_host(site);
    omp2gpu_unlock();
}

void omp2gpu_mpi_uses(const char *call, int access, const void *buffer, long count,
                      MPI_Datatype type) {
    if (omp2gpu_placed_blocks && buffer != MPI_IN_PLACE) {
        omp2gpu_message message = {0};
        omp2gpu_message_add(&message, buffer, 0, count, type);
        omp2gpu_message_announce(call, access, &message);
        omp2gpu_delete(message.bytes.at);
    }
}
