// The process's log, on standard error. Never pass it a token, a key, a secret or a task's environment.
#pragma once

#include <fmt/core.h>

#include "base/error.hpp"

namespace shoal::log {

enum class Level { debug, info, warning, error };

void set_level(Level level);
// From now on each line is a JSON object, with `time`, `level` and `message`. Call it before any thread starts.
void use_json();
bool uses_json();
// Logs to a file, because a Windows service has no standard error. At 10 MiB, NAME.log takes the place of NAME.1.log.
// Call it before any thread starts.
[[nodiscard]] Result<> use_file(const std::string& path);
void write(Level level, fmt::string_view format, fmt::format_args args);

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::debug, format, fmt::make_format_args(args...));
}
template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, format, fmt::make_format_args(args...));
}
template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, format, fmt::make_format_args(args...));
}
template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, format, fmt::make_format_args(args...));
}

}  // namespace shoal::log
