//! OG301 to OG399: why a loop stays on the CPU, and warnings about those that move.

codes! {
    SKIPPED "OG301" "loop skipped on request":
        "A comment, a pragma or a saved review choice keeps this loop on the CPU."
        => "Remove the opt-out to convert the loop.";
    NOT_CANONICAL "OG302" "loop is not in canonical form":
        "The iterations must be countable before the loop starts, and the body must not change the counter or leave the loop."
        => "Write it as `for (i = first; i < bound; i += step)`, with a bound and a step that have no side effects.";
    NOT_UNDERSTOOD "OG303" "code that omp2gpu cannot read":
        "The loop, or a function that it calls, holds code whose meaning omp2gpu does not know."
        => "Move that code out of the loop, and pass its results in plain variables or arrays.";
    UNSEEN_CALLEE "OG304" "call of a function that is not in the input":
        "A kernel needs the source of everything that it calls."
        => "Convert the file that defines the function together with this one.";
    HOST_LIBRARY "OG305" "call of a library function that needs the host":
        "Kernels can use libm, the usual string, character and memory functions, qsort, rand_r, printf, assert, exit, and malloc with free. Other library functions have no device form."
        => "Move the call out of the loop, or put it under a flag that is unset when speed matters.";
    RANDOM_NUMBERS "OG306" "call of a random generator with hidden state":
        "rand() and its kin update one state for the whole process, so each value depends on the order of all calls."
        => "If other random numbers will do, pass `--random-streams`. Otherwise use `rand_r` with a seed from the loop's counter.";
    FILE_IO "OG307" "file input or output":
        "Files belong to the host."
        => "Collect the values in an array, and read or write them outside the loop.";
    LOCKS "OG308" "OpenMP lock":
        "Device threads that wait for a lock can keep its holder from running. A lock converts only if one block sets it, does simple updates and unsets it."
        => "Use `#pragma omp atomic` or a reduction.";
    TASKS "OG309" "task construct":
        "Tasks convert if a counted loop spawns them and they have no dependences. Others are scheduled by the host's OpenMP runtime."
        => "Collect the items in an array, and run one `#pragma omp parallel for` over them.";
    ORDERED "OG310" "ordered loop":
        "`ordered` makes iterations wait for one another. The host can run the ordered part after the kernel only if nothing flows from it back into the loop."
        => "Move the ordered part into a serial loop of its own.";
    SPIN_WAIT "OG311" "threads wait for one another":
        "A flush, a barrier or a wait on a shared flag needs all threads to run at once, which a device does not promise."
        => "Split the loop at the wait, so that each part is a loop of its own.";
    INDIRECT_CALL "OG312" "call through a function pointer":
        "A kernel picks among the functions to which a pointer or a virtual call may lead. Here \
         one of those is not in the input, or the end of its file cannot name it or its class."
        => "Give omp2gpu all the files of the program, and declare such classes outside functions.";
    RECURSION "OG313" "recursive call":
        "Kernels have no call stack. A recursion is turned into jumps unless the order of its calls may show, or it cannot keep its variables in arrays."
        => "Rewrite the function with a loop.";
    UNSUPPORTED_TYPE "OG314" "type that devices lack":
        "Packed structs and types from unseen headers would change value or layout on a device. Kernels compute with the long double of x86-64, but not in structs, atomic updates, output or most of libm."
        => "Use double and plain integer members in the data that the loop uses.";
    DEPENDENCE "OG315" "iterations depend on one another":
        "One iteration uses what another writes. That is a race on the CPU too, but a few threads often hide it, and thousands do not."
        => "Put the pragma on a loop whose iterations are independent, or use a reduction or `atomic`.";
    CARRIED_STATE "OG316" "a thread carries state between iterations":
        "A private value that lives from one iteration to the next, or past the loop, depends on which iterations each thread gets."
        => "Set the variable at the top of the body, or make it a reduction or `lastprivate`. For the state of `rand_r` and its kin, see `--random-streams`.";
    THREAD_NUMBER "OG317" "result depends on the thread's number":
        "A kernel knows which thread would have run an iteration only for a `for` construct, and it has the `threadprivate` variables of other threads only inside a parallel region."
        => "Use `omp for` inside a parallel region, or compute the value from the loop's counter.";
    CRITICAL "OG318" "critical section that is not a merge":
        "Only sums, products, bitwise merges, minima, maxima and choices of a best element can be done without a lock."
        => "Reduce the section to such updates, or use `#pragma omp atomic capture`.";
    POINTERS "OG319" "pointer that cannot be followed":
        "Every pointer that a kernel uses must lead to memory that can be copied, and the kernel must not store pointers or turn them into numbers."
        => "Use indices into one array in place of the pointers.";
    UNSUPPORTED "OG320" "construct without a device form":
        "The loop uses a part of C or OpenMP that omp2gpu does not translate."
        => "Rewrite the part that the message names.";
    NOT_EDITABLE "OG321" "loop that cannot be edited":
        "The launcher's call goes directly before the pragma, so that place must be in a converted file and not in the middle of a macro."
        => "Write the pragma and its loop outside the macro, or add the file to the input.";
    NESTED "OG322" "loop inside a region that runs on the CPU":
        "Several host threads may reach this loop at once, each with other data."
        => "Make the outer loop convertible, or take the inner one out of the parallel region.";
    UNREACHABLE_VARIABLE "OG323" "variable that the launcher cannot reach":
        "The launcher needs the address of every variable that the loop changes and of every global that its callees use."
        => "Declare the variable at file scope in one of the input files.";
    FIXED_SCHEDULE "OG324" "iterations that may rely on their schedule":
        "A pragma promises that threads do not race, but each thread runs its own iterations in order. A program that knows which iterations share a thread may rely on that, so their independence must be proven."
        => "If the iterations can run in any order, say so with `schedule(dynamic)` or `order(concurrent)`.";
    PRIVATISED "OG380" "shared temporary made private":
        "Every iteration writes this shared variable before it reads it. On the CPU that is a race; on the device each thread has its own."
        => "Add the variable to a `private` clause, so that the CPU path is right too.";
}
