// Definitions of library functions, which kernels clone as they do the user's own. Each gives what
// glibc gives. There is no preprocessor here.

// ---- Generators whose state the caller holds ----

int rand_r(unsigned *seed)
{
    unsigned first = *seed * 1103515245u + 12345u;
    unsigned second = first * 1103515245u + 12345u;
    unsigned third = second * 1103515245u + 12345u;
    *seed = third;
    return (int)((first >> 16 & 2047u) << 20 | (second >> 16 & 1023u) << 10 | (third >> 16 & 1023u));
}

unsigned long __omp2gpu_next48(unsigned short *state)
{
    unsigned long x = (unsigned long)state[2] << 32 | (unsigned long)state[1] << 16 | state[0];
    x = (x * 25214903917ul + 11) & 281474976710655ul;
    state[0] = (unsigned short)x;
    state[1] = (unsigned short)(x >> 16);
    state[2] = (unsigned short)(x >> 32);
    return x;
}

double erand48(unsigned short *state) { return __omp2gpu_next48(state) / 281474976710656.0; }
long nrand48(unsigned short *state) { return (long)(__omp2gpu_next48(state) >> 17); }
long jrand48(unsigned short *state) { return (int)(unsigned)(__omp2gpu_next48(state) >> 16); }

int srand48_r(long seed, struct drand48_data *data)
{
    data->__x[0] = 13070;
    data->__x[1] = (unsigned short)seed;
    data->__x[2] = (unsigned short)(seed >> 16);
    data->__a = 25214903917ul;
    data->__c = 11;
    data->__init = 1;
    return 0;
}

unsigned long __omp2gpu_next48_r(struct drand48_data *data)
{
    if (!data->__init) {
        data->__a = 25214903917ul;
        data->__c = 11;
        data->__init = 1;
    }
    unsigned long x = (unsigned long)data->__x[2] << 32 | (unsigned long)data->__x[1] << 16 | data->__x[0];
    x = (x * data->__a + data->__c) & 281474976710655ul;
    data->__x[0] = (unsigned short)x;
    data->__x[1] = (unsigned short)(x >> 16);
    data->__x[2] = (unsigned short)(x >> 32);
    return x;
}

int drand48_r(struct drand48_data *data, double *result)
{
    *result = __omp2gpu_next48_r(data) / 281474976710656.0;
    return 0;
}

int lrand48_r(struct drand48_data *data, long *result)
{
    *result = (long)(__omp2gpu_next48_r(data) >> 17);
    return 0;
}

int mrand48_r(struct drand48_data *data, long *result)
{
    *result = (int)(unsigned)(__omp2gpu_next48_r(data) >> 16);
    return 0;
}

// ---- A stream for each iteration: SplitMix64, which scrambles a counter ----

unsigned long __omp2gpu_scramble(unsigned long x)
{
    x = (x ^ x >> 30) * 13787848793156544929ul;
    x = (x ^ x >> 27) * 10723151780598845931ul;
    return x ^ x >> 31;
}

unsigned long __omp2gpu_stream_of(unsigned long key, long iteration)
{
    return __omp2gpu_scramble(key + (unsigned long)iteration * 11400714819323198485ul);
}

unsigned long __omp2gpu_draw(unsigned long *stream)
{
    *stream += 11400714819323198485ul;
    return __omp2gpu_scramble(*stream);
}

int __omp2gpu_draw_natural(unsigned long *stream) { return (int)(__omp2gpu_draw(stream) >> 33); }
int __omp2gpu_draw_signed(unsigned long *stream) { return (int)(unsigned)(__omp2gpu_draw(stream) >> 32); }
double __omp2gpu_draw_fraction(unsigned long *stream) { return (__omp2gpu_draw(stream) >> 16) / 281474976710656.0; }

// ---- Strings ----

