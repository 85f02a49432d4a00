#include "base/codec.hpp"

namespace shoal {

void JsonReader::reject(std::string problem) {
  if (!problem_) problem_ = std::move(problem);
}

void JsonReader::reject_choice(std::string_view given, std::span<const char* const> choices) {
  reject(fmt::format("\"{}\" is not one of {}", given, join(choices, ", ")));
}

bool JsonReader::failed_in(std::string_view step) {
  if (problem_) path_ = path_.empty() ? std::string{step} : fmt::format("{}.{}", step, path_);
  return problem_.has_value();
}

Result<> JsonReader::outcome() const {
  if (!problem_) return {};
  if (path_.empty()) return fail(ErrorKind::invalid, "invalid JSON: {}", *problem_);
  return fail(ErrorKind::invalid, "invalid JSON value for {}: {}", path_, *problem_);
}

void write_scalar(JsonWriter& out, bool value) { out.raw(value ? "true" : "false"); }
void write_scalar(JsonWriter& out, double value) { out.value(value); }
void write_scalar(JsonWriter& out, const std::string& value) { out.string(value); }
void write_scalar(JsonWriter& out, const Bytes& value) { out.string(to_base64(value.data)); }
void write_scalar(JsonWriter& out, Duration value) { write_json(out, value.count()); }
void write_scalar(JsonWriter& out, Timestamp value) { out.string(format_timestamp(value)); }
void write_scalar(JsonWriter& out, const Json& value) { out.value(value); }

void read_scalar(JsonReader& in, const Json& json, bool& value) {
  if (const auto* flag = in.require<bool>(json, "true or false")) value = *flag;
}

void read_scalar(JsonReader& in, const Json& json, double& value) {
  if (const auto* whole = json.get_if<std::int64_t>()) {
    value = static_cast<double>(*whole);
  } else if (const auto* number = in.require<double>(json, "a number")) {
    value = *number;
  }
}

void read_scalar(JsonReader& in, const Json& json, std::string& value) {
  if (const auto* text = in.require<std::string>(json, "a string")) value = *text;
}

void read_scalar(JsonReader& in, const Json& json, Bytes& value) {
  const auto* text = json.get_if<std::string>();
  auto data = text != nullptr ? from_base64(*text) : std::nullopt;
  if (!data) return in.reject("expected base64");
  value.data = std::move(*data);
}

void read_scalar(JsonReader& in, const Json& json, Duration& value) {
  Duration::rep nanoseconds = 0;
  read_json(in, json, nanoseconds);
  value = Duration{nanoseconds};
}

void read_scalar(JsonReader& in, const Json& json, Timestamp& value) {
  const auto time = parse_timestamp(json.string());
  if (!time) return in.reject("expected an RFC 3339 time");
  value = *time;
}

void read_scalar(JsonReader& /*in*/, const Json& json, Json& value) { value = json; }

}  // namespace shoal
