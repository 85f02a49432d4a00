// A program as a stream: what is written is its standard input, and what is read is its standard output.
#pragma once

#include <vector>

#include "io/net/stream.hpp"

namespace shoal::io {

struct ProgramOptions {
  enum class Errors { in_failure, shown, in_output };

  Errors errors = Errors::in_failure;  // Where its standard error goes. `shown` is this process's own.
  bool shares_input = false;           // It reads this process's standard input, and not the stream.
};

// It has this process's environment and terminal, and is killed with the stream. If it exits with any status but 0, the
// last read fails with an excerpt of its standard error. One that is not on the PATH fails as `not_found`.
// Linux only.
[[nodiscard]] Result<StreamPtr> open_program(std::vector<std::string> arguments, ProgramOptions options = {});

// Gives such a program all of its input, and appends its output to `output` until it exits.
Async<Result<>> communicate(Stream& program, std::string input, std::string& output);

}  // namespace shoal::io
