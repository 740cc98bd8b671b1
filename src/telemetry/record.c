#include "telemetry/record.h"

Recording recording;

static Str copy_text(char **room, Str text)
{
    Str copy = {*room, text.len};
    if (text.len)
        *room = mempcpy(*room, text.ptr, text.len);
    return copy;
}

Record *record_copy(const Record *record)
{
    size_t count = 0, text_bytes = record->name.len;
    for (; record->attributes[count].key; count++)
        text_bytes += record->attributes[count].text.len;

    Record *copy = must(malloc(sizeof *copy + (count + 1) * sizeof(LogField) + text_bytes));
    LogField *attributes = (LogField *)(copy + 1);
    char *room = (char *)(attributes + count + 1);
    *copy = *record;
    copy->name = copy_text(&room, record->name);
    copy->attributes = attributes;
    for (size_t i = 0; i <= count; i++) {
        attributes[i] = record->attributes[i];
        attributes[i].text = copy_text(&room, attributes[i].text);
    }
    return copy;
}

void audit_record(TraceContext context, const char *message, const LogField *attributes)
{
    Record record = {.name = str_from(message),
                     .context = context,
                     .end = clock_wall(),
                     .attributes = attributes};
    recording.logs->take(recording.logs, &record);
}
