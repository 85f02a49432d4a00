// The command line. Most cluster commands are Docker's own; these are the ones that it lacks.
#include <CLI/CLI.hpp>
#include <algorithm>

#include "app/cli/access.hpp"
#include "app/cli/backup.hpp"
#include "app/cli/blob_history.hpp"
#include "app/cli/default_endpoint.hpp"
#include "app/cli/deploy.hpp"
#include "app/cli/doctor.hpp"
#include "app/cli/drain.hpp"
#include "app/cli/rebalance.hpp"
#include "app/cli/reset.hpp"
#include "app/cli/settings.hpp"
#include "app/cli/status.hpp"
#include "app/cli/swarm_import.hpp"
#include "app/cli/top.hpp"
#include "app/cli/volumes.hpp"
#include "app/daemon.hpp"
#include "app/host/service_flags.hpp"
#include "app/selftest/selftest.hpp"
#include "base/log.hpp"
#include "io/async/loop.hpp"
#include "io/os/file.hpp"
#include "io/os/process.hpp"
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

// What the options of every command are parsed into, and what the chosen command then does.
struct CommandLine {
  std::vector<std::string> arguments;
  DaemonOptions options;
  std::string log_level = "info";
  std::string log_format = "text";
  bool registers = false;
  bool unregisters = false;
  bool force = false;
  bool json = false;
  std::string operand;  // The one word that follows a command: a name, a file or a choice.
  std::vector<std::string> operands;
  std::string context;
  bool names_socket = false;
  bool once = false;
  std::optional<std::string> edition;
  std::optional<std::string> since;
  std::string node;
  GrantOptions grant;
  DrainOptions drain;
  DeployOptions deploy;
  RebalanceOptions rebalance;
  WaitOptions job;
  SelftestOptions selftest;
  BeginVolumeMove move;
  NodeAddresses addresses;
  network::Dirs dirs;
  ImportRequest swarm_import{.action = ImportAction::enrol};
  std::function<int()> action;  // Gives the exit status.

  // The action runs only once parsing is over and logging is set up.
  void on(CLI::App* command, std::function<int()> chosen) {
    command->callback([this, chosen = std::move(chosen)] { action = chosen; });
  }
  // For a command that talks to a daemon, wherever that is.
  void on_daemon(CLI::App* command, std::function<Async<Result<>>(DaemonAddress)> chosen) {
    on(command, [this, chosen = std::move(chosen)] {
      const auto daemon = names_socket ? local_address(options.socket) : find_daemon(context, options.socket);
      return daemon ? run_to_end(chosen(*daemon)) : report(propagate(daemon));
    });
  }
  CLI::App* add_client(CLI::App& app, std::string name, std::string description,
                       std::string context_flag = "-c,--context") {
    CLI::App* command = app.add_subcommand(std::move(name), std::move(description));
    auto* socket =
        command->add_option("--socket", options.socket, "The daemon's socket, in place of DOCKER_HOST or a context");
    socket->each([this](const std::string& /*path*/) { names_socket = true; });
    command->add_option(std::move(context_flag), context, "The Docker context to use")->excludes(socket);
    return command;
  }
  void add_json_flag(CLI::App* command) { command->add_flag("--json", json, "Print JSON"); }
  // A command that only holds others, and gives them its options.
  CLI::App* add_group(CLI::App& app, std::string name, std::string description) {
    return add_client(app, std::move(name), std::move(description))->require_subcommand(1)->fallthrough();
  }
};

std::map<std::string, log::Level> log_levels() {
  return {{"debug", log::Level::debug},
          {"info", log::Level::info},
          {"warning", log::Level::warning},
          {"error", log::Level::error}};
}

