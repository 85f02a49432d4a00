#include "app/deploy/docker_cli.hpp"

#include <algorithm>
#include <filesystem>

#include "app/deploy/compose_mapping.hpp"
#include "base/excerpt.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "io/os/piped_program.hpp"
#include "io/os/process.hpp"
#include "model/validate/name.hpp"

namespace shoal::app {
namespace {

using Arguments = std::vector<std::string>;
using ErrorOutput = io::ProgramOptions::Errors;

constexpr std::size_t max_cli_error_size = 1000;

void append(Arguments& arguments, const Arguments& more) {
  arguments.insert(arguments.end(), more.begin(), more.end());
}

Arguments compose_command(const ComposeProject& project, const Arguments& files, const Arguments& rest) {
  Arguments command{"docker", "compose", "--project-name=" + project.name,
                    "--project-directory=" + project.directory()};
  for (const std::string& file : files) command.push_back("--file=" + file);
  for (const std::string& file : project.env_files) command.push_back("--env-file=" + file);
  for (const std::string& profile : project.profiles) command.push_back("--profile=" + profile);
  append(command, rest);
  return command;
}

// What goes before a command so that it talks to that host or context, whatever the user's variables say.
Arguments with_endpoint(std::string variable) {
  Arguments prefix{"env"};
  for (const char* name : {"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"})
    append(prefix, {"-u", name});
  prefix.push_back(std::move(variable));
  return prefix;
}

Async<Result<>> run_cli(Arguments command, io::ProgramOptions options, std::string input, std::string& output) {
  const auto program = io::open_program(std::move(command), options);
  if (!program) co_return propagate(program);
  auto finished = co_await io::communicate(**program, std::move(input), output);
  co_return finished;
}

Result<> check_compose_is_installed() {
  if (is_windows) {
    return fail(ErrorKind::unsupported,
                "`shoal deploy` runs only on Linux; run it there with a context from `shoal access grant`, or use "
                "`docker stack deploy`");
  }
  if (io::output_of({"docker", "compose", "version"}, 30s)) return {};
  return fail(
      ErrorKind::unsupported,
      "`docker compose` does not run here; install the docker CLI and its Compose plugin, which Docker packages as "
      "docker-compose-plugin");
}

}  // namespace

std::string ComposeProject::directory() const {
  const std::string parent = std::filesystem::path{files.front()}.parent_path().string();
  return parent.empty() ? "." : parent;
}

Async<Result<Json>> read_compose_project(ComposeProject project) {
  if (const auto installed = check_compose_is_installed(); !installed) co_return propagate(installed);
  const io::ProgramOptions options{ErrorOutput::shown, std::ranges::count(project.files, "-") > 0};
  // `docker stack deploy` also creates the secrets and configs that no service uses.
  const Arguments command = compose_command(project, project.files, {"--all-resources", "config", "--format=json"});
  std::string output;
  const auto finished = co_await run_cli(command, options, "", output);
  if (!finished) co_return fail(ErrorKind::invalid, "Compose cannot read the project; correct what it says above");
  co_return Json::parse(output);
}

Async<Result<std::string>> read_compose_variable(ComposeProject project, std::string name) {
  if (!consists_of(name, "_")) co_return fail(ErrorKind::invalid, "\"{}\" cannot name a variable; correct it", name);
  const std::string file =
      fmt::format(R"({{"services": {{"none": {{"image": "none"}}}}, "x-value": "${{{}}}"}})", name);
  const Arguments command = compose_command(project, {"-"}, {"config", "--format=json"});
  const io::ProgramOptions options;
  std::string output;
  const auto finished = co_await run_cli(command, options, file, output);
  if (!finished) co_return propagate(finished);
  std::string value = without_dollar_escapes(Json::parse(output).value_or(Json{})["x-value"].string());
  if (value.empty()) co_return fail(ErrorKind::invalid, "the variable {} is empty or not set; export it", name);
  co_return value;
}

Async<Result<>> build_services(ComposeProject project, Json normalised, Arguments services, DaemonAddress daemon) {
  Arguments command;
  if (!daemon.context.empty()) command = with_endpoint("DOCKER_CONTEXT=" + daemon.context);
  if (daemon.chosen_by.empty()) command = with_endpoint("DOCKER_HOST=" + daemon.url);
  // An attestation has the time of the build, so it would give an unchanged image a new ID.
  append(command, {"env", "BUILDX_NO_DEFAULT_ATTESTATIONS=1"});
  append(command, compose_command(project, {"-"}, {"build", "--"}));
  append(command, services);
  const auto program = io::open_program(command, {ErrorOutput::in_output});
  if (!program) co_return propagate(program);
  co_await (*program)->write(normalised.dump());
  (*program)->finish_writing();
  while (true) {
    const auto progress = co_await (*program)->read();
    if (!progress)
      co_return fail(ErrorKind::invalid, "the build has failed; correct what it says above, or pass --no-build");
    if (progress->empty()) co_return {};
    fmt::print(stderr, "{}", *progress);
  }
}

// Its progress is left out, since nothing that it reports as created exists yet.
Async<Result<>> run_stack_deploy(std::string socket, Arguments arguments, std::string stack_file) {
  Arguments command = with_endpoint("DOCKER_HOST=unix://" + socket);
  append(command, {"docker", "stack", "deploy", "--compose-file=-"});
  append(command, arguments);
  const io::ProgramOptions options{ErrorOutput::in_output};
  std::string output;
  const auto finished = co_await run_cli(command, options, std::move(stack_file), output);
  if (finished || trim(output).empty()) co_return finished;
  co_return fail(ErrorKind::invalid, "{}", one_line_tail(split(trim(output), '\n').back(), max_cli_error_size));
}

}  // namespace shoal::app
