#include "record/waits/endpoints.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <xxhash.h>

#include "base/memory.h"

union address {
    sa_family_t family;
    struct sockaddr_in ip4;
    struct sockaddr_in6 ip6;
    struct sockaddr_un local;
};

uint64_t channel_key(enum channel_space space, uint64_t first, uint64_t second)
{
    uint64_t words[] = {space, first, second};
    return XXH3_64bits(words, sizeof words) << 1;
}

void socket_pairs_add(struct socket_pairs *pairs, const struct report *report)
{
    enum { MOST_SOCKETS = 1 << 20 };
    if (pairs->peers.count >= MOST_SOCKETS)
        map_fini(&pairs->peers);
    if ((uint32_t)report->object && (uint32_t)report->number) {
        map_put(&pairs->peers, report->object, report->number);
        map_put(&pairs->peers, report->number, report->object);
    }
}

// An IPv4 address has one form here, whichever kind of socket has told it. One that names nothing
// has no family.
static union address address_in(const struct report *report, bool of_peer)
{
    size_t start = of_peer ? report->own_address_bytes : 0;
    size_t size = (of_peer ? report->text_bytes : report->own_address_bytes) - start;
    union address told;
    union address it;
    memset(&told, 0, sizeof told);
    memset(&it, 0, sizeof it);
    memcpy(&told, report->text + start, MIN(size, sizeof told));
    if (told.family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&told.ip6.sin6_addr)) {
        it.ip4 = (struct sockaddr_in){AF_INET, told.ip6.sin6_port,
                                      .sin_addr = {told.ip6.sin6_addr.s6_addr32[3]}};
    } else if (told.family == AF_INET6) {
        it.ip6 =
            (struct sockaddr_in6){AF_INET6, told.ip6.sin6_port, .sin6_addr = told.ip6.sin6_addr};
    } else if (told.family == AF_INET) {
        it.ip4 = (struct sockaddr_in){AF_INET, told.ip4.sin_port, .sin_addr = told.ip4.sin_addr};
    } else if (told.family == AF_UNIX && size > sizeof it.family) {
        const char *path = told.local.sun_path;
        it.family = AF_UNIX;
        *it.local.sun_path = *path ? *path : '@'; // Abstract.
        memcpy(it.local.sun_path + 1, path + 1, strnlen(path + 1, sizeof it.local.sun_path - 2));
    }
    return it;
}

static uint64_t hash_of(const union address *address)
{
    return XXH3_64bits(address, sizeof *address);
}

// A listener may have any address of its host.
static uint64_t listener_key(const union address *address)
{
    return channel_key(OF_LISTENER,
                       address->family == AF_UNIX ? hash_of(address) : address->ip4.sin_port, 0);
}

static bool is_loopback(const union address *address)
{
    return address->family == AF_INET6
               ? IN6_IS_ADDR_LOOPBACK(&address->ip6.sin6_addr)
               : ntohl(address->ip4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static struct endpoint socket_of(const struct report *report, const struct socket_pairs *pairs)
{
    union address own = address_in(report, false);
    union address peer = address_in(report, true);
    struct endpoint it = {.kind = WAIT_SOCKET};
    uint32_t twin = map_get(&pairs->peers, report->object);
    if (twin) {
        it.in = channel_key(OF_INODE, report->object, 0);
        it.out = channel_key(OF_INODE, twin, 0);
    } else if (call_traits(report->call).role == ROLE_CONNECT) {
        it.out = listener_key(&peer);
        it.is_vague = peer.family != AF_UNIX && !is_loopback(&peer);
    } else if (report->text_bytes == report->own_address_bytes) {
        it.in = own.family ? listener_key(&own) : 0;
    } else if (own.family || peer.family) {
        it.in = channel_key(OF_CONNECTION, hash_of(&peer), hash_of(&own));
        it.out = channel_key(OF_CONNECTION, hash_of(&own), hash_of(&peer));
    }
    return it;
}

static bool text_is(const struct report *report, const char *text)
{
    return report->text_bytes == strlen(text) && memcmp(report->text, text, strlen(text)) == 0;
}

struct endpoint endpoint_of(const struct report *report, const struct socket_pairs *pairs,
                            uint32_t process)
{
    mode_t mode = (mode_t)report->file_type << FILE_TYPE_SHIFT;
    if (S_ISSOCK(mode))
        return socket_of(report, pairs);
    // All of these counters have one inode.
    uint64_t key = text_is(report, "anon_inode:[eventfd]")
                       ? channel_key(OF_COUNTER, process, report->fd)
                   : S_ISFIFO(mode) ? channel_key(OF_INODE, report->object, 1)
                                    : 0;
    bool has_path = report->text_bytes && *report->text == '/';
    return (struct endpoint){.kind = key ? WAIT_PIPE : WAIT_FILE,
                             .is_stored =
                                 !key && !S_ISCHR(mode) && (has_path || !report->text_bytes),
                             .in = key,
                             .out = key};
}

static char *name_address(const union address *address)
{
    char host[INET6_ADDRSTRLEN] = "";
    bool is_ip6 = address->family == AF_INET6;
    if (address->family == AF_UNIX)
        return string_format("unix:%s", address->local.sun_path);
    inet_ntop(address->family,
              is_ip6 ? (const void *)&address->ip6.sin6_addr : &address->ip4.sin_addr, host,
              sizeof host);
    return string_format(is_ip6 ? "[%s]:%u" : "%s:%u", host, ntohs(address->ip4.sin_port));
}

char *endpoint_name(const struct report *report)
{
    if (!S_ISSOCK((mode_t)report->file_type << FILE_TYPE_SHIFT))
        return report->text_bytes ? string_slice(report->text, report->text_bytes)
                                  : string_format("descriptor %u", report->fd);
    union address address = address_in(report, true);
    address = address.family ? address : address_in(report, false);
    return address.family ? name_address(&address)
                          : string_format("socket:[%" PRIu64 "]", report->object);
}
