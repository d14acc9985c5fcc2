#include "record/extras.h"

#include <signal.h>

#include "filter/triggers.h"

static struct error *parse_start(const char *text, void *field)
{
    int is_off = 0;
    TRY(parse_choice(text, (const char *const[]){"on", "off", NULL}, &is_off));
    *(bool *)field = is_off;
    return NULL;
}

// 0 if there is no such signal.
static uint64_t signal_named(const char *name)
{
    name += strncasecmp(name, "SIG", 3) == 0 ? 3 : 0;
    uint64_t number = 0;
    if (scan_number(name, &number))
        return number;
    if (strncasecmp(name, "RTMIN", 5) == 0 &&
        (!name[5] || (name[5] == '+' && scan_number(name + 6, &number))))
        return SIGRTMIN + MIN(number, SIGNAL_LIMIT);
    for (int i = 1; i < SIGNAL_LIMIT; i++)
        if (sigabbrev_np(i) && strcasecmp(name, sigabbrev_np(i)) == 0)
            return i;
    return 0;
}

static struct error *parse_signal(const char *list, void *field)
{
    AUTO(strings_fini) string_vec texts = strings_split(list, ";");
    VEC_EACH(text, &texts) {
        char *at = strchr(*text, '@');
        if (!at)
            return error_new("write it as SIGNAL@ACTION, such as SIGUSR1@trace_on");
        *at = 0;
        uint64_t number = signal_named(*text);
        if (!number || number >= SIGNAL_LIMIT || number == SIGKILL || number == SIGSTOP)
            return error_new("'%s' is no signal that can be caught; try SIGUSR1", *text);
        TRY(toggle_parse(at + 1, (uint8_t *)field + number));
    }
    return NULL;
}

#define FIELD(name) offsetof(struct extra_options, name)

const struct option_group extra_option_group = {
    "Libraries, the heap and pausing",
    (const struct option_spec[]){
        {"libcall", 0, parse_flag, FIELD(libcalls), NULL,
         "Trace the executable's calls into shared libraries; it needs no hooks"},
        {"nest-libcall", 'l', parse_flag, FIELD(nested_libcalls), NULL,
         "Trace the calls between libraries too"},
        {"heap", 0, parse_flag, FIELD(heap), NULL,
         "Count the bytes and blocks that each call allocates, and the bytes that are never freed"},
        {"trace", 0, parse_start, FIELD(starts_off), "on|off",
         "With off, record nothing until a trigger, a signal or ftrace_start() turns it on"},
        {"disable", 0, parse_flag, FIELD(starts_off), NULL, "The same as --trace=off"},
        {"signal", 0, parse_signal, FIELD(signal_toggles), "SIGNAL@ACTION",
         "Let this signal do trace_on, trace_off or finish"},
        {0},
    },
};

bool extras_catch_signals(const struct extra_options *options)
{
    for (int number = 0; number < SIGNAL_LIMIT; number++)
        if (options->signal_toggles[number])
            return true;
    return false;
}
