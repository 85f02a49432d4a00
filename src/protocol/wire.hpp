// A message as bytes: a 32-bit big-endian length, then {"Format": 1, "Type": "hello", "Body": {...}}.
//
// Later releases may add types and fields, which earlier ones skip. Only a change that cannot be skipped raises Format.
//
// If the length's top bit is set, what follows is a fragment: the next bytes of one long frame. Whole frames may come
// between its fragments. Only a peer that has announced that it takes fragments is sent any.
#pragma once

#include "protocol/messages.hpp"

namespace shoal::protocol {

std::string to_frame(const Message& message);

// Takes one message off the front of `input`, or nothing if it is not all there yet.
[[nodiscard]] Result<std::optional<Message>> take_frame(std::string& input, std::size_t max_size);

std::string to_fragment(std::string_view part_of_frame);

// As `take_frame`, where `input` may hold fragments too. Those wait in `reassembly` until their frame is whole.
[[nodiscard]] Result<std::optional<Message>> take_message(std::string& input, std::string& reassembly,
                                                          std::size_t max_size);

}  // namespace shoal::protocol
