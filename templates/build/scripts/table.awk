# Answers questions about omp2gpu/record/sources.tsv, which is its first input. Its lines are:
#     file PLACE ORIGINAL CKSUM CKSUM     its path here and in the original tree; before and after
#     unit FILES DIGEST FUNCTION NAMES    its files by number, the source first; its language with a
#          NEEDS                          digest of its text; if it was edited, one of its functions;
#                                         1 if its code can tell the names of its files; if it has a
#                                         main, the sources whose functions that calls
#     generated PLACE                     a file that omp2gpu.mk compiles
# The environment holds the QUESTION and its subject.
# SPDX-License-Identifier: 0BSD

BEGIN { FS = "\t"; question = ENVIRON["QUESTION"]; subject = ENVIRON["SUBJECT"] }

NR == FNR && $1 == "file" {
    place[++files] = $2; original[files] = $3; sum["original", files] = $4; sum["converted", files] = $5
}
NR == FNR && $1 == "unit" {
    members[++units] = $2; source[units] = $2 + 0; digest[units] = $3; function_of[units] = $4; shows_names[units] = $5
    needs[units] = $6
    is_current["omp2gpu_unit_" $3] = 1
}
NR == FNR && $1 == "generated" { is_generated[$2] = 1 }
NR != FNR { input[++inputs] = $0 }

END {
    if (question == "identify") identify()
    else if (question == "objects") check_objects()
    else if (question == "linked") list_linked()
    else if (question == "missing") find_missing()
    else if (question == "copy") find_copy()
    else list(question == "originals" || question == "changed originals" ? "original" : "converted")
}

# The files of one unit or of all, or those among them whose line from cksum is not in the input.
function list(side,    i, count, numbers, f, path, is_given) {
    for (i = 1; i <= inputs; i++) is_given[input[i]] = 1
    count = subject == "" ? files : split(members[subject], numbers, " ")
    for (i = 1; i <= count; i++) {
        f = subject == "" ? i : numbers[i]
        path = "./" (side == "original" ? original[f] : place[f])
        if (question == "edited headers") { if (i > 1 && sum["original", f] != sum["converted", f]) print place[f] }
        else if (question !~ /^changed/) print path
        else if (!((sum[side, f] " " path) in is_given)) print substr(path, 3)
    }
}

# The cksum and, after a slash, the place of an original that the conversion only copied.
function find_copy(    f) {
    for (f = 1; f <= files; f++)
        if (original[f] == subject && sum["original", f] == sum["converted", f]) print sum["original", f] "/" place[f]
}

# Which unit a source is. The input has its cksum, and then its absolute paths. The answer has a
# line each for the unit's number, its place, its digest and NAMES, and the top of its tree.
function identify(    i, u, best, top, name) {
    for (i = 2; i <= inputs; i++) {
        for (name in is_generated) if (ends_with(input[i], "/" name)) return answer("generated")
        for (u = 1; u <= units; u++) {
            name = "/" original[source[u]]
            if (!ends_with(input[i], name) || length(name) <= length("/" original[source[best]])) continue
            name = substr(input[i], 1, length(input[i]) - length(name)) "/."
            if (ENVIRON["IN_PLACE"] ? name == ENVIRON["IN_PLACE"] "/." : sum["original", source[u]] == input[1] || is_tree(name)) {
                best = u; top = name
            }
        }
    }
    for (u = 1; u <= units && !best; u++) {
        # A link to a source, or a copy of one.
        if (sum[ENVIRON["IN_PLACE"] ? "converted" : "original", source[u]] == input[1]) best = u
    }
    if (best) return answer(best "\n" place[source[best]] "\n" digest[best] "\n" shows_names[best] "\n" top)
    for (u = 1; u <= units; u++) if (base_name(input[2]) == base_name(place[source[u]])) return answer("namesake")
}

function answer(text) { print text }

# Whether most of the converted sources have their originals below this folder.
function is_tree(top,    u, path, present, text) {
    for (u = 1; u <= units; u++) {
        path = top "/" original[source[u]]
        present += (getline text <path) >= 0
        close(path)
    }
    return 2 * present > units
}

# Reads what `nm -a -A` says of the objects to link. Prints those that were compiled from the
# original of an edited unit, or from another conversion.
function check_objects(    i, u, count, word, object, has_file, symbols, is_marked) {
    for (i = 1; i <= inputs; i++) {
        if (!match(input[i], /:[0-9a-f ]* [A-Za-z] /)) continue
        object = substr(input[i], 1, RSTART - 1)
        word = substr(input[i], RSTART + RLENGTH)
        if (word ~ /^omp2gpu_unit_/ && word != "omp2gpu_unit_other" && !(word in is_current)) print object
        # The link of a shared library may have dropped its marks.
        if (word ~ /^omp2gpu_unit_/ || (word ~ /^omp2gpu_/ && object ~ /[.]so($|[.])/)) is_marked[object] = 1
        else if (input[i] ~ / a /) has_file[object, base_name(word)] = 1
        else if (input[i] ~ / [TW] /) symbols[object] = symbols[object] " " word " "
    }
    for (object in symbols) {
        for (u = 1; u <= units && !(object in is_marked); u++) {
            if (function_of[u] == "" || !((object, base_name(place[source[u]])) in has_file)) continue
            word = function_of[u]
            if (index(symbols[object], " " word " ") || index(symbols[object], length(word) word)) print object
        }
    }
}

# Reads the same, and notes the units in the link. The subject lists those that it compiles itself.
function find_linked(is_linked, has_file,    i, word, numbers) {
    for (i = 1; i <= inputs; i++) {
        if (!match(input[i], /:[0-9a-f ]* [A-Za-z] /)) continue
        word = substr(input[i], RSTART + RLENGTH)
        if (word ~ /^omp2gpu_unit_/) is_linked[word] = 1
        else if (input[i] ~ / a /) has_file[base_name(word)] = 1
    }
    for (i = split(subject, numbers, "\n"); i > 0; i--) is_linked["omp2gpu_unit_" digest[numbers[i]]] = 1
}

# Prints their marks. One that needed no edit may have been compiled without the wrappers.
function list_linked(    u, is_linked, has_file) {
    find_linked(is_linked, has_file)
    for (u = 1; u <= units; u++)
        if (("omp2gpu_unit_" digest[u]) in is_linked || (!("omp2gpu_unit_other" in is_linked) && base_name(place[source[u]]) in has_file))
            print "omp2gpu_unit_" digest[u]
}

# Prints the sources that the program's main calls and that the link lacks. An archive may hold the
# mains of others.
function find_missing(    i, u, count, is_linked, has_file, mains, main, numbers) {
    find_linked(is_linked, has_file)
    for (u = 1; u <= units; u++) {
        if (!(("omp2gpu_unit_" digest[u]) in is_linked)) continue
        has_file[source[u]] = 1
        if (needs[u] != "") { mains++; main = u }
    }
    count = mains == 1 ? split(needs[main], numbers, " ") : 0
    for (i = 1; i <= count; i++)
        if (!(numbers[i] in has_file) && !(base_name(place[numbers[i]]) in has_file)) print original[numbers[i]]
}

function ends_with(text, end) { return substr(text, length(text) - length(end) + 1) == end && length(text) >= length(end) }

function base_name(path) { sub(/.*\//, "", path); return path }
