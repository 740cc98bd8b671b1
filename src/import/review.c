#include "import/review.h"

#include "base/encoding.h"
#include "base/terminal.h"
#include "base/thread.h"
#include "import/filter_change.h"
#include "import/outpost/directory.h"
#include "import/ticker.h"
#include "model/filter_syntax.h"
#include "model/topics.h"
#include "model/validate.h"

#define MOST_THREADS 32 /* They wait for the resolver. */
#define CASES_PER_THREAD 8

/* One destination, and what was found. */
typedef struct {
    const OutpostDestination *found;
    Arena arena;
    StrList findings;
} Case;

typedef struct {
    const Settings *settings;
    const Registry *registry;
    FILE *report;
    ReviewSummary *summary;
    Case *cases;
    size_t count;
    atomic_size_t next;
} Review;

#define NOTE(one, ...)                                                        \
    ARENA_APPEND(&(one)->arena, (one)->findings.items, (one)->findings.count, \
                 arena_printf(&(one)->arena, __VA_ARGS__))

static const char *reason(Case *one, const Error *err)
{
    Str line = error_line(&one->arena, err);
    str_drop_prefix(&line, STR("validation error: "));
    return line.ptr;
}

/* As if it were being created now. */
static void check_config(const Review *review, Case *one)
{
    Destination trial = one->found->destination;
    Error err = {0};
    if (str_eq(trial.type, STR("webhook")) && !strmap_get(trial.credentials, STR("secret")).len)
        NOTE(one, "deliveries will fail: it has no signing secret");
    else if (!registry_configure(review->registry, &one->arena,
                                 &(ConfigEdit){.by_admin = true, .is_trial = true}, &trial, &err))
        NOTE(one, "deliveries may fail, since Postern would not accept it: %s", reason(one, &err));
}

static void check_filter(Case *one)
{
    Json *filter = one->found->destination.filter;
    Error err = {0};
    if (!filter_read(&one->arena, filter, &filter, &err))
        NOTE(one, "its filter may pass other events, since Postern would not accept it: %s",
             reason(one, &err));
    else if (filter_change(filter))
        NOTE(one, "its filter may pass other events: %s", filter_change(filter));
}

static void check_topics(const Review *review, Case *one)
{
    StrList topics = one->found->destination.topics;
    if (review->settings->topics_allow_wildcards || topics_are_everything(topics))
        return;
    for (size_t i = 0; i < topics.count; i++)
        if (str_contains(topics.items[i], STR("*")))
            NOTE(one, "its topic %.*s will match nothing unless TOPICS_ALLOW_WILDCARDS=true",
                 STR_ARG(topics.items[i]));
}

static void check_delivery_metadata(Case *one)
{
    static const Str system_keys[] = {STR_INIT("event-id"), STR_INIT("topic"),
                                      STR_INIT("timestamp"), STR_INIT("signature")};
    const Destination *destination = &one->found->destination;
    StrMap metadata = destination->delivery_metadata;
    Error err = {0};
    if (str_eq(destination->type, STR("webhook")) &&
        !validate_header_map("delivery_metadata", metadata, &err))
        NOTE(one, "deliveries will fail: %s", reason(one, &err));
    for (size_t i = 0; i < metadata.count; i++)
        if (str_list_has((StrList){system_keys, COUNT_OF(system_keys)},
                         ascii_lower(&one->arena, metadata.pairs[i].key)))
            NOTE(one, "delivery_metadata.%.*s will no longer replace the real value",
                 STR_ARG(metadata.pairs[i].key));
}

static void check(const Review *review, Case *one)
{
    Str damage = one->found->damage, type = one->found->destination.type;
    if (damage.len) {
        NOTE(one, "not imported: %.*s", STR_ARG(damage));
    } else if (!registry_schema(review->registry, type).len) {
        NOTE(one, "not imported: Postern has no destination type %.*s", STR_ARG(type));
    } else {
        check_config(review, one);
        check_filter(one);
        check_topics(review, one);
        check_delivery_metadata(one);
    }
}

static void *check_some(void *arg)
{
    Review *review = arg;
    for (size_t at; (at = review->next++) < review->count;)
        check(review, &review->cases[at]);
    return NULL;
}

static void check_all(Review *review)
{
    pthread_t threads[MOST_THREADS];
    size_t count = MIN(howmany(review->count, CASES_PER_THREAD), MOST_THREADS);
    review->next = 0;
    for (size_t i = 0; i < count; i++)
        threads[i] = thread_start("import-review", check_some, review);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void print(const Review *review, Arena *arena, Str subject, Str finding)
{
    terminal_print(review->report, ARENA_CONCAT(arena, STR("  "), subject, STR(": "), finding));
    fputc('\n', review->report);
    review->summary->findings++;
}

static void gather(Review *review, Arena *arena, const OutpostTenant *tenant)
{
    review->summary->tenants += tenant->exists;
    review->summary->destinations += (int64_t)tenant->destination_count;
    if (tenant->damage.len)
        print(review, arena, ARENA_CONCAT(arena, STR("tenant "), tenant->id),
              ARENA_CONCAT(arena, STR("not imported, nor its destinations: "), tenant->damage));
    for (size_t i = 0; !tenant->damage.len && i < tenant->destination_count; i++)
        ARENA_APPEND(arena, review->cases, review->count,
                     ((Case){.found = &tenant->destinations[i]}));
}

static void review_tenants(Review *review, Arena *arena, OutpostTenants tenants)
{
    review->count = 0;
    for (size_t i = 0; i < tenants.count; i++)
        gather(review, arena, &tenants.items[i]);
    check_all(review);
    for (size_t i = 0; i < review->count; i++) {
        Case *one = &review->cases[i];
        const Destination *destination = &one->found->destination;
        Str subject = ARENA_CONCAT(arena, STR("tenant "), destination->tenant_id,
                                   STR(", destination "), destination->id);
        for (size_t j = 0; j < one->findings.count; j++)
            print(review, arena, subject, one->findings.items[j]);
        arena_release(&one->arena);
    }
}

bool review_outpost(const OutpostSource *source, const Settings *settings, const Registry *registry,
                    FILE *report, ReviewSummary *summary, Error *err)
{
    Review review = {
        .settings = settings, .registry = registry, .report = report, .summary = summary};
    Ticker ticker = {.what = "Destinations reviewed", .shown_at = clock_monotonic()};
    Directory *directory = NULL;
    bool ok = directory_open(source, &directory, err);
    for (OutpostTenants tenants = {.count = 1}; ok && tenants.count;) {
        Arena arena = {0};
        ok = directory_next(directory, &arena, &tenants, err);
        if (ok)
            review_tenants(&review, &arena, tenants);
        ticker_add(&ticker, (int64_t)review.count);
        arena_release(&arena);
    }
    directory_close(directory);
    return ok;
}
