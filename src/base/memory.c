#include "base/memory.h"

#ifdef WITH_MIMALLOC
#include <mimalloc.h>
#endif

void memory_give_back(void)
{
#ifdef WITH_MIMALLOC /* A sanitizer brings an allocator of its own. */
    mi_collect(true);
#endif
}
