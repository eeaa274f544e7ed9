/* A file holds a header, the whole key and the binary. Its name is only a hash of the key, so a
 * collision is a miss. It is written under another name and then renamed, so that processes that
 * run at once see all of a file or none.
 * SPDX-License-Identifier: 0BSD
 */
#include "cache.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char format[16];
    uint64_t key_bytes, binary_bytes, checksum;
} header;

static header header_for(const omp2gpu_bytes *key, const omp2gpu_bytes *binary) {
    return (header){"omp2gpu cache 1", key->count, binary->count,
                    omp2gpu_hash(OMP2GPU_HASH_SEED, binary->at, binary->count)};
}

static bool path_for(char *path, const char *folder, const omp2gpu_bytes *key, const char *ending) {
    unsigned long long hash = omp2gpu_hash(OMP2GPU_HASH_SEED, key->at, key->count);
    return snprintf(path, PATH_MAX, "%s/%016llx.%s", folder, hash, ending) < PATH_MAX;
}

static bool read_bytes(FILE *file, size_t count, omp2gpu_bytes *bytes) {
    OMP2GPU_RESERVE(*bytes, count);
    bytes->count = fread(bytes->at, 1, count, file);
    return bytes->count == count;
}

static bool read_entry(FILE *file, const omp2gpu_bytes *key, omp2gpu_bytes *binary) {
    struct stat status;
    header found;
    if (fstat(fileno(file), &status) != 0 || fread(&found, sizeof found, 1, file) != 1 ||
        !read_bytes(file, key->count, binary) || memcmp(binary->at, key->at, key->count) != 0 ||
        found.binary_bytes != (size_t)status.st_size - sizeof found - key->count ||
        !read_bytes(file, found.binary_bytes, binary)) {
        return false;
    }
    header expected = header_for(key, binary);
    return memcmp(&found, &expected, sizeof found) == 0;
}

bool omp2gpu_cache_load(const char *folder, const omp2gpu_bytes *key, omp2gpu_bytes *binary) {
    char path[PATH_MAX];
    FILE *file = path_for(path, folder, key, "bin") ? fopen(path, "rbe") : NULL;
    if (!file) {
        return false;
    }
    bool is_good = read_entry(file, key, binary);
    fclose(file);
    return is_good;
}

static void make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

static bool write_all(int file, const void *data, size_t bytes) {
    return write(file, data, bytes) == (ssize_t)bytes;
}

void omp2gpu_cache_store(const char *folder, const omp2gpu_bytes *key,
                         const omp2gpu_bytes *binary) {
    char path[PATH_MAX], draft[PATH_MAX];
    if (!path_for(path, folder, key, "bin") || !path_for(draft, folder, key, "XXXXXX")) {
        return;
    }
    make_folders(draft);
    int file = mkstemp(draft);
    if (file < 0) {
        return;
    }
    header head = header_for(key, binary);
    bool written = write_all(file, &head, sizeof head) && write_all(file, key->at, key->count) &&
                   write_all(file, binary->at, binary->count);
    if (close(file) != 0 || !written || rename(draft, path) != 0) {
        unlink(draft);
    }
}
