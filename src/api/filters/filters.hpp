// The `filters` parameter of a list call. An object must pass every key, and passes a key if any of its values matches.
#pragma once

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <set>

#include "base/error.hpp"
#include "model/objects/object.hpp"

namespace shoal::api {

class Filters {
 public:
  using Values = std::set<std::string, std::less<>>;

  // Takes both of Docker's forms, {"key":{"value":true}} and {"key":["value"]}, and "" for no filter.
  [[nodiscard]] static Result<Filters> parse(std::string_view text);
  // Also refuses a key that is not among `known`.
  [[nodiscard]] static Result<Filters> parse(std::string_view text, std::initializer_list<std::string_view> known);
  std::string dump() const;

  bool has(std::string_view key) const { return entries_.contains(key); }
  const Values& values(std::string_view key) const;
  void add(std::string_view key, std::string value) { entries_[std::string{key}].insert(std::move(value)); }
  void erase(std::string_view key) { entries_.erase(std::string{key}); }
  // Refuses a value of `key` that is not among `known`.
  [[nodiscard]] Result<> check_values(std::string_view key, std::initializer_list<std::string_view> known) const;

  // Each `allows` function returns true if the key is absent.
  template <class Fits>
  bool allows_if(std::string_view key, Fits fits) const {
    return !has(key) || std::ranges::any_of(values(key), fits);
  }
  bool allows(std::string_view key, std::string_view text) const;
  bool allows_prefix_of(std::string_view key, std::string_view text) const;
  // Unlike the values of other keys, all labels must match. Each is "name" or "name=value".
  bool allows_labels(std::string_view key, const Labels& labels) const;

  bool operator==(const Filters&) const = default;

 private:
  std::map<std::string, Values, std::less<>> entries_;
};

}  // namespace shoal::api
