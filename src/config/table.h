/* table.h: every setting, declared once. Parsing, checks, `config list`, `--help` and the reference
 * page all walk these rows. To add one: a member in settings.h, a row in table.c, and then
 * `postern config reference > docs/configuration.md`. */
#pragma once

#include "config/settings.h"

#define NO_MINIMUM INT64_MIN

typedef enum {
    SETTING_ACTIVE,
    SETTING_DEPRECATED, /* Works, with a warning. */
    SETTING_UNUSED,     /* Accepted and named at start-up, but never parsed. */
    SETTING_REFUSED,    /* Stops start-up, because ignoring it would lose or misplace data. */
    SETTING_HEADING,    /* Not a setting: starts a group, and has only a title and maybe help. */
} SettingStatus;

typedef enum {
    TYPE_TEXT,      /* Str */
    TYPE_BOOL,      /* bool */
    TYPE_INT,       /* int64_t */
    TYPE_CHOICE,    /* An enum. */
    TYPE_TEXT_LIST, /* StrList */
    TYPE_INT_LIST,  /* IntList */
    TYPE_TEXT_MAP,  /* StrMap */
    TYPE_TURN_OFF,  /* A boolean that, when true, makes another row's Str empty if it is unset. */
} SettingType;

/* A masked setting is a secret: it may come from NAME_FILE, and no message quotes it. */
typedef enum { MASK_NONE, MASK_ALL, MASK_URL_PASSWORD } SettingMask;

typedef struct {
    const char *name;
    int value;
} SettingChoice;

typedef struct {
    /* In an unused row, a final * stands for anything. */
    const char *variable;
    const char *key;
    const char *title;
    const char *help; /* Markdown. In a refused row, the reason. */

    SettingStatus status;
    SettingType type;
    size_t offset;        /* Of its member in Settings. */
    const char *fallback; /* The default, as a variable would spell it. */

    int64_t min, max;
    const SettingChoice *choices; /* Ends at no name. */
    /* Any further rule. Runs once a given value is in place, and those of all earlier rows. */
    bool (*check)(const Settings *settings, Error *err);
    bool (*unless)(const Settings *settings); /* When true, the row is merely unused. */
    const char *outranked_by[2]; /* Variables that win over its YAML key, as its own does. */

    SettingMask mask;
    bool trim;            /* So a blank value is empty, which is not the same as unset. */
    bool one_line;        /* UTF-8 without control characters. */
    bool any_case;        /* Of a choice. */
    bool empty_is_off;    /* Otherwise an empty value counts as unset. */
    bool zero_is_default; /* And so is anything less that the minimum allows. */
} Setting;

extern const Setting setting_table[];
extern const size_t setting_count;

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare. */
#define SETTINGS_EACH(setting) \
    for (const Setting *setting = setting_table; setting < setting_table + setting_count; setting++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool setting_has_value(const Setting *setting)
{
    return setting->status == SETTING_ACTIVE || setting->status == SETTING_DEPRECATED;
}
