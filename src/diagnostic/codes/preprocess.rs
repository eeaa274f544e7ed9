//! OG101 to OG149: the preprocessor.

codes! {
    MISSING_HEADER "OG101" "header not found":
        "The compiler does not find this header under the given flags. Its types, functions and \
         macros are unknown, so loops that use them stay on the CPU."
        => "Pass the `-I` flags and the compiler (`--cc`) of the real build, or \
            `-p compile_commands.json`.";
    ERROR_DIRECTIVE "OG102" "`#error` reached":
        "The program refuses to be compiled with these flags."
        => "Pass the `-D` and `-I` flags of the real build.";
    BAD_DIRECTIVE "OG103" "malformed preprocessor directive":
        "A compiler rejects this line too, so the meaning of the file is unknown."
        => "Correct the line.";
    BAD_CONDITION "OG104" "malformed `#if` condition":
        "The condition is no integer expression, so the branch to read is unknown. A macro with \
         arguments that comes from a missing header is a common cause."
        => "Correct the condition, or pass the `-D` and `-I` flags of the real build.";
    BAD_MACRO_CALL "OG105" "macro call that cannot be expanded":
        "The arguments do not fit the macro's definition."
        => "Correct the call or the macro.";
    UNTERMINATED "OG106" "construct that never ends":
        "The file ends inside a comment, a raw string, a conditional or a macro call."
        => "Close it, and check that the file is whole.";
    PAST_LIMIT "OG107" "input past a preprocessor limit":
        "File size, includes, nesting and macro expansion are limited, far above what real code \
         needs, so that a runaway input is refused quickly."
        => "Look for a header that includes itself or a macro that keeps doubling, or split the \
            file.";
    INACTIVE_PRAGMA "OG108" "OpenMP pragma in an inactive branch":
        "A conversion holds for one set of `-D` flags. This pragma is not compiled under them, so \
         it is left as it is."
        => "To convert its loop, pass the `-D` or `-U` flag that switches the branch on.";
    UNSURE_CONDITION "OG109" "condition that the output cannot check":
        "The condition tests a macro of the compiler or of a system header, which the file then \
         changes or pastes into another name. A build that takes the other branch would go unnoticed."
        => "Convert with the compiler and on the system that build the output.";
    UNREAD_HEADER "OG110" "header of a C++ library":
        "A large C++ library lies among the inputs. Your loops may use its types and functions, but \
         its own text is never edited, so the loops in it stay on the CPU."
        => "Nothing is needed, unless the library's own loops take the time.";
    UNFOLLOWED_FLAG "OG111" "compiler flag that kernels cannot follow":
        "The flag or the target gives code another meaning than the one that kernels have, so the \
         program's loops stay on the CPU."
        => "Convert and build without the flag, if the program does not need it.";
}
