#include "plan/world.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "model/state/lookup.hpp"
#include "plan/commands/bootstrap.hpp"
#include "plan/nodes/node_reports.hpp"
#include "plan/step_budget.hpp"
#include "time_zones.hpp"

namespace shoal::plan {
namespace {

template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error{result.error().message};
  return std::move(*result);
}

Json object_of(std::string_view members) { return must(Json::parse(fmt::format("{{{}}}", members))); }

TaskState next_state(const Task& task, const std::string& image, bool lacks_images) {
  const TaskState state = task.status.state;
  if (!is_wanted(task.desired)) return TaskState::shutdown;
  if (image == "bad" || (lacks_images && state < TaskState::ready)) return TaskState::rejected;
  if (state < TaskState::ready) return TaskState::ready;
  if (task.desired == TaskState::ready) return state;
  if (image == "crash") return TaskState::failed;
  return state == TaskState::ready || image == "slow" ? TaskState::starting : TaskState::running;
}

TaskStatus status_of(const Task& task, TaskState state) {
  return {.state = state, .container = ContainerStatus{to_string(task.id) + "c0ffee"}};
}

}  // namespace

ServiceSpec spec_of(std::string name, std::string_view service, std::string_view task, std::string_view container) {
  Json json = object_of(service);
  json.set("Name", std::move(name));
  json.set("TaskTemplate", object_of(task));
  Json& inner = json.edit("TaskTemplate").edit("ContainerSpec") = object_of(container);
  if (inner["Image"].is_null()) inner.set("Image", "app");
  return must(from_json<ServiceSpec>(json));
}

ServiceSpec with_labels(ServiceSpec spec, const Labels& labels) {
  for (const auto& [key, value] : labels) spec.labels[key] = value;
  return spec;
}

NetworkSpec network_of(std::string name, std::string_view members) {
  Json json = object_of(members);
  json.set("Name", std::move(name));
  return must(from_json<NetworkSpec>(json));
}

std::string replicas(int count) { return fmt::format(R"("Mode":{{"Replicated":{{"Replicas":{}}}}})", count); }

World::World(int nodes, Cluster cluster) {
  context.now = Timestamp{std::chrono::years{50}};
  context.mint_id = [this] { return fmt::format("{:06}{:x>19}", ++minted_, ""); };
  context.generate_join_token = [this](const Authority& authority) {
    return authority.tls.trust_root + context.mint_id();
  };
  context.generate_unlock_key = context.mint_id;
  context.make_authority = [this](const CaConfig& /*settings*/) { return Authority{{context.mint_id()}}; };
  context.load_time_zone = [](std::string_view name) -> Result<TimeZone> {
    if (name == "Europe/Berlin") return berlin;
    return fail(ErrorKind::invalid, "there is no time zone {}", name);
  };
  cluster.id = {"cluster"};
  apply(must(bootstrap_cluster(std::move(cluster), context)));
  while (nodes_ < nodes) add_node();
}

Result<CommandResult> World::attempt(const Command& command) {
  const auto edit = execute(state, command, context);
  if (!edit) return propagate(edit);
  apply(edit->batch);
  settle();
  return edit->receipt;
}

std::string World::run(const Command& command) { return must(attempt(command)).id; }

std::string World::refusal(const Command& command) {
  const auto outcome = attempt(command);
  return outcome ? "" : outcome.error().message;
}

void World::update(const std::string& name, const std::function<void(ServiceSpec&)>& edit) {
  UpdateService command{name, service(name).meta.version, service(name).spec};
  edit(command.spec);
  run(command);
}

void World::set_image(const std::string& name, const std::string& image) {
  update(name, [&](ServiceSpec& spec) { spec.task.container.image = image; });
}

