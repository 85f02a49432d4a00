#include "api/handlers/task_containers.hpp"

#include "api/node_client.hpp"
#include "model/access/confinement.hpp"
#include "model/access/visibility.hpp"
#include "model/state/lookup.hpp"

namespace shoal::api {
namespace {

// The task that a call is for.
struct DirectedCall {
  TaskId task;  // Empty if the call is left as it is, for this node's engine.
  std::string name;
};

const std::string& container_of(const Task& task) { return task.status.container->container_id; }

Result<> check_may_use(const Rights& rights, const Task& task, ContainerUse use, const Snapshot& snapshot) {
  if (is_admin(rights)) return {};
  const TaskTemplate& task_template = snapshot.task_template_of(task);
  if (!may_see(rights, task, snapshot)) return outside_grant(rights, "task", task_name(task, task_template));
  const auto confined = use == ContainerUse::reading ? Result<>{} : check_confined(rights, task_template, snapshot);
  if (!confined) return propagate(confined, "this grant could not have deployed " + task_name(task, task_template));
  return {};
}

// Replaces the reference in the path with `id`, and sends the call to the task's node.
void direct_to_node_of(RequestContext& call, const Task& task, const std::string& id) {
  io::Target target = call.request.target;
  const std::size_t start = target.path.find('/', 1) + 1;
  target.path.replace(start, call.request.reference.size(), id);
  call.engine_target = format_target(target);
  call.request.reference = id;
  if (task.node == call.actor.node) return;
  call.node = task.node;
  // The CLI reads a reply to `stats` according to this header.
  if (const Node* node = call.context.snapshot()->find(task.node))
    call.exchange.response_headers().set("Ostype", node->description.platform.os == "windows" ? "windows" : "linux");
}

Async<Result<bool>> has_local_container(ServerContext& context, std::string reference) {
  const auto found = co_await context.engine.call("GET", fmt::format("/containers/{}/json", io::escape(reference)));
  if (found || failed_with(found, ErrorKind::not_found) || failed_with(found, ErrorKind::unavailable))
    co_return found.has_value();
  co_return propagate(found);
}

// An admin's call reads the state without a quorum, because a call to the local engine must not wait for one.
Async<Result<DirectedCall>> direct_to_task(RequestContext& call, ContainerUse use) {
  const Rights& rights = call.request.rights;
  const std::string reference = call.request.reference;
  const auto look_up = [&]() -> Result<const Task*> {
    const auto snapshot = call.context.cluster.snapshot();
    return snapshot ? look_up_container(**snapshot, reference) : propagate(snapshot);
  };
  if (call.actor.via == Via::manager) co_return DirectedCall{};
  if (is_admin(rights)) {
    const Task* named = look_up().value_or(nullptr);
    if (named == nullptr) co_return DirectedCall{};
    DirectedCall local{.name = task_name(*named, call.context.snapshot()->task_template_of(*named))};
    if (named->node == call.actor.node && (container_of(*named).starts_with(reference) || local.name == reference))
      co_return local;
    const auto is_local = co_await has_local_container(call.context, reference);
    if (!is_local) co_return propagate(is_local);
    if (*is_local) co_return DirectedCall{};
  }
  const auto task = look_up();
  if (failed_with(task, ErrorKind::not_found)) {
    co_return fail(ErrorKind::not_found,
                   "No such container: {}; name a task as SERVICE.SLOT, or as SERVICE.NODE in a global service",
                   reference);
  }
  if (!task) co_return propagate(task);
  const Snapshot& snapshot = *call.context.snapshot();
  if (const auto allowed = check_may_use(rights, **task, use, snapshot); !allowed) co_return propagate(allowed);
  direct_to_node_of(call, **task, container_of(**task));
  co_return DirectedCall{(*task)->id, task_name(**task, snapshot.task_template_of(**task))};
}

// A command's arguments may hold a password, and so may its first word if the user has misplaced a quote or a variable.
std::string program_of(const Json& exec) {
  constexpr std::size_t max_size = 100;
  const Json::Array& command = exec["Cmd"].items();
  const std::string& first = command.empty() ? exec["Cmd"].string() : command.front().string();
  return first.substr(0, std::min(first.find_first_of(" \t\n="), max_size));
}

// The engine may read a repeated or oddly spelt key otherwise than we do, so it gets only the fields that we name.
Result<Json> unprivileged_exec(const Json& given) {
  if (given["Privileged"].boolean())
    return fail(ErrorKind::forbidden, "only an admin may run a privileged exec; leave out --privileged");
  Json exec = Json::Object{};
  for (const char* key : {"AttachStdin", "AttachStdout", "AttachStderr", "Cmd", "ConsoleSize", "DetachKeys", "Env",
                          "Tty", "User", "WorkingDir"}) {
    if (!given[key].is_null()) exec.set(key, given[key]);
  }
  return exec;
}

// A client could otherwise pair one of its own tasks with another container's exec.
Async<Result<>> check_exec_is_in(RequestContext& call, std::string container) {
  const std::string target = fmt::format("/exec/{}/json", io::escape(call.request.reference));
  auto inspection =
      call.node ? call_node(call.context, *call.node, "GET", target, {}) : call.context.engine.call("GET", target);
  const auto exec = co_await inspection;
  if (!exec) co_return propagate(exec);
  if ((*exec)["ContainerID"].string() == container) co_return {};
  co_return fail(ErrorKind::forbidden, "that exec is in another container; use the ID that its creation returned");
}

HandlerResult refuse_option(std::string message) { co_return fail(ErrorKind::forbidden, "{}", message); }

}  // namespace

HandlerResult serve_container(RequestContext& call, ContainerUse use, Handler handler) {
  const auto directed = co_await direct_to_task(call, use);
  if (!directed) co_return propagate(directed);
  Result<> done;
  if (use == ContainerUse::recorded) done = co_await call.record(directed->name);
  if (done) done = co_await handler(call);
  co_return done;
}

// A log's details can be the values of environment variables.
HandlerResult forward_container_logs(RequestContext& call) {
  if (may_see_values(call.request.rights) || !call.request.flag("details")) return call.forward();
  return refuse_option(
      "the role view sees no details of a log, as they may be environment values; leave out --details");
}

// The engine runs the host's `ps` with these arguments, and that can print the environment.
HandlerResult forward_container_top(RequestContext& call) {
  if (is_admin(call.request.rights) || call.request.parameter("ps_args").empty()) return call.forward();
  return refuse_option("only an admin may give options to ps; leave them out");
}

HandlerResult create_exec(RequestContext& call) {
  auto exec = co_await call.read_json();
  if (!exec) co_return propagate(exec);
  const auto directed = co_await direct_to_task(call, ContainerUse::recorded);
  if (!directed) co_return propagate(directed);
  if (!is_admin(call.request.rights)) {
    exec = unprivileged_exec(*exec);
    if (!exec) co_return propagate(exec);
    call.request.body = exec->dump();
  }
  const std::string detail = program_of(*exec) + ((*exec)["Privileged"].boolean() ? ", privileged" : "");
  const auto recorded = co_await call.record(directed->name, detail);
  if (!recorded) co_return recorded;
  HandlerResult handler = call.forward_edited([task = directed->task](Json& created) {
    if (!task.empty()) created.set("Id", fmt::format("{}.{}", created["Id"].string(), task));
  });
  auto created = co_await handler;
  co_return created;
}

HandlerResult forward_exec_call(RequestContext& call) {
  const Rights& rights = call.request.rights;
  const std::string reference = call.request.reference;
  const auto [exec, task_id] = cut(reference, '.');
  const Snapshot* snapshot = call.context.snapshot();
  const Task* task = task_id && snapshot != nullptr ? snapshot->find(TaskId{*task_id}) : nullptr;
  Result<> done;
  if (task != nullptr && task->status.container && !exec.contains('/')) {
    done = check_may_use(rights, *task, ContainerUse::entering, *snapshot);
    direct_to_node_of(call, *task, std::string{exec});
    if (done && !is_admin(rights)) done = co_await check_exec_is_in(call, container_of(*task));
  } else if (!is_admin(rights)) {
    done = fail(ErrorKind::not_found, "No such exec instance: {}", reference);
  }
  if (done) done = co_await call.forward();
  co_return done;
}

}  // namespace shoal::api
