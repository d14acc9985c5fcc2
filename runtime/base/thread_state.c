#include "base/thread_state.h"

__thread struct thread this_thread __attribute__((tls_model("initial-exec")));
