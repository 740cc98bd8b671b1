#include "base/str.h"

#include <ctype.h>

bool str_eq_fold(Str a, Str b)
{
    if (a.len != b.len)
        return false;
    for (size_t i = 0; i < a.len; i++)
        if (a.ptr[i] != b.ptr[i] &&
            tolower((unsigned char)a.ptr[i]) != tolower((unsigned char)b.ptr[i]))
            return false;
    return true;
}

int str_cmp(Str a, Str b)
{
    size_t shared = MIN(a.len, b.len);
    int order = shared ? memcmp(a.ptr, b.ptr, shared) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

bool str_starts_with(Str s, Str prefix)
{
    return s.len >= prefix.len && str_eq((Str){s.ptr, prefix.len}, prefix);
}

bool str_ends_with(Str s, Str suffix)
{
    return s.len >= suffix.len && str_eq(str_skip(s, s.len - suffix.len), suffix);
}

bool str_contains(Str s, Str part)
{
    return part.len == 0 || (s.len && memmem(s.ptr, s.len, part.ptr, part.len));
}

Str str_trim(Str s)
{
    while (s.len && isspace((unsigned char)s.ptr[0]))
        s = str_skip(s, 1);
    while (s.len && isspace((unsigned char)s.ptr[s.len - 1]))
        s.len--;
    return s;
}

bool str_drop_prefix(Str *s, Str prefix)
{
    if (!str_starts_with(*s, prefix))
        return false;
    *s = str_skip(*s, prefix.len);
    return true;
}

Str str_cut(Str *rest, char separator)
{
    Str head = *rest;
    const char *found = head.len ? memchr(head.ptr, separator, head.len) : NULL;
    if (!found) {
        *rest = (Str){0};
        return head;
    }
    head.len = found - head.ptr;
    *rest = str_skip(*rest, head.len + 1);
    return head;
}

bool str_to_int(Str s, int64_t *out)
{
    bool negative = str_drop_prefix(&s, STR("-"));
    if (!negative)
        str_drop_prefix(&s, STR("+"));

    int64_t value = 0;
    for (size_t i = 0; i < s.len; i++) {
        int digit = s.ptr[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, negative ? -digit : digit, &value))
            return false;
    }
    *out = value;
    return s.len > 0;
}

/* FNV-1a, with the high half folded in because tables index by the low bits. */
uint64_t str_hash(Str s)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < s.len; i++)
        hash = (hash ^ (unsigned char)s.ptr[i]) * 0x100000001b3;
    return hash ^ hash >> 32;
}

/* With no branch, so that the compiler can test a fixed count all at once. */
static bool has_control(const char *text, size_t count)
{
    unsigned char found = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned char c = text[i];
        found |= ((c < ' ') & (c != '\t')) | (c == 0x7f);
    }
    return found;
}

bool str_has_control(Str s)
{
    enum { RUN = 16 };
    if (s.len < RUN)
        return has_control(s.ptr, s.len);
    for (size_t at = 0; at < s.len; at += RUN)
        if (has_control(s.ptr + MIN(at, s.len - RUN), RUN))
            return true;
    return false;
}

bool str_is_token(Str s)
{
    for (size_t i = 0; i < s.len; i++) {
        unsigned char c = s.ptr[i];
        if (!isalnum(c) && c != '-' && !(c && strchr("!#$%&'*+.^_`|~", c)))
            return false;
    }
    return s.len > 0;
}

/* The length of the multi-byte character that s starts with, or 0 if it is malformed. */
static size_t utf8_sequence(Str s)
{
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    unsigned char lead = s.ptr[0];
    size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead >= 0xf8 || length > s.len)
        return 0;

    uint32_t code = lead & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if ((s.ptr[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (s.ptr[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= smallest[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

size_t str_utf8_prefix(Str s)
{
    size_t valid = 0;
    while (valid < s.len) {
        size_t length = (unsigned char)s.ptr[valid] < 0x80 ? 1 : utf8_sequence(str_skip(s, valid));
        if (!length)
            break;
        valid += length;
    }
    return valid;
}

bool str_is_utf8(Str s)
{
    return str_utf8_prefix(s) == s.len;
}

bool str_list_has(StrList list, Str wanted)
{
    for (size_t i = 0; i < list.count; i++)
        if (str_eq(list.items[i], wanted))
            return true;
    return false;
}
