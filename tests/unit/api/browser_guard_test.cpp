#include "api/browser_guard.hpp"

#include <gtest/gtest.h>

namespace shoal::api {
namespace {

bool allows_post(const std::vector<io::Headers::Entry>& headers, const std::string& target = "/services/create") {
  io::Request head{"POST", target};
  head.headers.set("Host", "127.0.0.1:2375");
  for (const auto& [name, value] : headers) head.headers.set(name, value);
  return check_not_from_web_page(head).has_value();
}

TEST(BrowserGuard, TakesOnlyHostsThatNoNameServerCanRebind) {
  for (const char* host :
       {"localhost", "LocalHost:9", "127.8.0.1:2375", "[::1]:2375", "0.0.0.0:2375", "", "api.moby.localhost", "docker"})
    EXPECT_TRUE(allows_post({{"Host", host}})) << host;
  for (const char* host : {"site.example:2375", "localhost.site.example", "127.0.0.1.site.example", "192.0.2.1",
                           "localhost:1@site.example", "[::1"})
    EXPECT_FALSE(allows_post({{"Host", host}, {"Sec-Fetch-Site", "same-origin"}})) << host;
}

TEST(BrowserGuard, RefusesOtherOrigins) {
  EXPECT_FALSE(allows_post({{"origin", "http://site.example"}}));
  EXPECT_FALSE(allows_post({{"Origin", "null"}}));
  EXPECT_FALSE(allows_post({{"Referer", "http://site.example/"}}));
  EXPECT_FALSE(allows_post({{"Sec-Fetch-Site", "cross-site"}}));
  EXPECT_FALSE(allows_post({{"Sec-Fetch-Site", "same-site"}, {"Origin", "http://127.0.0.1:8080"}}));
  EXPECT_TRUE(allows_post({{"Sec-Fetch-Site", "none"}}));
  EXPECT_TRUE(allows_post({{"Sec-Fetch-Site", "same-origin"}, {"Origin", "https://dashboard.example"}}));
}

TEST(BrowserGuard, TakesPlainTextOnlyWhereDockersClientSendsIt) {
  EXPECT_FALSE(allows_post({{"Content-Type", "Text/Plain ;charset=UTF-8"}, {"Content-Length", "2"}}));
  EXPECT_FALSE(
      allows_post({{"Content-Type", "text/plain"}, {"Transfer-Encoding", "chunked"}}, "/build?x=/images/create"));
  EXPECT_TRUE(allows_post({{"Content-Type", "text/plain"}, {"Content-Length", "0"}}, "/swarm/leave"));
  EXPECT_TRUE(allows_post({{"Content-Type", "text/plain"}, {"Transfer-Encoding", "chunked"}},
                          "/v1.44/images/create?fromSrc=-"));
  EXPECT_TRUE(allows_post({{"Content-Type", "application/x-www-form-urlencoded"}, {"Content-Length", "2"}}));
}

}  // namespace
}  // namespace shoal::api
