// A message as bytes: a 32-bit big-endian length, then {"Format": 1, "Type": "hello", "Body": {...}}.
//
// Later releases may add types and fields, which earlier ones skip. Only a change that cannot be skipped raises Format.
#pragma once

#include "protocol/messages.hpp"

namespace shoal::protocol {

std::string to_frame(const Message& message);

// Takes one message off the front of `input`, or nothing if it is not all there yet.
[[nodiscard]] Result<std::optional<Message>> take_frame(std::string& input, std::size_t max_size);

}  // namespace shoal::protocol
