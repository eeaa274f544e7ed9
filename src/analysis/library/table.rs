//! The summaries of system functions, by name.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::Mode::{Overwrite, Read, Write};
use super::Size::{Bytes, Message, Product, Unknown};
use super::Source::{Argument, Fresh, Library, Resized, Variadic};
use super::{Callback, Rest, Role, Summary, Use};

macro_rules! uses {
    ($($mode:ident $argument:literal $size:expr),*) => {
        Summary { uses: &[$(Use { argument: $argument, mode: $mode, size: $size }),*], ..PLAIN }
    };
}

const PLAIN: Summary = Summary {
    uses: &[],
    rest: Rest::Unused,
    result: Library,
    stores: None,
    copies: None,
    callback: None,
    role: Role::Ordinary,
};
const READS: Summary = Summary { rest: Rest::Read, ..PLAIN };
const WRITES: Summary = Summary { rest: Rest::Written, ..PLAIN };
const FILLS_FIRST: Summary = Summary { rest: Rest::Read, ..uses!(Write 0 Unknown) };

const MATHS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc \
    exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod hypot ilogb ldexp lgamma llrint \
    llround log log10 log1p log2 logb lrint lround nearbyint nextafter pow remainder rint round \
    scalbn sin sinh sqrt tan tanh tgamma trunc j0 j1 jn y0 y1 yn inf huge_val nan cabs carg cimag \
    creal conj cexp clog csqrt cpow csin ccos";
const OTHER_PURE: &str = "abs labs llabs div ldiv isnan isinf isfinite isnormal finite signbit \
    fpclassify isalnum isalpha isblank iscntrl isdigit isgraph islower isprint ispunct isspace \
    isupper isxdigit tolower toupper difftime htonl htons ntohl ntohs expect constant_p popcount \
    popcountl popcountll clz clzl clzll ctz ctzl ctzll ffs ffsl bswap16 bswap32 bswap64";

pub(super) fn find(name: &str) -> Option<Summary> {
    static LISTS: LazyLock<[FxHashSet<&str>; 2]> =
        LazyLock::new(|| [MATHS, OTHER_PURE].map(|list| list.split(' ').collect()));
    let [maths, other_pure] = &*LISTS;
    let found = [memory, strings, files, process, threads, mpi].iter().find_map(|part| part(name));
    found.or_else(|| {
        let stem = name.strip_suffix(['f', 'l']).unwrap_or(name);
        let is_pure = maths.contains(name) || maths.contains(stem) || other_pure.contains(name);
        is_pure.then_some(Summary { role: Role::Pure, ..PLAIN })
    })
}

fn memory(name: &str) -> Option<Summary> {
    Some(match name {
        "malloc" | "calloc" | "aligned_alloc" | "memalign" | "valloc" | "_mm_malloc" | "alloca"
        | "mmap" | "omp_alloc" | "__omp2gpu_new" => Summary { result: Fresh, ..PLAIN },
        // The runtime sees these calls itself, and keeps what the device holds.
        "realloc" | "reallocarray" => Summary { result: Resized(0), ..PLAIN },
        "posix_memalign" => Summary { stores: Some((0, Fresh)), ..uses!(Write 0 Unknown) },
        "free" | "_mm_free" | "munmap" | "omp_free" | "__omp2gpu_delete" | "prefetch" => PLAIN,
        // What the front end makes of C++'s containers and destructors.
        "__omp2gpu_fill" => Summary { result: Fresh, ..READS },
        "__omp2gpu_regrow" => Summary { result: Resized(0), ..FILLS_FIRST },
        "__omp2gpu_text" => READS,
        "__omp2gpu_handle" => PLAIN,
        "__omp2gpu_at_end" => {
            Summary { callback: Some(Callback { function: 0, with: &[1], later: true }), ..PLAIN }
        }
        "assume_aligned" | "__omp2gpu_within" => Summary { result: Argument(0), ..PLAIN },
        "memcpy" | "memmove" => Summary {
            result: Argument(0),
            copies: Some((0, 1)),
            ..uses!(Read 1 Bytes(2), Overwrite 0 Bytes(2))
        },
        "bcopy" => Summary { copies: Some((1, 0)), ..uses!(Read 0 Bytes(2), Overwrite 1 Bytes(2)) },
        "memset" => Summary { result: Argument(0), ..uses!(Overwrite 0 Bytes(2)) },
        "bzero" => uses!(Overwrite 0 Bytes(1)),
        "memcmp" | "bcmp" => uses!(Read 0 Bytes(2), Read 1 Bytes(2)),
        "memchr" => Summary { result: Argument(0), ..uses!(Read 0 Bytes(2)) },
        "msync" => uses!(Read 0 Bytes(1)),
        "qsort" => Summary {
            callback: Some(Callback { function: 3, with: &[0], later: false }),
            ..uses!(Write 0 Product(1, 2))
        },
        "bsearch" => Summary {
            result: Argument(1),
            callback: Some(Callback { function: 4, with: &[0, 1], later: false }),
            ..PLAIN
        },
        "frexp" | "frexpf" | "frexpl" | "modf" | "modff" | "modfl" | "sincos" | "sincosf"
        | "remquo" | "remquof" | "rand_r" | "erand48" | "nrand48" | "jrand48" => WRITES,
        "va_start" | "va_copy" => Summary { stores: Some((0, Variadic)), ..PLAIN },
        "va_arg" => Summary { result: Variadic, ..PLAIN },
        "va_end" => PLAIN,
        _ => return None,
    })
}

