#include "io/http/message.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/utf8.hpp"

namespace shoal::io {
namespace {

auto named(std::string_view name) {
  return [name](const Headers::Entry& entry) { return equal_ignoring_case(entry.first, name); };
}

}  // namespace

std::string_view Headers::get(std::string_view name) const {
  const auto found = std::ranges::find_if(entries_, named(name));
  return found != entries_.end() ? found->second : std::string_view{};
}

bool Headers::has(std::string_view name) const { return std::ranges::any_of(entries_, named(name)); }

void Headers::set(std::string_view name, std::string_view value) {
  Entry entry{name, value};  // Copied first, in case either points into what is erased.
  erase(entry.first);
  entries_.push_back(std::move(entry));
}

void Headers::erase(std::string_view name) { std::erase_if(entries_, named(name)); }

Response json_response(int status, std::string json) {
  Response response{.status = status, .body = to_valid_utf8(std::move(json))};
  response.headers.set("Content-Type", "application/json");  // Go clients compare the whole string.
  return response;
}

}  // namespace shoal::io
