// Structs to JSON and back, from one table of fields for each struct:
//
//   Fields<Ulimit> Ulimit::fields() {
//     return {field<&Ulimit::name>("Name"), field<&Ulimit::soft>("Soft", always)};
//   }
//
// Input is read as Go reads it: keys match ignoring case, null means absent, and unknown keys are skipped.
#pragma once

#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>

#include "base/address.hpp"
#include "base/encoding.hpp"
#include "base/enum.hpp"
#include "base/fields.hpp"
#include "base/id.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace shoal {

// Keeps the first error met while decoding, and the path to it.
class JsonReader {
 public:
  void reject(std::string problem);
  void reject_choice(std::string_view given, std::span<const char* const> choices);
  // Returns the value as a T. If it has another type, records "expected <wanted>" and returns nullptr.
  template <class T>
  const T* require(const Json& json, std::string_view wanted) {
    const T* value = json.get_if<T>();
    if (value == nullptr) reject(fmt::format("expected {}", wanted));
    return value;
  }
  // Whether an error has been recorded. If so, `step` (a key or an index) is put in front of the error's path.
  bool failed_in(std::string_view step);
  [[nodiscard]] Result<> outcome() const;

 private:
  std::optional<std::string> problem_;
  std::string path_;
};

// Specialised for each type that JSON can carry, with `write(out, value)` and `read(in, json, value)`.
template <class T>
struct Codec;

template <class T>
void write_json(JsonWriter& out, const T& value) {
  Codec<T>::write(out, value);
}

template <class T>
void read_json(JsonReader& in, const Json& json, T& value) {
  if (!json.is_null()) Codec<T>::read(in, json, value);
}

template <class T>
bool is_empty(const T& value) {
  if constexpr (requires { value.empty(); }) {
    return value.empty();
  } else if constexpr (requires { *value; }) {
    return !value;
  } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, Duration> || std::same_as<T, Timestamp>) {
    return value == T{};
  } else {
    return false;
  }
}

inline constexpr Presence always = Presence::always;
inline constexpr Presence omit_empty = Presence::omit_empty;

template <class T>
void write_member(JsonWriter& out, std::string_view name, const T& value, Presence presence = always) {
  if (presence == omit_empty && is_empty(value)) return;
  out.key(name);
  write_json(out, value);
}

template <class T>
std::string encode(const T& value) {
  JsonWriter out;
  write_json(out, value);
  return out.take();
}

// For putting a struct inside a document that is being edited.
template <class T>
Json to_json(const T& value) {
  return Json::parse(encode(value)).value();
}

template <class T>
[[nodiscard]] Result<T> from_json(const Json& json) {
  T value{};
  JsonReader in;
  read_json(in, json, value);
  if (const auto outcome = in.outcome(); !outcome) return propagate(outcome);
  return value;
}

template <class T>
[[nodiscard]] Result<T> decode(std::string_view text) {
  const auto json = Json::parse(text);
  if (!json) return propagate(json);
  return from_json<T>(*json);
}

// Records

// Converts to a `Field` of the member's class, or of any class derived from it.
template <auto Member>
struct MemberField {
  std::string_view name;
  Presence presence;

  template <class T>
  operator Field<T>() const {
    return {name, presence,
            [](JsonWriter& out, const Field<T>& self, const T& record) {
              write_member(out, self.name, record.*Member, self.presence);
            },
            [](JsonReader& in, const Json& json, T& record) { read_json(in, json, record.*Member); }};
  }
};

template <auto Member>
MemberField<Member> field(std::string_view name, Presence presence = omit_empty) {
  return {name, presence};
}

template <class T>
concept Record = requires {
  { T::fields() } -> std::same_as<Fields<T>>;
};

template <Record T>
struct Codec<T> {
  static const Fields<T>& table() {
    static const Fields<T> fields = T::fields();
    return fields;
  }
  // The members without the braces, for a caller that adds some of its own.
  static void write_members(JsonWriter& out, const T& record) {
    for (const Field<T>& entry : table()) entry.write(out, entry, record);
  }
  static void write(JsonWriter& out, const T& record) {
    out.begin_object();
    write_members(out, record);
    out.end_object();
  }
  static void read(JsonReader& in, const Json& json, T& record) {
    if (in.require<Json::Object>(json, "an object") == nullptr) return;
    for (const Field<T>& entry : table()) {
      entry.read(in, json[entry.name], record);
      if (in.failed_in(entry.name)) return;
    }
  }
};

// Scalars

void write_scalar(JsonWriter& out, bool value);
void write_scalar(JsonWriter& out, double value);
void write_scalar(JsonWriter& out, const std::string& value);
void write_scalar(JsonWriter& out, const Bytes& value);
void write_scalar(JsonWriter& out, Duration value);
void write_scalar(JsonWriter& out, Timestamp value);
void write_scalar(JsonWriter& out, const Json& value);
void read_scalar(JsonReader& in, const Json& json, bool& value);
void read_scalar(JsonReader& in, const Json& json, double& value);
void read_scalar(JsonReader& in, const Json& json, std::string& value);
void read_scalar(JsonReader& in, const Json& json, Bytes& value);
void read_scalar(JsonReader& in, const Json& json, Duration& value);
void read_scalar(JsonReader& in, const Json& json, Timestamp& value);
void read_scalar(JsonReader& in, const Json& json, Json& value);

