#include "api/handlers/volume_move.hpp"

#include "api/handlers/node_volumes.hpp"
#include "api/node_client.hpp"
#include "base/utf8.hpp"
#include "engine/volume_transfer.hpp"
#include "io/async/job.hpp"
#include "io/http/whole_response.hpp"
#include "model/state/lookup.hpp"
#include "model/volumes/move_plan.hpp"

namespace shoal::api {
namespace {

constexpr Duration move_renewal_interval = volume_move_lease / 4;
constexpr Duration move_progress_interval = 500ms;
constexpr Duration moved_slots_health_timeout = 2min;

// Examines the volume on the old node, and has the new one check that it can take it and the `reserved` bytes of
// others.
Async<Result<engine::VolumeSource>> prepare_copy(ServerContext& context, VolumeMove move, std::string volume,
                                                 std::uint64_t reserved) {
  auto examining = call_node(context, move.from, "GET", node_volume_path(volume), {});
  const auto examined = co_await examining;
  auto source = examined ? from_json<engine::VolumeSource>(*examined) : propagate(examined);
  if (!source) co_return source;
  auto preparing = call_node(context, move.to, "POST",
                             node_volume_path(volume, fmt::format("/prepare?size={}", source->size + reserved)), {});
  const auto prepared = co_await preparing;
  if (!prepared) co_return propagate(prepared);
  co_return source;
}

Async<Result<>> remove_unused_copy(ServerContext& context, NodeId node, std::string volume) {
  const auto caught_up = co_await context.cluster.catch_up();
  const auto snapshot = caught_up ? context.cluster.snapshot() : propagate(caught_up);
  if (!snapshot) co_return propagate(snapshot);
  if (const Node* known = (*snapshot)->find(node)) {
    if (auto unused = check_copy_is_unused(**snapshot, volume, *known); !unused) co_return unused;
  }
  auto removing = call_node(context, std::move(node), "DELETE", node_volume_path(volume), {});
  const auto removed = co_await removing;
  if (!removed) co_return propagate(removed);
  co_return {};
}

Async<Result<Json>> read_json_reply(io::HttpConnection& connection, Result<io::Response> head) {
  const auto reply = co_await io::read_whole_response(connection, std::move(head), max_small_message_size);
  if (!reply) co_return propagate(reply);
  co_return reply->status == 200 ? Json::parse(reply->body) : Failure{engine::to_error(*reply)};
}

Async<> fetch_digest(ServerContext& context, NodeId node, std::string volume, Result<Json>& digest) {
  auto call = call_node(context, std::move(node), "GET", node_volume_path(volume, "/digest"), {});
  digest = co_await call;
}

class VolumeMover {
 public:
  VolumeMover(RequestContext& call, VolumeMove move)
      : call_(call),
        context_(call.context),
        exchange_(call.exchange),
        move_(std::move(move)),
        from_(context_.snapshot()->find(move_.from)->description.hostname),
        to_(context_.snapshot()->find(move_.to)->description.hostname) {
    for (const VolumeAffinityId& slot : move_.slots) slots_ += (slots_.empty() ? "" : ", ") + to_string(slot);
  }

  Async<> run() {
    auto copying =
        io::race(io::race(copy_all(), keep_renewing()), io::race(until_either_node_is_lost(), until_client_leaves()));
    Result<> outcome = co_await copying;
    // If the leader's answer is lost, its state still shows how the move ends.
    const auto advanced = co_await advance(outcome ? MoveStep::start : MoveStep::cancel);
    if (outcome) {
      co_await say(fmt::format("Placing {} on {}", slots_, to_));
      auto ending = io::race(until_move_has_ended(), until_client_leaves());
      const auto ended = co_await ending;
      if (!ended) {
        co_await record_end("left while the slots were being placed on " + to_);
        co_return;
      }
    }
    if (outcome && !has_arrived()) outcome = advanced ? explain_return() : advanced;
    std::string place = outcome ? "now on " + to_ : "failed, still on " + from_;
    co_await record_end(std::move(place));
    auto finishing = outcome ? report_success() : report_failure(outcome.error());
    co_await finishing;
    co_await exchange_.end();
  }

 private:
  Async<> send(const MoveProgress& progress) { return write_line(to_valid_utf8(encode(progress)) + "\n"); }
  Async<> say(std::string message) { return send({.message = std::move(message)}); }
  Async<> write_line(std::string line) { co_await exchange_.write_part_in_time(std::move(line)); }

  Async<Result<>> record_end(std::string detail) { return call_.record(join(move_.volumes, ","), std::move(detail)); }

  Async<Result<>> advance(MoveStep step) {
    const Submission submission{AdvanceVolumeMove{move_.id, step}, call_.actor};
    const auto result = co_await context_.cluster.submit(submission);
    if (!result) co_return propagate(result);
    co_return {};
  }

  // An election is no reason to give up, as long as the next leader still has the move.
  Async<Result<>> keep_renewing() {
    while (true) {
      co_await io::sleep_for(move_renewal_interval);
      auto renewed = co_await advance(MoveStep::renew);
      if (!renewed && renewed.error().kind != ErrorKind::unavailable) co_return renewed;
    }
  }

