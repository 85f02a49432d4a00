#include "io/os/piped_program.hpp"

namespace shoal::io {

// A program that does not take its input says why in its output or its exit status.
Async<Result<>> communicate(Stream& program, std::string input, std::string& output) {
  if (!input.empty()) co_await program.write(std::move(input));
  program.finish_writing();
  while (true) {
    const auto part = co_await program.read();
    if (!part) co_return propagate(part);
    if (part->empty()) co_return {};
    output += *part;
  }
}

}  // namespace shoal::io