void add_daemon_command(CLI::App& app, CommandLine& line) {
  DaemonOptions& options = line.options;
  CLI::App* daemon = app.add_subcommand("daemon", "Run this node, in the foreground");
  daemon->add_option("--data-dir", options.data_dir, "Where the node keeps its identity and state");
  daemon->add_option("--socket", options.socket, "Where to serve the Docker API");
  daemon->add_option("--engine", options.engine,
                     "The Docker engine: unix:///PATH, npipe:////./pipe/NAME or tcp://HOST:PORT");
  daemon->add_option("--dataplane", options.data_plane, "What carries tasks' traffic. Windows has only the relay")
      ->check(CLI::IsMember({"router", "relay"}));
  daemon->add_option("--relay-subnet", options.relay_subnet, "The relay's own addresses; by default 198.18.0.0/16");
  daemon
      ->add_option(
          "--fast-path", options.fast_path,
          "Whether eBPF carries the router's TCP; by default on. nic also bypasses the host's firewall for VXLAN")
      ->transform(CLI::IsMember({"on", "off", "nic"}, CLI::ignore_case));
  const std::string service_group = is_windows ? "Service" : "";
  daemon->add_flag("--register-service", line.registers, "Install as a Windows service, with the other flags")
      ->group(service_group);
  daemon->add_flag("--unregister-service", line.unregisters, "Stop that service, and remove it")->group(service_group);
  const auto* is_service = daemon->add_flag("--run-service")->group("");
  daemon->add_option("--listen", options.remote.listen, "Also serve the API at tcp://HOST:PORT");
  daemon->add_option("--tlscacert", options.remote.ca_path, "The CA that signs the certificates of --listen's clients");
  daemon->add_option("--tlscert", options.remote.certificate_path, "The certificate for --listen");
  daemon->add_option("--tlskey", options.remote.key_path, "The key of that certificate");
  daemon->add_option("--log-level", line.log_level, "The least that is worth logging")
      ->check(CLI::IsMember(log_levels()));
  daemon->add_option("--log-format", line.log_format, "How each line is written")
      ->check(CLI::IsMember({"text", "json"}));
  daemon->add_option("--metrics-addr", options.metrics_address, "Serve Prometheus metrics at HOST:PORT, to anyone");
  line.on(daemon, [&line, &options, is_service] {
    if (line.registers) {
      std::ranges::replace(line.arguments, "--register-service", "--run-service");
      return report(register_service(line.arguments));
    }
    if (line.unregisters) return report(unregister_service());
    if (*is_service) return report(run_service(options.data_dir, [&] { return outcome_of(run_daemon(options)); }));
    return run_to_end(run_daemon(options));
  });
}

void add_resolver_command(CLI::App& app, CommandLine& line) {
  CLI::App* resolver = app.add_subcommand("resolver", "Answer tasks' DNS queries; the daemon starts this itself");
  resolver->group("");
  resolver->add_option("--data-dir", line.dirs.data)->required();
  resolver->add_option("--run-dir", line.dirs.run)->required();
  resolver->add_option("--log-format", line.log_format);
  line.on(resolver, [&line] { return run_to_end(network::run_resolver(line.dirs)); });
}

void add_selftest_command(CLI::App& app, CommandLine& line) {
  CLI::App* selftest = app.add_subcommand("selftest", "Try Shoal on this Windows machine, in a swarm of its own");
  if (!is_windows) selftest->group("");
  selftest->add_option("IMAGE", line.selftest.image, "An image on this machine that serves HTTP, and has curl.exe")
      ->required();
  selftest->add_option("--port", line.selftest.port, "Where the image serves HTTP")->check(CLI::Range(1, 65535));
  selftest->add_option("--engine", line.options.engine, "As for the daemon");
  selftest->add_option("--relay-subnet", line.options.relay_subnet, "Likewise");
  line.on(selftest, [&line] { return run_to_end(run_selftest(line.selftest, line.options)); });
}

void add_node_commands(CLI::App& app, CommandLine& line) {
  CLI::App* reset = app.add_subcommand("reset", "Remove all that Shoal made on this node, but no volume or image");
  reset->add_flag("--force", line.force, "Even if the node is in a cluster");
  reset->add_option("--data-dir", line.options.data_dir, "As the daemon had it");
  reset->add_option("--socket", line.options.socket, "Likewise");
  reset->add_option("--engine", line.options.engine, "Likewise");
  reset->add_option("--relay-subnet", line.options.relay_subnet, "Likewise");
  line.on(reset, [&line] { return run_to_end(run_reset(line.options, line.force)); });

  CLI::App* endpoint = app.add_subcommand("default-endpoint", "Have every Docker client on this host use Shoal");
  endpoint->add_option("STATE", line.operand)->required()->check(CLI::IsMember({"on", "off"}));
  endpoint->add_option("--socket", line.options.socket, "The daemon's socket");
  line.on(endpoint, [&line] {
    return run_to_end(line.operand == "on" ? turn_default_endpoint_on(line.options)
                                           : turn_default_endpoint_off(line.options));
  });
}

