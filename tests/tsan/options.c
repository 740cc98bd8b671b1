/* ThreadSanitizer's options, which TSAN_OPTIONS can still override. */

const char *__tsan_default_options(void); // NOLINT(bugprone-reserved-identifier,cert-dcl*)

const char *__tsan_default_options(void) // NOLINT(bugprone-reserved-identifier,cert-dcl*)
{
    return "halt_on_error=1 " /* So that the test that fails is the one that met the race. */
           "io_sync=0 "       /* Or a read of any socket would follow every earlier write. */
           "atexit_sleep_ms=0 "
           "suppressions='" SUPPRESSIONS "'";
}