template <class T>
concept Scalar = requires(JsonReader& in, const Json& json, T& value) { read_scalar(in, json, value); };

template <Scalar T>
struct Codec<T> {
  static void write(JsonWriter& out, const T& value) { write_scalar(out, value); }
  static void read(JsonReader& in, const Json& json, T& value) { read_scalar(in, json, value); }
};

template <std::integral T>
  requires(!Scalar<T>)
struct Codec<T> {
  static void write(JsonWriter& out, T value) { out.raw(std::to_string(value)); }
  static void read(JsonReader& in, const Json& json, T& value) {
    const auto take = [&value](const auto* number) {
      const bool fits = number != nullptr && std::in_range<T>(*number);
      if (fits) value = static_cast<T>(*number);
      return fits;
    };
    if (take(json.get_if<std::int64_t>()) || take(json.get_if<std::uint64_t>())) return;
    using Limits = std::numeric_limits<T>;
    in.reject(fmt::format("expected a whole number from {} to {}", Limits::min(), Limits::max()));
  }
};

// Go clients send "" for an enum that they leave at its default.
template <NamedEnum E>
struct Codec<E> {
  static void write(JsonWriter& out, E value) { out.string(to_string(value)); }
  static void read(JsonReader& in, const Json& json, E& value) {
    const auto* text = in.require<std::string>(json, "a string");
    if (text == nullptr || text->empty()) return;
    const auto parsed = parse_enum<E>(to_lower(*text));
    if (!parsed) return in.reject_choice(*text, names(E{}));
    value = *parsed;
  }
};

// Addresses, and anything else that is written with `to_string` and read with `T::parse`.
template <class T>
concept Textual = Printable<T> && requires(std::string_view text) {
  { T::parse(text) } -> std::same_as<Result<T>>;
};

template <Textual T>
struct Codec<T> {
  static void write(JsonWriter& out, const T& value) { out.string(to_string(value)); }
  static void read(JsonReader& in, const Json& json, T& value) {
    const auto* text = in.require<std::string>(json, "a string");
    if (text == nullptr) return;
    auto parsed = T::parse(*text);
    if (!parsed) return in.reject(parsed.error().message);
    value = std::move(*parsed);
  }
};

template <class Tag>
struct Codec<Id<Tag>> {
  static void write(JsonWriter& out, const Id<Tag>& id) { out.string(id.text.view()); }
  static void read(JsonReader& in, const Json& json, Id<Tag>& id) {
    if (const auto* text = in.require<std::string>(json, "a string")) id = {*text};
  }
};

// Containers

template <class T>
struct Codec<std::optional<T>> {
  static void write(JsonWriter& out, const std::optional<T>& value) {
    value ? write_json(out, *value) : out.raw("null");
  }
  static void read(JsonReader& in, const Json& json, std::optional<T>& value) {
    if constexpr (Textual<T>) {
      if (json.get_if<std::string>() != nullptr && json.string().empty()) return;  // Go's way to give no address.
    }
    value = T{};
    read_json(in, json, *value);
  }
};

template <class T>
struct Codec<std::shared_ptr<const T>> {
  static void write(JsonWriter& out, const std::shared_ptr<const T>& value) {
    value ? write_json(out, *value) : out.raw("null");
  }
  static void read(JsonReader& in, const Json& json, std::shared_ptr<const T>& value) {
    auto fresh = std::make_shared<T>();
    read_json(in, json, *fresh);
    value = std::move(fresh);
  }
};

template <class T>
struct Codec<std::vector<T>> {
  static void write(JsonWriter& out, const std::vector<T>& items) {
    out.begin_array();
    for (const T& item : items) write_json(out, item);
    out.end_array();
  }
  static void read(JsonReader& in, const Json& json, std::vector<T>& items) {
    if (in.require<Json::Array>(json, "an array") == nullptr) return;
    items.clear();
    for (const Json& item : json.items()) {
      read_json(in, item, items.emplace_back());
      if (in.failed_in(std::to_string(items.size() - 1))) return;
    }
  }
};

template <class T>
struct Codec<std::set<T>> {
  static void write(JsonWriter& out, const std::set<T>& items) {
    out.begin_array();
    for (const T& item : items) write_json(out, item);
    out.end_array();
  }
  static void read(JsonReader& in, const Json& json, std::set<T>& items) {
    std::vector<T> listed;
    read_json(in, json, listed);
    items = std::set<T>(listed.begin(), listed.end());
  }
};

// The key is a string or an Id.
template <class Key, class T>
struct Codec<std::map<Key, T>> {
  static void write(JsonWriter& out, const std::map<Key, T>& entries) {
    out.begin_object();
    for (const auto& [key, value] : entries) {
      if constexpr (Printable<Key>) {
        write_member(out, to_string(key), value);
      } else {
        write_member(out, key, value);
      }
    }
    out.end_object();
  }
  static void read(JsonReader& in, const Json& json, std::map<Key, T>& entries) {
    if (in.require<Json::Object>(json, "an object") == nullptr) return;
    for (const auto& [key, value] : json.members()) {
      read_json(in, value, entries[Key{key}]);
      if (in.failed_in(key)) return;
    }
  }
};

}  // namespace shoal