  Async<Result<>> until_client_leaves() {
    co_await exchange_.until_client_leaves();
    co_return fail(ErrorKind::unavailable, "the client has left");
  }

  Async<Result<>> until_lost(NodeId node) {
    const auto lost = co_await until_node_is_lost(context_, node);
    co_return on_node(context_, node, lost.error());
  }
  Async<Result<>> until_either_node_is_lost() { return io::race(until_lost(move_.from), until_lost(move_.to)); }

  bool is_mounted() const {
    return context_.snapshot() == nullptr || !tasks_mounting(*context_.snapshot(), move_.from, move_.volumes).empty();
  }

  Async<Result<>> copy_all() {
    co_await say(fmt::format("Moving the data of {}. After Ctrl-C or a failure, it stays on {}.", slots_, from_));
    if (is_mounted()) co_await say("Stopping the tasks that mount it");
    while (is_mounted()) co_await context_.cluster_changed.wait();
    for (const std::string& volume : move_.volumes) {
      auto copied = co_await copy_volume(volume);
      if (!copied) co_return copied;
    }
    co_return {};
  }

  Async<Result<>> copy_volume(std::string volume) {
    const auto source = co_await prepare_copy(context_, move_, volume, 0);
    if (!source) co_return propagate(source);
    co_await say(fmt::format("Copying volume {} from {} to {}", volume, from_, to_));
    const auto temporary = co_await relay(volume, source->size);
    if (!temporary) co_return propagate(temporary);
    created_.push_back(*temporary);

    co_await say("Verifying volume " + volume);
    Result<Json> original;
    Result<Json> copy;
    co_await io::when_all(fetch_digest(context_, move_.from, volume, original),
                          fetch_digest(context_, move_.to, *temporary, copy));
    if (!original || !copy) co_return propagate(original ? copy : original);
    if (original->string().empty() || original->string() != copy->string()) {
      co_return fail(ErrorKind::conflict,
                     "the copy of volume {} differs from the original; check that nothing on {} writes to it, and that "
                     "the file system of {} keeps extended attributes",
                     volume, from_, to_);
    }
    auto installing =
        call_node(context_, move_.to, "POST", node_volume_path(volume, "/install?from=" + io::escape(*temporary)),
                  to_json(source->labels));
    const auto installed = co_await installing;
    if (!installed) co_return propagate(installed);
    created_.back() = volume;
    co_return {};
  }

  // Returns the name of the volume that has the copy.
  Async<Result<std::string>> relay(std::string volume, std::uint64_t size) {
    auto from = co_await connect_node(context_, move_.from);
    if (!from) co_return propagate(from);
    auto to = co_await connect_node(context_, move_.to);
    if (!to) co_return propagate(to);
    io::HttpConnection source{std::move(*from)};
    io::HttpConnection destination{std::move(*to)};
    io::Request request{.method = "GET", .target = node_volume_path(volume, "/archive")};
    request.headers.set("Host", "localhost");
    auto head = co_await source.call(request);
    if (!head || head->status != 200) {
      const auto refusal = co_await read_json_reply(source, std::move(head));
      co_return on_node(context_, move_.from, refusal.error());
    }
    request.method = "PUT";
    io::set_chunked(request.headers);
    const auto begun = co_await destination.begin(request);
    if (!begun) co_return on_node(context_, move_.to, begun.error());
    // The new node answers early if it cannot go on, as when its disk is full.
    auto relaying = io::race(upload(source, destination, size), read_arrival(destination));
    auto temporary = co_await relaying;
    co_return temporary;
  }

  // Finishes only if the old node fails.
  Async<Result<std::string>> upload(io::HttpConnection& source, io::HttpConnection& destination, std::uint64_t size) {
    MoveProgress progress{.total = size};
    Instant report_at = io::now() + move_progress_interval;
    while (true) {
      auto part = co_await source.read_part();
      if (!part)
        co_return fail(ErrorKind::unavailable, "node {} broke off sending the volume; see its daemon's log", from_);
      const bool is_last = part->empty();
      progress.copied += part->size();
      progress.total = is_last ? progress.copied : std::max(progress.total, progress.copied);
      if (is_last || io::now() >= report_at) {
        report_at = io::now() + move_progress_interval;
        co_await send(progress);
      }
      auto writing = is_last ? destination.end() : destination.write_part(std::move(*part));
      const auto written = co_await writing;
      if (is_last || !written) co_await io::sleep_until(Instant::max());
    }
  }

  Async<Result<std::string>> read_arrival(io::HttpConnection& destination) {
    auto head = co_await destination.read_response("PUT");
    const auto name = co_await read_json_reply(destination, std::move(head));
    if (!name) co_return on_node(context_, move_.to, name.error());
    co_return name->string();
  }

  Async<Result<>> until_move_has_ended() {
    while (context_.snapshot() == nullptr || context_.snapshot()->find(move_.id) != nullptr)
      co_await context_.cluster_changed.wait();
    co_return {};
  }

