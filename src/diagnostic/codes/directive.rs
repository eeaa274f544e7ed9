//! OG201 to OG299: OpenMP directives.

codes! {
    UNKNOWN_DIRECTIVE "OG201" "unknown directive":
        "The words after `#pragma omp` name no C or C++ directive of OpenMP 5.2 or 6.0, so what \
         the code under them should do is not known."
        => "Correct the name of the directive.";
    UNKNOWN_COMPOUND "OG202" "directives that do not combine":
        "Only the compound directives of OpenMP 5.2, and `target loop`, can be split into leaves."
        => "Put each directive on a `#pragma omp` line of its own.";
    UNKNOWN_CLAUSE "OG203" "unknown clause":
        "Some compilers ignore a clause that they do not know, and all that follows it. The \
         program may then differ from what was meant."
        => "Correct the name of the clause.";
    MISPLACED_CLAUSE "OG204" "clause not allowed on this directive":
        "No leaf of the directive permits the clause, or the compound directive forbids it."
        => "Remove the clause, or move it to a directive that takes it.";
    MALFORMED "OG205" "malformed directive":
        "A directive is a name and then clauses, each a word with perhaps a list in parentheses. \
         This one has a token too many or too few."
        => "Correct the directive at the marked token.";
    BAD_ARGUMENT "OG206" "invalid clause argument":
        "The clause does not take this keyword, operator or list item."
        => "Correct the argument.";
    BAD_MODIFIER "OG207" "invalid modifier":
        "A modifier must be one of the clause's own that suits the directive, or name a part of \
         the directive that permits the clause."
        => "Correct or remove the modifier.";
    INCOMPLETE "OG208" "incomplete directive or clause":
        "An argument or a clause that OpenMP requires is missing."
        => "Add what is missing.";
    CONFLICTING_CLAUSES "OG209" "conflicting clauses":
        "A leaf may have this clause only once, or only one of these clauses."
        => "Keep one of the two.";
    CONFLICTING_SHARING "OG210" "variable in two data-sharing clauses":
        "Once the clauses stand on their leaves, each variable may have one data-sharing \
         attribute on a leaf. Only `firstprivate` and `lastprivate` go together, and not on \
         `distribute`."
        => "Name the variable in one of the two clauses.";
    TOO_LARGE "OG211" "directive too large":
        "A directive may have 10,000 tokens after macro expansion, and brackets 64 deep."
        => "Compute long expressions in variables before the directive.";
}
