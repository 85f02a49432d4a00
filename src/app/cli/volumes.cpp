#include "app/cli/volumes.hpp"

#include "app/cli/daemon_client.hpp"
#include "app/cli/table.hpp"
#include "base/codec.hpp"
#include "model/volumes/volume_commands.hpp"
#include "model/volumes/volume_listing.hpp"

namespace shoal::app {
namespace {

std::string volume_table(const std::vector<ListedVolume>& volumes) {
  const auto or_dash = [](std::string text) { return text.empty() ? std::string{"-"} : std::move(text); };
  std::vector<std::vector<std::string>> rows{{"VOLUME", "NODE", "DRIVER", "SLOTS", "STATE"}};
  for (const ListedVolume& volume : volumes) {
    for (const ListedCopy& copy : volume.copies) {
      rows.push_back({volume.name, copy.node, or_dash(copy.driver) + (copy.is_shared ? " (shared)" : ""),
                      or_dash(join(copy.slots, ",")), std::string{to_string(copy.state)}});
    }
  }
  return format_table(rows);
}

// A service's name has no dots.
Result<ReleaseVolumes> parse_release_target(std::string_view target) {
  const auto [service, slot] = cut(trim(target), '.');
  const auto number = slot ? parse_integer<std::uint64_t>(*slot) : std::nullopt;
  if (service.empty() || (slot && !number))
    return fail(ErrorKind::invalid, "\"{}\" names no slot; write SERVICE, or SERVICE.SLOT such as db.1", target);
  return ReleaseVolumes{std::string{service}, number};
}

}  // namespace

Async<Result<>> list_volumes(std::string socket, bool json) {
  auto call = call_daemon(std::move(socket), "GET", "/shoal/volumes");
  const auto body = co_await call;
  const auto volumes = body ? decode<std::vector<ListedVolume>>(*body) : propagate(body);
  if (!volumes) co_return propagate(volumes);
  fmt::print("{}", json ? encode(*volumes) + "\n" : volume_table(*volumes));
  co_return {};
}

Async<Result<>> release_volumes(std::string socket, std::string target) {
  const auto command = parse_release_target(target);
  if (!command) co_return propagate(command);
  auto call = call_daemon(std::move(socket), "POST", "/shoal/volumes/release", encode(*command));
  const auto answer = co_await call;
  const auto reply = answer ? Json::parse(*answer) : propagate(answer);
  if (!reply) co_return propagate(reply);
  for (const Json& line : (*reply)["Warnings"].items()) fmt::print("{}\n", without_control_characters(line.string()));
  fmt::print("Shoal removes no copy; see `shoal volume ls`.\n");
  co_return {};
}

}  // namespace shoal::app
