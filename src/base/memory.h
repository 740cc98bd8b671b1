/* memory.h: giving memory back to the system. The allocator keeps what a thread has used, until
 * that thread asks. So each does, once it has had nothing to do for a while. */
#pragma once

#include "base/clock.h"

#define MEMORY_QUIET_TIME SECONDS(2)

void memory_give_back(void); /* What the calling thread allocated, and is now free. */
