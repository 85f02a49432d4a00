#include "api/handlers/stacks.hpp"

#include "api/compat/name_servers.hpp"
#include "model/access/visibility.hpp"
#include "model/state/lookup.hpp"

namespace shoal::api {
namespace {

HandlerResult preview_or_submit(RequestContext& call, Command command) {
  const auto is_dry_run = call.request.strict_flag("dryRun");
  if (!is_dry_run) co_return propagate(is_dry_run);
  if (!*is_dry_run) {
    auto submitted = co_await call.submit(std::move(command));
    co_return submitted;
  }
  const auto snapshot = call.context.cluster.snapshot();
  if (!snapshot) co_return propagate(snapshot);
  const auto plan = call.context.cluster.preview_stack(**snapshot, Submission(std::move(command), call.actor));
  if (!plan) co_return propagate(plan);
  co_await call.reply(encode(*plan));
  co_return {};
}

template <class T>
HandlerResult reply_with_report(RequestContext& call, Result<T> report) {
  if (!report) co_return propagate(report);
  co_await call.reply(encode(*report));
  co_return {};
}

Result<const Service*> find_visible_service(const RequestContext& call, std::string_view reference) {
  const auto snapshot = call.context.cluster.snapshot();
  auto service = snapshot ? look_up_service(**snapshot, reference) : propagate(snapshot);
  if (!service || may_see(call.request.rights, **service)) return service;
  return outside_grant(call.request.rights, "service", reference);
}

Result<std::vector<ListedRevision>> list_revisions(const RequestContext& call) {
  const auto snapshot = call.context.cluster.snapshot();
  if (!snapshot) return propagate(snapshot);
  std::vector<ListedRevision> listed;
  if (!covers_stack(call.request.rights, call.request.reference)) return listed;
  for (const StackRevision* revision : revisions_of((*snapshot)->all<StackRevision>(), call.request.reference)) {
    listed.push_back({revision->number, revision->time, revision->author, revision->summary});
    for (const ServiceSpec& spec : revision->spec.services) listed.back().images[spec.name] = spec.task.container.image;
  }
  return listed;
}

// A deploy does not run a job that has a schedule, so that job's runs are no part of the stack's rollout.
Result<std::vector<Rollout>> list_rollouts(const RequestContext& call) {
  const auto snapshot = call.context.cluster.snapshot();
  if (!snapshot) return propagate(snapshot);
  std::vector<Rollout> rollouts;
  if (!covers_stack(call.request.rights, call.request.reference)) return rollouts;
  for (const Service* service : services_of_stack(**snapshot, call.request.reference)) {
    rollouts.push_back(service->schedule ? Rollout{service->spec.name, RolloutState::done, "scheduled"}
                                         : call.context.cluster.rollout_of(**snapshot, *service));
  }
  return rollouts;
}

Result<std::vector<RebalancePreview>> preview_rebalancing(const RequestContext& call) {
  const auto snapshot = call.context.cluster.snapshot();
  if (!snapshot) return propagate(snapshot);
  std::map<std::string_view, const Service*> services;
  const std::vector<std::string_view> references = list_items(call.request.parameter("services"));
  for (const std::string_view reference : references) {
    const auto service = find_visible_service(call, reference);
    if (!service) return propagate(service);
    if (!(*service)->spec.mode.replicated)
      return fail(ErrorKind::invalid, "{} is not a replicated service, so it has nothing to spread", reference);
    services.emplace((*service)->spec.name, *service);
  }
  for (const auto& [id, service] : (*snapshot)->all<Service>()) {
    if (references.empty() && service->spec.mode.replicated && holds_name(*service) &&
        may_see(call.request.rights, *service))
      services.emplace(service->spec.name, service.get());
  }
  std::vector<RebalancePreview> previews;
  previews.reserve(services.size());
  for (const auto& [name, service] : services)
    previews.push_back(call.context.cluster.preview_rebalance(**snapshot, *service));
  return previews;
}

}  // namespace

HandlerResult deploy_stack(RequestContext& call) {
  const auto read = co_await call.read_body(max_stack_size);
  auto deploy = read ? call.request.decoded<DeployStack>() : propagate(read);
  if (!deploy) co_return propagate(deploy);
  deploy->stack = call.request.reference;
  for (const ServiceSpec& spec : deploy->services) {
    if (const auto valid = check_name_servers(spec.task.container); !valid)
      co_return propagate(valid, "service " + spec.name);
  }
  Command command = std::move(*deploy);
  auto done = co_await preview_or_submit(call, std::move(command));
  co_return done;
}

HandlerResult roll_back_stack(RequestContext& call) {
  const std::string_view text = call.request.parameter("to");
  const auto revision = parse_integer<std::uint64_t>(trim(text));
  if (call.request.target.query.contains("to") && !revision) {
    co_return fail(ErrorKind::invalid, "\"{}\" is not a revision; give a number from `shoal history {}`", text,
                   call.request.reference);
  }
  Command command = RollBackStack{call.request.reference, revision};
  auto done = co_await preview_or_submit(call, std::move(command));
  co_return done;
}

HandlerResult show_stack_history(RequestContext& call) { return reply_with_report(call, list_revisions(call)); }

HandlerResult show_stack_rollout(RequestContext& call) { return reply_with_report(call, list_rollouts(call)); }

HandlerResult show_service_rollout(RequestContext& call) {
  const auto service = find_visible_service(call, call.request.reference);
  if (!service) return reply_with_report<Rollout>(call, propagate(service));
  return reply_with_report<Rollout>(call, call.context.cluster.rollout_of(*call.context.snapshot(), **service));
}

Result<Command> run_job(const Request& request) { return RunJob{request.reference}; }

HandlerResult show_rebalance_preview(RequestContext& call) {
  return reply_with_report(call, preview_rebalancing(call));
}

Result<Command> rebalance_services(const Request& request) {
  auto command = request.decoded<Rebalance>();
  if (!command) return propagate(command);
  if (command->references.empty())
    return fail(ErrorKind::invalid, R"(no service is named; send {{"Services": [...]}})");
  return std::move(*command);
}

}  // namespace shoal::api
