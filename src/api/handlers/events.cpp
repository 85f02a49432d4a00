#include "api/handlers/events.hpp"

#include "api/compat/network_name_rewrite.hpp"
#include "api/handlers/networks.hpp"
#include "base/utf8.hpp"
#include "io/async/job.hpp"
#include "io/http/json_lines.hpp"
#include "model/access/visibility.hpp"

namespace shoal::api {
namespace {

constexpr ApiVersion content_negotiation_since{52};
constexpr std::string_view json_sequence = "application/json-seq";
// The engine does not mark the end of its replay. It sends all of it at once, well within this time.
constexpr Duration replay_time = 250ms;

struct EventSelection {
  Filters filters;
  std::optional<Timestamp> since;
  std::optional<Timestamp> until;
  Rights rights;

  bool replays() const { return since || until; }
  bool allows(const Event& event) const {
    return (!since || event.time >= *since) && (!until || event.time <= *until) && passes(filters, event) &&
           (!event.stack || covers_stack(rights, *event.stack));
  }
  // The engine's events quote the commands of execs and health checks, and are not only about tasks.
  bool needs_engine() const {
    const auto is_engine_type = [](const std::string& type) {
      return type != "service" && type != "node" && type != "secret" && type != "config";
    };
    return is_admin(rights) && filters.allows("scope", "local") && filters.allows_if("type", is_engine_type);
  }
};

Result<EventSelection> read_selection(const Request& request) {
  auto filters = Filters::parse(request.parameter("filters"));
  if (!filters) return propagate(filters);
  const auto since = parse_time_bound("since", request.parameter("since"));
  if (!since) return propagate(since);
  const auto until = parse_time_bound("until", request.parameter("until"));
  if (!until) return propagate(until);
  if (*since && *until && *until < *since) {
    return fail(ErrorKind::invalid, "`since` time ({}) cannot be after `until` time ({})", request.parameter("since"),
                request.parameter("until"));
  }
  return EventSelection{std::move(*filters), *since, *until, request.rights};
}

Async<Result<engine::Opened>> open_engine_events(RequestContext& call, Filters filters) {
  if (filters.has("network")) {
    add_backing_names(filters, known_networks(call.context));
    call.set_parameter("filters", filters.dump());
  }
  auto request = co_await call.engine_request();
  if (!request) co_return propagate(request);
  request->headers.erase("Accept");  // The engine then sends one event on each line.
  auto opened = co_await io::with_timeout(engine::default_timeout, "asking the Docker Engine for its events",
                                          call.context.engine.open(std::move(*request)));
  if (!opened || opened->head.status == 200) co_return opened;
  const auto body = co_await opened->connection->read_body(max_body_size);
  opened->head.body = body.value_or("");
  co_return Failure{engine::to_error(opened->head)};
}

class EventStream {
 public:
  EventStream(RequestContext& call, EventSelection selection, std::string_view content_type)
      : context_(call.context),
        exchange_(call.exchange),
        selection_(std::move(selection)),
        record_start_(content_type == json_sequence ? "\x1e" : ""),
        next_(selection_.replays() ? context_.events.replay_start() : context_.events.end()) {}

  // `engine` is absent if no engine event could pass the filters.
  Async<> run(std::optional<io::JsonLines> engine) {
    Result<> outcome;
    if (engine) {
      outcome = co_await io::race(stream_engine_events(*engine), stream_cluster_events_after_replay());
    } else {
      outcome = co_await io::race(wait_for_until(), stream_cluster_events());
    }
    if (outcome) outcome = co_await send_cluster_events(Timestamp::max());
    if (outcome) co_await exchange_.end();
  }

 private:
  std::string record(const Json& event) const {
    return fmt::format("{}{}\n", record_start_, to_valid_utf8(event.dump()));
  }

  // Encodes the next of the unsent cluster events up to a time, and marks them as sent. It takes only so many at once
  // that a client which stops reading holds little memory.
  Result<std::string> take_cluster_events(Timestamp up_to) {
    std::string records;
    for (; next_ < context_.events.end() && records.size() < max_small_message_size; ++next_) {
      const Event* event = context_.events.find(next_);
      if (event == nullptr) return fail(ErrorKind::unavailable, "the client fell behind");
      if (event->time > up_to) break;
      if (selection_.allows(*event)) records += record(describe_event(*event));
    }
    return records;
  }

  Async<Result<>> send_cluster_events(Timestamp up_to, std::string then = "") {
    while (true) {
      const auto records = take_cluster_events(up_to);
      if (!records) co_return propagate(records);
      const bool is_last = records->size() < max_small_message_size;
      std::string part = is_last ? *records + then : *records;
      auto written = co_await exchange_.write_part(std::move(part));
      if (!written || is_last) co_return written;
    }
  }

  Async<Result<>> stream_cluster_events() {
    while (true) {
      while (next_ == context_.events.end()) co_await context_.cluster_changed.wait();
      const auto sent = co_await send_cluster_events(Timestamp::max());
      if (!sent) co_return sent;
    }
  }

  Async<Result<>> stream_cluster_events_after_replay() {
    if (selection_.replays()) co_await io::sleep_for(replay_time);
    auto streamed = co_await stream_cluster_events();
    co_return streamed;
  }

  // The engine ends its stream at `until`, and with it ours.
  Async<Result<>> stream_engine_events(io::JsonLines& engine) {
    while (true) {
      auto next = co_await engine.next();
      if (!next) co_return propagate(next);
      if (!*next) co_return {};
      Json& event = **next;
      rewrite_event_network(event);
      const Timestamp time{Duration{event["timeNano"].integer()}};
      const auto sent = co_await send_cluster_events(time, record(event));
      if (!sent) co_return sent;
    }
  }

  // Sleeps in steps, because the wall clock may be changed meanwhile.
  Async<Result<>> wait_for_until() const {
    const Timestamp until = selection_.until.value_or(Timestamp::max());
    while (io::wall_time() < until) {
      const Duration step = std::min<Duration>(until - io::wall_time(), 1min);
      co_await io::sleep_for(step);
    }
    co_return {};
  }

  ServerContext& context_;
  io::Exchange& exchange_;
  EventSelection selection_;
  std::string_view record_start_;
  std::uint64_t next_;
};

}  // namespace

std::string_view event_content_type(ApiVersion version, std::string_view accept) {
  constexpr std::string_view plain = "application/json";
  constexpr std::string_view offers[] = {"application/jsonl", "application/x-ndjson", json_sequence};
  if (version < content_negotiation_since) return plain;
  for (const std::string_view wanted : split(accept, ',')) {
    const auto* offer = std::ranges::find(offers, trim(cut(wanted, ';').before));
    if (offer != std::end(offers)) return *offer;
  }
  return plain;
}

HandlerResult stream_events(RequestContext& call) {
  const auto selection = read_selection(call.request);
  if (!selection) co_return propagate(selection);
  const std::string_view content_type = event_content_type(call.request.version, call.request.headers.get("Accept"));
  EventStream stream{call, *selection, content_type};

  std::optional<io::JsonLines> engine;
  if (selection->needs_engine()) {
    auto opened = co_await open_engine_events(call, selection->filters);
    if (!opened) co_return propagate(opened);
    engine.emplace(std::move(opened->connection));
  }
  io::Response head;
  head.headers.set("Content-Type", content_type);
  const auto begun = co_await call.exchange.begin(std::move(head));
  if (begun) co_await io::race(stream.run(std::move(engine)), call.exchange.until_client_leaves());
  co_return {};
}

}  // namespace shoal::api
