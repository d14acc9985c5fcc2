// What requests.c only knows by name.
struct hidden {
    int spare;
    int depth;
};

static int limit = 9;

__attribute__((no_instrument_function)) struct hidden *make_hidden(void)
{
    static struct hidden hidden = {.depth = 12};
    hidden.spare = limit++;
    return &hidden;
}
