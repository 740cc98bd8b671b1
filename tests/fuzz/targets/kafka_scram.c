/* A broker's SCRAM challenge, and on the next line its last word. */
#include "target.h"

#include "brokers/kafka/scram.h"

FUZZ_SEEDS(STR_INIT("r=ourstheirs,s=c2FsdA==,i=4096\nv=c2lnbmF0dXJl"),
           STR_INIT("r=ours1,s=c2FsdHNhbHQh,i=16384,x=y\ne=invalid-proof"));

bool fuzz_target(Arena *arena, Str input)
{
    Scram scram = {.arena = arena, .key.digest = EVP_sha256()};
    Error err = {0};
    scram_first_message(&scram, STR("user"), STR("ours"));
    if (!scram_read_challenge(&scram, str_cut(&input, '\n'), &err))
        return REFUSED(err);
    HOLDS(scram.key.iterations >= 4096 && scram.key.iterations <= 16384);
    HOLDS(str_starts_with(scram_final_message(&scram), STR("c=biws,r=ours")));
    HOLDS(!scram_verify(&scram, input));
    return true;
}
