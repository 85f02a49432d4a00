#include "model/validate/name.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace shoal {
namespace {

bool is_word(std::string_view text, std::string_view inner) {
  return !text.empty() && is_alphanumeric(text.front()) && is_alphanumeric(text.back()) && consists_of(text, inner);
}

bool is_registry(std::string_view text) {
  const auto where = text.starts_with('[') ? cut(text.substr(1), ']') : Cut{{}, text};
  if (!where.after || !consists_of(where.before, ":")) return false;
  const auto [host, port] = cut(*where.after, ':');
  return (where.before.empty() ? is_word(host, "-.") : host.empty()) && (!port || parse_integer<unsigned>(*port));
}

bool is_path_component(std::string_view text) {
  return is_word(text, "-_.") && !text.contains("..") && to_lower(text) == text;
}

bool is_tag(std::string_view text) {
  return !text.empty() && text.size() <= 128 && consists_of(text.substr(0, 1), "_") && consists_of(text, "-_.");
}

bool is_digest(std::string_view text) {
  const auto [algorithm, hex] = cut(text, ':');
  return is_word(algorithm, "-_+.") && hex && hex->size() >= 32 &&
         hex->find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

bool consists_of(std::string_view text, std::string_view others) {
  return std::ranges::all_of(text, [others](char c) { return is_alphanumeric(c) || others.contains(c); });
}

Result<> check_dns_name(std::string_view name) {
  if (name.empty()) return fail(ErrorKind::invalid, "meta: name must be provided");
  if (!is_word(name, "-_")) {
    return fail(ErrorKind::invalid,
                "name must be valid as a DNS name component; use letters and digits, with - or _ between them");
  }
  if (name.size() > 63) return fail(ErrorKind::invalid, "name must be 63 characters or fewer");
  return {};
}

Result<> check_blob_name(std::string_view name) {
  if (name.empty()) return fail(ErrorKind::invalid, "name must be provided");
  if (name.size() <= 64 && is_word(name, "-_.")) return {};
  return fail(ErrorKind::invalid,
              "invalid name, only 64 [a-zA-Z0-9-_.] characters allowed, and the start and end character must be "
              "[a-zA-Z0-9]");
}

bool is_image_reference(std::string_view text) {
  const auto [named, digest] = cut(text, '@');
  if (named.size() > 512 || (digest && !is_digest(*digest))) return false;
  auto components = split(named, '/');
  const auto [last, tag] = cut(components.back(), ':');
  if (tag && !is_tag(*tag)) return false;
  components.back() = last;
  const bool has_registry = components.size() > 1 && is_registry(components.front());
  return std::all_of(components.begin() + (has_registry ? 1 : 0), components.end(), is_path_component);
}

}  // namespace shoal
