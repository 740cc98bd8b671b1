#include "base/backoff.h"

#include "base/crypto.h"

#define FIRST_WAIT MILLIS(100)
#define LONGEST_WAIT SECONDS(5)

Micros backoff_next(int *failures)
{
    Micros wait = MIN(FIRST_WAIT << *failures, LONGEST_WAIT);
    *failures += wait < LONGEST_WAIT;
    return wait - (Micros)random_below(wait / 4);
}