long atol(const char *text)
{
    long at = 0;
    while (isspace(text[at]))
        at++;
    int is_negative = text[at] == '-';
    unsigned long value = 0, most = 9223372036854775807ul + is_negative;
    for (at += is_negative || text[at] == '+'; isdigit(text[at]); at++) {
        unsigned long digit = text[at] - '0';
        value = value > (most - digit) / 10 ? most : 10 * value + digit;
    }
    return (long)(is_negative ? 0 - value : value);
}

long atoll(const char *text) { return atol(text); }
int atoi(const char *text) { return (int)atol(text); }

size_t strlen(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

size_t strnlen(const char *text, size_t most)
{
    for (size_t length = 0; length < most; length++)
        if (!text[length])
            return length;
    return most;
}

int strcmp(const char *a, const char *b)
{
    long at = 0;
    while (a[at] && a[at] == b[at])
        at++;
    return (unsigned char)a[at] - (unsigned char)b[at];
}

int strncmp(const char *a, const char *b, size_t most)
{
    for (size_t at = 0; at < most; at++)
        if (!a[at] || a[at] != b[at])
            return (unsigned char)a[at] - (unsigned char)b[at];
    return 0;
}

int strcasecmp(const char *a, const char *b)
{
    long at = 0;
    while (a[at] && tolower((unsigned char)a[at]) == tolower((unsigned char)b[at]))
        at++;
    return tolower((unsigned char)a[at]) - tolower((unsigned char)b[at]);
}

int memcmp(const void *first, const void *second, size_t bytes)
{
    const unsigned char *a = first, *b = second;
    for (size_t at = 0; at < bytes; at++)
        if (a[at] != b[at])
            return a[at] - b[at];
    return 0;
}

char *strcpy(char *to, const char *from)
{
    long at = 0;
    while ((to[at] = from[at]))
        at++;
    return to;
}

char *strncpy(char *to, const char *from, size_t bytes)
{
    size_t length = strnlen(from, bytes);
    for (size_t at = 0; at < bytes; at++)
        to[at] = at < length ? from[at] : 0;
    return to;
}

char *strcat(char *to, const char *from)
{
    strcpy(to + strlen(to), from);
    return to;
}

char *strncat(char *to, const char *from, size_t most)
{
    size_t end = strlen(to), length = strnlen(from, most);
    for (size_t at = 0; at < length; at++)
        to[end + at] = from[at];
    to[end + length] = 0;
    return to;
}

void *memchr(const void *memory, int wanted, size_t bytes)
{
    for (size_t at = 0; at < bytes; at++)
        if (((unsigned char *)memory)[at] == (unsigned char)wanted)
            return (unsigned char *)memory + at;
    return 0;
}

char *strchr(const char *text, int wanted)
{
    long at = 0;
    while (text[at] && text[at] != (char)wanted)
        at++;
    return text[at] == (char)wanted ? (char *)text + at : 0;
}

char *strrchr(const char *text, int wanted)
{
    for (long at = (long)strlen(text); at >= 0; at--)
        if (text[at] == (char)wanted)
            return (char *)text + at;
    return 0;
}

char *strstr(const char *text, const char *part)
{
    size_t length = strlen(part);
    for (long at = 0;; at++) {
        if (strncmp(text + at, part, length) == 0)
            return (char *)text + at;
        if (!text[at])
            return 0;
    }
}

size_t strspn(const char *text, const char *accepted)
{
    size_t length = 0;
    while (text[length] && strchr(accepted, text[length]))
        length++;
    return length;
}

size_t strcspn(const char *text, const char *rejected)
{
    size_t length = 0;
    while (!strchr(rejected, text[length]))
        length++;
    return length;
}

int strncasecmp(const char *a, const char *b, size_t most)
{
    for (size_t at = 0; at < most; at++)
        if (!a[at] || tolower((unsigned char)a[at]) != tolower((unsigned char)b[at]))
            return tolower((unsigned char)a[at]) - tolower((unsigned char)b[at]);
    return 0;
}

char *strpbrk(const char *text, const char *wanted)
{
    size_t at = strcspn(text, wanted);
    return text[at] ? (char *)text + at : 0;
}

// ---- The members of `std::string` that only read ----

int __omp2gpu_compare_text(const char *a, size_t a_length, const char *b, size_t b_length)
{
    int order = memcmp(a, b, a_length < b_length ? a_length : b_length);
    long longer = (long)(a_length - b_length);
    return order ? order : longer > 2147483647 ? 2147483647 : longer < -2147483648 ? -2147483647 - 1 : (int)longer;
}

size_t __omp2gpu_find_text(const char *text, size_t length, const char *part, size_t part_length, size_t from)
{
    for (size_t at = from; at <= length && part_length <= length - at; at++)
        if (memcmp(text + at, part, part_length) == 0)
            return at;
    return (size_t)-1;
}

size_t __omp2gpu_find_character(const char *text, size_t length, char wanted, size_t from)
{
    for (size_t at = from; at < length; at++)
        if (text[at] == wanted)
            return at;
    return (size_t)-1;
}

// ---- The parts of `snprintf`. Each gives the length so far, as if there were room for all. ----

size_t __omp2gpu_put_character(char *to, size_t room, size_t at, int character)
{
    if (at + 1 < room)
        to[at] = (char)character;
    return at + 1;
}

size_t __omp2gpu_put_text(char *to, size_t room, size_t at, const char *text)
{
    for (long next = 0; text[next]; next++)
        at = __omp2gpu_put_character(to, room, at, text[next]);
    return at;
}

size_t __omp2gpu_put_integer(char *to, size_t room, size_t at, unsigned long value, int is_signed, int base,
                             int ten, int width, int filler)
{
    int is_negative = is_signed && (long)value < 0, length = 1 + is_negative;
    value = is_negative ? 0 - value : value;
    unsigned long unit = 1;
    for (; value / unit >= (unsigned long)base; length++)
        unit *= base;
    for (; filler == ' ' && length < width; length++)
        at = __omp2gpu_put_character(to, room, at, ' ');
    if (is_negative)
        at = __omp2gpu_put_character(to, room, at, '-');
    for (; length < width; length++)
        at = __omp2gpu_put_character(to, room, at, '0');
    for (; unit > 0; unit /= base) {
        int digit = (int)(value / unit % base);
        at = __omp2gpu_put_character(to, room, at, digit < 10 ? '0' + digit : ten + digit - 10);
    }
    return at;
}

size_t __omp2gpu_put_end(char *to, size_t room, size_t at)
{
    if (room > 0)
        to[at < room ? at : room - 1] = 0;
    return at;
}

// ---- Characters, in the "C" locale. A class is answered by its bit in glibc's table. ----

int isupper(int c) { return c >= 'A' && c <= 'Z' ? 256 : 0; }
int islower(int c) { return c >= 'a' && c <= 'z' ? 512 : 0; }
int isalpha(int c) { return isupper(c) || islower(c) ? 1024 : 0; }
int isdigit(int c) { return c >= '0' && c <= '9' ? 2048 : 0; }
int isxdigit(int c) { return isdigit(c) || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F') ? 4096 : 0; }
int isspace(int c) { return c == ' ' || (c >= 9 && c <= 13) ? 8192 : 0; }
int isprint(int c) { return c >= ' ' && c <= '~' ? 16384 : 0; }
int isgraph(int c) { return c > ' ' && c <= '~' ? 32768 : 0; }
int isblank(int c) { return c == ' ' || c == 9; }
int iscntrl(int c) { return (c >= 0 && c < ' ') || c == 127 ? 2 : 0; }
int ispunct(int c) { return isgraph(c) && !isalnum(c) ? 4 : 0; }
int isalnum(int c) { return isalpha(c) || isdigit(c) ? 8 : 0; }
int tolower(int c) { return isupper(c) ? c + 32 : c < -1 && c >= -128 ? c + 256 : c; }
int toupper(int c) { return islower(c) ? c - 32 : c < -1 && c >= -128 ? c + 256 : c; }

// ---- Bits and numbers ----

int __builtin_popcountl(unsigned long x)
{
    x -= x >> 1 & 6148914691236517205ul;
    x = (x & 3689348814741910323ul) + (x >> 2 & 3689348814741910323ul);
    return (int)(((x + (x >> 4)) & 1085102592571150095ul) * 72340172838076673ul >> 56);
}

int __builtin_clzl(unsigned long x)
{
    for (int shift = 1; shift < 64; shift *= 2)
        x |= x >> shift;
    return __builtin_popcountl(~x);
}

int __builtin_ctzl(unsigned long x) { return __builtin_popcountl(~x & (x - 1)); }
int __builtin_popcount(unsigned x) { return __builtin_popcountl(x); }
int __builtin_popcountll(unsigned long x) { return __builtin_popcountl(x); }
int __builtin_clz(unsigned x) { return __builtin_clzl(x) - 32; }
int __builtin_clzll(unsigned long x) { return __builtin_clzl(x); }
int __builtin_ctz(unsigned x) { return __builtin_ctzl(x); }
int __builtin_ctzll(unsigned long x) { return __builtin_ctzl(x); }
int ffs(int x) { return x ? __builtin_ctzl((unsigned)x) + 1 : 0; }
uint16_t __builtin_bswap16(uint16_t x) { return (uint16_t)(x << 8 | x >> 8); }

uint32_t __builtin_bswap32(uint32_t x)
{
    return (uint32_t)__builtin_bswap16((uint16_t)x) << 16 | __builtin_bswap16((uint16_t)(x >> 16));
}

uint64_t __builtin_bswap64(uint64_t x)
{
    return (uint64_t)__builtin_bswap32((uint32_t)x) << 32 | __builtin_bswap32((uint32_t)(x >> 32));
}

void __builtin_prefetch(const void *address) {}
div_t div(int a, int b) { return (div_t){a / b, a % b}; }
ldiv_t ldiv(long a, long b) { return (ldiv_t){a / b, a % b}; }
lldiv_t lldiv(long a, long b) { return (lldiv_t){a / b, a % b}; }

void sincos(double x, double *sine, double *cosine)
{
    *sine = sin(x);
    *cosine = cos(x);
}

void sincosf(float x, float *sine, float *cosine)
{
    *sine = sinf(x);
    *cosine = cosf(x);
}

// ---- Sorting and searching ----
//
// Each call gets a clone in which `__omp2gpu_element` is its type of element, and in which
// `__omp2gpu_precedes` and `__omp2gpu_compare` are its comparison. `__omp2gpu_below(x, n)` is `x`,
// and tells the analysis that it lies from 0 to `n - 1`.

void __omp2gpu_reverse(__omp2gpu_element *items, long count, long low, long high)
{
    for (high--; low < high; low++, high--) {
        __omp2gpu_element kept = items[__omp2gpu_below(low, count)];
        items[__omp2gpu_below(low, count)] = items[__omp2gpu_below(high, count)];
        items[__omp2gpu_below(high, count)] = kept;
    }
}

// Kim and Kutzner's symmetric merge, which needs no second array.
void __omp2gpu_merge(__omp2gpu_element *items, long count, long low, long middle, long high, void *context)
{
    long middles[40], highs[40];
    for (int pending = 0;;) {
        if (low < middle && middle < high) {
            long half = (low + high) / 2, sum = half + middle;
            long start = middle > half ? sum - high : low, limit = middle > half ? half : middle;
            while (start < limit) {
                long probe = (start + limit) / 2;
                __omp2gpu_element *left = &items[__omp2gpu_below(probe, count)];
                __omp2gpu_element *right = &items[__omp2gpu_below(sum - 1 - probe, count)];
                if (__omp2gpu_precedes(context, right, left))
                    limit = probe;
                else
                    start = probe + 1;
            }
            __omp2gpu_reverse(items, count, start, middle);
            __omp2gpu_reverse(items, count, middle, sum - start);
            __omp2gpu_reverse(items, count, start, sum - start);
            middles[pending] = sum - start;
            highs[pending++] = high;
            middle = start;
            high = half;
        } else if (pending > 0) {
            low = high;
            middle = middles[--pending];
            high = highs[pending];
        } else {
            return;
        }
    }
}

// Stable, as glibc's `qsort` is: runs of 32 by insertion, which are then merged.
void __omp2gpu_sort_by(__omp2gpu_element *items, long count, void *less, void *context)
{
    for (long next = 1; next < count; next++) {
        for (long at = next; at % 32 > 0; at--) {
            __omp2gpu_element *left = &items[__omp2gpu_below(at - 1, count)];
            __omp2gpu_element *right = &items[__omp2gpu_below(at, count)];
            if (!__omp2gpu_precedes(context, right, left))
                break;
            __omp2gpu_element kept = *left;
            *left = *right;
            *right = kept;
        }
    }
    for (long run = 32; run < count; run *= 2)
        for (long low = 0; low + run < count; low += 2 * run)
            __omp2gpu_merge(items, count, low, low + run, low + 2 * run < count ? low + 2 * run : count, context);
}

void *__omp2gpu_search(const void *key, __omp2gpu_element *items, long count)
{
    for (long low = 0, high = count; low < high;) {
        long middle = (low + high) / 2;
        __omp2gpu_element *item = &items[__omp2gpu_below(middle, count)];
        int order = __omp2gpu_compare(key, item);
        if (order == 0)
            return item;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return 0;
}

// ---- The vectors of one iteration ----
//
// A heap begins with the number of its words that are used, and of all. Each block follows three
// words: its kind of element, its size in words, and how many elements it holds, or -1 if it is free.

long *__omp2gpu_block(long *heap, long kind, long words)
{
    for (long at = 2; at < heap[0]; at += 3 + heap[at + 1])
        if (heap[at] == kind && heap[at + 1] >= words && heap[at + 2] < 0)
            return heap + at + 3;
    long *block = heap + heap[0] + 3;
    if (words > heap[1] - heap[0] - 3)
        __omp2gpu_give_up();
    block[-3] = kind;
    block[-2] = words;
    heap[0] += 3 + words;
    return block;
}

void __omp2gpu_give_back(__omp2gpu_element *items)
{
    if (items)
        ((long *)items)[-1] = -1;
}

void *__omp2gpu_end_of(__omp2gpu_element *items) { return items + ((long *)items)[-1]; }

// Replaces `removed` elements from `at` on by `added` others, which lie `step` apart in `source`.
void *__omp2gpu_splice(long *heap, long kind, long each, __omp2gpu_element *old, __omp2gpu_element *source,
                       long at, long removed, long added, long step, long room)
{
    long *block = (long *)old;
    long size = old ? block[-1] : 0;
    at = at < size ? at : size;
    removed = removed < size - at ? removed : size - at;
    added = added < 0 ? 0 : added;
    long rest = size - at - removed, count = at + added + rest;
    long words = ((room < count ? count : room) * each + 7) / 8;
    if (old && block[-2] < words && block + block[-2] == heap + heap[0] && words - block[-2] <= heap[1] - heap[0]) {
        heap[0] += words - block[-2];
        block[-2] = words;
    }
    __omp2gpu_element *items = old;
    if (!old || block[-2] < words) {
        items = (__omp2gpu_element *)__omp2gpu_block(heap, kind, at > 0 && room == 0 ? words + words / 2 : words);
        for (long k = 0; k < at; k++)
            items[k] = old[k];
        __omp2gpu_give_back(old);
    }
    for (long k = 0; k < rest; k++) {
        long moved = added > removed ? rest - 1 - k : k;
        items[at + added + moved] = old[at + removed + moved];
    }
    for (long k = 0; k < added; k++)
        items[at + k] = source[k * step];
    ((long *)items)[-1] = count;
    return items;
}
