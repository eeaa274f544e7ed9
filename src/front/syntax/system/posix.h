// The parts of POSIX that scientific programs use.
typedef long ssize_t, off_t, off64_t, suseconds_t;
typedef int pid_t, clockid_t;
typedef unsigned uid_t, gid_t, mode_t, useconds_t, uint, u_int, u_int32_t;
typedef unsigned long ulong, u_long, u_int64_t, dev_t, ino_t, rlim_t, pthread_t;
typedef unsigned short ushort, u_short, u_int16_t;
typedef unsigned char u_char, u_int8_t;
typedef __pthread_mutex_t pthread_mutex_t;
typedef __pthread_cond_t pthread_cond_t;
typedef __pthread_attr_t pthread_attr_t;
typedef __cpu_set_t cpu_set_t;
typedef __fd_set fd_set;
typedef __DIR DIR;

struct timeval { long tv_sec, tv_usec; };
struct timezone { int tz_minuteswest, tz_dsttime; };
struct tms { clock_t tms_utime, tms_stime, tms_cutime, tms_cstime; };
struct rlimit { rlim_t rlim_cur, rlim_max; };
struct rusage {
    struct timeval ru_utime, ru_stime;
    long ru_maxrss, ru_ixrss, ru_idrss, ru_isrss, ru_minflt, ru_majflt, ru_nswap, ru_inblock,
        ru_oublock, ru_msgsnd, ru_msgrcv, ru_nsignals, ru_nvcsw, ru_nivcsw;
};
struct option { const char *name; int has_arg, *flag, val; };
struct utsname {
    char sysname[65], nodename[65], release[65], version[65], machine[65], domainname[65];
};
struct stat {
    unsigned long st_dev, st_ino, st_nlink;
    unsigned st_mode, st_uid, st_gid;
    int __pad0;
    unsigned long st_rdev;
    long st_size, st_blksize, st_blocks;
    struct timespec st_atim, st_mtim, st_ctim;
    long __glibc_reserved[3];
};

int gettimeofday(struct timeval *, void *), getrusage(int, struct rusage *);
int clock_gettime(clockid_t, struct timespec *), clock_getres(clockid_t, struct timespec *);
int nanosleep(const struct timespec *, struct timespec *), usleep(useconds_t);
unsigned sleep(unsigned), alarm(unsigned);
clock_t times(struct tms *);
int getrlimit(int, struct rlimit *), setrlimit(int, const struct rlimit *);
int uname(struct utsname *), gethostname(char *, size_t), getpagesize(void);
long sysconf(int);
int fork(void), wait(int *), waitpid(pid_t, int *, int);
int getpid(void), getppid(void), sched_yield(void), sched_getcpu(void);
void _exit(int);
int __omp2gpu_use_set(const void *, long);
int sched_getaffinity(pid_t, size_t, cpu_set_t *), sched_setaffinity(pid_t, size_t, const cpu_set_t *);
int gettid(void), getcpu(unsigned *, unsigned *), get_nprocs(void), get_nprocs_conf(void), nice(int);
int pthread_getaffinity_np(pthread_t, size_t, cpu_set_t *);
int pthread_setaffinity_np(pthread_t, size_t, const cpu_set_t *);
struct sched_param { int sched_priority; };
int sched_setscheduler(pid_t, int, const struct sched_param *), sched_getscheduler(pid_t);
int sched_get_priority_max(int), sched_get_priority_min(int);
int getpriority(int, unsigned), setpriority(int, unsigned, int), getloadavg(double *, int);
unsigned getuid(void), geteuid(void), getgid(void), umask(mode_t);
long get_phys_pages(void), get_avphys_pages(void);
int mallopt(int, int), mlock(const void *, size_t), munlock(const void *, size_t), mlockall(int);
int posix_madvise(void *, size_t, int), chmod(const char *, mode_t);
ssize_t readlink(const char *, char *, size_t);
void sync(void), tzset(void);
int select(int, fd_set *, fd_set *, fd_set *, struct timeval *);
struct pollfd { int fd; short events, revents; };
int poll(struct pollfd *, unsigned long, int);

extern char *optarg, **environ;
extern int optind, opterr, optopt;
int getopt(int, char *const *, const char *);
int getopt_long(int, char *const *, const char *, const struct option *, int *);
int getopt_long_only(int, char *const *, const char *, const struct option *, int *);

int open(const char *, int, ...), creat(const char *, mode_t), close(int), fsync(int), isatty(int);
int access(const char *, int), unlink(const char *), chdir(const char *), rmdir(const char *);
int mkdir(const char *, mode_t), ftruncate(int, off_t), dup(int), dup2(int, int);
int stat(const char *, struct stat *), fstat(int, struct stat *);
ssize_t read(int, void *, size_t), write(int, const void *, size_t), lseek(int, off_t, int);
ssize_t pread(int, void *, size_t, off_t), pwrite(int, const void *, size_t, off_t);
struct dirent {
    unsigned long d_ino;
    long d_off;
    unsigned short d_reclen;
    unsigned char d_type;
    char d_name[256];
};
struct dirent *readdir(DIR *);
DIR *opendir(const char *);
int closedir(DIR *);
char *getcwd(char *, size_t), *basename(char *), *dirname(char *);
void *mmap(void *, size_t, int, int, int, off_t);
int munmap(void *, size_t), madvise(void *, size_t, int), msync(void *, size_t, int);

int pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
int pthread_join(pthread_t, void **), pthread_mutex_init(pthread_mutex_t *, const void *);
int pthread_mutex_lock(pthread_mutex_t *), pthread_mutex_unlock(pthread_mutex_t *);
int pthread_mutex_destroy(pthread_mutex_t *);
pthread_t pthread_self(void);
int pthread_detach(pthread_t);
int pthread_mutex_trylock(pthread_mutex_t *), pthread_cond_init(pthread_cond_t *, const void *);
int pthread_cond_wait(pthread_cond_t *, pthread_mutex_t *), pthread_cond_signal(pthread_cond_t *);
int pthread_cond_broadcast(pthread_cond_t *), pthread_cond_destroy(pthread_cond_t *);

// These go on using what they are given. Their structs are not modelled.
FILE *fmemopen(void *, size_t, const char *), *open_memstream(char **, size_t *);
void setbuffer(FILE *, char *, size_t);
int sigaction(int, const void *, void *), kill(pid_t, int), pause(void), pipe(int *);
int aio_read(void **), aio_write(void **), lio_listio(int, void *const *, int, void *);
int thrd_create(void *, int (*)(void *), void *);
