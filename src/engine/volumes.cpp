#include "engine/volumes.hpp"

#include "io/http/url.hpp"

namespace shoal::engine {
namespace {

Volume to_volume(const Json& json) {
  Volume volume{json["Name"].string(), {json["Driver"].string()}};
  for (const auto& [key, value] : json["Options"].members()) volume.driver.options[key] = value.string();
  for (const auto& [key, value] : json["Labels"].members()) volume.labels[key] = value.string();
  volume.mountpoint = json["Mountpoint"].string();
  return volume;
}

}  // namespace

bool is_anonymous_volume(std::string_view name) {
  return name.size() == 64 && name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Async<Result<std::vector<Volume>>> list_volumes(Client& client, Duration timeout) {
  auto listing = client.call("GET", "/volumes", {}, timeout);
  const auto listed = co_await listing;
  if (!listed) co_return propagate(listed);
  std::vector<Volume> volumes;
  for (const Json& volume : (*listed)["Volumes"].items()) volumes.push_back(to_volume(volume));
  co_return volumes;
}

Async<Result<std::optional<Volume>>> inspect_volume(Client& client, std::string name) {
  auto request = client.call("GET", "/volumes/" + io::escape(name));
  const auto volume = co_await request;
  if (failed_with(volume, ErrorKind::not_found)) co_return std::nullopt;
  if (!volume) co_return propagate(volume);
  co_return to_volume(*volume);
}

}  // namespace shoal::engine
