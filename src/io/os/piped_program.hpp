// A program as a stream: what is written is its standard input, and what is read is its standard output.
#pragma once

#include <vector>

#include "io/net/stream.hpp"

namespace shoal::io {

// It has this process's environment and terminal, and is killed with the stream. If it exits with any status but 0, the
// last read fails with an excerpt of its standard error. One that is not on the PATH fails as `not_found`.
// Linux only.
[[nodiscard]] Result<StreamPtr> open_program(std::vector<std::string> arguments);

}  // namespace shoal::io
