/* The driver for libFuzzer, whose last argument is the folder in which it keeps its inputs. */
#include "target.h"

#include <stdio.h>

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    Arena arena = {0};
    for (size_t i = 0; i < fuzz_seeds.count; i++) {
        FILE *file = fopen(arena_printf(&arena, "%s/seed-%zu", (*argv)[*argc - 1], i).ptr, "wb");
        if (!file) /* The argument is one input, to be run again. */
            break;
        fwrite(fuzz_seeds.items[i].ptr, 1, fuzz_seeds.items[i].len, file);
        fclose(file);
    }
    arena_release(&arena);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_run((Str){(const char *)bytes, size});
    return 0;
}
