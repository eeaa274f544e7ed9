//! OG401 to OG499: data transfers.

codes! {
    NO_ROOM_FOR_A_CALL "OG401" "host access with no room for a call":
        "Host code that uses a kernel's data must tell the runtime first, and no call can be put \
         before this access. It stands in a macro together with a launch, in a file that is not \
         converted, or in code that C++ runs by itself, such as a constructor's initialisers or a \
         destructor. So all data returns to the host earlier, every time. Results are right, but \
         the copies may cost more than the loop."
        => "Make the access a statement of its own, in the body of a function of the input and \
            outside any macro.";
    CONCURRENT_HOST "OG402" "loop that runs beside other threads":
        "One thread reaches this loop while others go on using the same arrays. A copy to or from \
         the device could then undo their writes."
        => "Share the loop among the whole team with `#pragma omp for`, or move it out of the \
            parallel region.";
    PENDING_MESSAGE "OG403" "loop that runs during a non-blocking collective":
        "MPI may write to the buffer at any time between a call such as `MPI_Ibcast` and the wait. \
         A copy to or from the device in that time could lose the message."
        => "Receive into an allocation that the loop does not use, or wait before the loop.";
    ENTRY_NOT_EDITABLE "OG404" "entry point that cannot be edited":
        "Code outside the input may call this function and then read the loop's results, so the \
         function must hand them back as it returns. Its body starts in a macro, or in a file that \
         is not converted."
        => "Write the function out, or make it `static`.";
}
