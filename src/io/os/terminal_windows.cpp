#include "io/os/terminal.hpp"
#include "io/os/windows.hpp"

namespace shoal::io {

std::optional<std::size_t> terminal_height() {
  HANDLE output = GetStdHandle(STD_OUTPUT_HANDLE);
  DWORD mode = 0;
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  if (GetConsoleMode(output, &mode) == 0 || SetConsoleMode(output, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) == 0 ||
      GetConsoleScreenBufferInfo(output, &screen) == 0)
    return std::nullopt;
  return screen.srWindow.Bottom - screen.srWindow.Top + 1;
}

Result<> write_standard_output(std::string_view bytes) {
  DWORD written = 0;
  if (WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), bytes.data(), static_cast<DWORD>(bytes.size()), &written, nullptr) !=
      0)
    return {};
  return fail(ErrorKind::internal, "standard output cannot be written");
}

}  // namespace shoal::io
