#include "record/shm/listener.h"

#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "record/target/proc.h"

struct error *random_digits(char *digits, size_t count)
{
    if (getrandom(digits, count, 0) != (ssize_t)count)
        return error_errno("cannot get random numbers");
    for (size_t i = 0; i < count; i++)
        digits[i] = "0123456789abcdef"[digits[i] & 15];
    return NULL;
}

struct error *socket_listen(const char *name, size_t size, int *fd)
{
    *fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + 1, name, size);
    if (*fd < 0 ||
        bind(*fd, (struct sockaddr *)&address, offsetof(struct sockaddr_un, sun_path) + 1 + size) !=
            0 ||
        listen(*fd, SOMAXCONN) != 0)
        return error_errno("cannot open the recorder's socket");
    return NULL;
}

struct error *listener_open(struct listener *listener)
{
    TRY(random_digits((char *)&listener->key, sizeof listener->key));
    return socket_listen(listener->key.socket, sizeof listener->key.socket, &listener->fd);
}

static pid_t pid_of(int caller)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer.pid;
}

int listener_accept(const struct listener *listener)
{
    int caller = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (caller < 0 || proc_is_descendant(pid_of(caller)))
        return caller;
    close(caller);
    return -1;
}

bool listener_receive(const struct listener *listener, int caller, struct hello *hello)
{
    if (recv(caller, hello, sizeof *hello, 0) != sizeof *hello)
        return false;

    unsigned difference = 0; // Takes the same time wherever the first difference is.
    for (size_t i = 0; i < sizeof hello->password; i++)
        difference |= (uint8_t)(hello->password[i] ^ listener->key.password[i]);
    return !difference;
}

void listener_welcome(const struct listener *listener, int caller, int memfd)
{
    struct welcome welcome;
    memcpy(welcome.countersign, listener->key.countersign, sizeof welcome.countersign);
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof memfd)];
    } control;
    memset(&control, 0, sizeof control);
    control.header.cmsg_len = CMSG_LEN(sizeof memfd);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&control.header), &memfd, sizeof memfd);
    struct msghdr message = {
        .msg_iov = &(struct iovec){&welcome, sizeof welcome},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof control,
    };
    sendmsg(caller, &message, MSG_NOSIGNAL);
}
