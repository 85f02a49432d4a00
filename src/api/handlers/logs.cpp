#include "api/handlers/logs.hpp"

#include <set>

#include "api/compat/task_selection.hpp"
#include "api/render/log_format.hpp"
#include "api/render/log_merger.hpp"
#include "io/async/job.hpp"
#include "model/access/visibility.hpp"
#include "model/state/lookup.hpp"

namespace shoal::api {
namespace {

constexpr ApiVersion multiplexed_type_since{42};
constexpr std::size_t max_concurrent_openings = 32;
// The logs of more tasks than this are read as others end, and so are not in order with those.
constexpr std::size_t max_concurrent_dumps = 512;
// How long the other tasks' lines wait for a followed log that may have an earlier one: at first, and after each line.
constexpr Duration first_message_wait = 1s;
constexpr Duration next_message_wait = 250ms;
// Applies only without `follow`. A followed log may be silent for as long as its node is up.
constexpr Duration log_read_timeout = 10s;

// A service's tasks, or one of them.
struct LogTarget {
  ServiceId service;
  std::optional<TaskId> task;
  bool framed = true;
  bool shows_attributes = true;  // They can be the values of environment variables.
};

bool has_log(const Task& task) {
  return task.status.state >= TaskState::starting && task.status.container &&
         !task.status.container->container_id.empty();
}

// Whether the fault lies with the node, rather than with one task's log.
bool is_unreachable(const Result<>& copied) {
  return failed_with(copied, ErrorKind::unavailable) || failed_with(copied, ErrorKind::timed_out);
}

class LogStreamer {
 public:
  LogStreamer(RequestContext& call, LogTarget target, LogOptions options)
      : context_(call.context), exchange_(call.exchange), target_(std::move(target)), options_(options) {}

  Async<> run() {
    const io::Job finding{find_logs()};
    const auto written = co_await write_merged();
    if (!written) co_return;
    if (!problems_.empty()) {
      const std::string text = "incomplete log stream: " + join(problems_, "; ");
      co_await exchange_.write_part(encode_log_failure(text, target_.framed));
    }
    co_await exchange_.end();
  }

 private:
  // One task's log, and how far it has been read.
  struct TaskLog {
    Ptr<Task> task;
    bool framed;
    LogOptions options;
    LogMerger::Source queue = 0;
  };

  // Starts a reader for each task that has a log but no reader yet. Returns whether more such tasks can appear.
  bool start_readers(const LogOptions& options) {
    const Snapshot* snapshot = context_.snapshot();
    if (snapshot == nullptr) return false;
    std::erase_if(started_, [snapshot](const TaskId& id) { return snapshot->find(id) == nullptr; });
    for (const auto& [id, task] : snapshot->tasks_of(target_.service)) {
      if (target_.task.value_or(id) != id || !has_log(*task) || !started_.insert(id).second) continue;
      ++active_readers_;
      readers_.spawn(read_source({task, !snapshot->task_template_of(*task).spec.container.tty, options}));
    }
    if (target_.task) return started_.empty() && !has_ended(*target_.task);
    return find_undeleted(*snapshot, target_.service) != nullptr;
  }

  Async<> find_logs() {
    LogOptions options = options_;
    while (start_readers(options) && options_.follow) {
      options.tail.reset();  // Every line of a task that starts from now on is new.
      co_await context_.cluster_changed.wait();
    }
    has_all_logs_ = true;
    arrived_.wake();
  }

  Async<Result<>> write_merged() {
    while (!has_all_logs_ || active_readers_ > 0 || !merger_.is_finished()) {
      std::string bytes = merger_.take(io::now());
      if (bytes.empty()) {
        co_await arrived_.wait_until(merger_.next_due());
        continue;
      }
      taken_.notify_all();
      auto written = co_await exchange_.write_part(std::move(bytes));
      if (!written) co_return written;
    }
    co_return {};
  }

  void wait_for(const TaskLog& source, std::optional<Duration> limit) {
    merger_.wait_for(source.queue, limit && options_.follow ? io::now() + *limit : Instant::max());
    arrived_.wake();
  }

