// HTTP messages as values.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace shoal::io {

// Names match ignoring case.
class Headers {
 public:
  using Entry = std::pair<std::string, std::string>;

  // The first value, or "".
  std::string_view get(std::string_view name) const;
  bool has(std::string_view name) const;
  void add(std::string_view name, std::string_view value) { entries_.emplace_back(name, value); }
  void set(std::string_view name, std::string_view value);
  void erase(std::string_view name);

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

struct Request {
  std::string method;
  std::string target;  // The path and the query, still escaped.
  Headers headers;
  std::string body;
};

struct Response {
  int status = 200;
  Headers headers;
  std::string body;
};

// Bytes in `json` that are not UTF-8 are replaced.
Response json_response(int status, std::string json);

}  // namespace shoal::io
