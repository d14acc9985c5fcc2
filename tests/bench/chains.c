// The cost of values in memory: N calls that serve 64 clients in turn. Usage: chains N
#include <stdlib.h>
#include <string.h>

struct command {
    const char *name;
};

struct client {
    struct command *command;
    char *query;
};

static volatile char sink;

__attribute__((noinline)) void serve(const struct client *client, const char *query,
                                     const char *constant)
{
    sink = (char)(*client->command->name + *query + *constant);
}

int main(int argc, char **argv)
{
    static struct command commands[] = {{"get"}, {"set"}, {"expire"}};
    static struct client clients[64];
    for (int i = 0; i < 64; i++)
        clients[i] = (struct client){&commands[i % 3], strdup("GET key")};
    for (long i = argc > 1 ? atol(argv[1]) : 1000; i > 0; i--)
        serve(&clients[i % 64], clients[i % 64].query, "constant");
    return 0;
}
