// Protocol Buffers, version 3, for plain structs. A struct lists its members with their field numbers:
//
//   static constexpr auto tags() { return std::tuple{Tag{1, &Put::key}, Tag{2, &Put::value}}; }
//
// A member is a string, an integer, an enum, another such struct, or an optional or a vector of those. Vectors of
// numbers are not supported. Zeros and empty strings are left out, except in an optional. A struct that is only decoded
// may also have string views, which point into the bytes.
#pragma once

#include <optional>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <tuple>
#include <vector>

#include "base/error.hpp"

namespace shoal::protobuf {

template <class Struct, class Member>
struct Tag {
  protozero::pbf_tag_type number;
  Member Struct::* member;
};

template <class T>
concept Message = requires { T::tags(); };

template <Message T>
std::string encode(const T& message);

namespace detail {

template <class T>
void write_value(protozero::pbf_writer& writer, protozero::pbf_tag_type number, const T& value) {
  if constexpr (Message<T>) {
    writer.add_message(number, encode(value));
  } else if constexpr (std::same_as<T, std::string>) {
    writer.add_bytes(number, value);
  } else {
    writer.add_uint64(number, static_cast<std::uint64_t>(value));
  }
}

template <class T>
void write_field(protozero::pbf_writer& writer, protozero::pbf_tag_type number, const T& value) {
  if constexpr (!Message<T>) {
    if (value == T{}) return;
  }
  write_value(writer, number, value);
}

template <class T>
void write_field(protozero::pbf_writer& writer, protozero::pbf_tag_type number, const std::optional<T>& value) {
  if (value) write_value(writer, number, *value);
}

template <class T>
void write_field(protozero::pbf_writer& writer, protozero::pbf_tag_type number, const std::vector<T>& values) {
  for (const T& value : values) write_value(writer, number, value);
}

template <Message T>
void read_message(protozero::pbf_reader reader, T& message);

template <class T>
void read_field(protozero::pbf_reader& reader, T& value) {
  constexpr bool is_number = std::is_scalar_v<T>;
  if (reader.wire_type() != (is_number ? protozero::pbf_wire_type::varint : protozero::pbf_wire_type::length_delimited))
    throw protozero::unknown_pbf_wire_type_exception{};
  if constexpr (is_number) {
    value = static_cast<T>(reader.get_uint64());
  } else if constexpr (Message<T>) {
    read_message(reader.get_message(), value);
  } else {
    const protozero::data_view bytes = reader.get_view();
    value = std::string_view{bytes.data(), bytes.size()};
  }
}

template <class T>
void read_field(protozero::pbf_reader& reader, std::optional<T>& value) {
  read_field(reader, value.emplace());
}

template <class T>
void read_field(protozero::pbf_reader& reader, std::vector<T>& values) {
  read_field(reader, values.emplace_back());
}

template <Message T>
void read_message(protozero::pbf_reader reader, T& message) {
  const auto read_if_next = [&](auto tag) {
    const bool is_next = tag.number == reader.tag();
    if (is_next) read_field(reader, message.*tag.member);
    return is_next;
  };
  while (reader.next()) {
    if (!std::apply([&](auto... tags) { return (read_if_next(tags) || ...); }, T::tags())) reader.skip();
  }
}

}  // namespace detail

template <Message T>
std::string encode(const T& message) {
  std::string bytes;
  protozero::pbf_writer writer{bytes};
  std::apply([&](auto... tags) { (detail::write_field(writer, tags.number, message.*tags.member), ...); }, T::tags());
  return bytes;
}

// Skips the fields that the struct does not list.
template <Message T>
[[nodiscard]] Result<T> decode(std::string_view bytes) {
  T message;
  try {
    detail::read_message(protozero::pbf_reader{bytes.data(), bytes.size()}, message);
  } catch (const protozero::exception&) {
    return fail(ErrorKind::invalid, "a Protocol Buffers message is malformed");
  }
  return message;
}

}  // namespace shoal::protobuf
