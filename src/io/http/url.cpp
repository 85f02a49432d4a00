#include "io/http/url.hpp"

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/ipv4_address.hpp>
#include <boost/url/ipv6_address.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "base/text.hpp"

namespace shoal::io {
namespace {

namespace urls = boost::urls;

constexpr std::ptrdiff_t max_parameters = 1000;

Result<std::string> unescape(std::string_view text, bool plus_is_space) {
  const auto escaped = urls::make_pct_string_view(text);
  if (!escaped) return fail(ErrorKind::invalid, "the URL has a bad escape in \"{}\"; write a % as %25", text);
  urls::encoding_opts options;
  options.space_as_plus = plus_is_space;
  return escaped->decode(options);
}

}  // namespace

// Split here rather than by Boost.URL, which refuses the unescaped JSON in a query that the engine takes.
Result<Target> Target::parse(std::string_view target) {
  const auto [escaped_path, query] = cut(target, '?');
  if (std::ranges::count(query.value_or(""), '&') >= max_parameters) {
    return fail(ErrorKind::invalid, "a URL can have at most {} parameters; send fewer", max_parameters);
  }
  auto path = unescape(escaped_path, false);
  if (!path) return propagate(path);
  Target parsed{.path = std::move(*path)};
  for (const std::string_view pair : split(query.value_or(""), '&')) {
    const auto [escaped_key, escaped_value] = cut(pair, '=');
    auto key = unescape(escaped_key, true);
    auto value = unescape(escaped_value.value_or(""), true);
    if (!key || !value) return propagate(key ? value : key);
    if (!key->empty()) parsed.query.emplace(std::move(*key), std::move(*value));
  }
  return parsed;
}

std::string_view Target::parameter(std::string_view key) const {
  const auto found = query.find(key);
  return found != query.end() ? found->second : std::string_view{};
}

std::string escape(std::string_view text) { return urls::encode(text, urls::unreserved_chars); }

bool is_ip_address(std::string_view text) {
  const auto [address, zone] = cut(text, '%');
  return urls::parse_ipv4_address(text).has_value() || (zone != "" && urls::parse_ipv6_address(address).has_value());
}

}  // namespace shoal::io
