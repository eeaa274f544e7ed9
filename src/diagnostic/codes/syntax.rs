//! OG151 to OG199: parsing, typing and linking.

codes! {
    MALFORMED "OG151" "malformed source":
        "The file breaks the grammar of its language, so a compiler would reject it too."
        => "Correct the code, or pass the -D and -I flags with which it compiles.";
    UNREAD_DIRECTIVE "OG152" "directive in code that was not read":
        "The directive stands in code that omp2gpu does not understand, or \
         where no statement can stand. That code is left as it is, on the CPU."
        => "Move the loop into a plain function that takes pointers and sizes.";
    MISPLACED_DIRECTIVE "OG153" "directive without a statement":
        "The directive applies to the statement after it, and there is none."
        => "Put the directive directly before its loop or block.";
    UNRESOLVED_CLAUSE "OG154" "clause that could not be resolved":
        "A clause names something that is not declared or not understood, so what the directive \
         shares or combines is not known."
        => "Declare the name before the directive, or pass the -I flag for its header.";
    SHARED_TEMPLATE "OG155" "loop in a template with unclear instances":
        "Each instance of a template needs its own launcher, and the compiler must be able to pick \
         it. Here two have arguments that are hard to tell apart, such as classes of the same name."
        => "Give each type a plain function that holds the loop, and call those from the template.";
    NO_LIBCLANG "OG156" "libclang was not found":
        "What C++ means is taken from libclang, version 16 or later, which is loaded when the first \
         C++ file is read. C needs none, and neither does building the output."
        => "Install it with apt, conda or pip, or name its file or folder in LIBCLANG_PATH.";
    UNUSED_TEMPLATE "OG157" "loop in a template without instances":
        "No file of the input uses the template, or the branch of `if constexpr`, in which the loop \
         stands. It is left as it is, and is not counted."
        => "If another file uses it, add that file to the input.";
}
