#include "fuzz.hpp"
#include "protocol/wire.hpp"

void shoal::fuzz(std::string_view input) {
  constexpr std::size_t limit = 1 << 20;
  std::string raw{input};
  std::ignore = protocol::take_frame(raw, limit);

  // With a true length in front, the fuzzer's effort goes into the body.
  std::string frame;
  for (int shift = 24; shift >= 0; shift -= 8) frame.push_back(static_cast<char>(input.size() >> shift));
  frame.append(input);
  const auto message = protocol::take_frame(frame, limit);
  if (!message) return;
  frame = protocol::to_frame(**message);
  expect(protocol::take_frame(frame, 64 * limit).has_value(), "what we write, we can read");
}
