// The ways to trace a program that has no hooks, as far as they fit its file.
#pragma once

enum way { WAY_PATCH = 1, WAY_LIBCALL = 2, WAY_SAMPLE = 4 };

// Such as "-P ., --libcall or --sample", without the set of ways that were `tried`. May be "".
char *advice_ways(const char *path, unsigned tried);

// Such as "build it with -pg, or trace it as it is with --sample". Never "".
char *advice_to_trace(const char *path, unsigned tried);

// What to do if none of the functions that -P has hooked was called.
char *advice_on_idle_patches(const char *path, unsigned tried);

// What -P needs to reach a program of the system's, and what else would.
char *advice_to_patch(const char *path, const char *pattern, unsigned tried);
