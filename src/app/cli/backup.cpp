#include "app/cli/backup.hpp"

#include "app/cli/daemon_client.hpp"
#include "app/cli/prompt.hpp"
#include "base/codec.hpp"
#include "ha/backup.hpp"
#include "io/http/url.hpp"
#include "io/os/file.hpp"

namespace shoal::app {

Async<Result<>> run_backup(DaemonAddress daemon, std::string file) {
  // The file is replaced by renaming, which would put it in place of a device or a pipe.
  if (io::exists(file) && !io::is_regular_file(file))
    co_return fail(ErrorKind::invalid, "{} is not a regular file; give the path of the file to write", file);
  auto call = call_daemon(std::move(daemon), "POST", "/shoal/backup");
  const auto backup = co_await call;
  const auto protection = backup ? ha::check_backup(*backup) : propagate(backup);
  if (!protection) co_return propagate(protection);
  if (auto written = io::replace_file(io::real_path(file), *backup, {.durable = true}); !written) co_return written;
  fmt::print("Wrote {}. It holds no volume and no image.\n{}\n", file,
             *protection == ha::Protection::autolock
                 ? "It opens only with the current unlock key, so keep that key for as long as the file."
                 : "Whoever can read it has every secret, and can pose as a manager.");
  co_return {};
}

Async<Result<>> run_restore(DaemonAddress daemon, std::string file, NodeAddresses addresses) {
  auto backup = io::read_file(file);
  if (!backup) co_return propagate(backup);
  const auto protection = ha::check_backup(*backup);
  if (!protection) co_return propagate(protection, file);
  io::Headers headers;
  headers.set("Content-Type", "application/octet-stream");
  if (*protection == ha::Protection::autolock)
    headers.set("X-Unlock-Key", ask("The backup is locked. Please enter unlock key: "));
  const std::string path =
      fmt::format("/shoal/restore?listenAddr={}&advertiseAddr={}&dataPathAddr={}", io::escape(addresses.listen),
                  io::escape(addresses.advertise), io::escape(addresses.data_path));
  auto call = call_daemon(std::move(daemon), "POST", path, std::move(*backup), std::move(headers));
  const auto answer = co_await call;
  const auto node = answer ? decode<std::string>(*answer) : answer;
  if (!node) co_return propagate(node);
  fmt::print(
      "The cluster is restored, and this node ({}) is its only manager.\nIf no former manager had this address, run "
      "the command that `docker swarm join-token worker` prints on each worker.\n",
      *node);
  co_return {};
}

}  // namespace shoal::app
