/* The kernels generated for one source file.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_MODULE_H
#define OMP2GPU_MODULE_H

#ifdef __cplusplus
extern "C" {
#endif

/* A kernel that was compiled with the program. */
typedef struct {
    const char *name;
    const void *function;
    /* For CUDA and HIP: whether its first parameter is the gate, and a bit for each that is late. */
    unsigned long has_gate, late;
} omp2gpu_entry;

typedef struct {
    const char *file;
    /* Either text to compile at run time, or a table that ends with a null name. */
    const char *source;
    const omp2gpu_entry *entries;
    /* Its kernels load pointers from memory, so the device must reveal addresses. */
    int loads_pointers;
    void *state; /* the runtime's */
    /* The size of its constant tables together. */
    long constant_bytes;
    /* Its results are fetched only where the converted programs need them. */
    int needs_main;
    /* For reports: the original lines of the calls in host code. It may be null. */
    const char *lines;
    /* Its loops run once and only stream, so they alone are not worth opening the device. */
    int only_sets_up;
    /* For a `source`, lists of names that end with null, or null: all kernels of a text so large that
     * each is built when it is first needed, and the kernels that start many loads at once. */
    const char *const *lazy_kernels, *const *batching_kernels;
} omp2gpu_module;

/* Called before main: opens the device and prepares the module, in the background. */
void omp2gpu_register(omp2gpu_module *module);

#define OMP2GPU_NAMES(...) (const char *const[]){__VA_ARGS__, 0}

/* Defines `name` as the text of some files, which the assembler finds on the include path. */
#define OMP2GPU_EMBED(name, files)                                            \
    __asm__(".pushsection .rodata\n" #name ":\n" files ".byte 0\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden")))
#define OMP2GPU_FILE(path) ".ascii \"\\n#line 1 \\\"" path "\\\"\\n\"\n.incbin \"" path "\"\n"

#ifdef __cplusplus
}
#endif

#endif
