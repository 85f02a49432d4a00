// A parsed API request, with Docker's rules for reading its parameters.
#pragma once

#include "api/compat/client_quirks.hpp"
#include "api/compat/versions.hpp"
#include "base/codec.hpp"
#include "io/http/url.hpp"
#include "model/objects/grant.hpp"

namespace shoal::api {

struct Request {
  ApiVersion version;     // The advertised one if the client named none.
  io::Target target;      // Without the version.
  std::string reference;  // The text that matched the route's `*`.
  io::Headers headers;
  std::string body;       // Empty until a handler has read it.
  bool replaces = false;  // It came by replace.sock, or under /replace.
  Rights rights;

  ClientQuirks quirks() const { return quirks_for(headers.get("User-Agent"), version); }
  std::string_view parameter(std::string_view key) const { return target.parameter(key); }
  // False if the parameter is absent, empty, "0", "no", "false" or "none", and otherwise true.
  bool flag(std::string_view key) const;
  // For the parameters where the engine refuses any value but a form of "true" or "false".
  [[nodiscard]] Result<bool> strict_flag(std::string_view key) const;

  [[nodiscard]] Result<Json> json() const;
  // Refuses a body with so many values that it could exhaust memory once decoded: `{}` can stand for a large struct.
  [[nodiscard]] Result<> check_value_count() const;
  // The body as a struct. Unlike `json`, this limits the number of values.
  template <class T>
  [[nodiscard]] Result<T> decoded() const {
    const auto given = json();
    if (!given) return propagate(given);
    if (const auto fits = check_value_count(); !fits) return propagate(fits);
    return from_json<T>(*given);
  }
};

// Reads "SECONDS[.FRACTION]" since 1970, or RFC 3339. Gives nothing for "" and for zero, which mean no bound.
[[nodiscard]] Result<std::optional<Timestamp>> parse_time_bound(std::string_view name, std::string_view text);
std::string format_time_bound(Timestamp time);

// The path and the query, escaped.
std::string format_target(const io::Target& target);

}  // namespace shoal::api
