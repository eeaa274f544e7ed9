kernel void add_one(global char *buffer, long offset, long count) {
    global long *values = (global long *)(buffer + offset);
    for (long index = get_global_id(0); index < count; index += get_global_size(0)) {
        values[index] += OMP2GPU_WARP > 0;
    }
}

kernel void sum_rows(global char *buffer, long offset, long count, global char *out, long at) {
    global ulong *rows = (global ulong *)(buffer + offset);
    if (get_global_id(0) == 0) {
        long sum = 0;
        for (long row = 0; row < count; row++) {
            sum += ((global long *)rows[row])[1]++;
        }
        *(global long *)(out + at) = sum;
    }
}
