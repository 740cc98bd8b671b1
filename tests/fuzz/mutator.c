/* The driver for the test suite: tries mutants of the seeds, the same ones on every run.
 * Its one argument, which is optional, is how many. */
#include "target.h"

#include <stdio.h>

#define USUAL_ROUNDS 5000
#define MAX_EDITS 4
#define MAX_SLICE_BYTES 12
#define MAX_PARENT_BYTES KIB(2)

static size_t pick(size_t choices)
{
    static unsigned short state[3] = {1, 2, 3};
    assert(choices > 0);
    return (size_t)nrand48(state) % choices;
}

static Str any_of(StrList list)
{
    return list.items[pick(list.count)];
}

static Str any_slice(Str text)
{
    Str rest = str_skip(text, pick(text.len + 1));
    size_t wanted = 1 + pick(MAX_SLICE_BYTES);
    return (Str){rest.ptr, MIN(wanted, rest.len)};
}

static Str awkward_bytes(void)
{
    static const Str awkward[] = {
        STR_INIT("\0"),
        STR_INIT("\0\0\0\0"),
        STR_INIT("\xff"),
        STR_INIT("\xff\xff\xff\xff"),
        STR_INIT("\x7f\xff\xff\xff"),
        STR_INIT("\xc3"),
        STR_INIT("é"),
        STR_INIT("\xef\xbb\xbf"),
        STR_INIT("\r\n"),
        STR_INIT("\t"),
        STR_INIT("\v"),
        STR_INIT("\\"),
        STR_INIT("\\u0000"),
        STR_INIT("%00"),
        STR_INIT("-"),
        STR_INIT("1e999"),
        STR_INIT("9223372036854775807"),
        STR_INIT("-9223372036854775808"),
    };
    return any_of((StrList){awkward, COUNT_OF(awkward)});
}

/* Now and then thousands of times, which is what finds recursion without a limit. */
static Str repeated(Arena *arena, Str slice)
{
    for (size_t doublings = pick(30) ? 1 + pick(3) : 12; doublings; doublings--)
        slice = ARENA_CONCAT(arena, slice, slice);
    return slice;
}

static Str edit(Arena *arena, Str text)
{
    Str slice = any_slice(text);
    Str before = {text.ptr, slice.ptr - text.ptr}, from = str_skip(text, before.len);
    Str after = str_skip(from, slice.len);
    char byte = (char)(pick(2) || !slice.len ? pick(256) : slice.ptr[0] ^ (1U << pick(4)));
    Str novelty = pick(2) ? any_slice(any_of(fuzz_seeds)) : awkward_bytes();

    enum { CHANGE_BYTE, OVERWRITE, INSERT, DELETE, REPEAT, TRUNCATE, KINDS };
    switch (pick(KINDS)) {
    case CHANGE_BYTE:
        return ARENA_CONCAT(arena, before, {&byte, 1}, str_skip(from, MIN(1, from.len)));
    case OVERWRITE:
        return ARENA_CONCAT(arena, before, novelty, str_skip(from, MIN(novelty.len, from.len)));
    case INSERT:
        return ARENA_CONCAT(arena, before, novelty, from);
    case DELETE:
        return ARENA_CONCAT(arena, before, after);
    case REPEAT:
        return ARENA_CONCAT(arena, before, repeated(arena, slice), after);
    default:
        return before;
    }
}

int main(int argc, char **argv)
{
    int64_t rounds = USUAL_ROUNDS;
    if (argc > 1 && !str_to_int(str_from(argv[1]), &rounds))
        panic("the argument must be a number of rounds");

    /* A mutant that is accepted becomes a parent too, so that inputs drift far from the seeds. */
    Arena kept = {0};
    StrList parents = {0};
    for (size_t i = 0; i < fuzz_seeds.count; i++) {
        HOLDS(fuzz_run(fuzz_seeds.items[i]));
        ARENA_APPEND(&kept, parents.items, parents.count, fuzz_seeds.items[i]);
    }

    int64_t accepted = 0;
    for (int64_t round = 0; round < rounds; round++) {
        Arena scratch = {0};
        Str mutant = any_of(pick(2) ? fuzz_seeds : parents);
        for (size_t edits = pick(2) ? 1 : 1 + pick(MAX_EDITS); edits; edits--)
            mutant = edit(&scratch, mutant);
        bool is_accepted = fuzz_run(mutant);
        accepted += is_accepted;
        if (is_accepted && mutant.len <= MAX_PARENT_BYTES)
            ARENA_APPEND(&kept, parents.items, parents.count, arena_copy(&kept, mutant));
        arena_release(&scratch);
    }
    arena_release(&kept);

    /* Otherwise half of the target's properties went unchecked. */
    printf("%jd of %jd mutants were accepted\n", (intmax_t)accepted, (intmax_t)rounds);
    return accepted > 0 && accepted < rounds ? EXIT_SUCCESS : EXIT_FAILURE;
}
