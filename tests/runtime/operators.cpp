// Allocations by every kind of operator new are known to the runtime, and forgotten by delete.
// The clocks of the C++ library wait for kernels.
#include <chrono>
#include <new>
#include <vector>

extern "C" {
#include "omp2gpu_launch.h"

int increment(long *values, long count);
extern bool omp2gpu_device_is_busy;
}

struct alignas(128) aligned {
    char bytes[256];
};

static long bytes_from(const void *pointer) {
    static omp2gpu_loop loop = {"operators.cpp", 1, nullptr, 0};
    omp2gpu_launch *launch = omp2gpu_begin(&loop, 0);
    omp2gpu_decline(launch, nullptr);
    long bytes = omp2gpu_bytes_from(launch, pointer);
    omp2gpu_acquire(launch);
    return bytes;
}

static bool too_much_throws() {
    try {
        return !bytes_from(::operator new(1UL << 60));
    } catch (const std::bad_alloc &) {
        return true;
    }
}

template <class Clock> static bool waits() {
    std::vector<long> values(100);
    bool was_busy = increment(values.data(), 100) && omp2gpu_device_is_busy;
    return Clock::now().time_since_epoch().count() > 0 && was_busy && !omp2gpu_device_is_busy;
}

int main() {
    std::vector<double> vector(100);
    int *array = new (std::nothrow) int[50];
    aligned *object = new aligned;
    bool known =
        bytes_from(vector.data()) == 800 && bytes_from(array) == 200 && bytes_from(object) == 256;
    const void *volatile gone[] = {array, object};
    delete[] array;
    delete object;
    bool clocks_wait = waits<std::chrono::steady_clock>() && waits<std::chrono::high_resolution_clock>();
    return !(clocks_wait && known && !bytes_from(gone[0]) && !bytes_from(gone[1]) && too_much_throws());
}
