// Reads Protocol Buffers messages by field number, without their schema.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace shoal::swarm {

// It points into the bytes that it was parsed from. A field that is absent reads as zero or empty.
class Message {
 public:
  using Tag = std::uint32_t;

  [[nodiscard]] static Result<Message> parse(std::string_view bytes);

  std::uint64_t number(Tag tag) const;
  std::string_view bytes(Tag tag) const;
  std::vector<std::string_view> repeated(Tag tag) const;
  // The message that is reached by following these fields.
  [[nodiscard]] Result<Message> nested(std::initializer_list<Tag> path) const;

 private:
  std::map<Tag, std::uint64_t> numbers_;
  std::map<Tag, std::vector<std::string_view>> strings_;
};

}  // namespace shoal::swarm
