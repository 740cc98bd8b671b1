#include "cli/import_report.h"

#include <inttypes.h>

static void add_if_any(int64_t count, const char *meaning)
{
    if (count)
        printf(", %" PRId64 " %s", count, meaning);
}

static void print_changes(const char *what, ChangeCount count)
{
    printf("%-17s%" PRId64 " added, %" PRId64 " changed, %" PRId64 " deleted", what, count.added,
           count.changed, count.deleted);
    add_if_any(count.kept, "kept as Postern has them");
    putchar('\n');
}

static void print_history(const char *what, ImportMode mode, int64_t in_source, int64_t added)
{
    printf("%-17s%" PRId64 " in Outpost", what, in_source);
    if (mode != IMPORT_DRY_RUN)
        printf(", %" PRId64 " added", added);
    putchar('\n');
}

static void print_retries(ImportMode mode, const ImportSummary *summary)
{
    int64_t in_source = summary->retries.in_source, taken = summary->retries.taken;
    int64_t unlogged = summary->retries.unlogged;
    printf("%-17s%" PRId64 " in Outpost", "Pending retries:", in_source);
    if (mode != IMPORT_DRY_RUN) {
        printf(", %" PRId64 " %s", taken, mode == IMPORT_FINAL ? "released" : "on hold");
        add_if_any(in_source - taken - unlogged, "taken over already or no longer needed");
        add_if_any(unlogged, "left out since Outpost has logged no attempt at them");
    }
    putchar('\n');
}

static void print_left_out(int64_t rows, const char *why)
{
    if (rows)
        printf("%-17s%" PRId64 " rows of history %s\n", "Left out:", rows, why);
}

void report_import(const OutpostSource *source, ImportMode mode, const ImportSummary *summary)
{
    if (mode != IMPORT_DRY_RUN) {
        print_changes("Tenants:", summary->tenants);
        print_changes("Destinations:", summary->destinations);
    }
    print_history("Events:", mode, summary->in_source.events, summary->added.events);
    print_history("Attempts:", mode, summary->in_source.attempts, summary->added.attempts);
    print_retries(mode, summary);
    print_left_out(summary->foreign_rows, "whose tenants this DEPLOYMENT_ID does not have");
    print_left_out(summary->erased_rows, "whose tenants have been erased through Postern");
    print_left_out(summary->damaged_rows,
                   "with an overlong id, or a payload that is no JSON object");
    if (!source->postgres_url.len)
        puts("Outpost has no POSTGRES_URL, so neither its history nor its retries can be read.");
    if (mode == IMPORT_FINAL && summary->retries.unlogged && source->postgres_url.len)
        puts("Let Outpost's log service empty its queue, then run this again.");
    if (mode == IMPORT_FINAL)
        puts("Finalized. Postern can be started now; Outpost must stay stopped.");
    puts("\nDestinations that will behave differently:");
    fflush(stdout);
}

void report_review(ImportMode mode, const ReviewSummary *review)
{
    if (!review->findings)
        puts("  None.");
    printf("\nReviewed %" PRId64 " destinations of %" PRId64 " tenants.\n", review->destinations,
           review->tenants);
    puts("For every webhook, a redirect is now a failure unless "
         "DESTINATIONS_WEBHOOK_FOLLOW_REDIRECTS\n"
         "is true, and a 410 disables it.");
    if (mode == IMPORT_DRY_RUN)
        puts("This was a dry run: nothing was written.");
    if (mode == IMPORT_HOLDING)
        puts("Run this again to catch up. Once Outpost has stopped, run it with --finalize.");
}

void report_move(Str data_dir, bool is_trial, bool has_all_secrets)
{
    if (is_trial) {
        puts("The store can be moved. This was a dry run: nothing was kept.");
        return;
    }
    printf(
        "Moved the store to PostgreSQL. Start Postern with POSTGRES_URL, and not again without:\n"
        "%.*s still holds the same waiting work.\n",
        STR_ARG(data_dir));
    if (!has_all_secrets)
        printf(
            "Every node needs the same API_KEY, API_JWT_SECRET and AES_ENCRYPTION_SECRET. Those\n"
            "that were generated are in %.*s/secrets.env.\n",
            STR_ARG(data_dir));
}
