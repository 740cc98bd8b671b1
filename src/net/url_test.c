#include "net/url.h"

#include "base/testing.h"
#include "net/client/http_client.h"

static Url parsed(const char *text)
{
    Url url;
    CHECK(url_parse(arena, str_from(text), &url));
    return url;
}

TEST(a_url_is_split_and_normalised)
{
    Url url = parsed("HTTPS://user:secret@Hooks.Example.COM/a?b#c");
    CHECK_STR(url.scheme, "https");
    CHECK_STR(url.host, "hooks.example.com");
    CHECK_EQ(url.port, 443);
    CHECK(url.has_userinfo);

    CHECK_EQ(parsed("http://example.com").port, 80);
    CHECK_EQ(parsed("http://example.com:8080?x").port, 8080);
    CHECK(!parsed("http://example.com/@me").has_userinfo);
}

TEST(every_spelling_of_an_address_gives_the_same_host)
{
    CHECK_STR(parsed("http://2130706433/").host, "127.0.0.1");
    CHECK_STR(parsed("http://0x7f.1/").host, "127.0.0.1");
    CHECK_STR(parsed("http://0177.0.0.1/").host, "127.0.0.1");
    CHECK_STR(parsed("http://[0:0:0:0:0:0:0:1]:81/").host, "::1");
}

TEST(an_international_name_becomes_ascii)
{
    http_client_global_init();
    CHECK_STR(parsed("https://bücher.example/").host, "xn--bcher-kva.example");
    http_client_global_cleanup();
}

TEST(only_absolute_http_urls_parse)
{
    const Str bad[] = {
        {0},
        STR("example.com"),
        STR("/path"),
        STR("ftp://example.com/"),
        STR("file:///tmp/x"),
        STR("http://"),
        STR("http:/example.com"),
        STR("http:///example.com"),
        STR("http://exa mple.com/"),
        STR("http://example.com/a\r\nb"),
        STR("http://example.com\0.org/"),
        STR("http://example.com:0/"),
        STR("http://example.com:65536/"),
        STR("http://[::1/"),
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        Url url;
        CHECK_STR(url_parse(arena, bad[i], &url) ? url.host : STR("refused"), "refused");
    }
}

TEST(the_server_is_found_without_parsing)
{
    CHECK_STR(url_server(STR("https://user:secret@example.com:81/@path")), "example.com:81");
    CHECK_STR(url_server(STR("http://example.com?to=a@b")), "example.com");
    CHECK_STR(url_server(STR("ftp://example.com/")), "");
}

TEST(references_are_made_absolute)
{
    Str base = STR("https://example.com/a/b?c");
    CHECK_STR(url_resolve(arena, base, STR("../d")), "https://example.com/d");
    CHECK_STR(url_resolve(arena, base, STR("//example.org/e")), "https://example.org/e");
    CHECK_STR(url_resolve(arena, base, STR("http://example.net/")), "http://example.net/");
    CHECK_STR(url_resolve(arena, base, STR("http://[")), "");
}

static Str target_of(const char *text)
{
    return url_request_target(arena, url_split(str_from(text)).resource);
}

TEST(a_request_names_the_resource_as_written_but_in_ascii)
{
    CHECK_STR(target_of("http://example.com"), "/");
    CHECK_STR(target_of("http://example.com#a/b"), "/");
    CHECK_STR(target_of("http://example.com?a=/b#c"), "/?a=/b");
    CHECK_STR(target_of("http://example.com/../a b%2f?ü"), "/../a%20b%2f?%C3%BC");
}

TEST(the_host_header_has_only_an_unusual_port)
{
    Url usual = parsed("https://Example.com:443"), unusual = parsed("http://[::1]:443");
    CHECK_STR(url_host_header(&usual), "example.com");
    CHECK_STR(url_host_header(&unusual), "[::1]:443");
}

TEST(userinfo_is_decoded_for_basic_authentication)
{
    CHECK_STR(url_basic_authorization(arena, STR("token")), "Basic dG9rZW46");
    CHECK_STR(url_basic_authorization(arena, STR("u:%4a%zz%")), "Basic dTpKJXp6JQ==");
}
