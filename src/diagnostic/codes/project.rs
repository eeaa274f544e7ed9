//! OG001 to OG099: files and settings.

codes! {
    SEVERAL_CONFIGURATIONS "OG001" "file compiled in several configurations":
        "The compile database builds this file more than once with different -I, -D or -U flags. \
         A conversion holds for one configuration, and the first was used."
        => "Keep only the wanted entry in the database, or convert each configuration to its own folder.";
    STRAY_SKIP "OG002" "skip comment without a pragma":
        "An `omp2gpu: skip` comment acts on the pragma or the `for` in the next line, and that line holds neither."
        => "Move the comment to the line directly above the loop's pragma.";
}