void add_overview_commands(CLI::App& app, CommandLine& line) {
  CLI::App* doctor =
      line.add_client(app, "doctor", "Say what is not as it should be: on a manager, in the whole cluster");
  line.add_json_flag(doctor);
  line.on_daemon(doctor, [&line](DaemonAddress daemon) { return run_doctor(std::move(daemon), line.json); });

  CLI::App* status = line.add_client(app, "status", "Show nodes, versions, stacks and anything wrong, on a manager");
  line.add_json_flag(status);
  line.on_daemon(status, [&line](DaemonAddress daemon) { return show_status(std::move(daemon), line.json); });

  CLI::App* top =
      line.add_client(app, "top", "Show CPU, memory and network use by node, service and task, on a manager");
  line.add_json_flag(top);
  top->add_flag("--once", line.once, "Print every row once, even on a terminal");
  line.on_daemon(top, [&line](DaemonAddress daemon) { return show_top(std::move(daemon), line.json, line.once); });
}

void add_wait_options(CLI::App* command, WaitOptions& options) {
  auto* detach = command->add_flag("-d,--detach", options.detaches, "Do not wait");
  command->add_option("--timeout", options.timeout, "Fail if it is not done after this long, such as 10m")
      ->excludes(detach);
}

void add_deploy_command(CLI::App& app, CommandLine& line) {
  DeployOptions& options = line.deploy;
  CLI::App* deploy = line.add_client(
      app, "deploy", "Deploy Compose files as a stack, all or nothing, and wait for it, on a manager", "--context");
  const auto add_list = [deploy](std::string flag, std::vector<std::string>& values, std::string description) {
    return deploy->add_option(std::move(flag), values, std::move(description))
        ->allow_extra_args(false)
        ->default_str("");
  };
  deploy->add_option("STACK", options.stack)->required();
  add_list("-c,--compose-file", options.project.files,
           "A file, or - for standard input. Later ones override earlier ones")
      ->required()
      ->delimiter(',');
  add_list("--env-file", options.project.env_files, "Take variables from this file, and not from .env");
  add_list("--profile", options.project.profiles, "Also deploy the services of this profile");
  deploy->add_flag("--prune", options.prunes, "Remove the stack's services that are not in the files");
  deploy->add_flag("--with-registry-auth", options.sends_registry_auth, "Give the nodes your registry login");
  deploy->add_option("--resolve-image", options.resolve_image, "When to ask the registry for an image's digest")
      ->transform(CLI::IsMember({"always", "changed", "never"}, CLI::ignore_case));
  deploy->add_flag("--no-build", options.skips_builds, "Build nothing, and use the images as they are");
  auto* print = deploy->add_flag("--print", options.only_prints, "Only print the file for `docker stack deploy`");
  deploy->add_flag("--diff", options.only_diffs, "Only say what would change")->excludes(print);
  add_wait_options(deploy, options.wait);
  line.on_daemon(deploy, [&options](DaemonAddress daemon) { return deploy_stack(std::move(daemon), options); });
}

void add_history_commands(CLI::App& app, CommandLine& line) {
  CLI::App* history = line.add_client(app, "history", "List a stack's last ten revisions, on a manager");
  history->add_option("STACK", line.operand)->required();
  line.add_json_flag(history);
  line.on_daemon(history, [&line](DaemonAddress daemon) {
    return show_stack_history(std::move(daemon), line.operand, line.json);
  });

  DeployOptions& options = line.deploy;
  CLI::App* rollback = line.add_client(app, "rollback", "Bring an earlier revision of a stack back, on a manager");
  rollback->add_option("STACK", options.stack)->required();
  rollback->add_option("REVISION", options.revision, "One from `shoal history`; by default the one before the latest");
  rollback->add_flag("--diff", options.only_diffs, "Only say what would change");
  add_wait_options(rollback, options.wait);
  line.on_daemon(rollback, [&options](DaemonAddress daemon) { return roll_back_stack(std::move(daemon), options); });
}

