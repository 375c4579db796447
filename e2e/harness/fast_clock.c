// Preloaded into a server, this sets its wall clock a year ahead for as long as the file that
// FAST_CLOCK_FILE names exists. The server crashes at start under libfaketime.

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
    int failed = syscall(SYS_clock_gettime, clock, time);
    if (failed || clock != CLOCK_REALTIME) {
        return failed;
    }
    int earlier_error = errno;
    const char *file = getenv("FAST_CLOCK_FILE");
    if (file && access(file, F_OK) == 0) {
        time->tv_sec += 365 * 24 * 60 * 60;
    }
    errno = earlier_error;
    return 0;
}