  bool has_arrived() const {
    return std::ranges::any_of(move_.slots, [this](const VolumeAffinityId& slot) {
      const VolumeAffinity* affinity = context_.snapshot()->find(slot);
      return affinity != nullptr && affinity->node == move_.to;
    });
  }

  Failure explain_return() const {
    const Snapshot& snapshot = *context_.snapshot();
    for (const auto& [id, task] : snapshot.tasks_on(move_.to)) {
      const VolumeAffinityId slot = affinity_id(snapshot.task_template_of(*task).service_name, task->slot);
      if (move_.slots.contains(slot) && task->created_revision >= move_.began && !task->status.error.empty())
        return fail(ErrorKind::conflict, "{} could not start on {}: {}", slot, to_, task->status.error);
    }
    return fail(ErrorKind::conflict, "node {} could not take {}; see `docker service ps`", to_, slots_);
  }

  bool are_slots_serving() const {
    const Snapshot* snapshot = context_.snapshot();
    if (snapshot == nullptr) return false;
    for (const VolumeAffinityId& slot : move_.slots) {
      for (const Service* service : snapshot->named<Service>(cut(slot.text.view(), '.').before)) {
        for (const auto& [id, task] : snapshot->tasks_of(service->id)) {
          if (is_wanted(task->desired) && !is_serving(*task) && affinity_id(service->spec.name, task->slot) == slot)
            return false;
        }
      }
    }
    return true;
  }

  Async<> report_success() {
    const Instant deadline = io::now() + moved_slots_health_timeout;
    while (!are_slots_serving() && io::now() < deadline) co_await context_.cluster_changed.wait_until(deadline);
    const std::string old_copy = fmt::format(
        "The old copy stays on {0} until you run `shoal volume rm {1} --node {0}`.", from_, join(move_.volumes, " "));
    MoveProgress last{.message = fmt::format("The data of {} is now on {}. {}", slots_, to_, old_copy),
                      .is_done = are_slots_serving()};
    if (!last.is_done)
      last.error = fmt::format("{} started on the new copy, and is not healthy yet; see `docker service ps`", slots_);
    co_await send(last);
  }

  Async<> report_failure(Error error) {
    for (const std::string& volume : created_) {
      const auto removed = co_await remove_unused_copy(context_, move_.to, volume);
      if (!removed)
        co_await say(fmt::format("An unused copy may remain. `shoal volume rm {} --node {}` removes it.", volume, to_));
    }
    const MoveProgress last{.message = fmt::format("The data of {} stays on {}.", slots_, from_),
                            .error = std::move(error.message)};
    co_await send(last);
  }

  RequestContext& call_;
  ServerContext& context_;
  io::Exchange& exchange_;
  const VolumeMove move_;
  const std::string from_;  // Host names.
  const std::string to_;
  std::string slots_;
  std::vector<std::string> created_;  // The volumes that the move has made on the new node.
};

}  // namespace

HandlerResult move_volume(RequestContext& call) {
  const auto request = co_await call.read_decoded<BeginVolumeMove>();
  if (!request) co_return propagate(request);
  auto snapshot = call.context.cluster.snapshot();
  const auto planned = snapshot ? plan_volume_move(**snapshot, *request) : propagate(snapshot);
  if (!planned) co_return propagate(planned);
  // Whatever the nodes would refuse is found before any task is stopped.
  std::uint64_t reserved = 0;
  for (const std::string& volume : planned->volumes) {
    const auto source = co_await prepare_copy(call.context, *planned, volume, reserved);
    if (!source) co_return propagate(source);
    reserved += source->size;
  }
  const Submission submission{*request, call.actor};
  const auto begun = co_await call.context.cluster.submit(submission);
  if (!begun) co_return propagate(begun);
  snapshot = call.context.cluster.snapshot();
  const VolumeMove* move = snapshot ? (*snapshot)->find(VolumeMoveId{begun->id}) : nullptr;
  if (move == nullptr || (*snapshot)->find(move->from) == nullptr || (*snapshot)->find(move->to) == nullptr)
    co_return fail(ErrorKind::unavailable,
                   "this manager lost track of the move, so the slots go on where they were; try again");
  VolumeMover mover{call, *move};
  auto beginning = call.exchange.begin(io::json_response(200, ""));
  co_await beginning;
  co_await mover.run();
  co_return {};
}

HandlerResult remove_volume_copy(RequestContext& call) {
  const auto snapshot = call.context.cluster.snapshot();
  const auto node = snapshot ? look_up_node(**snapshot, call.request.parameter("node")) : propagate(snapshot);
  if (!node) co_return propagate(node);
  const NodeId id = (*node)->id;
  std::string place = "node " + (*node)->description.hostname;
  auto done = co_await remove_unused_copy(call.context, id, call.request.reference);
  if (!done) place += ", failed";
  co_await call.record("", std::move(place));
  if (done) co_await call.reply_empty();
  co_return done;
}

}  // namespace shoal::api
