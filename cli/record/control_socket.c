#include "record/control_socket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "record/shm/listener.h"
#include "trace/wire.h"

enum { LARGEST_MESSAGE_BYTES = 1 << 16 };

void control_request_fini(struct control_request *request)
{
    strings_fini(&request->filters.include);
    strings_fini(&request->filters.exclude);
}

struct error *control_socket_open(struct control_socket *socket)
{
    TRY(random_digits(socket->name, sizeof socket->name - 1));
    return socket_listen(socket->name, sizeof socket->name - 1, &socket->fd);
}

static bool is_same_user(int fd)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

int control_socket_accept(const struct control_socket *socket)
{
    int caller = accept4(socket->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (caller < 0 || is_same_user(caller))
        return caller;
    close(caller);
    return -1;
}

static bool receive(int fd, byte_vec *bytes)
{
    ssize_t size = recv(fd, VEC_RESERVE(bytes, LARGEST_MESSAGE_BYTES), LARGEST_MESSAGE_BYTES, 0);
    bytes->count = MAX(size, 0);
    return size > 0;
}

static void put_texts(byte_vec *bytes, const string_vec *texts)
{
    put_varint(bytes, texts->count);
    VEC_EACH(text, texts)
        put_string(bytes, *text);
}

static void get_texts(struct cursor *cursor, string_vec *texts)
{
    for (uint64_t count = cursor_varint(cursor); count && !cursor->failed; count--)
        VEC_PUSH(texts, cursor_string(cursor));
}

bool control_socket_receive(int caller, struct control_request *request)
{
    AUTO(vec_fini) byte_vec bytes = {0};
    receive(caller, &bytes);
    struct cursor cursor = cursor_over(&bytes);
    *request = (struct control_request){.kind = (int)cursor_varint(&cursor)};
    request->clears = cursor_varint(&cursor);
    request->filters.max_depth = cursor_varint(&cursor);
    request->filters.min_time_ns = cursor_varint(&cursor);
    get_texts(&cursor, &request->filters.include);
    get_texts(&cursor, &request->filters.exclude);
    return !cursor.failed;
}

void control_socket_answer(int caller, struct error *error, const char *text)
{
    AUTO_FREE char *message = string_format("%c%s", error ? '-' : '+',
                                            error  ? error->message
                                            : text ? text
                                                   : "");
    send(caller, message, MIN(strlen(message), LARGEST_MESSAGE_BYTES), MSG_NOSIGNAL);
    error_free(error);
    close(caller);
}

struct error *control_socket_send(const char *name, const struct control_request *request,
                                  char **answer)
{
    AUTO(vec_fini) byte_vec bytes = {0};
    const uint64_t numbers[] = {request->kind, request->clears, request->filters.max_depth,
                                request->filters.min_time_ns};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        put_varint(&bytes, numbers[i]);
    put_texts(&bytes, &request->filters.include);
    put_texts(&bytes, &request->filters.exclude);
    if (bytes.count > LARGEST_MESSAGE_BYTES)
        return error_new("the patterns take more than 64 kB; give fewer");

    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t size = strspn(name, "0123456789abcdef");
    bool is_name = size == sizeof((struct control_socket){0}).name - 1 && !name[size];
    memcpy(address.sun_path + 1, name, is_name ? size : 0);
    AUTO(fd_close) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (!is_name || connect(fd, (struct sockaddr *)&address,
                            offsetof(struct sockaddr_un, sun_path) + 1 + size) != 0)
        return error_new("its recording is over, or is on another machine");
    if (!is_same_user(fd))
        return error_new("it is being recorded by another user, and only that user may control it");
    if (send(fd, bytes.items, bytes.count, MSG_NOSIGNAL) < 0 || !receive(fd, &bytes))
        return error_new("its recording ended before the recorder could answer");
    AUTO_FREE char *text = bytes_take_string(&bytes);
    if (*text != '+')
        return error_new("%s", text + 1);
    *answer = string_copy(text + 1);
    return NULL;
}
