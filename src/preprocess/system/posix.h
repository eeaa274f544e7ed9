/* The macros of common POSIX and GNU headers, with the values that glibc gives them. */

#pragma header alloca.h malloc.h mm_malloc.h libgen.h dirent.h pwd.h grp.h err.h error.h execinfo.h
#include <bits/null.h>

#pragma header semaphore.h sys/file.h sys/ioctl.h sys/sysinfo.h sys/timeb.h sys/times.h sys/uio.h sys/utsname.h
#include <sys/types.h>

#pragma header dlfcn.h
#define RTLD_GLOBAL 256
#define RTLD_LAZY 1
#define RTLD_LOCAL 0
#define RTLD_NOW 2

#pragma header endian.h
#include <features.h>
#define BIG_ENDIAN 4321
#define BYTE_ORDER 1234
#define LITTLE_ENDIAN 1234
#define __BIG_ENDIAN 4321
#define __BYTE_ORDER 1234
#define __LITTLE_ENDIAN 1234

#pragma header bits/modes.h
#define S_IFDIR 16384
#define S_IFLNK 40960
#define S_IFMT 61440
#define S_IFREG 32768
#define S_IREAD 256
#define S_IRGRP 32
#define S_IROTH 4
#define S_IRUSR 256
#define S_IRWXG 56
#define S_IRWXO 7
#define S_IRWXU 448
#define S_IWGRP 16
#define S_IWOTH 2
#define S_IWRITE 128
#define S_IWUSR 128
#define S_IXGRP 8
#define S_IXOTH 1
#define S_IXUSR 64

#pragma header fcntl.h sys/fcntl.h
#include <bits/modes.h>
#include <bits/seek.h>
#define F_GETFD 1
#define F_GETFL 3
#define F_SETFD 2
#define F_SETFL 4
#define O_APPEND 1024
#define O_CLOEXEC 524288
#define O_CREAT 64
#define O_EXCL 128
#define O_NONBLOCK 2048
#define O_RDONLY 0
#define O_RDWR 2
#define O_SYNC 1052672
#define O_TRUNC 512
#define O_WRONLY 1

#pragma header getopt.h
#define no_argument 0
#define optional_argument 2
#define required_argument 1

#pragma header pthread.h
#include <sched.h>
#include <time.h>
#define PTHREAD_BARRIER_SERIAL_THREAD (-1)
#define PTHREAD_CREATE_DETACHED 1
#define PTHREAD_CREATE_JOINABLE 0
#define PTHREAD_ONCE_INIT 0
#define PTHREAD_SCOPE_PROCESS 1
#define PTHREAD_SCOPE_SYSTEM 0
#define PTHREAD_MUTEX_INITIALIZER {0}
#define PTHREAD_COND_INITIALIZER {0}
#define PTHREAD_RWLOCK_INITIALIZER {0}

#pragma header sched.h
#include <bits/null.h>
#define SCHED_FIFO 1
#define SCHED_OTHER 0
#define SCHED_RR 2

#pragma header sys/mman.h
#include <features.h>
#define MADV_DONTNEED 4
#define MADV_HUGEPAGE 14
#define MADV_NORMAL 0
#define MADV_RANDOM 1
#define MADV_SEQUENTIAL 2
#define MADV_WILLNEED 3
#define MAP_ANON 32
#define MAP_ANONYMOUS 32
#define MAP_FILE 0
#define MAP_FIXED 16
#define MAP_HUGETLB 262144
#define MAP_LOCKED 8192
#define MAP_NORESERVE 16384
#define MAP_POPULATE 32768
#define MAP_PRIVATE 2
#define MAP_SHARED 1
#define MCL_CURRENT 1
#define MCL_FUTURE 2
#define MS_ASYNC 1
#define MS_INVALIDATE 2
#define MS_SYNC 4
#define PROT_EXEC 4
#define PROT_NONE 0
#define PROT_READ 1
#define PROT_WRITE 2
#define MAP_FAILED ((void *)-1)

#pragma header sys/param.h
#include <sys/types.h>
#include <limits.h>
#include <signal.h>
#include <unistd.h>
#define MAXPATHLEN 4096
#define MAXHOSTNAMELEN 64
#define MIN(a, b) (((a) < (b)) ? (a) : (b))
#define MAX(a, b) (((a) > (b)) ? (a) : (b))

#pragma header sys/resource.h
#include <features.h>
#define RLIMIT_AS 9
#define RLIMIT_CORE 4
#define RLIMIT_CPU 0
#define RLIMIT_DATA 2
#define RLIMIT_NOFILE 7
#define RLIMIT_STACK 3
#define RLIM_INFINITY 18446744073709551615UL
#define RUSAGE_CHILDREN (-1)
#define RUSAGE_SELF 0

#pragma header sys/stat.h
#include <bits/modes.h>
#define S_ISDIR(mode) (((mode) & S_IFMT) == S_IFDIR)
#define S_ISREG(mode) (((mode) & S_IFMT) == S_IFREG)
#define S_ISLNK(mode) (((mode) & S_IFMT) == S_IFLNK)

#pragma header sys/time.h
#include <features.h>
#define ITIMER_PROF 2
#define ITIMER_REAL 0
#define ITIMER_VIRTUAL 1

#pragma header sys/types.h sys/select.h
#include <endian.h>

#pragma header sys/wait.h wait.h
#include <signal.h>
#define WNOHANG 1
#define WUNTRACED 2
#define WEXITSTATUS(status) (((status) >> 8) & 255)
#define WTERMSIG(status) ((status) & 127)
#define WIFEXITED(status) (WTERMSIG(status) == 0)

#pragma header unistd.h sys/unistd.h
#include <bits/null.h>
#include <bits/seek.h>
#define F_OK 0
#define R_OK 4
#define STDERR_FILENO 2
#define STDIN_FILENO 0
#define STDOUT_FILENO 1
#define W_OK 2
#define X_OK 1
#define _POSIX_MAPPED_FILES 200809L
#define _POSIX_MONOTONIC_CLOCK 0
#define _POSIX_THREADS 200809L
#define _POSIX_TIMERS 200809L
#define _POSIX_VERSION 200809L
#define _SC_AVPHYS_PAGES 86
#define _SC_CLK_TCK 2
#define _SC_LEVEL1_DCACHE_LINESIZE 190
#define _SC_LEVEL1_DCACHE_SIZE 188
#define _SC_LEVEL2_CACHE_SIZE 191
#define _SC_LEVEL3_CACHE_SIZE 194
#define _SC_NPROCESSORS_CONF 83
#define _SC_NPROCESSORS_ONLN 84
#define _SC_PAGESIZE 30
#define _SC_PAGE_SIZE 30
#define _SC_PHYS_PAGES 85

#pragma header values.h
#include <limits.h>
#include <float.h>
#define MAXINT INT_MAX
#define MININT INT_MIN
#define MAXLONG LONG_MAX
#define MAXFLOAT FLT_MAX
#define MINFLOAT FLT_MIN
#define MAXDOUBLE DBL_MAX
#define MINDOUBLE DBL_MIN
