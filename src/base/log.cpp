#include "base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <filesystem>
#include <memory>

#include "base/json.hpp"
#include "base/utf8.hpp"

namespace shoal::log {
namespace {

bool is_json = false;

void set_pattern(spdlog::logger& target) {
  target.set_pattern(
      is_json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})" : "%Y-%m-%dT%H:%M:%S.%eZ %-7l %v",
      spdlog::pattern_time_type::utc);
}

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made{"shoal", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
    set_pattern(made);
    return made;
  }();
  return instance;
}

spdlog::level::level_enum to_spdlog(Level level) {
  switch (level) {
    case Level::debug: return spdlog::level::debug;
    case Level::info: return spdlog::level::info;
    case Level::warning: return spdlog::level::warn;
    case Level::error: break;
  }
  return spdlog::level::err;
}

}  // namespace

void set_level(Level level) { logger().set_level(to_spdlog(level)); }

void use_json() {
  is_json = true;
  set_pattern(logger());
}

Result<> use_file(const std::string& path) {
  constexpr std::size_t max_size = 10 << 20;
  try {
    logger().sinks() = {
        std::make_shared<spdlog::sinks::rotating_file_sink_mt>(std::filesystem::path{path}.native(), max_size, 1)};
  } catch (const spdlog::spdlog_ex& error) {
    return fail(ErrorKind::internal, "opening the log: {}", error.what());
  }
  logger().flush_on(spdlog::level::trace);
  set_pattern(logger());
  return {};
}

bool uses_json() { return is_json; }

void write(Level level, fmt::string_view format, fmt::format_args args) {
  if (!logger().should_log(to_spdlog(level))) return;
  const std::string message = fmt::vformat(format, args);
  logger().log(to_spdlog(level), is_json ? Json{to_valid_utf8(message)}.dump() : message);
}

}  // namespace shoal::log
