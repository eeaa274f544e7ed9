// The C library. A typedef of an undeclared name is a type that is not modelled.
typedef unsigned long size_t, uintptr_t, uintmax_t, uint64_t, uint_least64_t, uint_fast16_t,
    uint_fast32_t, uint_fast64_t;
typedef long ptrdiff_t, intptr_t, intmax_t, int64_t, int_least64_t, int_fast16_t, int_fast32_t,
    int_fast64_t, time_t, clock_t;
typedef signed char int8_t, int_least8_t, int_fast8_t;
typedef unsigned char uint8_t, uint_least8_t, uint_fast8_t;
typedef short int16_t, int_least16_t;
typedef unsigned short uint16_t, uint_least16_t, char16_t;
typedef int int32_t, int_least32_t, wchar_t, sig_atomic_t;
typedef unsigned uint32_t, uint_least32_t, char32_t, wint_t;
typedef __FILE FILE;
typedef __fpos_t fpos_t;
typedef __va_list va_list, __builtin_va_list, __gnuc_va_list;
typedef __jmp_buf_tag jmp_buf[1], sigjmp_buf[1];
typedef struct { int quot, rem; } div_t;
typedef struct { long quot, rem; } ldiv_t;
typedef struct { long quot, rem; } lldiv_t;

// What the front end lowers other things to.
void __omp2gpu_assert(_Bool, const char *);
void *__omp2gpu_new(size_t);
void __omp2gpu_delete(void *);
void __omp2gpu_at_end(void (*)(void *), void *);
void *__omp2gpu_fill(void *, ...);
void *__omp2gpu_regrow(void *, ...);
void *__omp2gpu_within(void *, ...), __omp2gpu_release(void *);
char *__omp2gpu_text(...), *__omp2gpu_owned(...), *__omp2gpu_characters(...);
size_t __omp2gpu_length(...);
int __omp2gpu_compare_text(const char *, size_t, const char *, size_t);
size_t __omp2gpu_find_text(const char *, size_t, const char *, size_t, size_t);
size_t __omp2gpu_find_character(const char *, size_t, char, size_t);
void *__omp2gpu_library(void *, ...);
int __omp2gpu_reads(const char *, ...);
long __omp2gpu_number(void);
void __builtin_va_start(void *), __builtin_va_end(void *), __builtin_va_copy(void *, void *);
void *__builtin_va_arg(void *);
void __omp2gpu_sort(void *, long), __omp2gpu_give_up(void);

// What `stand_ins.c` leaves to the rewrites and to the kernels.
typedef struct { char byte; } __omp2gpu_element;
_Bool __omp2gpu_precedes(void *, __omp2gpu_element *, __omp2gpu_element *);
int __omp2gpu_compare(const void *, __omp2gpu_element *);
long __omp2gpu_below(long, long);

// The compiler's own. Among the atomic ones, `long` stands for the type of the object.
long __atomic_load_n(), __atomic_exchange_n(), __sync_val_compare_and_swap();
long __atomic_fetch_add(), __atomic_fetch_sub(), __atomic_fetch_and(), __atomic_fetch_or(), __atomic_fetch_xor();
long __atomic_add_fetch(), __atomic_sub_fetch(), __atomic_and_fetch(), __atomic_or_fetch(), __atomic_xor_fetch();
_Bool __atomic_compare_exchange_n(), __sync_bool_compare_and_swap();
void __atomic_store_n();
void __builtin_unreachable(void), __builtin_trap(void), __builtin_prefetch(const void *, ...);
void __sync_synchronize(void);
int __builtin_popcount(unsigned), __builtin_clz(unsigned), __builtin_ctz(unsigned);
int __builtin_popcountl(unsigned long), __builtin_clzl(unsigned long), __builtin_ctzl(unsigned long);
int __builtin_popcountll(unsigned long), __builtin_clzll(unsigned long);
int __builtin_ctzll(unsigned long);
uint16_t __builtin_bswap16(uint16_t);
uint32_t __builtin_bswap32(uint32_t);
uint64_t __builtin_bswap64(uint64_t);

// <stdio.h>
extern FILE *stdin, *stdout, *stderr;
int printf(const char *, ...), fprintf(FILE *, const char *, ...);
int sprintf(char *, const char *, ...), snprintf(char *, size_t, const char *, ...);
int asprintf(char **, const char *, ...), dprintf(int, const char *, ...);
int scanf(const char *, ...), fscanf(FILE *, const char *, ...);
int sscanf(const char *, const char *, ...);
int vprintf(const char *, va_list), vfprintf(FILE *, const char *, va_list);
int vsprintf(char *, const char *, va_list), vsnprintf(char *, size_t, const char *, va_list);
int vscanf(const char *, va_list), vfscanf(FILE *, const char *, va_list);
int vsscanf(const char *, const char *, va_list);
FILE *fopen(const char *, const char *), *freopen(const char *, const char *, FILE *);
FILE *tmpfile(void), *fdopen(int, const char *), *popen(const char *, const char *);
int fclose(FILE *), pclose(FILE *), fflush(FILE *), feof(FILE *), ferror(FILE *), fileno(FILE *);
int fgetc(FILE *), getc(FILE *), getchar(void), ungetc(int, FILE *);
int fputc(int, FILE *), putc(int, FILE *), putchar(int);
int fputs(const char *, FILE *), puts(const char *);
char *fgets(char *, int, FILE *), *gets(char *), *tmpnam(char *);
size_t fread(void *, size_t, size_t, FILE *), fwrite(const void *, size_t, size_t, FILE *);
int fseek(FILE *, long, int), fseeko(FILE *, long, int);
int fgetpos(FILE *, fpos_t *), fsetpos(FILE *, const fpos_t *);
long ftell(FILE *), ftello(FILE *), getline(char **, size_t *, FILE *);
void rewind(FILE *), clearerr(FILE *), perror(const char *);
void setbuf(FILE *, char *), setlinebuf(FILE *);
int setvbuf(FILE *, char *, int, size_t), remove(const char *), rename(const char *, const char *);