void World::add_node() {
  const std::string name = fmt::format("n{}", ++nodes_);
  Node node{.id = {name}};
  node.spec.role = nodes_ == 1 ? NodeRole::manager : NodeRole::worker;
  node.description = {name, {"x86_64", "linux"}, {2'000'000'000, std::int64_t{1} << 30}};
  apply(must(admit_node(state, node, context)));
  set_state(name, NodeState::ready);
}

void World::edit_node(const std::string& id, const std::function<void(Node&)>& edit) {
  Node node = *must(look_up_node(state, id));
  edit(node);
  apply(record_node(state, node, context));
  settle();
}

void World::set_state(const std::string& id, NodeState value) {
  edit_node(id, [&](Node& node) { node.status.state = value; });
}

void World::set_availability(const std::string& id, Availability value) {
  edit_node(id, [&](Node& node) { node.spec.availability = value; });
}

void World::report(const Task& task, TaskState reached) {
  apply(record_statuses(state, task.node, {{task.id, status_of(task, reached)}}, context));
  settle();
}

void World::apply(const Batch& batch) {
  if (batch.empty()) return;
  const Diff diff = state.apply(batch);
  planner.notice(state, diff);
  if (on_change) on_change(diff);
}

void World::plan() {
  StepBudget budget{state};
  int rounds = 0;
  do {
    if (++rounds > 10'000) throw std::runtime_error{"the planner's backlog does not end"};
    while (const auto batch = planner.next(state, context)) {
      if (batch->empty()) throw std::runtime_error{"the planner made an empty batch"};
      apply(*batch);
      if (!budget.spend(planner.last_controller(), state)) throw std::runtime_error{budget.describe_overrun()};
    }
  } while (planner.has_backlog());
}

bool World::play_agents() {
  const Revision before = state.revision();
  for (const auto& [id, node] : Table<Node>{state.all<Node>()}) {
    if (node->status.state != NodeState::ready || silent.contains(to_string(id))) continue;
    std::map<TaskId, TaskStatus> statuses;
    for (const auto& [task_id, task] : state.tasks_on(id)) {
      const std::string& image = state.task_template_of(*task).spec.container.image;
      if (occupies_node(*task))
        statuses[task_id] = status_of(*task, next_state(*task, image, without_images.contains(to_string(id))));
    }
    apply(record_statuses(state, id, statuses, context));
  }
  return state.revision() != before;
}

void World::settle() {
  plan();
  for (int rounds = 0; play_agents(); ++rounds) {
    if (rounds > 1000) throw std::runtime_error{"the agents do not come to rest"};
    plan();
  }
}

void World::wait(Duration duration) {
  const Timestamp end = context.now + duration;
  for (auto due = planner.next_due(); due && *due <= end; due = planner.next_due()) {
    if (*due <= context.now) throw std::runtime_error{"the planner is due at a time that it has dealt with"};
    context.now = *due;
    settle();
  }
  context.now = end;
}

void World::restart_manager() {
  Batch stored;
  for_each_kind([&]<class T>() {
    for (const auto& [id, object] : state.all<T>()) stored.put(must(decode<T>(encode(*object))));
  });
  const Revision revision = std::exchange(state, {}).revision();
  state.apply(stored, revision);
  planner = {};
  planner.review_all(state);
  plan();
}

void World::forget_reasons() {
  Batch batch;
  for (const auto& [id, stored] : state.all<Task>()) {
    Task task = *stored;
    task.status.error = shown_error(state, task);
    task.reason = TaskReason::none;
    task.reason_since = {};
    batch.put(std::move(task));
  }
  for (const auto& [id, stored] : state.all<Service>()) {
    Service without_texts = *stored;
    without_texts.wait_texts = {};
    batch.put(std::move(without_texts));
  }
  apply(batch);
}

const Service& World::service(const std::string& name) const { return *must(look_up_service(state, name)); }

std::string World::update_state(const std::string& name) const {
  const auto& status = service(name).update_status;
  return status ? std::string{to_string(status->state)} : "";
}

Tasks World::tasks(const std::string& name) const {
  std::multimap<std::pair<std::uint64_t, Revision>, const Task*> ordered;
  for (const auto& [id, task] : state.all<Task>()) {
    if (state.task_template_of(*task).service_name == name)
      ordered.emplace(std::pair{task->slot, task->created_revision}, task.get());
  }
  Tasks found;
  for (const auto& [place, task] : ordered) found.emplace_back(*task).status.error = shown_error(state, *task);
  return found;
}

Tasks World::live(const std::string& name) const {
  Tasks found = tasks(name);
  std::erase_if(found, [](const Task& task) { return !is_live(task); });
  return found;
}

Tasks World::running(const std::string& name) const {
  Tasks found = live(name);
  std::erase_if(found, [](const Task& task) { return task.status.state != TaskState::running; });
  return found;
}

Strings World::images(const std::string& name) const {
  Strings found;
  for (const Task& task : running(name)) found.push_back(state.task_template_of(task).spec.container.image);
  return found;
}

std::map<std::string, int> World::spread(const std::string& name) const {
  std::map<std::string, int> counts;
  for (const Task& task : running(name)) ++counts[to_string(task.node)];
  return counts;
}

}  // namespace shoal::plan