void add_job_command(CLI::App& app, CommandLine& line) {
  CLI::App* group = line.add_group(app, "job", "Run a job, on a manager");
  CLI::App* run = group->add_subcommand("run", "Start a run now, and wait until it has completed");
  run->add_option("JOB", line.operand)->required();
  add_wait_options(run, line.job);
  line.on_daemon(run, [&line](DaemonAddress daemon) { return run_job(std::move(daemon), line.operand, line.job); });
}

void add_rebalance_command(CLI::App& app, CommandLine& line) {
  RebalanceOptions& options = line.rebalance;
  CLI::App* rebalance = line.add_client(app, "rebalance", "Spread services evenly over the nodes again, on a manager");
  rebalance->add_option("SERVICE", options.services, "By default, all")->default_str("");
  rebalance->add_flag("--dry-run", options.is_dry_run, "Only say what would move");
  add_wait_options(rebalance, options.wait);
  line.on_daemon(rebalance,
                 [&options](DaemonAddress daemon) { return rebalance_services(std::move(daemon), options); });
}

void add_drain_command(CLI::App& app, CommandLine& line) {
  CLI::App* drain =
      line.add_client(app, "drain", "Move a node's tasks off it, and wait until it is empty, on a manager");
  drain->add_option("NODE", line.drain.node)->required();
  drain->add_flag("--dry-run", line.drain.is_dry_run, "Only say what would become of each task");
  drain->add_option("--timeout", line.drain.timeout, "Fail if it is not empty after this long, such as 10m");
  line.on_daemon(drain, [&line](DaemonAddress daemon) { return drain_node(std::move(daemon), line.drain); });
}

void add_access_commands(CLI::App& app, CommandLine& line) {
  CLI::App* group =
      line.add_group(app, "access", "Give people and programs limited access to the cluster, on a manager");
  GrantOptions& options = line.grant;
  CLI::App* grant = group->add_subcommand("grant", "Write a file for `docker context import`");
  grant->add_option("NAME", options.name, "Whom it is for, as the audit trail will say")->required();
  grant->add_option("--role", options.role, "view, deploy or admin")->required();
  const auto add_list = [grant](std::string flag, std::set<std::string>& names, std::string description) {
    grant->add_option(std::move(flag), names, std::move(description))
        ->allow_extra_args(false)
        ->delimiter(',')
        ->default_str("");
  };
  add_list("--stack", options.rights.stacks, "Confine it to this stack. These five flags can be repeated");
  add_list("--network", options.rights.networks, "Let its services also use this network");
  add_list("--secret", options.rights.secrets, "Likewise");
  add_list("--config", options.rights.configs, "Likewise");
  add_list("--volume", options.rights.volumes, "Likewise");
  grant->add_option("--ttl", options.ttl, "End it after this long, such as 12h or 90d");
  grant->add_option("--host", options.host, "HOST[:PORT] at which its holder reaches a manager; by default this one's");
  grant->add_option("-o,--output", options.output, "The file, or - for standard output; by default NAME.dockercontext");
  line.on_daemon(grant, [&options](DaemonAddress daemon) { return grant_access(std::move(daemon), options); });

  CLI::App* list = group->add_subcommand("ls", "List the grants");
  line.add_json_flag(list);
  line.on_daemon(list, [&line](DaemonAddress daemon) { return list_grants(std::move(daemon), line.json); });

  CLI::App* revoke = group->add_subcommand("revoke", "End a grant at once, along with its open streams");
  revoke->add_option("NAME", line.operand)->required();
  line.on_daemon(revoke, [&line](DaemonAddress daemon) { return revoke_access(std::move(daemon), line.operand); });

  CLI::App* audit = line.add_client(app, "audit", "List changes, execs and refusals, with who made them, on a manager");
  audit->add_option("--since", line.since, "A duration such as 2h or 7d, a date, or a time");
  line.add_json_flag(audit);
  line.on_daemon(audit,
                 [&line](DaemonAddress daemon) { return show_audit_trail(std::move(daemon), line.since, line.json); });
}

