// JSON without a schema: a value to read and edit, and a writer for large replies. base/codec.hpp maps structs.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/error.hpp"

namespace shoal {

// Objects keep their order, and keys match as in Go: exactly if possible, else ignoring case.
// Reading never fails: what is missing or of another type reads as null, "", 0, false or empty.
class Json {
 public:
  using Array = std::vector<Json>;
  using Object = std::vector<std::pair<std::string, Json>>;
  static constexpr std::size_t max_depth = 64;

  Json() = default;
  Json(bool value) : value_(value) {}
  template <std::signed_integral T>
  Json(T value) : value_(std::int64_t{value}) {}
  template <std::unsigned_integral T>
  Json(T value) : value_(std::uint64_t{value}) {}
  Json(double value) : value_(value) {}
  Json(std::string value) : value_(std::move(value)) {}
  Json(std::string_view value) : value_(std::string{value}) {}
  Json(const char* value) : value_(std::string{value}) {}
  Json(Array value) : value_(std::move(value)) {}
  Json(Object value) : value_(std::move(value)) {}

  [[nodiscard]] static Result<Json> parse(std::string_view text);
  std::string dump() const;

  // The value if it is held as exactly this type, else nullptr.
  template <class T>
  const T* get_if() const {
    return std::get_if<T>(&value_);
  }
  template <class T>
  T* get_if() {
    return std::get_if<T>(&value_);
  }

  bool is_null() const { return get_if<std::monostate>() != nullptr; }
  bool boolean() const;
  std::int64_t integer() const;
  const std::string& string() const;
  const Array& items() const;
  const Object& members() const;
  const Json& operator[](std::string_view key) const;

  // The member to change, or nullptr.
  Json* find(std::string_view key);
  // The member to change, added as null if missing. Anything but an object is first replaced by an empty one.
  Json& edit(std::string_view key);
  void set(std::string_view key, Json value) { edit(key) = std::move(value); }
  void erase(std::string_view key);
  // Anything but an array is first replaced by an empty one.
  void push_back(Json item);

 private:
  std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string, Array, Object> value_;
};

// About how many values a JSON text holds, found without parsing it. In memory, a value takes far more than its text.
std::size_t count_json_values(std::string_view text);

// Appends JSON text, placing the commas. The caller balances what it opens.
class JsonWriter {
 public:
  void begin_object() { open('{'); }
  void end_object() { close('}'); }
  void begin_array() { open('['); }
  void end_array() { close(']'); }
  void key(std::string_view name);
  void string(std::string_view text);
  void value(const Json& json);
  // Text that is JSON already.
  void raw(std::string_view json);

  // The text since the last `take`. Writing can go on afterwards.
  std::size_t size() const { return text_.size(); }
  std::string take() { return std::exchange(text_, {}); }

 private:
  void open(char bracket);
  void close(char bracket);

  std::string text_;
  bool needs_comma_ = false;
};

}  // namespace shoal
