// The command line. Cluster commands are Docker's own, so there is little here.
#include <CLI/CLI.hpp>
#include <algorithm>

#include "app/backup.hpp"
#include "app/daemon.hpp"
#include "app/default_endpoint.hpp"
#include "app/doctor.hpp"
#include "app/reset.hpp"
#include "app/settings.hpp"
#include "base/log.hpp"
#include "io/loop.hpp"
#include "io/process.hpp"
#include "network/data_plane.hpp"

namespace shoal::app {
namespace {

Async<> keep_outcome(Async<Result<>> command, Result<>& outcome) { outcome = co_await command; }

int report(const Result<>& outcome) {
  if (outcome) return EXIT_SUCCESS;
  if (log::uses_json()) {
    log::error("{}", outcome.error().message);
  } else {
    fmt::print(stderr, "shoal: {}\n", outcome.error().message);
  }
  return EXIT_FAILURE;
}

Result<> outcome_of(Async<Result<>> command) {
  io::prepare_for_serving();
  Result<> outcome;
  io::run(keep_outcome(std::move(command), outcome));
  return outcome;
}

int run_to_end(Async<Result<>> command) { return report(outcome_of(std::move(command))); }

Result<> choose_endpoint(bool is_shoal, const std::string& socket) {
  auto changed = is_shoal ? make_default_endpoint(socket) : restore_default_endpoint();
  if (changed) fmt::print("From the next login, `docker` here talks to {}.\n", is_shoal ? "Shoal" : "the engine");
  return changed;
}

int run_command_line(int argc, char** argv) {
  CLI::App app{"Shoal runs Docker's swarm API on a cluster of ordinary Docker engines.", "shoal"};
  app.set_version_flag("--version", "shoal " SHOAL_VERSION);
  app.require_subcommand(1);
  app.option_defaults()->always_capture_default();

  DaemonOptions options;
  const std::map<std::string, log::Level> levels{{"debug", log::Level::debug},
                                                 {"info", log::Level::info},
                                                 {"warning", log::Level::warning},
                                                 {"error", log::Level::error}};
  std::string level = "info";
  CLI::App* daemon = app.add_subcommand("daemon", "Run this node, in the foreground");
  daemon->add_option("--data-dir", options.data_folder, "Where the node keeps its identity and state");
  daemon->add_option("--socket", options.socket, "Where to serve the Docker API");
  daemon->add_option("--engine", options.engine,
                     "The Docker engine: unix:///PATH, npipe:////./pipe/NAME or tcp://HOST:PORT");
  daemon->add_option("--dataplane", options.data_plane, "What carries tasks' traffic. Windows has only the relay")
      ->check(CLI::IsMember({"router", "relay"}));
  daemon->add_option("--relay-subnet", options.relay_subnet, "The relay's own addresses; by default 198.18.0.0/16");
  const std::string service_group = is_windows ? "Service" : "";
  bool registers = false;
  bool unregisters = false;
  daemon->add_flag("--register-service", registers, "Install as a Windows service, with the other flags")
      ->group(service_group);
  daemon->add_flag("--unregister-service", unregisters, "Stop that service, and remove it")->group(service_group);
  const auto* is_service = daemon->add_flag("--run-service")->group("");
  daemon->add_option("--listen", options.remote.listen, "Also serve the API at tcp://HOST:PORT");
  daemon->add_option("--tlscacert", options.remote.ca_path, "The CA that signs the certificates of --listen's clients");
  daemon->add_option("--tlscert", options.remote.certificate_path, "The certificate for --listen");
  daemon->add_option("--tlskey", options.remote.key_path, "The key of that certificate");
  daemon->add_option("--log-level", level, "The least that is worth logging")->check(CLI::IsMember(levels));
  std::string format = "text";
  daemon->add_option("--log-format", format, "How each line is written")->check(CLI::IsMember({"text", "json"}));
  daemon->add_option("--metrics-addr", options.metrics_address, "Serve Prometheus metrics at HOST:PORT, to anyone");

  bool force = false;
  CLI::App* reset = app.add_subcommand("reset", "Remove all that Shoal made on this node, but no volume or image");
  reset->add_flag("--force", force, "Even if the node is in a cluster");
  reset->add_option("--data-dir", options.data_folder, "As the daemon had it");
  reset->add_option("--socket", options.socket, "Likewise");
  reset->add_option("--engine", options.engine, "Likewise");
  reset->add_option("--relay-subnet", options.relay_subnet, "Likewise");

  std::string choice;
  CLI::App* endpoint = app.add_subcommand("default-endpoint", "Have `docker` on this host use Shoal, over ssh:// too");
  endpoint->add_option("STATE", choice)->required()->check(CLI::IsMember({"on", "off"}));
  endpoint->add_option("--socket", options.socket, "The daemon's socket");

  DoctorOptions doctor_options{.socket = options.socket};
  CLI::App* doctor =
      app.add_subcommand("doctor", "Say what is not as it should be: on a manager, in the whole cluster");
  doctor->add_option("--socket", doctor_options.socket, "The daemon's socket");
  doctor->add_flag("--json", doctor_options.json, "Print JSON");

  std::string setting;
  std::vector<std::string> assignments;
  CLI::App* settings = app.add_subcommand("settings", "Show or change the cluster's settings, on a manager");
  settings->require_subcommand(1)->fallthrough();
  settings->add_option("--socket", options.socket, "The daemon's socket");
  CLI::App* get = settings->add_subcommand("get", "Print one setting, or all");
  get->add_option("NAME", setting);
  CLI::App* set = settings->add_subcommand("set", "Change settings. encrypt=true encrypts all traffic between nodes");
  set->add_option("SETTING", assignments, "NAME=VALUE")->required();

  std::string file;
  CLI::App* backup =
      app.add_subcommand("backup", "Write the cluster's state to a file, on a manager. It holds no volume");
  backup->add_option("FILE", file)->required();
  backup->add_option("--socket", options.socket, "The daemon's socket");

  NodeAddresses addresses;
  CLI::App* restore = app.add_subcommand("restore", "Bring a cluster back from a backup, on a node that is in none");
  restore->add_option("FILE", file)->required();
  restore->add_option("--socket", options.socket, "The daemon's socket");
  restore->add_option("--advertise-addr", addresses.advertise, "As for `docker swarm init`");
  restore->add_option("--listen-addr", addresses.listen, "As for `docker swarm init`");
  restore->add_option("--data-path-addr", addresses.data_path, "As for `docker swarm init`");

  network::Folders folders;
  CLI::App* resolver = app.add_subcommand("resolver", "Answer tasks' DNS queries; the daemon starts this itself");
  resolver->group("");
  resolver->add_option("--data-dir", folders.data)->required();
  resolver->add_option("--run-dir", folders.run)->required();
  resolver->add_option("--log-format", format);

  std::vector<std::string> arguments = io::own_arguments(argc, argv);
  try {
    app.parse(std::vector<std::string>{arguments.rbegin(), arguments.rend()});
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  }
  log::set_level(levels.at(level));
  if (format == "json") log::use_json();
  for (std::string* socket : {&options.socket, &doctor_options.socket}) {
    constexpr std::string_view scheme = "npipe://";
    if (socket->starts_with(scheme)) socket->erase(0, scheme.size());
  }
  if (registers) {
    std::ranges::replace(arguments, "--register-service", "--run-service");
    return report(register_service(arguments));
  }
  if (unregisters) return report(unregister_service());
  if (*is_service) return report(run_service(options.data_folder, [&] { return outcome_of(run_daemon(options)); }));
  if (reset->parsed()) return run_to_end(run_reset(options, force));
  if (endpoint->parsed()) return report(choose_endpoint(choice == "on", options.socket));
  if (doctor->parsed()) return run_to_end(run_doctor(doctor_options));
  if (backup->parsed()) return run_to_end(run_backup(options.socket, file));
  if (restore->parsed()) return run_to_end(run_restore(options.socket, file, addresses));
  if (get->parsed()) return run_to_end(get_settings(options.socket, setting));
  if (set->parsed()) return run_to_end(set_settings(options.socket, assignments));
  return run_to_end(daemon->parsed() ? run_daemon(options) : network::run_resolver(folders));
}

}  // namespace
}  // namespace shoal::app

int main(int argc, char** argv) { return shoal::app::run_command_line(argc, argv); }