// <stdlib.h> and <malloc.h>
void *malloc(size_t), *calloc(size_t, size_t), *realloc(void *, size_t), free(void *);
void *aligned_alloc(size_t, size_t), *memalign(size_t, size_t), *valloc(size_t), *alloca(size_t);
void *_mm_malloc(size_t, size_t), _mm_free(void *);
int posix_memalign(void **, size_t, size_t);
void exit(int), _Exit(int), quick_exit(int), abort(void);
int atexit(void (*)(void)), at_quick_exit(void (*)(void)), system(const char *);
char *getenv(const char *), *realpath(const char *, char *);
int setenv(const char *, const char *, int), unsetenv(const char *), putenv(char *), mkstemp(char *);
int abs(int), atoi(const char *);
long labs(long), llabs(long), imaxabs(long), atol(const char *), atoll(const char *);
long strtol(const char *, char **, int), strtoll(const char *, char **, int);
unsigned long strtoul(const char *, char **, int), strtoull(const char *, char **, int);
double atof(const char *), strtod(const char *, char **);
float strtof(const char *, char **);
long double strtold(const char *, char **);
div_t div(int, int);
ldiv_t ldiv(long, long);
lldiv_t lldiv(long, long);
int rand(void), rand_r(unsigned *);
void srand(unsigned), srandom(unsigned), srand48(long);
long random(void), lrand48(void), mrand48(void);
long nrand48(unsigned short *), jrand48(unsigned short *);
double drand48(void), erand48(unsigned short *);
struct drand48_data { unsigned short __x[3], __old_x[3], __c, __init; unsigned long __a; };
int srand48_r(long, struct drand48_data *), drand48_r(struct drand48_data *, double *);
int lrand48_r(struct drand48_data *, long *), mrand48_r(struct drand48_data *, long *);
void qsort(void *, size_t, size_t, int (*)(const void *, const void *));
void *bsearch(const void *, const void *, size_t, size_t, int (*)(const void *, const void *));

// <string.h>, <strings.h> and <ctype.h>
void *memcpy(void *, const void *, size_t), *memmove(void *, const void *, size_t);
void *memset(void *, int, size_t), *memchr(const void *, int, size_t);
void bzero(void *, size_t), bcopy(const void *, void *, size_t);
int memcmp(const void *, const void *, size_t), bcmp(const void *, const void *, size_t);
int strcmp(const char *, const char *), strncmp(const char *, const char *, size_t);
int strcasecmp(const char *, const char *), strncasecmp(const char *, const char *, size_t);
int strcoll(const char *, const char *), ffs(int);
char *strcpy(char *, const char *), *strncpy(char *, const char *, size_t);
char *strcat(char *, const char *), *strncat(char *, const char *, size_t);
char *strchr(const char *, int), *strrchr(const char *, int), *strerror(int);
char *strstr(const char *, const char *), *strpbrk(const char *, const char *);
char *strtok(char *, const char *), *strtok_r(char *, const char *, char **);
char *strdup(const char *), *strndup(const char *, size_t), *strsep(char **, const char *);
char *strcasestr(const char *, const char *), *stpcpy(char *, const char *);
size_t strlen(const char *), strnlen(const char *, size_t);
size_t strspn(const char *, const char *), strcspn(const char *, const char *);
int isalnum(int), isalpha(int), isascii(int), isblank(int), iscntrl(int), isdigit(int);
int isgraph(int), islower(int), isprint(int), ispunct(int), isspace(int), isupper(int);
int isxdigit(int), tolower(int), toupper(int);

// <stdatomic.h>
typedef volatile _Bool atomic_bool;
typedef volatile int atomic_int;
typedef volatile unsigned atomic_uint;
typedef volatile long atomic_long, atomic_llong;
typedef volatile unsigned long atomic_ulong, atomic_ullong, atomic_size_t;
typedef int memory_order;
extern const int memory_order_relaxed, memory_order_consume, memory_order_acquire, memory_order_release,
    memory_order_acq_rel, memory_order_seq_cst;

// <time.h>
struct tm {
    int tm_sec, tm_min, tm_hour, tm_mday, tm_mon, tm_year, tm_wday, tm_yday, tm_isdst;
    long tm_gmtoff;
    const char *tm_zone;
};
struct timespec { long tv_sec, tv_nsec; };
long time(time_t *), clock(void), mktime(struct tm *);
double difftime(time_t, time_t);
int timespec_get(struct timespec *, int);
struct tm *localtime(const time_t *), *gmtime(const time_t *);
struct tm *localtime_r(const time_t *, struct tm *), *gmtime_r(const time_t *, struct tm *);
char *ctime(const time_t *), *asctime(const struct tm *);
size_t strftime(char *, size_t, const char *, const struct tm *);

// <errno.h>, <locale.h>, <setjmp.h> and <signal.h>
extern _Thread_local int errno;
int *__errno_location(void);
char *setlocale(int, const char *);
int setjmp(jmp_buf), sigsetjmp(sigjmp_buf, int), raise(int);
void longjmp(jmp_buf, int), siglongjmp(sigjmp_buf, int);
void (*signal(int, void (*)(int)))(int);
