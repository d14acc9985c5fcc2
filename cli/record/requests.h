// Answers what a process asks through a mailbox, once it has joined.
#pragma once

#include "record/process.h"
#include "record/sample/sampler.h"
#include "record/shm/poller.h"

// `sampler` may be NULL.
struct reply requests_answer(struct process *process, const struct request *request,
                             struct poller *poller, struct sampler *sampler);
