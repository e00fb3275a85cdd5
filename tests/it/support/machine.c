// Preloaded into a fleet's processes, to give them a clock and a disk of their own. A real clock
// cannot be set for one test, and mounting a small disk needs rights that a container lacks.
//
// ROOT/clock is a link to "SECONDS SINCE": times from SINCE on, in nanoseconds, are that much off.
// While ROOT/full exists, nothing under ROOT/home can grow. No write waits for the disk, but
// each sync adds a byte to ROOT/syncs, if that exists.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static long long jump(long long seconds, long long nanoseconds) {
    char text[64] = "";
    long long by = 0, since = 0;
    int saved = errno;
    if (readlink(ROOT "/clock", text, sizeof text - 1) > 0) sscanf(text, "%lld %lld", &by, &since);
    errno = saved;
    return seconds * 1000000000 + nanoseconds >= since ? by : 0;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    int failed = syscall(SYS_clock_gettime, clock, now);
    if (!failed && clock == CLOCK_REALTIME) now->tv_sec += jump(now->tv_sec, now->tv_nsec);
    return failed;
}

int gettimeofday(struct timeval *now, __attribute__((unused)) void *zone) {
    struct timespec exact;
    clock_gettime(CLOCK_REALTIME, &exact);
    *now = (struct timeval){exact.tv_sec, exact.tv_nsec / 1000};
    return 0;
}

time_t time(time_t *copy) {
    struct timespec exact;
    clock_gettime(CLOCK_REALTIME, &exact);
    return copy ? *copy = exact.tv_sec : exact.tv_sec;
}

int statx(int dir, const char *path, int flags, unsigned mask, struct statx *file) {
    int failed = syscall(SYS_statx, dir, path, flags, mask, file);
    if (!failed) file->stx_mtime.tv_sec += jump(file->stx_mtime.tv_sec, file->stx_mtime.tv_nsec);
    return failed;
}

static int is_full(const char *path) {
    return !strncmp(path, ROOT "/home/", strlen(ROOT "/home/")) && !access(ROOT "/full", F_OK);
}

static int no_room(void) {
    errno = ENOSPC;
    return -1;
}

int mkdir(const char *path, mode_t mode) {
    return is_full(path) && access(path, F_OK) ? no_room() : mkdirat(AT_FDCWD, path, mode);
}

ssize_t write(int fd, const void *bytes, size_t count) {
    char link[32], path[512] = "";
    struct stat file;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) > 0 && is_full(path) && !fstat(fd, &file)) {
        off_t at = fcntl(fd, F_GETFL) & O_APPEND ? file.st_size : lseek(fd, 0, SEEK_CUR);
        if (at + (off_t)count > file.st_size) return no_room();
    }
    return syscall(SYS_write, fd, bytes, count);
}

int fsync(__attribute__((unused)) int fd) {
    int saved = errno, tally = syscall(SYS_openat, AT_FDCWD, ROOT "/syncs", O_WRONLY | O_APPEND);
    if (tally >= 0) {
        syscall(SYS_write, tally, "x", 1);
        close(tally);
    }
    errno = saved;
    return 0;
}
