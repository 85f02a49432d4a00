// A node's steps back to Swarm.
#include "migration/engine/container_files.hpp"
#include "migration/engine/engine_config.hpp"
#include "migration/participant/participant.hpp"
#include "model/view/backing_network.hpp"

namespace shoal::migration {
namespace {

constexpr Duration preview_timeout = 4s;

// Under Shoal every address is recorded as chosen, so only the container as it was imported can say which were.
bool had_static_address(const Containers& imported, const Container& container, const NetworkId& network) {
  const auto before = std::ranges::find(imported, container.id, &Container::id);
  return before != imported.end() && std::ranges::any_of(before->links, [&](const swarm::ContainerLink& link) {
           return link.network == network && link.is_static;
         });
}

Result<> put_swarm_back(const Enrolment& enrolment) {
  for (const Container& container : enrolment.plain) {
    if (container.links.empty()) continue;
    if (auto edited = return_to_swarm(enrolment.engine.root, container); !edited) return edited;
  }
  return SwarmDirectory{enrolment.engine.root}.put_back();
}

}  // namespace

Async<Result<>> Participant::release() {
  if (journal_->phase == Phase::enrolled) co_return {};
  EngineProcess process = engine_process();
  auto done = co_await process.set_live_restore(false);
  if (done) done = co_await parts_.membership.leave();
  if (done) done = co_await enter(Phase::enrolled);
  co_return done;
}

Result<> Participant::check_can_undo() const {
  const auto expiry = directory().certificate_expiry();
  if (!expiry) return propagate(expiry, "Swarm's directory is gone, so there is no way back");
  if (*expiry < io::wall_time()) {
    return fail(ErrorKind::conflict, "Swarm's certificate expired at {}, so there is no way back; make a new Swarm",
                format_timestamp(*expiry));
  }
  return check_allows_swarm(journal_->engine.config_file);
}

// An engine that does not answer is no obstacle, since the undo starts it.
Async<Result<Reply>> Participant::preview_undo() {
  if (const auto possible = check_can_undo(); !possible) co_return propagate(possible);
  auto listing = io::with_timeout(preview_timeout, "listing", survey_containers(parts_.engine, parts_.redirect));
  const auto containers = co_await listing;
  Reply reply;
  for (const Container& container : containers.value_or(Containers{})) {
    if (container.is_running && container.is_removed_on_exit)
      reply.warnings.push_back(fmt::format("container {} is removed, because it was run with --rm", container.name));
  }
  co_return reply;
}

Async<Result<>> Participant::note_plain_containers() {
  auto plain = co_await survey_containers(parts_.engine, parts_.redirect);
  if (!plain) co_return propagate(plain);
  std::erase_if(*plain, [](const Container& container) { return !container.task.empty(); });
  for (Container& container : *plain) {
    std::erase_if(container.links, [](const swarm::ContainerLink& link) { return !parse_backing_name(link.name); });
    for (swarm::ContainerLink& link : container.links)
      link.is_static = had_static_address(journal_->kept, container, parse_backing_name(link.name)->id);
  }
  Enrolment edited = *journal_;
  edited.phase = Phase::leaving;
  edited.plain = std::move(*plain);
  auto saved = co_await journal_.save(std::move(edited));
  co_return saved;
}

Async<Result<>> Participant::leave() {
  if (journal_->phase == Phase::restored) co_return {};
  EngineProcess process = engine_process();
  // A commit that was cut short may have left live-restore on in the file, with which Swarm cannot start.
  Result<> done = directory().is_set_aside() ? Result<>{} : restore_config(journal_->engine.config_file);
  if (done) done = co_await process.start();
  if (done) done = co_await process.set_live_restore(false);
  if (done && journal_->phase != Phase::leaving) done = co_await note_plain_containers();
  Containers attached = journal_->plain;
  std::erase_if(attached, [](const Container& container) { return container.links.empty(); });
  auto detaching =
      for_each(std::move(attached), std::bind_front(leave_backing_networks, std::ref(parts_.engine)), true);
  if (done) done = co_await detaching;
  // A member's agent removes its own tasks, and would replace any that went before it had left.
  const std::set<TaskId> none;
  if (done && parts_.membership.status().state == LocalState::inactive) done = co_await remove_tasks_except(none);
  if (done) done = co_await parts_.membership.leave();
  co_return done;
}

Async<Result<>> Participant::restore() {
  EngineProcess process = engine_process();
  Result<> done;
  if (directory().is_set_aside()) {
    done = co_await process.stop();
    const auto put_back = std::bind_front(put_swarm_back, *journal_);
    if (done) done = co_await worker_.run(put_back);
  }
  if (done) done = co_await process.start();
  if (done) done = co_await enter(Phase::restored);
  co_return done;
}

Async<Result<>> Participant::unlock(std::string key) {
  const auto info = co_await parts_.engine.call("GET", "/info");
  if (!info) co_return propagate(info);
  if ((*info)["Swarm"]["LocalNodeState"].string() != "locked") co_return {};
  if (key.empty()) co_return check_is_in_swarm(*info);
  const Json body = Json::Object{{"UnlockKey", key}};
  const auto unlocked = co_await parts_.engine.call("POST", "/swarm/unlock", body);
  if (!unlocked) co_return propagate(unlocked);
  co_return {};
}

Async<Result<>> Participant::start_plain_containers() {
  if (journal_->phase != Phase::restored) co_return {};
  auto starting = for_each(journal_->plain, std::bind_front(rejoin_swarm_networks, std::ref(parts_.engine)), false);
  auto done = co_await starting;
  if (done) done = co_await enter(Phase::enrolled);
  co_return done;
}

}  // namespace shoal::migration
