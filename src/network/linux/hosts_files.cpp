#include "network/linux/hosts_files.hpp"

#include <filesystem>
#include <ranges>

#include "base/text.hpp"
#include "io/os/file.hpp"
#include "io/os/process.hpp"

namespace shoal::network {
namespace {

// An engine does not answer while it is starting, and it starts some containers then.
constexpr Duration engine_root_timeout = 5s;

// The plugin's calls do not name the container, but the cgroup of each of its processes does. It is ".../ID", or under
// systemd ".../docker-ID.scope".
Result<std::string> find_container_dir(const std::string& engine_root, const std::string& sandbox) {
  constexpr std::size_t id_size = 64;
  const std::vector<int> processes = io::list_process_ids();
  for (const int process : std::views::reverse(processes)) {  // A container that is starting has one of the last.
    std::error_code has_ended;
    if (!std::filesystem::equivalent(fmt::format("/proc/{}/ns/net", process), sandbox, has_ended)) continue;
    std::string cgroups = io::read_file(fmt::format("/proc/{}/cgroup", process)).value_or("");
    std::ranges::replace_if(cgroups, [](unsigned char letter) { return std::isxdigit(letter) == 0; }, ' ');
    for (const std::string_view id : words(cgroups)) {
      std::string dir = fmt::format("{}/containers/{}", engine_root, id);
      if (id.size() == id_size && io::exists(dir + "/hosts")) return dir;
    }
  }
  return fail(ErrorKind::not_found, "no container in {} has a process in {}", engine_root, sandbox);
}

Result<> remove_entry(const std::string& path, const std::string& entry) {
  auto hosts = io::read_file(path);
  if (!hosts) return propagate(hosts);
  const std::size_t place = hosts->find("\n" + entry);
  return place == std::string::npos ? Result<>{} : io::overwrite_file(path, hosts->erase(place + 1, entry.size()));
}

}  // namespace

std::string hosts_entry(Ipv4 address, std::string_view hostname, std::string_view domain) {
  const std::string full_name = fmt::format("{}{}{}", hostname, domain.empty() ? "" : ".", domain);
  const auto [first_label, rest] = cut(full_name, '.');
  return fmt::format("{}\t{}{}{}\n", address, full_name, rest ? " " : "", rest ? first_label : "");
}

std::string with_hosts_entry(std::string hosts, const std::string& entry) {
  constexpr std::string_view mapped_prefix = "::ffff:";
  if (const std::size_t place = hosts.find(fmt::format("\n{}{}", mapped_prefix, entry)); place != std::string::npos)
    return hosts.erase(place + 1, mapped_prefix.size());
  if (!hosts.contains("\n" + entry)) hosts.append(hosts.ends_with('\n') ? "" : "\n").append(entry);
  return hosts;
}

void HostsFiles::note_joined(const std::string& endpoint, std::string sandbox, Ipv4 address) {
  // Only an engine before 28 makes the namespace afterwards.
  if (io::exists(sandbox)) joined_[endpoint] = {std::move(sandbox), address};
}

Result<HostsFiles::Correction> HostsFiles::correct_file(const std::string& engine_root, const Link& link) {
  const auto dir = find_container_dir(engine_root, link.sandbox);
  if (!dir) return propagate(dir);
  const auto text = io::read_file(*dir + "/config.v2.json");
  const auto record = text ? Json::parse(*text) : propagate(text);
  if (!record) return propagate(record);
  const Json& config = (*record)["Config"];
  Correction correction{*dir + "/hosts",
                        hosts_entry(link.address, config["Hostname"].string(), config["Domainname"].string())};
  const auto hosts = io::read_file(correction.path);
  if (!hosts) return propagate(hosts);
  const std::string corrected = with_hosts_entry(*hosts, correction.entry);
  if (corrected == *hosts) return Correction{};
  if (const auto written = io::overwrite_file(correction.path, corrected); !written) return propagate(written);
  return correction;
}

Async<Result<>> HostsFiles::correct(std::string endpoint) {
  const auto joined = joined_.extract(endpoint);
  if (!joined) co_return {};
  auto correcting = worker_.run(std::bind_front(correct_file, engine_root_, joined.mapped()));
  auto correction = co_await correcting;
  if (failed_with(correction, ErrorKind::not_found) && engine_ != nullptr) {
    auto request = engine_->call("GET", "/info", {}, engine_root_timeout);
    const auto info = co_await request;
    if (!info) co_return propagate(info);
    engine_root_ = (*info)["DockerRootDir"].string();
    auto retrying = worker_.run(std::bind_front(correct_file, engine_root_, joined.mapped()));
    correction = co_await retrying;
  }
  if (!correction) co_return propagate(correction);
  if (!correction->path.empty()) corrections_[endpoint] = std::move(*correction);
  co_return {};
}

Async<Result<>> HostsFiles::withdraw(std::string endpoint) {
  joined_.erase(endpoint);
  const auto correction = corrections_.extract(endpoint);
  if (!correction) co_return {};
  auto removal = worker_.run(std::bind_front(remove_entry, correction.mapped().path, correction.mapped().entry));
  auto removed = co_await removal;
  co_return removed;
}

}  // namespace shoal::network
