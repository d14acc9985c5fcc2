// A threaded key-value server on loopback, with clients that keep it busy. Halfway through, one
// request is slow. Usage: server SECONDS
//
//     ftrace-c record --ring=8MB -T 'handle@snapshot>200ms' ./server 10
//     ftrace-c slowest -d ftrace.data.1 handle
#include <arpa/inet.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define UNTRACED __attribute__((no_instrument_function))

enum { CLIENTS = 3, SLOTS = 1024, COLD_KEY = 0 };

static struct sockaddr_in address = {.sin_family = AF_INET};
static _Atomic uint64_t table[SLOTS];
static _Atomic uint64_t answered;
static double run_s;

uint32_t hash(uint32_t key)
{
    return key * 2654435761U % SLOTS;
}

void reload_from_disk(void)
{
    usleep(400000);
}

uint64_t look_up(uint32_t key)
{
    if (key == COLD_KEY)
        reload_from_disk();
    return table[hash(key)]++;
}

void reply(int fd, uint64_t value)
{
    answered += write(fd, &value, sizeof value) == sizeof value;
}

void handle(int fd, uint32_t key)
{
    reply(fd, look_up(key));
}

void *serve(void *listener)
{
    int fd = accept(*(int *)listener, NULL, NULL);
    for (uint32_t key; recv(fd, &key, sizeof key, MSG_WAITALL) == sizeof key;)
        handle(fd, key);
    close(fd);
    return NULL;
}

UNTRACED static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

UNTRACED static void *ask(void *has_cold_key)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        exit(EXIT_FAILURE);
    double start_s = now_s();
    for (uint32_t count = 1; has_cold_key || now_s() - start_s < run_s; count++) {
        uint32_t key = count;
        if (has_cold_key && now_s() - start_s > run_s / 2) {
            key = COLD_KEY;
            has_cold_key = NULL;
        }
        uint64_t value;
        if (write(fd, &key, sizeof key) < 0 || recv(fd, &value, sizeof value, MSG_WAITALL) <= 0)
            break;
    }
    close(fd);
    return NULL;
}

int main(int argc, char **argv)
{
    run_s = argc > 1 ? strtod(argv[1], NULL) : 2;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, CLIENTS) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0) {
        perror("cannot listen on loopback");
        return EXIT_FAILURE;
    }
    pthread_t threads[CLIENTS][2];
    for (int i = 0; i < CLIENTS; i++) {
        pthread_create(&threads[i][0], NULL, serve, &listener);
        pthread_create(&threads[i][1], NULL, ask, i ? NULL : &listener);
    }
    for (int i = 0; i < 2 * CLIENTS; i++)
        pthread_join(threads[i / 2][i % 2], NULL);
    printf("%llu requests\n", (unsigned long long)answered);
    return 0;
}