void add_settings_commands(CLI::App& app, CommandLine& line) {
  CLI::App* settings = line.add_group(app, "settings", "Show or change the cluster's settings, on a manager");
  CLI::App* get = settings->add_subcommand("get", "Print one setting, or all");
  get->add_option("NAME", line.operand);
  line.on_daemon(get, [&line](DaemonAddress daemon) { return get_settings(std::move(daemon), line.operand); });

  CLI::App* set = settings->add_subcommand("set", "Change settings. They are encrypt and privileged");
  set->add_option("SETTING", line.operands, "NAME=VALUE")->required();
  line.on_daemon(set, [&line](DaemonAddress daemon) { return set_settings(std::move(daemon), line.operands); });
}

void add_backup_commands(CLI::App& app, CommandLine& line) {
  CLI::App* backup =
      line.add_client(app, "backup", "Write the cluster's state to a file, on a manager. It holds no volume");
  backup->add_option("FILE", line.operand)->required();
  line.on_daemon(backup, [&line](DaemonAddress daemon) { return run_backup(std::move(daemon), line.operand); });

  CLI::App* restore = line.add_client(app, "restore", "Bring a cluster back from a backup, on a node that is in none");
  restore->add_option("FILE", line.operand)->required();
  restore->add_option("--advertise-addr", line.addresses.advertise, "As for `docker swarm init`");
  restore->add_option("--listen-addr", line.addresses.listen, "As for `docker swarm init`");
  restore->add_option("--data-path-addr", line.addresses.data_path, "As for `docker swarm init`");
  line.on_daemon(
      restore, [&line](DaemonAddress daemon) { return run_restore(std::move(daemon), line.operand, line.addresses); });
}

void add_import_command(CLI::App& app, CommandLine& line) {
  CLI::App* command = line.add_client(
      app, "import",
      "Move a running Swarm to Shoal. Without a flag, check this node and enrol it; do that on every node");
  EngineCommands& engine = line.swarm_import.engine;
  auto* stop = command->add_option("--stop-engine", engine.stop, "A shell command, if systemd does not run the engine");
  stop->needs(command->add_option("--start-engine", engine.start, "Likewise")->needs(stop));
  std::vector<CLI::Option*> exclusive{stop};
  const auto add_action = [&](std::string flag, ImportAction action, std::string description) {
    CLI::Option* option = command->add_flag_callback(
        std::move(flag), [&line, action] { line.swarm_import.action = action; }, std::move(description));
    for (CLI::Option* other : exclusive) option->excludes(other);
    return exclusive.emplace_back(option);
  };
  add_action("--check", ImportAction::check, "On a manager: say what will move, restart, and stand in the way");
  add_action("--go", ImportAction::go, "On that manager: move the Swarm, or follow a move that is under way");
  auto* undo = add_action("--undo", ImportAction::undo, "On a manager: go back to Swarm");
  add_action("--forget", ImportAction::forget, "On each node: end its enrolment, and erase the way back");
  command->add_flag("--force", line.force, "Do not ask before an undo discards changes")->needs(undo);
  line.on_daemon(
      command, [&line](DaemonAddress daemon) { return run_import(std::move(daemon), line.swarm_import, line.force); });
}

void add_blob_commands(CLI::App& app, CommandLine& line, BlobKind kind) {
  CLI::App* group = line.add_group(app, std::string{to_string(kind)},
                                   fmt::format("List or bring back a {}'s earlier contents, on a manager", kind));
  CLI::App* history =
      group->add_subcommand("history", "List the contents that are kept, and the services that use each");
  history->add_option("NAME", line.operand)->required();
  line.add_json_flag(history);
  line.on_daemon(history, [&line, kind](DaemonAddress daemon) {
    return show_history(std::move(daemon), kind, line.operand, line.json);
  });

  CLI::App* rollback =
      group->add_subcommand("rollback", "Go back to earlier content, along with the services that use the current one");
  rollback->add_option("NAME", line.operand)->required();
  rollback->add_option("--to", line.edition, "An edition from `history`; by default the previous one");
  line.on_daemon(rollback, [&line, kind](DaemonAddress daemon) {
    return roll_back_content(std::move(daemon), kind, line.operand, line.edition);
  });
}

