//! OG501 to OG599: parallel work outside loops, and time that a converted program may lose.

codes! {
    SECTIONS "OG501" "work in sections":
        "Each section is one thread's work, so a few sections cannot fill a device. Only loops \
         become kernels."
        => "Run the sections one after another, and put `#pragma omp parallel for` on their loops.";
    BARE_REGION "OG502" "work in a region without a worksharing loop":
        "Every thread runs all of this region, and picks its share in a way that omp2gpu cannot turn \
         into the iterations of one loop."
        => "Write the work as one loop over all items, with `#pragma omp for` before it.";
    COPY_IN_EVERY_STEP "OG503" "copy inside a time loop":
        "Host code uses data that the kernels of the same time loop use, so it crosses between host \
         and device in each step. Copying an array takes longer than most kernels that use it."
        => "If the iterations of the loop around this are independent, put `#pragma omp parallel for` on it. \
            Otherwise run it only every so many steps.";
    SMALL_LAUNCHES "OG504" "launch for each slice of an array":
        "The host runs the outer loops, and each launch covers only a row or a plane. A launch \
         takes some microseconds, which is longer than the CPU needs for a short row."
        => "If the iterations of the outer loops are independent, move the pragma out to them.";
}