  Async<> read_source(TaskLog source) {
    io::Semaphore::Permit permit;
    if (!options_.follow) permit = co_await dump_permits_.acquire();
    source.queue = merger_.open();
    wait_for(source, first_message_wait);
    if (options_.follow) co_await follow(source);
    if (!options_.follow) co_await dump(source);
    merger_.close(source.queue);
    --active_readers_;
    arrived_.wake();
  }

  Async<> dump(TaskLog& source) {
    const NodeId& node = source.task->node;
    const auto copied = co_await copy_while_node_is_up(source);
    if (copied || failed_with(copied, ErrorKind::not_found)) co_return;
    // Report an unreachable node once and skip its other tasks: waiting for each to time out would take minutes.
    if (is_unreachable(copied) && !silent_nodes_.insert(node).second) co_return;
    problems_.insert(describe_problem(node, copied.error()));
  }

  // Reopens the log after its last message whenever it ends or fails, until it has been read to the end after the task
  // has stopped.
  Async<> follow(TaskLog& source) {
    io::Backoff backoff{250ms, 4s};
    bool reported = false;
    while (true) {
      const bool had_ended = has_ended(source.task->id);
      const auto since = source.options.since;
      const auto copied = co_await copy_while_node_is_up(source);
      wait_for(source, 0s);
      if (failed_with(copied, ErrorKind::not_found)) co_return;
      if (source.options.since != since) reported = false;
      if (!copied && !std::exchange(reported, true)) report(source, copied.error());
      if ((had_ended && !is_unreachable(copied)) || failed_with(copied, ErrorKind::unsupported)) co_return;
      if (find(source.task->id) == nullptr) co_return;
      co_await io::sleep_for(backoff.next());
    }
  }

  // Reports a problem as a line of the task's log, because an error frame would make the client stop following the
  // other tasks.
  void report(const TaskLog& source, const Error& error) {
    const LogMessage notice{.stream = LogStream::standard_error,
                            .time = io::wall_time(),
                            .line = fmt::format("shoal: {}\n", describe_problem(source.task->node, error))};
    merger_.add(source.queue, notice.time, encode_log_message(notice, *source.task, options_, target_.framed));
    arrived_.wake();
  }

  Async<Result<>> copy_while_node_is_up(TaskLog& source) {
    if (auto up = check_node(source.task->node); !up) co_return up;
    auto copied = co_await io::race(copy(source), until_node_is_lost(source.task->node));
    co_return copied;
  }

  Async<Result<>> copy(TaskLog& source) {
    const auto stream = co_await open(source);
    if (!stream) co_return propagate(stream);
    LogDecoder decoder{source.framed};
    if (source.options.since == options_.since) wait_for(source, first_message_wait);
    while (true) {
      const auto bytes = co_await read_some(**stream);
      if (!bytes) co_return propagate(bytes);
      auto messages = decoder.feed(*bytes);
      if (!messages) co_return propagate(messages);
      const auto queued = queue_messages(source, std::move(*messages));
      if (!queued || bytes->empty()) co_return queued;
      wait_for(source, std::nullopt);
      while (merger_.is_full(source.queue)) co_await taken_.wait();
      wait_for(source, next_message_wait);
    }
  }

  Async<Result<io::StreamPtr>> open(const TaskLog& source) {
    const auto permit = co_await opening_permits_.acquire();
    if (silent_nodes_.contains(source.task->node)) co_return fail(ErrorKind::unavailable, "it does not answer");
    auto stream = co_await context_.cluster.open_logs(source.task->id, engine_log_query(source.options));
    co_return stream;
  }

  Async<Result<std::string>> read_some(io::Stream& stream) const {
    return options_.follow ? stream.read() : io::with_timeout(log_read_timeout, "its answer", stream.read());
  }

