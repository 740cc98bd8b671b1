#include "net/proxy.h"

#include "net/ip.h"
#include "net/lookup.h"

#define MAX_HOPS 8

/* An entry of NO_PROXY: a range of addresses, or else a domain. */
typedef struct {
    bool is_range;
    IpRange range;
    Str domain;
    bool only_subdomains;
    int64_t port; /* 0: any. */
} Exemption;

struct ProxyRules {
    ProxyChain http, https;
    bool exempts_loopback;
    Exemption *exemptions;
    size_t exemption_count;
};

const ProxyRules proxy_never = {0};

/* No message quotes the URL, which may hold a password. */
static bool parse_proxy(Arena *arena, Str text, Proxy *proxy, Error *err)
{
    *proxy = (Proxy){0};
    if (!url_parse(arena, text, &proxy->url))
        return fail(err, ERR_INVALID,
                    "the proxy URL must look like http[s]://[user:password@]host[:port]");
    if (proxy->url.has_userinfo)
        proxy->authorization = url_basic_authorization(arena, url_split(text).userinfo);
    return true;
}

bool proxy_chain_parse(Arena *arena, Str text, ProxyChain *chain, Error *err)
{
    Proxy *hops = ARENA_ARRAY(arena, Proxy, MAX_HOPS);
    *chain = (ProxyChain){.hops = hops};
    for (Str rest = arena_copy(arena, text); rest.len;) {
        Str url = {rest.ptr, strcspn(rest.ptr, " \t\r\n")};
        url.len = MIN(url.len, rest.len);
        if (chain->count == MAX_HOPS)
            return fail(err, ERR_INVALID, "a chain may have at most %d proxies", MAX_HOPS);
        if (!parse_proxy(arena, url, &hops[chain->count++], err))
            return false;
        rest = str_trim(str_skip(rest, url.len));
    }
    return true;
}

static Str read_variable(const char *upper, const char *lower)
{
    Str value = str_trim(str_from(getenv(upper)));
    return value.len ? value : str_trim(str_from(getenv(lower)));
}

static bool read_proxy(Arena *arena, const char *upper, const char *lower, ProxyChain *chain,
                       Error *err)
{
    Str text = read_variable(upper, lower);
    if (!text.len)
        return true;
    if (!str_contains(text, STR("://")))
        text = ARENA_CONCAT(arena, STR("http://"), text);
    return proxy_chain_parse(arena, text, chain, err) || fail_within(err, "%s", upper);
}

/* False for an entry that means nothing, which other programs that share NO_PROXY may accept. */
static bool parse_exemption(Str entry, Exemption *exemption)
{
    *exemption = (Exemption){.is_range = true};
    if (ip_range_parse(entry, &exemption->range))
        return true;

    Str host = str_drop_prefix(&entry, STR("[")) ? str_cut(&entry, ']') : str_cut(&entry, ':');
    str_drop_prefix(&entry, STR(":"));
    if (entry.len && !str_to_int(entry, &exemption->port))
        return false;
    exemption->is_range = ip_range_parse(host, &exemption->range);
    exemption->only_subdomains =
        str_drop_prefix(&host, STR("*.")) || str_drop_prefix(&host, STR("."));
    exemption->domain = host;
    return host.len > 0;
}

static void read_exemptions(Arena *arena, ProxyRules *rules)
{
    rules->exempts_loopback = true;
    Str rest = arena_copy(arena, read_variable("NO_PROXY", "no_proxy"));
    while (rest.len) {
        Str entry = str_trim(str_cut(&rest, ','));
        Exemption exemption;
        if (str_eq(entry, STR("*")))
            rules->http = rules->https = (ProxyChain){0};
        else if (parse_exemption(entry, &exemption))
            ARENA_APPEND(arena, rules->exemptions, rules->exemption_count, exemption);
    }
}

bool proxy_rules_new(Arena *arena, Str urls, const ProxyRules **out, Error *err)
{
    ProxyRules *rules = ARENA_NEW(arena, ProxyRules);
    urls = str_trim(urls);
    if (urls.len) {
        if (!proxy_chain_parse(arena, urls, &rules->http, err))
            return false;
        rules->https = rules->http;
    } else {
        if (!read_proxy(arena, "HTTP_PROXY", "http_proxy", &rules->http, err) ||
            !read_proxy(arena, "HTTPS_PROXY", "https_proxy", &rules->https, err))
            return false;
        read_exemptions(arena, rules);
    }
    *out = rules;
    return true;
}

static bool covers_name(const Exemption *exemption, Str host)
{
    if (exemption->is_range || host.len < exemption->domain.len)
        return false;
    size_t start = host.len - exemption->domain.len;
    if (!str_eq_fold(str_skip(host, start), exemption->domain))
        return false;
    return start == 0 ? !exemption->only_subdomains : host.ptr[start - 1] == '.';
}

static bool covers_address(const Exemption *exemption, IpAddress ip)
{
    return exemption->is_range && ip_range_contains(exemption->range, ip);
}

static bool is_exempt(const ProxyRules *rules, const Url *target)
{
    IpAddress ip;
    bool is_address = ip_parse(target->host, &ip);
    bool is_loopback = is_address ? ip_is_loopback(ip) : lookup_is_localhost(target->host);
    if (is_loopback && rules->exempts_loopback)
        return true;

    for (size_t i = 0; i < rules->exemption_count; i++) {
        const Exemption *exemption = &rules->exemptions[i];
        if (exemption->port && exemption->port != target->port)
            continue;
        if (is_address ? covers_address(exemption, ip) : covers_name(exemption, target->host))
            return true;
    }
    return false;
}

ProxyChain proxy_usual(const ProxyRules *rules, bool for_https)
{
    return for_https ? rules->https : rules->http;
}

ProxyChain proxy_for(const ProxyRules *rules, const Url *target)
{
    return is_exempt(rules, target) ? (ProxyChain){0} : proxy_usual(rules, url_uses_tls(target));
}
