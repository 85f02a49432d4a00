#include "engine/volume_transfer.hpp"

#include <filesystem>

#include "base/codec.hpp"
#include "engine/containers.hpp"
#include "engine/volumes.hpp"
#include "io/async/worker.hpp"
#include "io/http/url.hpp"
#include "io/net/copy.hpp"
#include "io/os/file_tree.hpp"
#include "io/os/piped_program.hpp"
#include "io/os/process.hpp"
#include "model/labels/swarm.hpp"
#include "model/objects/volume.hpp"

namespace shoal::engine {
namespace {

// On a temporary volume. Its value is the name of the volume that is arriving.
constexpr const char* incoming_label = "shoal.incoming";
constexpr Duration volume_removal_timeout = 10min;

std::vector<std::string> tar_command(const std::string& dir, std::initializer_list<const char*> operation) {
  std::vector<std::string> command{"tar",
                                   "--file=-",
                                   "--directory=" + dir,
                                   "--numeric-owner",
                                   "--acls",
                                   "--xattrs",
                                   "--xattrs-include=*",
                                   "--xattrs-exclude=security.selinux",
                                   "--blocking-factor=128"};
  command.insert(command.end(), operation.begin(), operation.end());
  return command;
}

Result<> check_tar_is_installed() {
  if (io::is_installed("tar")) return {};
  return fail(ErrorKind::unsupported, "it lacks the program tar; install GNU tar");
}

// Runs on a thread of its own, and stops early if the caller is cancelled.
template <class T>
Async<Result<T>> read_tree(std::function<Result<T>(const std::stop_token&)> read) {
  io::Worker worker;
  std::stop_source stop;
  const std::unique_ptr<std::stop_source, decltype([](std::stop_source* source) { source->request_stop(); })> on_exit{
      &stop};
  const auto call = std::bind_front(std::move(read), stop.get_token());
  Result<T> result = co_await worker.run(call);
  co_return result;
}

std::string filter_query(std::string_view key, const std::string& value) {
  Json filters;
  filters.edit(key).push_back(value);
  return "filters=" + io::escape(filters.dump());
}

Async<Result<Volume>> find_plain_volume(Client& client, std::string name) {
  auto volume = co_await inspect_volume(client, name);
  if (!volume) co_return propagate(volume);
  if (!*volume) co_return fail(ErrorKind::not_found, "its engine has no volume {}; see `shoal volume ls`", name);
  if ((*volume)->driver == Driver{std::string{local_volume_driver}}) co_return std::move(**volume);
  co_return fail(
      ErrorKind::unsupported,
      "volume {} has a driver or options that put its data outside the engine's directory; copy that by hand", name);
}

Async<Result<Json>> list_volume_users(Client& client, const std::string& name) {
  return client.call("GET", "/containers/json?all=1&" + filter_query("volume", name));
}

bool is_of_task(const Json& container) { return !container["Labels"][swarm_task_id_label].is_null(); }

bool has_processes(const Json& container) {
  const std::string& state = container["State"].string();
  return state != "exited" && state != "created" && state != "dead" && state != "removing";
}

Failure used_by(const Json& container, const std::string& volume, std::string_view remedy) {
  return fail(ErrorKind::conflict, "the container {} has volume {}; {} that container first",
              container["Id"].string().substr(0, short_id_length), volume, remedy);
}

Async<Result<Volume>> find_idle_volume(Client& client, std::string name, bool ignores_tasks) {
  const auto users = co_await list_volume_users(client, name);
  if (!users) co_return propagate(users);
  for (const Json& container : users->items()) {
    if (has_processes(container) && !(ignores_tasks && is_of_task(container)))
      co_return used_by(container, name, "stop");
  }
  auto volume = co_await find_plain_volume(client, std::move(name));
  co_return volume;
}

Async<Result<std::string>> create_volume(Client& client, std::string name, Labels labels) {
  Json body;
  body.set("Name", std::move(name));
  body.set("Labels", to_json(labels));
  const auto created = co_await client.call("POST", "/volumes/create", body);
  if (!created) co_return propagate(created);
  co_return (*created)["Mountpoint"].string();
}

Async<Result<>> check_name_is_free(Client& client, std::string name) {
  const auto existing = co_await inspect_volume(client, name);
  if (!existing) co_return propagate(existing);
  if (!*existing) co_return {};
  co_return fail(ErrorKind::conflict,
                 "it has a volume {} already, which a move does not overwrite; remove that with `shoal volume rm`",
                 name);
}

Async<> remove_leftovers(Client& client, std::string name) {
  const auto listed =
      co_await client.call("GET", "/volumes?" + filter_query("label", fmt::format("{}={}", incoming_label, name)));
  if (!listed) co_return;
  for (const Json& volume : (*listed)["Volumes"].items()) co_await remove_volume(client, volume["Name"].string());
}

// If tar has ended early, its own message says more than that of the write that failed.
Async<Result<>> unpack(io::Exchange& archive, std::string dir) {
  const auto tar =
      io::open_program(tar_command(dir, {"--extract", "--same-owner", "--same-permissions", "--read-full-records",
                                         "--delay-directory-restore", "--warning=no-timestamp"}));
  if (!tar) co_return propagate(tar);
  const auto copied = co_await io::copy_until_end(archive, **tar);
  (*tar)->finish_writing();
  const auto ended = co_await (*tar)->read();
  if (!ended) co_return propagate(ended);
  co_return copied;
}

}  // namespace

Fields<VolumeSource> VolumeSource::fields() {
  return {field<&VolumeSource::size>("Size"), field<&VolumeSource::labels>("Labels")};
}

Async<Result<VolumeSource>> examine_source_volume(Client& client, std::string name) {
  if (const auto installed = check_tar_is_installed(); !installed) co_return propagate(installed);
  const auto volume = co_await find_idle_volume(client, std::move(name), true);
  if (!volume) co_return propagate(volume);
  auto measuring = read_tree<std::uint64_t>(std::bind_front(io::measure_tree, volume->mountpoint));
  const auto size = co_await measuring;
  if (!size) co_return propagate(size);
  co_return VolumeSource{*size, volume->labels};
}

Async<Result<io::StreamPtr>> archive_volume(Client& client, std::string name) {
  const auto volume = co_await find_idle_volume(client, std::move(name), false);
  if (!volume) co_return propagate(volume);
  co_return io::open_program(
      tar_command(volume->mountpoint, {"--create", "--format=posix", "--sparse", "--warning=no-file-ignored", "."}));
}

Async<Result<std::string>> digest_volume(Client& client, std::string name) {
  const auto volume = co_await find_idle_volume(client, std::move(name), false);
  if (!volume) co_return propagate(volume);
  auto reading = read_tree<std::string>(std::bind_front(io::digest_tree, volume->mountpoint));
  auto digest = co_await reading;
  co_return digest;
}

Async<Result<>> check_can_receive_volume(Client& client, std::string name, std::uint64_t size) {
  auto able = check_tar_is_installed();
  if (able) able = co_await check_name_is_free(client, name);
  if (!able) co_return able;
  co_await remove_leftovers(client, name);
  const auto info = co_await client.call("GET", "/info");
  if (!info) co_return propagate(info);
  const std::string dir = (*info)["DockerRootDir"].string() + "/volumes";
  std::error_code error;
  const std::uintmax_t available = std::filesystem::space(dir, error).available;
  if (error)
    co_return fail(ErrorKind::unsupported, "{} cannot be read ({}); run Shoal beside its engine", dir, error.message());
  if (available >= size) co_return {};
  co_return fail(ErrorKind::conflict, "{} has {} MiB free, and the copy needs {} MiB; free some space", dir,
                 available >> 20, (size >> 20) + 1);
}

Async<Result<std::string>> receive_volume(Client& client, std::string name, io::Exchange& archive) {
  const std::string temporary = "shoal-incoming-" + random_id();
  const Labels labels{{incoming_label, std::move(name)}};
  const auto dir = co_await create_volume(client, temporary, labels);
  if (!dir) co_return dir;
  const auto unpacked = co_await unpack(archive, *dir);
  if (unpacked) co_return temporary;
  co_await remove_volume(client, temporary);
  co_return propagate(unpacked);
}

Async<Result<>> install_volume(Client& client, std::string temporary, std::string name, Labels labels) {
  const auto arrived = co_await find_plain_volume(client, temporary);
  if (!arrived) co_return propagate(arrived);
  const auto is_free = co_await check_name_is_free(client, name);
  if (!is_free) co_return is_free;
  const auto dir = co_await create_volume(client, name, std::move(labels));
  if (!dir) co_return propagate(dir);
  io::Worker worker;
  const auto move = std::bind_front(io::move_tree_durably, arrived->mountpoint, *dir);
  const Result<> moved = co_await worker.run(move);
  if (!moved) co_await remove_volume(client, name);
  co_await remove_volume(client, temporary);
  co_return moved;
}

Async<Result<>> remove_volume(Client& client, std::string name) {
  const auto users = co_await list_volume_users(client, name);
  if (!users) co_return propagate(users);
  for (const Json& container : users->items()) {
    if (has_processes(container) || !is_of_task(container)) co_return used_by(container, name, "remove");
  }
  for (const Json& container : users->items()) {
    const auto removed = co_await remove_container(client, container["Id"].string(), false);
    if (!removed) co_return removed;
  }
  auto call = client.call("DELETE", "/volumes/" + io::escape(name), {}, volume_removal_timeout);
  const auto removed = co_await call;
  if (!removed) co_return propagate(removed);
  co_return {};
}

}  // namespace shoal::engine
