#include "import/outpost/hashes.h"

#include "base/encoding.h"
#include "import/outpost/source.h"
#include "model/limits.h"
#include "model/validate.h"

#include <openssl/evp.h>

#define DIGEST_BYTES 8

/* The key is the text of the digest, not its bytes. */
CipherKey outpost_cipher_key(Str secret)
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned length;
    if (!EVP_Digest(secret.ptr, secret.len, digest, &length, EVP_md5(), NULL))
        panic("OpenSSL has no MD5, from which Outpost's key is made");
    Arena scratch = {0};
    CipherKey key;
    memcpy(key.bytes, hex_encode(&scratch, (Str){(char *)digest, length}).ptr, sizeof key.bytes);
    arena_release(&scratch);
    return key;
}

Str hash_field(RedisReply hash, const char *name)
{
    for (size_t i = 0; i + 1 < hash.count; i += 2)
        if (str_eq(hash.items[i].text, str_from(name)))
            return hash.items[i + 1].text;
    return (Str){0};
}

bool hash_is_live(RedisReply hash)
{
    return hash.count && !hash_field(hash, "deleted_at").ptr;
}

/* Older versions wrote RFC 3339. */
static Micros time_field(RedisReply hash, const char *name, Micros otherwise)
{
    Str text = hash_field(hash, name);
    int64_t millis;
    Micros time;
    if (str_to_int(text, &millis))
        return millis >= 0 && millis <= LAST_MILLISECOND ? MILLIS(millis) : otherwise;
    return time_parse(text, &time) ? time : otherwise;
}

static Micros last_change(RedisReply hash)
{
    Micros created_at = time_field(hash, "created_at", TIME_NONE);
    return time_field(hash, "deleted_at", time_field(hash, "updated_at", created_at));
}

RedisReply hash_choose(RedisReply first, RedisReply second, Str id)
{
    if (!str_eq(hash_field(first, "id"), id))
        first = (RedisReply){0};
    if (!str_eq(hash_field(second, "id"), id))
        return first;
    return last_change(first) > last_change(second) ? first : second;
}

/* Of the fields as stored, so that a secret enters it only encrypted. */
static Str digest_of(Arena *arena, RedisReply hash, Str summary)
{
    static const char *const names[] = {
        "type",   "created_at",  "updated_at",        "disabled_at", "topics",
        "config", "credentials", "delivery_metadata", "metadata",    "filter",
    };
    Str parts[2 * COUNT_OF(names) + 1] = {summary};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        parts[2 * i + 1] = STR("\0");
        parts[2 * i + 2] = hash_field(hash, names[i]);
    }
    return hex_encode(arena, (Str){sha256(arena, parts, COUNT_OF(parts)).ptr, DIGEST_BYTES});
}

static bool read_object(Arena *arena, const char *name, Str text, Json **object, Error *err)
{
    *object = NULL;
    return !text.len ||
           (json_parse(arena, text, object, err) &&
            (yyjson_is_obj(*object) || yyjson_is_null(*object))) ||
           fail(err, ERR_INVALID, "its %s is not a JSON object", name);
}

static bool read_map(Arena *arena, const char *name, Str text, StrMap *map, Error *err)
{
    Json *object;
    if (!read_object(arena, name, text, &object, err))
        return false;
    *map = json_to_strmap(arena, object);
    return true;
}

static bool read_basics(RedisReply hash, Micros *created_at, Micros *updated_at, Error *err)
{
    Str id = hash_field(hash, "id");
    *created_at = time_field(hash, "created_at", TIME_NONE);
    *updated_at = time_field(hash, "updated_at", *created_at);
    if (!id.len || !str_is_utf8(id) || !validate_label("id", id, MAX_ID_BYTES, &(Error){0}))
        return fail(err, ERR_INVALID,
                    "its id must be at most %d bytes of UTF-8, without control characters",
                    MAX_ID_BYTES);
    return *created_at != TIME_NONE || fail(err, ERR_INVALID, "its created_at is not a time");
}

OutpostTenant tenant_from_hash(Arena *arena, Str id, RedisReply hash)
{
    OutpostTenant tenant = {.id = id, .exists = hash_is_live(hash)};
    if (!tenant.exists)
        return tenant;
    Error err = {0};
    tenant.digest = digest_of(arena, hash, STR(""));
    if (!read_basics(hash, &tenant.created_at, &tenant.updated_at, &err) ||
        !read_map(arena, "metadata", hash_field(hash, "metadata"), &tenant.metadata, &err))
        tenant.damage = arena_copy(arena, str_from(err.message));
    return tenant;
}

static Json *json_or_null(Arena *arena, Str text)
{
    Json *value;
    return json_parse(arena, text, &value, &(Error){0}) ? value : NULL;
}

/* The summary is what Outpost matches by, and only there does a comma in a topic survive. */
static StrList read_topics(Arena *arena, RedisReply hash, Str summary)
{
    Str text = hash_field(hash, "topics");
    Json *list = json_field(json_or_null(arena, summary), "topics");
    if (yyjson_is_arr(list) || yyjson_is_arr(list = json_or_null(arena, text)))
        return json_to_strlist(arena, list);
    StrList topics = {0};
    while (text.len)
        ARENA_APPEND(arena, topics.items, topics.count, str_cut(&text, ','));
    return topics;
}

static bool decrypt(Arena *arena, const CipherKey *key, Str sealed, Str *plain)
{
    *plain = sealed;
    return !sealed.len || cipher_open(arena, key, STR(""), sealed, plain);
}

static bool read_destination(Arena *arena, const CipherKey *key, RedisReply hash,
                             OutpostDestination *out, Error *err)
{
    Destination *destination = &out->destination;
    Str credentials, delivery_metadata;
    out->is_locked =
        !decrypt(arena, key, hash_field(hash, "credentials"), &credentials) ||
        !decrypt(arena, key, hash_field(hash, "delivery_metadata"), &delivery_metadata);
    if (out->is_locked)
        return fail(err, ERR_INVALID, "its secrets do not decrypt with AES_ENCRYPTION_SECRET");
    return read_basics(hash, &destination->created_at, &destination->updated_at, err) &&
           read_map(arena, "config", hash_field(hash, "config"), &destination->config, err) &&
           read_map(arena, "credentials", credentials, &destination->credentials, err) &&
           read_map(arena, "delivery_metadata", delivery_metadata, &destination->delivery_metadata,
                    err) &&
           read_map(arena, "metadata", hash_field(hash, "metadata"), &destination->metadata, err) &&
           read_object(arena, "filter", hash_field(hash, "filter"), &destination->filter, err);
}

OutpostDestination destination_from_hash(Arena *arena, const CipherKey *key, Str tenant_id,
                                         RedisReply hash, Str summary)
{
    OutpostDestination out = {
        .destination = {.id = hash_field(hash, "id"),
                        .tenant_id = tenant_id,
                        .type = hash_field(hash, "type"),
                        .topics = read_topics(arena, hash, summary),
                        .disabled_at = time_field(hash, "disabled_at", TIME_NONE)},
        .digest = digest_of(arena, hash, summary),
    };
    Error err = {0};
    if (!read_destination(arena, key, hash, &out, &err))
        out.damage = arena_copy(arena, str_from(err.message));
    if (!yyjson_obj_size(out.destination.filter))
        out.destination.filter = NULL;
    return out;
}