void add_volume_commands(CLI::App& app, CommandLine& line) {
  CLI::App* group =
      line.add_group(app, "volume", "See where services' data is, move it, or start without it, on a manager");
  CLI::App* list = group->add_subcommand("ls", "List each volume with its nodes, its slot and any stray copies");
  line.add_json_flag(list);
  line.on_daemon(list, [&line](DaemonAddress daemon) { return list_volumes(std::move(daemon), line.json); });

  CLI::App* release = group->add_subcommand("release", "Let a slot that waits for its data start without that data");
  release->add_option("TARGET", line.operand, "SERVICE or SERVICE.SLOT")->required();
  line.on_daemon(release, [&line](DaemonAddress daemon) { return release_volumes(std::move(daemon), line.operand); });

  CLI::App* move =
      group->add_subcommand("move", "Stop a volume's slot, copy its data to another node, and start it there");
  move->add_option("VOLUME", line.move.volume)->required();
  move->add_option("--to", line.move.to, "The new node")->required();
  move->add_option("--from", line.move.from, "The old node, if slots on several have a volume of that name");
  line.on_daemon(move, [&line](DaemonAddress daemon) { return move_volume(std::move(daemon), line.move); });

  CLI::App* remove = group->add_subcommand("rm", "Delete a node's copy of a volume, unless a slot or a task has it");
  remove->add_option("VOLUME", line.operands)->required();
  remove->add_option("--node", line.node)->required();
  line.on_daemon(remove, [&line](DaemonAddress daemon) {
    return remove_volume_copies(std::move(daemon), line.operands, line.node);
  });
}

// The daemon's options as the packaged service sets them, which other commands take as their defaults.
DaemonOptions options_of_service() {
  CommandLine line;
  CLI::App app;
  add_daemon_command(app, line);
  try {
    app.parse("daemon " + service_flags_in(io::read_file(service_environment_file).value_or("")));
  } catch (const CLI::ParseError& error) {
    fmt::print(stderr, "shoal: the service cannot start with the SHOAL_FLAGS in {}: {}\n", service_environment_file,
               error.what());
    return {};
  }
  return line.options;
}

int run_command_line(int argc, char** argv) {
  CLI::App app{"Shoal runs Docker's swarm API on a cluster of ordinary Docker engines.", "shoal"};
  app.set_version_flag("--version", "shoal " SHOAL_VERSION);
  app.require_subcommand(1);
  app.option_defaults()->always_capture_default();

  CommandLine line{.arguments = io::own_arguments(argc, argv)};
  app.add_option("-c,--context", line.context, "The Docker context to use, as in `docker --context`");
  if (!line.arguments.empty() && line.arguments.front() != "daemon") line.options = options_of_service();
  add_daemon_command(app, line);
  add_node_commands(app, line);
  add_overview_commands(app, line);
  add_deploy_command(app, line);
  add_history_commands(app, line);
  add_job_command(app, line);
  add_rebalance_command(app, line);
  add_drain_command(app, line);
  add_access_commands(app, line);
  add_settings_commands(app, line);
  add_backup_commands(app, line);
  add_import_command(app, line);
  add_blob_commands(app, line, BlobKind::secret);
  add_blob_commands(app, line, BlobKind::config);
  add_volume_commands(app, line);
  add_selftest_command(app, line);
  add_resolver_command(app, line);
  try {
    app.parse(std::vector<std::string>{line.arguments.rbegin(), line.arguments.rend()});
  } catch (const CLI::RequiredError& error) {
    // A mistyped command is also a missing one, and CLI11 would report only that.
    const std::vector<std::string> unknown = app.remaining(true);
    return unknown.empty() ? app.exit(error) : app.exit(CLI::ExtrasError{unknown});
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  }
  log::set_level(log_levels().at(line.log_level));
  if (line.log_format == "json") log::use_json();
  constexpr std::string_view scheme = "npipe://";
  if (line.options.socket.starts_with(scheme)) line.options.socket.erase(0, scheme.size());
  return line.action();
}

}  // namespace
}  // namespace shoal::app

int main(int argc, char** argv) { return shoal::app::run_command_line(argc, argv); }
