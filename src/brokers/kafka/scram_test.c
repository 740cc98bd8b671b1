#include "brokers/kafka/scram.h"

#include "base/testing.h"

/* The example of RFC 7677. */
#define OUR_NONCE "rOprNGfwEbeRWgbNEkqO"
#define BOTH_NONCES OUR_NONCE "%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0"
#define SALT "W22ZaJ0SNY7soEsUEjb6gQ=="

static Scram begun(void)
{
    Scram scram = {.arena = arena, .key.digest = EVP_sha256()};
    CHECK_STR(scram_first_message(&scram, STR("user"), STR(OUR_NONCE)), "n,,n=user,r=" OUR_NONCE);
    return scram;
}

TEST(each_side_proves_that_it_knows_the_password)
{
    Scram scram = begun();
    Error err = {0};
    CHECK(scram_read_challenge(&scram, STR("r=" BOTH_NONCES ",s=" SALT ",i=4096"), &err));
    scram_stretch(&scram.key, STR("pencil"));
    CHECK_STR(scram_final_message(&scram),
              "c=biws,r=" BOTH_NONCES ",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=");
    CHECK(scram_verify(&scram, STR("v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=")));
    CHECK(!scram_verify(&scram, STR("v=7rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=")));
    CHECK(!scram_verify(&scram, STR("")));
}

TEST(a_name_cannot_add_attributes)
{
    Scram scram = {.arena = arena};
    CHECK_STR(scram_first_message(&scram, STR("a,r=b"), STR("x")), "n,,n=a=2Cr=3Db,r=x");
}

TEST(an_unsound_challenge_is_refused)
{
    const char *challenges[] = {
        "",
        "r=" BOTH_NONCES,
        "r=another,s=" SALT ",i=4096",
        "r=" BOTH_NONCES ",s=?,i=4096",
        "r=" BOTH_NONCES ",s=" SALT ",i=4095",
        "r=" BOTH_NONCES ",s=" SALT ",i=16385",
        arena_printf(arena, "r=%s,s=%0400d,i=4096", BOTH_NONCES, 0).ptr,
    };
    for (size_t i = 0; i < COUNT_OF(challenges); i++) {
        Scram scram = begun();
        Error err = {0};
        CHECK(!scram_read_challenge(&scram, str_from(challenges[i]), &err));
    }
}
