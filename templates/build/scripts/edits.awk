# Compares an edited source with its copy in the record, token by token, and fails if the edit
# concerns a kernel. The environment names the FILE, as seen from the top of the output folder.
#
# Each line of the file's list of passages is one of these. Offsets count bytes of the copy.
#     loop LAUNCHER START END      wherever the launcher is called, the same loop must follow
#     code NAME START END          these tokens must still be there
#     type NAME START END          the same, but for the methods of a class
#     variable NAME START END START END    its declarator, and its specifiers
#     fixed NAME...                the #define and #undef lines of these must be the same
#     tunable NAME...              the same, but for numbers and operators
#     declared NAME...             no new declaration may hide or overload these
# SPDX-License-Identifier: 0BSD

BEGIN {
    NAME = "^[A-Za-z_$\200-\377]"
    TOKEN = "^([A-Za-z0-9_$\200-\377]+|\"([^\"\\\\]|\\\\.)*\"|'([^'\\\\]|\\\\.)*'|[+][+]|--|&&|[|][|]|->|::|.)"
    FILE = ENVIRON["FILE"]
    read_source("omp2gpu/record/" FILE ".converted")
    read_passages("omp2gpu/record/" FILE ".passages")
    survey(before)
    read_source("./" FILE)
    survey(after)
    compare()
    exit failed
}

function complain(number, what) {
    if (!failed++) {
        printf "%s:%d: error: %s, so a kernel is out of date.\n", FILE, number, what
        print "Make this change in the original source, and run `omp2gpu convert` again."
    }
}

function compare(    p, key, part) {
    for (p = 1; p <= passages; p++) {
        if (kind[p] == "loop" ? after["calls", p] > after["found", p] : after["found", p] < before["found", p])
            complain(after["line", p] ? after["line", p] : first_line[p], description(p) " was edited after the conversion")
    }
    for (key in after) {
        split(key, part, SUBSEP)
        if (part[1] == "macro" && after[key] != before[key])
            complain(after["defined", part[2]], "the macro " part[2] " was changed after the conversion")
        if (part[1] == "declared" && after[key] > before[key])
            complain(after["declared at", part[2]], part[2] " got another declaration after the conversion")
        if (part[1] == "include" && !(key in before))
            read_new_header(FILE, part[2], after[key])
    }
    for (key in before) {
        split(key, part, SUBSEP)
        if (part[1] == "macro" && before[key] != "" && after[key] == "")
            complain(before["defined", part[2]], "the macro " part[2] " was removed after the conversion")
    }
}

function description(p) {
    if (kind[p] == "loop") return "this loop"
    if (label[p] == "-") return "this code"
    return (kind[p] == "variable" ? "the declaration of " : "the definition of ") label[p]
}

