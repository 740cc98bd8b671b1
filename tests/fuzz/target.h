/* target.h: what each file in targets/ defines, and the checks that they share. A target is linked
 * with one driver: libfuzzer.c for `make fuzz`, or mutator.c for `make test`. */
#pragma once

#include "base/arena.h"

/* Inputs to start from. The parser must accept each of them. */
extern const StrList fuzz_seeds;
#define FUZZ_SEEDS(...)                       \
    static const Str seeds[] = {__VA_ARGS__}; \
    const StrList fuzz_seeds = {seeds, COUNT_OF(seeds)}

/* Parses the input, and checks what must hold of the result. True if the parser accepted it. */
bool fuzz_target(Arena *arena, Str input);

/* For drivers: calls the target on a copy that has no byte to spare. */
bool fuzz_run(Str input);

/* Prints the property and the input, and aborts. */
_Noreturn void fuzz_report(const char *property, const char *file, int line);
#define HOLDS(property) ((property) ? (void)0 : fuzz_report(#property, __FILE__, __LINE__))

/* Two ways in which a socket might give the bytes: a few at a time, or all at once. */
Str fuzz_take_piece(Str *rest);
Str fuzz_take_all(Str *rest);

/* Whether it can be stored and shown: UTF-8 without NUL. */
bool is_text(Str text);
bool lies_within(Str part, Str whole);

/* A refusal must say why. This is false, so that a target can return it. */
#define REFUSED(err) (HOLDS((err).message[0] != '\0'), false)
