// Answers what a process asks through a mailbox, once it has joined.
#pragma once

#include "record/processes.h"

struct reply requests_answer(struct processes *processes, struct process *process,
                             const struct request *request);
