#include "waits/descriptors.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "waits/unwind.h"

enum { EPOLL_BITS = 14, ADDRESS_BYTES = sizeof(struct sockaddr_storage), HALF_BITS = 32 };

// The low half of a hash of the instance and the data, above the descriptor.
static _Atomic uint64_t epoll_entries[1 << EPOLL_BITS];

static void describe_path(struct report *report, int fd)
{
    char link[sizeof "/proc/thread-self/fd/2147483647"];
    text_put_number(text_put(link, "/proc/thread-self/fd/"), fd);
    long size = SYS(readlinkat, AT_FDCWD, link, report->text, sizeof report->text);
    report->text_bytes = size > 0 ? size : 0;
}

static void describe_socket(struct report *report, int fd)
{
    socklen_t size = ADDRESS_BYTES;
    if (SYS(getsockname, fd, report->text, &size) == 0 && size <= ADDRESS_BYTES)
        report->text_bytes = report->own_address_bytes = size;
    size = ADDRESS_BYTES;
    if (SYS(getpeername, fd, report->text + report->text_bytes, &size) == 0 &&
        size <= ADDRESS_BYTES)
        report->text_bytes += size;
}

// Without fstat, which some sandboxes forbid, it is still known by its number.
void descriptor_describe(struct report *report, int fd)
{
    struct stat status;
    status.st_mode = status.st_ino = 0;
    if (SYS(fstat, fd, &status) == -EBADF || fd < 0)
        return;
    report->has_descriptor = true;
    report->fd = fd;
    report->object = status.st_ino;
    report->file_type = status.st_mode >> FILE_TYPE_SHIFT;
    if (S_ISSOCK(status.st_mode))
        describe_socket(report, fd);
    else
        describe_path(report, fd);
}

// The program may pass any pointer, and get EFAULT.
static bool copy_safely(void *to, uintptr_t from, size_t size)
{
    const uintptr_t word = -sizeof(uint64_t);
    if (!size || !is_readable(from & word) || !is_readable((from + size - 1) & word))
        return false;
    copy_bytes(to, (const void *)from, size);
    return true;
}

void descriptor_describe_awaited(struct report *report, enum role role, const long *arguments)
{
    int fd = (int)arguments[0];
    if (role == ROLE_POLL && (arguments[1] != 1 || !copy_safely(&fd, arguments[0], sizeof fd)))
        return;
    descriptor_describe(report, fd);
    socklen_t size = arguments[2];
    if (role == ROLE_CONNECT && report->own_address_bytes && size <= ADDRESS_BYTES &&
        copy_safely(report->text + report->own_address_bytes, arguments[1], size))
        report->text_bytes = report->own_address_bytes + size;
}

static uint64_t epoll_hash(int epoll, uint64_t data)
{
    return (data ^ data >> HALF_BITS ^ (uint64_t)epoll << 20) * 0x9e3779b97f4a7c15;
}

void descriptor_note_epoll(int epoll, uint64_t data, int fd)
{
    uint64_t hash = epoll_hash(epoll, data);
    epoll_entries[hash >> (64 - EPOLL_BITS)] = hash << HALF_BITS | (uint32_t)(fd + 1);
}

// The kernel has just written all that these read. They give -1 for none.
static int ready_in_epoll(int epoll, const struct epoll_event *event)
{
    uint64_t hash = epoll_hash(epoll, event->data.u64);
    uint64_t entry = epoll_entries[hash >> (64 - EPOLL_BITS)];
    return event->events & EPOLLIN && entry >> HALF_BITS == (uint32_t)hash ? (int)entry - 1 : -1;
}

static int ready_in_poll(const struct pollfd *all, nfds_t count)
{
    for (const struct pollfd *it = all; it < all + count; it++)
        if (it->revents & POLLIN)
            return it->fd;
    return -1;
}

// The kernel looks at no more than the process can have open, whatever the count.
static int ready_in_select(int count, const uint64_t *readable)
{
    for (int fd = 0; readable && fd < count && fd < FD_SETSIZE; fd += 64) {
        if (!is_readable((uintptr_t)&readable[fd / 64]))
            break;
        if (readable[fd / 64])
            return fd + __builtin_ctzll(readable[fd / 64]);
    }
    return -1;
}

void descriptor_describe_ready(struct report *report, enum role role, const long *arguments)
{
    int fd = role == ROLE_EPOLL  ? ready_in_epoll((int)arguments[0], (const void *)arguments[1])
             : role == ROLE_POLL ? ready_in_poll((const void *)arguments[0], arguments[1])
                                 : ready_in_select((int)arguments[0], (const void *)arguments[1]);
    if (fd >= 0)
        descriptor_describe(report, fd);
}

void descriptor_describe_pair(struct report *report, const int fds[2])
{
    descriptor_describe(report, fds[1]);
    report->number = report->object;
    descriptor_describe(report, fds[0]);
}
