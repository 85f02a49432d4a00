#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

#include "io/os/terminal.hpp"

namespace shoal::io {

std::optional<std::size_t> terminal_height() {
  constexpr std::size_t usual_height = 24;
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_row != 0 ? size.ws_row : usual_height;
}

Result<> write_standard_output(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) == bytes.size() && std::fflush(stdout) == 0) return {};
  return fail_errno("writing to standard output");
}

}  // namespace shoal::io
