/* `postern backup`: copies the embedded store, and says what else a restore needs. */
#include "cli/commands.h"

#include "cli/wiring.h"
#include "config/secrets.h"
#include "store/sqlite/backup.h"
#include "store/sqlite/inspect.h"

#include <stdio.h>

/* The file keeps the secret that it was given, even when the store has moved to another. */
static Str find_key_file(Settings *settings, const DataDir *dir)
{
    Error err = {0};
    Str path = secrets_find_saved_key(settings, &settings->arena);
    bool is_stale = path.len && secrets_read_saved(settings, &err) &&
                    !sqlite_store_inspect(dir, wire_encryption(settings), &(StoreFacts){0}, &err);
    return is_stale ? (Str){0} : path;
}

static void print_next_steps(Str key_file, const char *path)
{
    printf("Wrote %s. To restore it, copy it into an empty DATA_DIR as postern.db.\n", path);
    if (key_file.len)
        printf("The key that it needs is not in it, but in %s, as AES_ENCRYPTION_SECRET.\n"
               "Keep a copy of that file too, and restore it beside postern.db.\n",
               key_file.ptr);
    else
        puts("The key that it needs is not in it, nor in DATA_DIR: it is the\n"
             "AES_ENCRYPTION_SECRET in the server's settings. Keep a copy of that too.");
}

static bool back_up(Settings *settings, const char *path, Error *err)
{
    if (settings->postgres_url.len)
        return fail(err, ERR_INVALID,
                    "this copies only an embedded store; with POSTGRES_URL, use pg_dump");
    DataDir dir;
    if (!data_dir_find(&settings->arena, settings->data_dir, &dir, err) ||
        !backup_write(&dir, path, err))
        return false;
    print_next_steps(find_key_file(settings, &dir), path);
    return true;
}

static bool run(const Arguments *arguments, Error *err)
{
    StrList paths = arguments->operands;
    if (paths.count != 1 || !paths.items[0].len)
        return fail(err, ERR_INVALID, "expected the file to write; see postern backup --help");

    Settings settings;
    bool ok = settings_load(&settings, settings_flags(arguments), err) &&
              back_up(&settings, paths.items[0].ptr, err);
    settings_free(&settings);
    return ok;
}

const Command backup_command = {
    .name = "backup",
    .summary = "Copy the embedded store, even while it is in use",
    .forms = "[--config FILE] FILE",
    .description = "Writes a consistent copy of the store in DATA_DIR. The server may be running.",
    .operand = "FILE",
    .flags = (const Flag[]){CONFIG_FLAG, {0}},
    .run = run,
};
