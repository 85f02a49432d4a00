#include "app/cli/deploy.hpp"

#include <filesystem>

#include "app/cli/daemon_client.hpp"
#include "app/cli/table.hpp"
#include "app/deploy/image_pins.hpp"
#include "app/deploy/recorder.hpp"
#include "app/deploy/stack_file.hpp"
#include "base/text.hpp"
#include "io/http/url.hpp"
#include "io/os/file.hpp"
#include "model/reports/rollout.hpp"
#include "model/validate/name.hpp"

namespace shoal::app {
namespace {

using Revisions = std::vector<ListedRevision>;

Result<std::string> checked_stack_name(std::string_view given) {
  const std::string_view stack = trim(given);
  if (!stack.empty() && is_alphanumeric(stack.front()) && consists_of(stack, "_.-")) return std::string{stack};
  return fail(ErrorKind::invalid, "\"{}\" cannot name a stack; use letters, digits, _ and -", given);
}

std::string stack_path(const std::string& stack, std::string_view action) {
  return fmt::format("/shoal/stacks/{}/{}", io::escape(stack), action);
}

void show_plan(const StackPlan& plan) {
  constexpr std::array colours{Colour::none, Colour::green, Colour::yellow, Colour::yellow, Colour::red};
  std::size_t unchanged = 0;
  for (const StackChange& change : plan.changes) {
    if (change.action == StackAction::keep && change.effect.empty()) {
      ++unchanged;
      continue;
    }
    const std::string line = fmt::format("{} {} {}{}", change.action, change.kind, change.name,
                                         change.effect.empty() ? "" : ": " + change.effect);
    fmt::print("{}\n", coloured(colours.at(static_cast<std::size_t>(change.action)), without_control_characters(line)));
    for (const std::string& detail : change.details) fmt::print("    {}\n", without_control_characters(detail));
  }
  if (unchanged == plan.changes.size()) fmt::print("Nothing changes.\n");
  std::ignore = std::fflush(stdout);
}

// A request to change a stack. The path ends in a query, which may be empty.
struct StackRequest {
  std::string path;
  std::string body;
  std::set<std::string> services;  // Those to wait for. Empty for all.
};

Async<Result<>> show_and_apply(DaemonAddress daemon, StackRequest request, DeployOptions options, Duration limit) {
  auto previewing = call_daemon(daemon, "POST", request.path + "&dryRun=true", request.body);
  const auto preview = co_await previewing;
  const auto plan = preview ? decode<StackPlan>(*preview) : propagate(preview);
  if (!plan) co_return propagate(plan, "nothing was changed");
  show_plan(*plan);
  if (options.only_diffs) co_return {};

  auto applying = call_daemon(daemon, "POST", request.path, std::move(request.body));
  const auto applied = co_await applying;
  const auto reply = applied ? Json::parse(*applied) : propagate(applied);
  if (!reply) co_return propagate(reply);
  for (const Json& warning : (*reply)["Warnings"].items()) fmt::print(stderr, "{}\n", warning.string());
  const std::int64_t revision = (*reply)["Revision"].integer();
  fmt::print("Stack {} is at revision {}.\n", options.stack, revision);
  if (options.wait.detaches) co_return {};
  auto outcome = co_await await_stack(daemon, options.stack, std::move(request.services), limit);
  if (failed_with(outcome, ErrorKind::timed_out)) co_return outcome;
  const auto history = co_await fetch_from_daemon<Revisions>(daemon, stack_path(options.stack, "history"));
  const std::uint64_t latest = history && !history->empty() ? history->back().number : 0;
  if (std::cmp_greater(latest, revision)) {
    co_return fail(ErrorKind::conflict, "revision {} has taken its place meanwhile; see `shoal history {}`", latest,
                   options.stack);
  }
  if (failed_with(outcome, ErrorKind::conflict) && latest > 1)
    outcome.error().message += fmt::format(", or go back with `shoal rollback {}`", options.stack);
  co_return outcome;
}

Async<Result<>> add_inline_blobs(DeployStack& deploy, std::vector<InlineBlob> blobs, ComposeProject project) {
  for (InlineBlob& blob : blobs) {
    if (!blob.variable.empty()) {
      auto value = co_await read_compose_variable(project, blob.variable);
      if (!value) co_return propagate(value, fmt::format("{} {}", blob.kind, blob.spec.name));
      blob.spec.data = {std::move(*value)};
    }
    (blob.kind == BlobKind::secret ? deploy.secrets : deploy.configs).push_back(std::move(blob.spec));
  }
  co_return {};
}

Async<Result<DeployStack>> convert_stack_file(DaemonAddress daemon, StackFile file, DeployOptions options) {
  RecordingOptions recording{
      options.stack, to_yaml(file.document), {"--resolve-image=" + options.resolve_image}, file.local_images};
  if (options.sends_registry_auth) recording.flags.emplace_back("--with-registry-auth");
  auto deploy = co_await record_deploy(daemon, std::move(recording));
  if (!deploy) co_return deploy;
  deploy->prunes = options.prunes;
  const auto added = co_await add_inline_blobs(*deploy, std::move(file.inline_blobs), options.project);
  if (!added) co_return propagate(added);
  const auto unpinned = co_await pin_local_images(daemon, *deploy, file);
  if (!unpinned) co_return propagate(unpinned);
  if (options.resolve_image == "never") co_return deploy;
  for (const std::string& image : *unpinned) {
    fmt::print(stderr,
               "warning: no registry resolves {}, so each node pulls it by that name, and a new image under it starts "
               "no update{}\n",
               image, options.sends_registry_auth ? "" : "; for a private registry, pass --with-registry-auth");
  }
  co_return deploy;
}

std::string revision_table(const Revisions& revisions) {
  std::vector<std::vector<std::string>> rows{{"REVISION", "TIME", "BY", "CHANGES"}};
  for (const ListedRevision& revision : revisions)
    rows.push_back(
        {std::to_string(revision.number), format_to_second(revision.time), or_dash(revision.author), revision.summary});
  return format_table(rows);
}

}  // namespace

Async<Result<>> deploy_stack(DaemonAddress daemon, DeployOptions options) {
  const auto stack = checked_stack_name(options.stack);
  const auto limit = stack ? wait_limit_of(options.wait) : propagate(stack);
  if (!limit) co_return propagate(limit);
  const StackNames stack_names = names_of_stack(options.stack = *stack);
  options.project.name = stack_names.project;

  const auto project = co_await read_compose_project(options.project);
  const auto read_file = [directory = std::filesystem::path{options.project.directory()}](const std::string& path) {
    return io::read_file((directory / path).string());
  };
  auto file = project ? to_stack_file(*project, stack_names, !options.skips_builds, read_file) : propagate(project);
  if (!file) co_return propagate(file);
  if (options.only_prints) {
    fmt::print("{}", to_yaml(file->document));
    co_return {};
  }

  // This shows that the daemon is a manager before a build takes its time.
  const auto history = co_await fetch_from_daemon<Revisions>(daemon, stack_path(*stack, "history"));
  if (!history) co_return propagate(history);
  if (!file->built_services.empty()) {
    const auto built = co_await build_services(options.project, *project, file->built_services, daemon);
    if (!built) co_return built;
  }
  const auto deploy = co_await convert_stack_file(daemon, std::move(*file), options);
  if (!deploy) co_return propagate(deploy, "nothing was changed");
  StackRequest request{stack_path(*stack, "deploy?"), encode(*deploy)};
  for (const ServiceSpec& spec : deploy->services) request.services.insert(spec.name);
  auto deployed = co_await show_and_apply(daemon, std::move(request), options, *limit);
  co_return deployed;
}

Async<Result<>> roll_back_stack(DaemonAddress daemon, DeployOptions options) {
  const auto stack = checked_stack_name(options.stack);
  const auto limit = stack ? wait_limit_of(options.wait) : propagate(stack);
  if (!limit) co_return propagate(limit);
  options.stack = *stack;
  StackRequest request{stack_path(*stack, "rollback?") +
                       (options.revision ? "to=" + io::escape(*options.revision) : "")};
  auto rolled_back = co_await show_and_apply(daemon, std::move(request), options, *limit);
  co_return rolled_back;
}

Async<Result<>> show_stack_history(DaemonAddress daemon, std::string stack, bool json) {
  const auto name = checked_stack_name(stack);
  if (!name) co_return propagate(name);
  const auto revisions = co_await fetch_from_daemon<Revisions>(std::move(daemon), stack_path(*name, "history"));
  if (!revisions) co_return propagate(revisions);
  if (revisions->empty())
    co_return fail(ErrorKind::not_found,
                   "stack {} has no history; check `docker stack ls`, and deploy it with `shoal deploy`", *name);
  fmt::print("{}", json ? encode(*revisions) + "\n" : revision_table(*revisions));
  co_return {};
}

}  // namespace shoal::app
