// Objects and arrays that close themselves, so that the nesting of the code is the nesting of the JSON.
#pragma once

#include "base/json.hpp"

namespace shoal::api {

template <void (JsonWriter::*Open)(), void (JsonWriter::*Close)()>
class JsonScope {
 public:
  explicit JsonScope(JsonWriter& out) : out_(out) { (out_.*Open)(); }
  // As a member of the object that is open.
  JsonScope(JsonWriter& out, std::string_view name) : out_(out) {
    out_.key(name);
    (out_.*Open)();
  }
  JsonScope(const JsonScope&) = delete;
  JsonScope& operator=(const JsonScope&) = delete;
  ~JsonScope() { (out_.*Close)(); }

 private:
  JsonWriter& out_;
};

using InObject = JsonScope<&JsonWriter::begin_object, &JsonWriter::end_object>;
using InArray = JsonScope<&JsonWriter::begin_array, &JsonWriter::end_array>;

// Calls `write` with a new writer, and returns the JSON text.
template <class Write>
std::string to_json_text(Write write) {
  JsonWriter out;
  write(out);
  return out.take();
}

}  // namespace shoal::api
