// The path and query of a request.
#pragma once

#include <map>
#include <string>

#include "base/error.hpp"

namespace shoal::io {

struct Target {
  std::string path;                                       // Unescaped.
  std::map<std::string, std::string, std::less<>> query;  // Unescaped; the first value of each key, as in Go.

  [[nodiscard]] static Result<Target> parse(std::string_view target);

  // The value, or "".
  std::string_view parameter(std::string_view key) const;
};

// Makes any text safe as one segment of a path, or as a key or value in a query.
std::string escape(std::string_view text);

// Whether the text is an IPv4 address, or an IPv6 address with or without a zone.
bool is_ip_address(std::string_view text);

}  // namespace shoal::io
