/* Finds the word with which the objects of a C++ class begin, so that kernels can tell classes apart.
 *
 * C++ has no name for it. By the Itanium ABI it points just past two words in the class's table of
 * virtual functions: the offset to the whole object, and the address of its type_info.
 * SPDX-License-Identifier: 0BSD
 */
#include "../base/support.h"

#include <link.h>

#include "../../omp2gpu.h"

typedef struct {
    long offset, type, found;
    int count;
} search;

/* Tables hold addresses, so a module that can be moved has them in a writable segment. */
__attribute__((no_sanitize("address", "thread"))) static int search_module(struct dl_phdr_info *module,
                                                                           size_t size, void *state) {
    search *wanted = state;
    (void)size;
    for (const ElfW(Phdr) *it = module->dlpi_phdr; it < module->dlpi_phdr + module->dlpi_phnum; it++) {
        if (it->p_type != PT_LOAD || !(it->p_flags & (module->dlpi_addr ? PF_W : PF_R))) {
            continue;
        }
        long start = (long)(module->dlpi_addr + it->p_vaddr), end = start + (long)it->p_filesz;
        for (const long *word = (const long *)((start + 7) & -8L); (long)(word + 2) <= end; word++) {
            if (word[1] == wanted->type && word[0] == -wanted->offset) {
                wanted->found = (long)(word + 2);
                wanted->count++;
            }
        }
    }
    return 0;
}

long omp2gpu_vtable(const void *type, long offset) {
    search wanted = {offset, (long)type, 0, 0};
    dl_iterate_phdr(search_module, &wanted);
    /* Without a table no object of the class exists, and any odd number of its own will do. */
    return wanted.count > 1 ? -1 : wanted.count ? wanted.found : (offset << 48) + (long)type + 1;
}
