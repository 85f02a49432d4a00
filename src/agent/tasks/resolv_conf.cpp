#include "agent/tasks/resolv_conf.hpp"

#include "base/text.hpp"
#include "io/os/file.hpp"

namespace shoal::agent {
namespace {

constexpr std::string_view our_comment = "# The next line is Shoal's, for the names on swarm networks.\n";

}  // namespace

std::string with_resolver(std::string_view resolv_conf, std::optional<Ipv4> resolver) {
  if (resolv_conf.starts_with(our_comment)) {
    resolv_conf = cut(resolv_conf.substr(our_comment.size()), '\n').after.value_or("");
  }
  if (!resolver) return std::string{resolv_conf};
  return fmt::format("{}nameserver {}\n{}", our_comment, *resolver, resolv_conf);
}

std::string with_fallback(std::string_view resolv_conf, std::string_view server) {
  const std::string lines = fmt::format("\n# Added by Shoal, for while the engine restarts.\nnameserver {}\n", server);
  return std::string{resolv_conf} + (resolv_conf.contains(lines) ? "" : lines);
}

// The file is overwritten in place, because the container has it bind-mounted.
Result<> edit_resolv_conf(const std::string& path, const std::function<std::string(std::string_view)>& edit) {
  const auto text = io::read_file(path);
  if (failed_with(text, ErrorKind::not_found)) return {};
  if (!text) return propagate(text);
  const std::string edited = edit(*text);
  return edited == *text ? Result<>{} : io::overwrite_file(path, edited);
}

}  // namespace shoal::agent