  Result<> queue_messages(TaskLog& source, std::vector<LogMessage> messages) {
    for (LogMessage& message : messages) {
      if (message.stream == LogStream::failure) return fail(ErrorKind::invalid, "{}", trim(message.line));
      if (!target_.shows_attributes) message.attributes.clear();
      merger_.add(source.queue, message.time, encode_log_message(message, *source.task, options_, target_.framed));
      if (message.time == Timestamp::max()) continue;
      source.options.since = std::max(source.options.since.value_or(Timestamp{}), message.time + 1ns);
      source.options.tail.reset();
    }
    return {};
  }

  Async<Result<>> until_node_is_lost(NodeId node) {
    while (check_node(node)) co_await context_.cluster_changed.wait();
    co_return check_node(node);
  }

  // The logs of a node that has been removed are gone for good, like those of a container that has.
  Result<> check_node(const NodeId& id) const {
    const Node* node = find(id);
    if (node == nullptr) return fail(ErrorKind::not_found, "it has left the cluster");
    if (node->status.state == NodeState::down) return fail(ErrorKind::unavailable, "it is down");
    return {};
  }

  std::string describe_problem(const NodeId& id, const Error& error) const {
    const Node* node = find(id);
    return fmt::format("logs from node {} are not available: {}",
                       node != nullptr ? node->description.hostname : to_string(id), error.message);
  }

  bool has_ended(const TaskId& id) const {
    const Task* task = find(id);
    return task == nullptr || is_terminal(task->status.state);
  }

  template <class T>
  const T* find(const Id<T>& id) const {
    const Snapshot* snapshot = context_.snapshot();
    return snapshot != nullptr ? snapshot->find(id) : nullptr;
  }

  ServerContext& context_;
  io::Exchange& exchange_;
  LogTarget target_;
  LogOptions options_;
  std::set<TaskId> started_;
  std::set<NodeId> silent_nodes_;
  std::set<std::string> problems_;
  std::size_t active_readers_ = 0;
  bool has_all_logs_ = false;  // No further task will get a reader.
  LogMerger merger_;
  io::WakeSignal arrived_;
  io::Condition taken_;
  io::Semaphore opening_permits_{max_concurrent_openings};
  io::Semaphore dump_permits_{max_concurrent_dumps};
  io::JobGroup readers_;
};

Result<LogTarget> find_service(const Snapshot& snapshot, const Request& request) {
  const auto service = look_up_service(snapshot, request.reference);
  if (!service) return propagate(service);
  if (!may_see(request.rights, **service)) return outside_grant(request.rights, "service", (*service)->spec.name);
  return LogTarget{.service = (*service)->id, .framed = !(*service)->spec.task.container.tty};
}

Result<LogTarget> find_task(const Snapshot& snapshot, const Request& request) {
  const auto task = look_up_shown_task(snapshot, request.reference);
  if (!task) return propagate(task);
  if (!may_see(request.rights, **task, snapshot)) return outside_grant(request.rights, "task", request.reference);
  return LogTarget{(*task)->service, (*task)->id, !snapshot.task_template_of(**task).spec.container.tty};
}

HandlerResult stream_logs(RequestContext& call, Result<LogTarget> (*find_target)(const Snapshot&, const Request&)) {
  const auto options = LogOptions::read(call.request);
  if (!options) co_return propagate(options);
  const auto snapshot = call.context.cluster.snapshot();
  if (!snapshot) co_return propagate(snapshot);
  auto target = find_target(**snapshot, call.request);
  if (!target) co_return propagate(target);
  target->shows_attributes = may_see_values(call.request.rights);

  const bool multiplexed = target->framed && call.request.version >= multiplexed_type_since;
  io::Response head;
  head.headers.set("Content-Type",
                   fmt::format("application/vnd.docker.{}-stream", multiplexed ? "multiplexed" : "raw"));
  const auto begun = co_await call.exchange.begin(std::move(head));
  LogStreamer streamer{call, *target, *options};
  if (begun) co_await io::race(streamer.run(), call.exchange.until_client_leaves());
  co_return {};
}

}  // namespace

HandlerResult stream_service_logs(RequestContext& call) { return stream_logs(call, find_service); }

HandlerResult stream_task_logs(RequestContext& call) { return stream_logs(call, find_task); }

}  // namespace shoal::api
