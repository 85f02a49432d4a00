#include "app/cli/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "io/os/environment.hpp"
#include "io/os/terminal.hpp"

namespace shoal::app {

std::string without_control_characters(std::string text) {
  std::ranges::replace_if(text, [](char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }, ' ');
  return text;
}

std::string format_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i + 1 < row.size(); ++i) line += fmt::format("{:{}}  ", row[i], widths[i]);
    text += without_control_characters(line + row.back()) + "\n";
  }
  return text;
}

std::string coloured(Colour colour, std::string_view text) {
  constexpr std::array codes{0, 32, 33, 31, 1};
  if (colour == Colour::none || !io::terminal_height() || !io::environment_variable("NO_COLOR").empty())
    return std::string{text};
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(colour)), text);
}

std::string format_table(const std::vector<std::vector<std::string>>& rows, const std::vector<Colour>& colours) {
  const std::string plain = format_table(rows);
  const std::vector<std::string_view> lines = split(plain, '\n');
  std::string text;
  for (std::size_t i = 0; i < rows.size(); ++i)
    text += coloured(i == 0 ? Colour::bold : colours.at(i - 1), lines[i]) + "\n";
  return text;
}

std::string format_bytes(std::uint64_t bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
  constexpr double step = 1024;
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= step && unit + 1 < units.size(); ++unit) value /= step;
  return fmt::format("{:.{}f} {}", value, unit == 0 ? 0 : 1, units.at(unit));
}

}  // namespace shoal::app