fn strings(name: &str) -> Option<Summary> {
    Some(match name {
        "strlen" | "strnlen" | "strcmp" | "strncmp" | "strcasecmp" | "strncasecmp" | "strcoll"
        | "strspn" | "strcspn" | "atoi" | "atol" | "atoll" | "atof" => READS,
        "strchr" | "strrchr" | "strstr" | "strpbrk" | "index" | "rindex" => {
            Summary { result: Argument(0), ..READS }
        }
        "strdup" | "strndup" => Summary { result: Fresh, ..READS },
        "strcpy" | "strncpy" | "stpcpy" | "strcat" | "strncat" => {
            Summary { result: Argument(0), ..FILLS_FIRST }
        }
        "strtod" | "strtof" | "strtold" | "strtol" | "strtoll" | "strtoul" | "strtoull" => {
            Summary { stores: Some((1, Argument(0))), ..uses!(Read 0 Unknown, Write 1 Unknown) }
        }
        "sprintf" => Summary { rest: Rest::Printed(1), ..uses!(Write 0 Unknown) },
        "snprintf" => Summary { rest: Rest::Printed(2), ..uses!(Write 0 Bytes(1)) },
        "vsprintf" => {
            Summary { rest: Rest::Listed(Read), ..uses!(Write 0 Unknown, Read 1 Unknown) }
        }
        "vsnprintf" => {
            Summary { rest: Rest::Listed(Read), ..uses!(Write 0 Bytes(1), Read 2 Unknown) }
        }
        "sscanf" => Summary { rest: Rest::Written, ..uses!(Read 0 Unknown, Read 1 Unknown) },
        "strftime" => FILLS_FIRST,
        "gmtime_r" | "localtime_r" => Summary { result: Argument(1), ..WRITES },
        "basename" | "dirname" => Summary { result: Argument(0), ..WRITES },
        "asprintf" => {
            Summary { rest: Rest::Printed(1), stores: Some((0, Fresh)), ..uses!(Write 0 Unknown) }
        }
        "vsscanf" => Summary { rest: Rest::Listed(Write), ..uses!(Read 0 Unknown, Read 1 Unknown) },
        _ => return None,
    })
}

fn files(name: &str) -> Option<Summary> {
    Some(match name {
        "printf" => Summary { rest: Rest::Printed(0), ..PLAIN },
        "fprintf" | "dprintf" => Summary { rest: Rest::Printed(1), ..PLAIN },
        "vprintf" => Summary { rest: Rest::Listed(Read), ..uses!(Read 0 Unknown) },
        "vfprintf" => Summary { rest: Rest::Listed(Read), ..uses!(Read 1 Unknown) },
        "scanf" => Summary { rest: Rest::Written, ..uses!(Read 0 Unknown) },
        "fscanf" => Summary { rest: Rest::Written, ..uses!(Read 1 Unknown) },
        "vscanf" => Summary { rest: Rest::Listed(Write), ..uses!(Read 0 Unknown) },
        "vfscanf" => Summary { rest: Rest::Listed(Write), ..uses!(Read 1 Unknown) },
        "getline" => Summary { stores: Some((0, Fresh)), ..WRITES },
        "fwrite" => uses!(Read 0 Product(1, 2)),
        "fread" => uses!(Write 0 Product(1, 2)),
        "write" | "pwrite" => uses!(Read 1 Bytes(2)),
        "read" | "pread" => uses!(Write 1 Bytes(2)),
        "fgets" => Summary { result: Argument(0), ..uses!(Write 0 Bytes(1)) },
        "gets" | "getcwd" => Summary { result: Argument(0), ..WRITES },
        "puts" | "fputs" | "perror" | "fopen" | "freopen" | "fdopen" | "popen" | "open"
        | "creat" | "remove" | "rename" | "unlink" | "mkdir" | "access" | "chdir"
        | "__omp2gpu_print" | "__omp2gpu_assert" => READS,
        "stat" | "lstat" | "fstat" | "fgetpos" | "mkstemp" | "gethostname" | "uname" => WRITES,
        "fclose" | "pclose" | "close" | "fflush" | "fseek" | "fseeko" | "ftell" | "ftello"
        | "lseek" | "rewind" | "feof" | "ferror" | "clearerr" | "fileno" | "tmpfile"
        | "putchar" | "putc" | "fputc" | "getchar" | "getc" | "fgetc" | "ungetc" | "isatty"
        | "ftruncate" | "fsync" | "setlinebuf" => PLAIN,
        _ => return None,
    })
}

