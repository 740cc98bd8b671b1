/* `postern import`: from Outpost into either store, or from the embedded store into PostgreSQL. */
#include "cli/commands.h"

#include "cli/import_report.h"
#include "cli/stores.h"
#include "cli/wiring.h"
#include "config/outpost_settings.h"
#include "config/secrets.h"
#include "deliver/retry.h"
#include "import/ticker.h"
#include "store/move/move.h"
#include "store/sqlite/inspect.h"

/* From Outpost. */

static OutpostSource wire_source(const Settings *outposts)
{
    RetrySettings retry = outposts->retry;
    retry.interval_seconds =
        MAX(retry.interval_seconds, 1); /* It may be anything beside a schedule. */
    return (OutpostSource){
        .redis = wire_redis(outposts),
        .postgres_url = outposts->postgres_url,
        .deployment_id = outposts->deployment_id,
        .encryption_secret = outposts->aes_encryption_secret,
        .poll_interval = retry_longest_sleep(&retry),
    };
}

static bool import_into_store(Settings *settings, ImportOptions options, ImportSummary *summary,
                              Error *err)
{
    DataDir dir = {0};
    bool ok = open_store(&settings->arena, settings, &dir, &options.store, err) &&
              outpost_import(options, summary, err);
    store_close(options.store);
    data_dir_unlock(&dir);
    return ok;
}

/* The review waits on DNS, so it comes once the store is free for a server to start on. */
static bool import_and_review(Settings *settings, const OutpostSource *source, ImportMode mode,
                              Error *err)
{
    WaysOut ways;
    ImportSummary summary = {0};
    ReviewSummary review = {0};
    if (!wire_ways_out(&settings->arena, settings, &ways, err) || !outpost_check(source, err))
        return false;
    ImportOptions options = {source, ways.registry, .finalize = mode == IMPORT_FINAL};
    if (!(mode == IMPORT_DRY_RUN ? outpost_measure(source, &summary, err)
                                 : import_into_store(settings, options, &summary, err)))
        return false;

    report_import(source, mode, &summary);
    if (!review_outpost(source, settings, ways.registry, stdout, &review, err))
        return fail_within(err, "the review of the destinations did not finish");
    report_review(mode, &review);
    return true;
}

static bool import_outpost(Settings *settings, const Arguments *arguments, Error *err)
{
    bool is_dry_run = flag_value(arguments, "dry-run"),
         is_final = flag_value(arguments, "finalize");
    if (is_dry_run && is_final)
        return fail(err, ERR_INVALID, "give --dry-run or --finalize, not both");
    OutpostSettingsFlags flags = {flag_value(arguments, "from"), settings_flags(arguments),
                                  flag_values(arguments, &settings->arena, "source")};
    Settings outposts;
    bool ok = outpost_settings_load(&outposts, flags, err);
    if (ok) {
        OutpostSource source = wire_source(&outposts);
        ImportMode mode = is_dry_run ? IMPORT_DRY_RUN : is_final ? IMPORT_FINAL : IMPORT_HOLDING;
        ok = import_and_review(settings, &source, mode, err);
    }
    settings_free(&outposts);
    return ok;
}

/* From the embedded store. */

static void show_rows(void *context, const char *table, int64_t more, bool is_over)
{
    Ticker *ticker = context;
    ticker->what = table;
    ticker_add(ticker, more);
    if (is_over && ticker->done)
        ticker_end(ticker);
    if (is_over)
        ticker->done = 0;
}

/* The keys move too, so the nodes will need the secret that the store has now. */
static bool check_secret(Settings *settings, const DataDir *dir, Error *err)
{
    if (sqlite_store_inspect(dir, wire_encryption(settings), &(StoreFacts){0}, err))
        return true;
    if (err->kind == ERR_INVALID)
        error_add_detail(err,
                         "The store keeps its secret as it moves. If that was generated, it is "
                         "in secrets.env in DATA_DIR.");
    return false;
}

static bool import_postern(Settings *settings, const Arguments *arguments, Error *err)
{
    if (flag_value(arguments, "finalize") || flag_value(arguments, "from") ||
        flag_value(arguments, "source"))
        return fail(err, ERR_INVALID,
                    "--finalize, --from and --source are for an import from Outpost");
    if (!settings->postgres_url.len)
        return fail(err, ERR_INVALID,
                    "set POSTGRES_URL to the database that the store is to move to");

    bool has_all_secrets = secrets_require(settings, &(Error){0});
    Ticker ticker = {.shown_at = clock_monotonic()};
    MoveOptions options = {flag_value(arguments, "dry-run") != NULL, show_rows, &ticker};
    DataDir found, dir = {0};
    bool ok = data_dir_find(&settings->arena, settings->data_dir, &found, err) &&
              data_dir_lock(&settings->arena, settings->data_dir, &dir, err) &&
              secrets_preview(settings, false, err) && check_secret(settings, &dir, err) &&
              move_store(&dir, wire_postgres(settings), options, err);
    data_dir_unlock(&dir);
    if (ok)
        report_move(settings->data_dir, options.is_trial, has_all_secrets);
    return ok;
}

static bool run(const Arguments *arguments, Error *err)
{
    bool is_outpost = str_eq(arguments->verb, STR("outpost"));
    Settings settings;
    bool ok = settings_load(&settings, settings_flags(arguments), err) &&
              (is_outpost ? import_outpost : import_postern)(&settings, arguments, err);
    settings_free(&settings);
    return ok;
}

const Command import_command = {
    .name = "import",
    .summary = "Copy data in from Outpost, or move the embedded store to PostgreSQL",
    .forms = "outpost [--dry-run | --finalize] [--from FILE] [--source NAME=VALUE]...\n"
             "postern [--dry-run]",
    .description = "Writes to the store that `postern serve` would use with the same settings. "
                   "It is safe to interrupt, and to run again.",
    .verbs =
        (const Verb[]){
            {"outpost", "Copy a live Outpost, which is only read, or catch up with it. Its pending "
                        "retries are held until --finalize."},
            {"postern", "Move the store in DATA_DIR, with its waiting work, to an empty one at "
                        "POSTGRES_URL. Stop its server first."},
            {0},
        },
    .flags =
        (const Flag[]){
            CONFIG_FLAG,
            {"dry-run", NULL, "Say what would be imported, and import nothing.", 0},
            {"finalize", NULL, "Once Outpost has stopped: catch up, and release its retries.", 0},
            {"from", "FILE", "Outpost's .env or YAML file. By default its settings are Postern's.",
             0},
            {"source", "NAME=VALUE", "Override one of Outpost's settings, such as POSTGRES_URL.",
             0},
            {0},
        },
    .run = run,
};
