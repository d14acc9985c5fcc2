#include "base/host.h"

struct host host;