fn process(name: &str) -> Option<Summary> {
    let later = |function| Some(Callback { function, with: &[], later: true });
    Some(match name {
        "exit"
        | "_exit"
        | "_Exit"
        | "quick_exit"
        | "abort"
        | "omp2gpu_abort_ranks"
        | "trap"
        | "unreachable" => Summary { role: Role::Exits, ..PLAIN },
        "__assert_fail" => Summary { role: Role::Exits, ..READS },
        "atexit" | "at_quick_exit" => Summary { callback: later(0), ..PLAIN },
        "signal" => Summary { callback: later(1), ..PLAIN },
        "setjmp" | "_setjmp" | "sigsetjmp" | "longjmp" | "_longjmp" | "siglongjmp" => {
            Summary { role: Role::Jumps, ..PLAIN }
        }
        "clock" | "time" | "times" | "gettimeofday" | "clock_gettime" | "timespec_get"
        | "getrusage" | "ftime" | "omp_get_wtime" | "MPI_Wtime" | "__rdtsc" => {
            Summary { role: Role::ReadsClock, ..WRITES }
        }
        "localtime" | "gmtime" | "ctime" | "asctime" | "getenv" | "setenv" | "system"
        | "setlocale" | "getopt" | "unsetenv" | "rmdir" => READS,
        "getopt_long" | "getopt_long_only" => uses!(Write 4 Unknown),
        "mktime" | "nanosleep" | "clock_getres" | "getrlimit" | "setrlimit" => WRITES,
        "rand" | "srand" | "random" | "srandom" | "drand48" | "lrand48" | "mrand48" | "srand48"
        | "strerror" | "__errno_location" | "getpid" | "sysconf" | "getpagesize" | "sleep"
        | "usleep" => PLAIN,
        _ => return None,
    })
}

fn threads(name: &str) -> Option<Summary> {
    let synchronises = Summary { role: Role::Synchronises, ..PLAIN };
    let starts_with = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    Some(match name {
        "pthread_create" => Summary {
            callback: Some(Callback { function: 2, with: &[3], later: true }),
            ..synchronises
        },
        "pthread_self" => PLAIN,
        "omp_get_schedule" => WRITES,
        _ if name.starts_with("omp_") && name.contains("_lock") => synchronises,
        _ if starts_with(&["omp_get_", "omp_set_", "omp_in_", "omp_is_"]) => PLAIN,
        _ if starts_with(&["pthread_mutex", "pthread_cond", "pthread_barrier", "sem_"]) => {
            synchronises
        }
        _ => return None,
    })
}

/// A `Message` needs its function to be in `runtime/mpi/wrapped.txt`.
fn mpi(name: &str) -> Option<Summary> {
    let and_reads = |summary| Summary { rest: Rest::Read, ..summary };
    let and_writes = |summary| Summary { rest: Rest::Written, ..summary };
    Some(match name.strip_prefix("MPI_")? {
        "Send" | "Ssend" | "Bsend" | "Rsend" | "Isend" | "Issend" | "Ibsend" | "Irsend" => {
            and_writes(uses!(Read 0 Message))
        }
        "Recv" | "Irecv" | "Bcast" | "Sendrecv_replace" => and_writes(uses!(Write 0 Message)),
        "Sendrecv" => and_writes(uses!(Read 0 Message, Write 5 Message)),
        "Reduce" | "Allreduce" | "Scan" | "Exscan" => uses!(Read 0 Message, Write 1 Message),
        "Gather" | "Gatherv" | "Allgather" | "Allgatherv" | "Scatter" | "Alltoall" => {
            and_reads(uses!(Read 0 Message, Write 3 Message))
        }
        "Scatterv" | "Alltoallv" => and_reads(uses!(Read 0 Message, Write 4 Message)),
        "Start" | "Startall" => Summary { role: Role::Restarts, ..WRITES },
        "Iallreduce"
        | "Ireduce"
        | "Ibcast"
        | "Igather"
        | "Iscatter"
        | "Iallgather"
        | "Ialltoall"
        | "Ialltoallv"
        | "Ineighbor_alltoall"
        | "Ineighbor_alltoallv"
        | "Ineighbor_alltoallw" => Summary { role: Role::Starts, ..WRITES },
        "Wait" | "Waitall" | "Waitany" | "Waitsome" | "Test" | "Testall" | "Testany"
        | "Testsome" => Summary { role: Role::Completes, ..WRITES },
        "Abort" => Summary { role: Role::Exits, ..PLAIN },
        "Init" | "Init_thread" | "Initialized" | "Finalize" | "Finalized" | "Query_thread"
        | "Barrier" | "Wtick" | "Probe" | "Iprobe" | "Get_count" | "Get_processor_name"
        | "Dims_create" | "Error_string" | "Request_free" | "Cancel" => WRITES,
        rest if ["Comm_", "Cart_", "Type_", "Group_"].iter().any(|kin| rest.starts_with(kin)) => {
            WRITES
        }
        _ => return None,
    })
}