# A header that the conversion did not read must leave the kernels' macros alone.
function read_new_header(includer, name, number,    folders, count, f, path, text, word) {
    sub(/[^\/]*$/, "", includer)
    count = split("./" includer "\n" ENVIRON["FOLDERS"], folders, "\n")
    for (f = 1; f <= count; f++) {
        path = folders[f] "/" name
        if (headers_read[path]++ || (getline text <("omp2gpu/record/" path ".passages")) > 0) continue
        while ((getline text <path) > 0) {
            if (!sub(/^[ \t]*#[ \t]*/, "", text)) continue
            split(text, word, /[ \t\r"<>(]+/)
            if (word[1] ~ /^(define|undef)$/ && word[2] in fixed)
                complain(number, name " changes the macro " word[2])
            if (word[1] == "include") read_new_header(path, word[2], number)
        }
        close(path)
    }
}

# Tokens. A directive is one token, and so is kept apart from the code around it.

function read_source(path,    text, offset, pieces, count, i) {
    split("", token); split("", partner); split("", callee)
    tokens = line = depth = branches = in_comment = 0
    directive = ""
    while ((getline text <path) > 0) {
        if (!offset && sub(/^\357\273\277/, "", text)) offset = 3
        count = split(text, pieces, "\r")
        for (i = 1; i <= count || i == 1; i++) {
            if (i == 1 || i < count || pieces[i] != "") read_line(pieces[i], offset)
            offset += length(pieces[i]) + 1
        }
    }
    close(path)
}

function read_line(text, offset,    is_continued, is_first, size) {
    line++
    is_continued = sub(/\\[ \t]*$/, "", text)
    for (is_first = directive == ""; text != ""; text = substr(text, size + 1)) {
        if (in_comment) {
            if (!(size = index(text, "*/"))) break
            size++
            in_comment = 0
        } else if (match(text, /^[ \t\f\v]+/)) {
            size = RLENGTH
        } else if (text ~ /^\/\*/) {
            size = in_comment = 2
        } else if (text ~ /^\/\//) {
            break
        } else {
            size = match(text, TOKEN) ? RLENGTH : 1
            if (directive != "") directive = directive " " substr(text, 1, size)
            else if (is_first && text ~ /^#/) { directive = "#"; directive_offset = offset; directive_line = line }
            else add_token(substr(text, 1, size), offset, line)
            is_first = 0
        }
        offset += size
    }
    if (directive != "" && !is_continued && !in_comment) end_directive()
}

function end_directive() {
    if (directive !~ /^# line /) add_token(directive, directive_offset, directive_line)
    if (directive ~ /^# if/) { branches++; branch[branches] = branch[branches - 1] directive }
    else if (directive ~ /^# el/) branch[branches] = branch[branches] directive
    else if (directive ~ /^# endif/ && branches) branches--
    directive = ""
}

# Notes where a token stands: in which bracket, in which function, and under which conditions.
function add_token(text, offset, number,    k, open) {
    k = ++tokens
    if (text ~ /^[])}]$/ && depth) {
        open = opener[depth--]
        partner[open] = k
        partner[k] = open
    }
    token[k] = text; start[k] = offset; line_of[k] = number
    parent[k] = opener[depth]; scope[k] = function_of[depth]; conditions[k] = branch[branches]
    if (text == "(" && callee[depth] == "") callee[depth] = token[k - 1]
    if (text == ";" || text == "}") callee[depth] = ""
    if (text ~ /^[[({]$/) {
        function_of[depth + 1] = scope[k] != "" ? scope[k] : callee[depth]
        opener[++depth] = k
        callee[depth] = ""
    }
    # The owner may add and remove the calls that announce the host's accesses.
    if (text == ";" && token[k - 1] == ")" && token[partner[k - 1] - 1] ~ /^omp2gpu_host_/) {
        for (tokens = partner[k - 1] - 2; k > tokens; k--) { delete token[k]; delete partner[k] }
    }
}

function token_at(offset,    low, high, middle) {
    low = 1
    for (high = tokens + 1; low < high;) {
        middle = int((low + high) / 2)
        if (start[middle] < offset + 0) low = middle + 1
        else high = middle
    }
    return low
}

function text_of(first, count,    text, k) {
    for (k = first; k < first + count; k++) text = text " " token[k]
    return text
}

# The token after this one, or after the bracket that it opens.
function skip(k) { return (partner[k] > k ? partner[k] : k) + 1 }

# Passages.

function read_passages(path,    field, count, i) {
    while ((getline <path) > 0) {
        count = split($0, field, " ")
        if (field[1] == "fixed") for (i = 2; i <= count; i++) fixed[field[i]] = 1
        else if (field[1] == "tunable") for (i = 2; i <= count; i++) tunable[field[i]] = 1
        else if (field[1] == "declared") for (i = 2; i <= count; i++) declared[field[i]] = 1
        else add_passage(field)
    }
}

function add_passage(field,    p, k) {
    p = ++passages
    kind[p] = field[1]; label[p] = field[2]
    k = token_at(field[3])
    first_line[p] = line_of[k]
    if (kind[p] == "loop") while (k > 1 && token[k] != label[p]) k--
    size_of[p] = token_at(field[4]) - k
    if (kind[p] == "loop" && partner[k + size_of[p]] > k && token[k + size_of[p]] == "}") size_of[p]++
    if (kind[p] == "variable") {
        declarator[p] = text_of(k, size_of[p]); declarator_size[p] = size_of[p]
        k = token_at(field[5])
        size_of[p] = token_at(field[6]) - k
    }
    wanted[p] = kind[p] == "type" ? type_at(k) : text_of(k, size_of[p])
    wanted_place[p] = place(p, k)
    has_else[p] = token[k + size_of[p]] == "else"
    starting_with[token[k]] = starting_with[token[k]] " " p
}

function place(p, k,    before) {
    if (kind[p] == "loop") return scope[k]
    before = token[k - 1] ~ NAME && token[k - 1] !~ /^(static|inline|extern|typedef)$/ ? token[k - 1] : ""
    if (token[k] ~ /^#/) before = ""
    return scope[k] SUBSEP conditions[k] SUBSEP (token[parent[k]] == "(") SUBSEP before
}

# Counts the occurrences of the passages, and collects what else concerns them.
function survey(result,    k, list, count, i, p, open, last_use) {
    for (k = 1; k <= tokens; k++) {
        if (token[k] ~ /^#/) note_directive(result, k)
        count = token[k] in starting_with ? split(starting_with[token[k]], list, " ") : 0
        for (i = 1; i <= count; i++) {
            p = list[i]
            if (kind[p] == "loop" && token[k + 1] == "(") { result["calls", p]++; result["line", p] = line_of[k] }
            if (!stands_at(p, k)) continue
            result["found", p]++
            if (kind[p] == "variable") continue
            for (open = parent[k]; open; open = parent[open]) last_use[open] = k
        }
    }
    for (k = 1; k <= tokens; k++) {
        if (token[k] in declared && (scope[k] == "" || last_use[parent[k]] > k) && is_declared(k)) {
            result["declared", token[k]]++
            result["declared at", token[k]] = line_of[k]
        }
    }
}

function note_directive(result, k,    word, text) {
    split(token[k], word, " ")
    text = conditions[k] token[k]
    if (word[2] == "include") {
        text = substr(token[k], 10)
        gsub(/[ "<>]/, "", text)
        result["include", text] = line_of[k]
    } else if (word[2] ~ /^(define|undef)$/ && (word[3] in fixed || word[3] in tunable)) {
        if (!(word[3] in fixed)) gsub(/ [^A-Za-z_ ][^ ]*/, "", text)
        result["macro", word[3]] = result["macro", word[3]] "\n" text
        result["defined", word[3]] = line_of[k]
    }
}

function stands_at(p, k) {
    if (place(p, k) != wanted_place[p]) return 0
    if (kind[p] == "type") return type_at(k) == wanted[p]
    if (text_of(k, size_of[p]) != wanted[p]) return 0
    if (kind[p] == "variable") return declares(p, k + size_of[p])
    return (token[k + size_of[p]] == "else") == has_else[p]
}

# Whether the declarator is among those that start at k.
function declares(p, k,    first) {
    if (token[k] ~ NAME && token[k + 1] ~ /^[A-Za-z_*]/ && token[k] !~ /^(const|volatile)$/ && token[k + 1] != "__attribute__") return 0
    for (first = k; k <= tokens && token[k] !~ /^[;)}]$/; k = skip(k)) {
        if ((k == first || token[k - 1] == ",") && text_of(k, declarator_size[p]) == declarator[p])
            return token[k + declarator_size[p]] != "[" && token[k + declarator_size[p]] !~ /^[-+*\/%]$/
    }
    return 0
}

# Whether the name at k seems to follow a type, at the start of a statement.
function is_declared(k,    j, angles) {
    if (token[k + 1] !~ /^[=;,[({]$/) return 0
    for (j = k - 1; j > 0 && token[j] !~ /^([;{}]$|#)/; j--) {
        angles += (token[j] == ">") - (token[j] == "<")
        if (token[j] ~ /^(return|else|do|case|goto|delete|throw|using)$/) return 0
        if (token[j] !~ /^([A-Za-z0-9_]|[*&<>,]$|::$)/) return 0
    }
    return !angles && j < k - 1 && token[j + 1] ~ NAME && token[k - 1] != "::"
}

# The text of the definition that starts at k, without the methods of a class.
function type_at(k,    is_alias, text) {
    for (is_alias = token[k] ~ /^(typedef|using)$/; k <= tokens && token[k] !~ /^[;)}]$/; k = skip(k)) {
        text = text (token[k] == "{" ? members(k + 1, partner[k]) : text_of(k, skip(k) - k))
        if (token[k] == "{" && !is_alias) break
    }
    return text
}

function members(k, end,    first, text, is_method, has_value, is_virtual) {
    for (first = k; k < end; k = skip(k)) {
        has_value = has_value || token[k] == "="
        is_virtual = is_virtual || token[k] == "virtual"
        is_method = is_method || token[k] == "operator" || (!has_value && opens_parameters(k))
        if (token[k] == ":" && token[k - 1] ~ /^(public|protected|private)$/) {
            first = k + 1
        } else if (token[k] == ";" || (token[k] ~ /^#/ && k == first) || skip(k) == end || (is_method && token[k] == "{" && token[skip(k)] !~ /^[,{]$/)) {
            if (!is_method && token[first] != ";") text = text text_of(first, skip(k) - first)
            first = skip(k)
            is_method = has_value = 0
        }
    }
    return " {" text (is_virtual ? " virtual" : "") " }"
}

function opens_parameters(k) {
    return token[k] == "(" && token[k + 1] !~ /^[*&]$/ && token[k - 1] !~ /^(_.*|[A-Z0-9_]+|alignas|decltype|typeof)$/
}
