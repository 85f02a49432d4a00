#include "base/json.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace shoal {
namespace {

auto find_member(auto& members, std::string_view key) {
  const auto exact = std::ranges::find_if(members, [key](const auto& member) { return member.first == key; });
  if (exact != members.end()) return exact;
  return std::ranges::find_if(members, [key](const auto& member) { return equal_ignoring_case(member.first, key); });
}

template <class T>
const T& or_empty(const T* value) {
  static const T empty{};
  return value != nullptr ? *value : empty;
}

}  // namespace

std::string Json::dump() const {
  JsonWriter out;
  out.value(*this);
  return out.take();
}

bool Json::boolean() const { return or_empty(get_if<bool>()); }
const std::string& Json::string() const { return or_empty(get_if<std::string>()); }
const Json::Array& Json::items() const { return or_empty(get_if<Array>()); }
const Json::Object& Json::members() const { return or_empty(get_if<Object>()); }

std::int64_t Json::integer() const {
  const auto* natural = get_if<std::uint64_t>();
  if (natural != nullptr && std::in_range<std::int64_t>(*natural)) return static_cast<std::int64_t>(*natural);
  return or_empty(get_if<std::int64_t>());
}

const Json& Json::operator[](std::string_view key) const {
  const auto found = find_member(members(), key);
  return or_empty(found != members().end() ? &found->second : nullptr);
}

Json* Json::find(std::string_view key) {
  auto* object = get_if<Object>();
  if (object == nullptr) return nullptr;
  const auto found = find_member(*object, key);
  return found != object->end() ? &found->second : nullptr;
}

Json& Json::edit(std::string_view key) {
  if (Json* found = find(key)) return *found;
  if (get_if<Object>() == nullptr) value_ = Object{};
  return get_if<Object>()->emplace_back(key, Json{}).second;
}

void Json::erase(std::string_view key) {
  auto* object = get_if<Object>();
  if (object == nullptr) return;
  if (const auto found = find_member(*object, key); found != object->end()) object->erase(found);
}

void Json::push_back(Json item) {
  if (get_if<Array>() == nullptr) value_ = Array{};
  get_if<Array>()->push_back(std::move(item));
}

std::size_t count_json_values(std::string_view text) {
  std::size_t count = 1;
  bool is_in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') is_in_string = !is_in_string;
    if (!is_in_string && (c == ',' || c == '[' || c == '{')) ++count;
  }
  return count;
}

void JsonWriter::raw(std::string_view json) {
  if (std::exchange(needs_comma_, true)) text_.push_back(',');
  text_.append(json);
}

void JsonWriter::open(char bracket) {
  raw({&bracket, 1});
  needs_comma_ = false;
}

void JsonWriter::close(char bracket) {
  text_.push_back(bracket);
  needs_comma_ = true;
}

void JsonWriter::key(std::string_view name) {
  string(name);
  text_.push_back(':');
  needs_comma_ = false;
}

void JsonWriter::string(std::string_view text) {
  const auto is_special = [](char c) { return c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' '; };
  open('"');
  while (true) {
    const auto plain = static_cast<std::size_t>(std::ranges::find_if(text, is_special) - text.begin());
    text_.append(text.substr(0, plain));
    if (plain == text.size()) return close('"');
    const char special = text[plain];
    text.remove_prefix(plain + 1);
    if (special == '\n') {
      text_.append("\\n");
    } else {
      text_.append(special < ' ' ? fmt::format("\\u{:04x}", int{special}) : std::string{'\\', special});
    }
  }
}

void JsonWriter::value(const Json& json) {
  if (const auto* text = json.get_if<std::string>()) return string(*text);
  if (const auto* flag = json.get_if<bool>()) return raw(*flag ? "true" : "false");
  if (const auto* number = json.get_if<std::int64_t>()) return raw(std::to_string(*number));
  if (const auto* number = json.get_if<std::uint64_t>()) return raw(std::to_string(*number));
  if (const auto* number = json.get_if<double>()) return raw(fmt::format("{}", *number));
  if (const auto* array = json.get_if<Json::Array>()) {
    begin_array();
    for (const Json& item : *array) value(item);
    return end_array();
  }
  if (const auto* object = json.get_if<Json::Object>()) {
    begin_object();
    for (const auto& [name, member] : *object) {
      key(name);
      value(member);
    }
    return end_object();
  }
  raw("null");
}

}  // namespace shoal
