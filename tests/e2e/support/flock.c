/* Preloaded, it gives flock the manners of a network file system: that of NFSv4, or with
   NO_FLOCK set, that of Lustre without the mount option `flock`. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

int flock(int file, int operation) {
    int access = fcntl(file, F_GETFL) & O_ACCMODE;
    if (getenv("NO_FLOCK")) {
        errno = ENOSYS;
        return -1;
    }
    if (((operation & LOCK_SH) && access == O_WRONLY) || ((operation & LOCK_EX) && access == O_RDONLY)) {
        errno = EBADF;
        return -1;
    }
    return syscall(SYS_flock, file, operation);
}
