#include "app/selftest/selftest.hpp"

#include "agent/engine/engine_watch.hpp"
#include "app/cli/daemon_client.hpp"
#include "app/node/daemon_dirs.hpp"
#include "app/selftest/checks.hpp"
#include "base/excerpt.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "engine/describe.hpp"
#include "io/http/url.hpp"
#include "io/os/file.hpp"
#include "network/relay/nat_network.hpp"

namespace shoal::app {
namespace {

constexpr std::string_view untried_items =
    "Not tried, because one command cannot:\n"
    "  - reaching a published port from another machine, and a swarm with other nodes\n"
    "  - a reboot, and the service's restart after a crash\n"
    "  - a credential spec, and a client inside a task that uses the pipe\n";

// A second daemon would take another's containers for strays, and remove them. Returns the engine's version.
Async<Result<std::string>> check_engine_is_free(engine::Client& engine, std::string image, std::string own_dir) {
  const auto description = co_await engine::describe_node(engine);
  if (!description) co_return propagate(description);
  if (description->node.platform.os != "windows")
    co_return fail(ErrorKind::unsupported, "the engine runs Linux containers; switch it to Windows containers");
  const auto tasks = co_await agent::list_task_containers(engine);
  if (!tasks) co_return propagate(tasks);
  auto inspect_network = engine.call("GET", fmt::format("/networks/{}", network::nat_network_name));
  const auto nat_network = co_await inspect_network;
  const bool is_in_use = !tasks->empty() || nat_network;
  if (is_in_use && io::exists(own_dir + "/node.json")) {
    co_return fail(
        ErrorKind::conflict,
        "another self-test is running; wait for it or, if it was killed, run `shoal reset --force --data-dir {}`",
        own_dir);
  }
  if (is_in_use) {
    co_return fail(ErrorKind::conflict,
                   "this node is in a swarm, or has what one left behind; use another machine, or run `docker swarm "
                   "leave` or `shoal reset` first");
  }
  auto inspect_image = engine.call("GET", fmt::format("/images/{}/json", io::escape(image)));
  const auto found = co_await inspect_image;
  if (!found) co_return fail(found.error().kind, "{}; run `docker pull {}` first", found.error().message, image);
  co_return description->node.engine.version;
}

Async<Result<>> check_daemon_answers(const TestSubject* subject) {
  const auto info = co_await subject->swarm.get("/info");
  co_return info ? Result<>{} : fail(ErrorKind::unavailable, "{}", info.error().message);
}

// Runs checks, and prints a line for each.
class SelftestReport {
 public:
  SelftestReport(const TestSubject& subject, bool is_wine) : subject_(subject), is_wine_(is_wine) {}

  Async<Result<>> run_all_but_last() {
    for (const Check& check : selftest_checks().first(selftest_checks().size() - 1)) {
      const bool has_failed = co_await run(check);
      if (has_failed && check.need == Need::essential) break;
      co_await subject_.swarm.remove_objects();
    }
    co_return {};
  }

  Async<Result<>> run_last() {
    co_await run(selftest_checks().back());
    co_return {};
  }

  std::size_t failures() const { return failures_; }

 private:
  Async<bool> run(const Check& check) {
    Result<> outcome = fail(ErrorKind::unsupported, "Wine has no {}", check.wine_lacks);
    const bool runs = !is_wine_ || check.wine_lacks.empty();
    if (runs) outcome = co_await check.run(subject_);
    const bool is_excused = check.need == Need::optional && failed_with(outcome, ErrorKind::unsupported);
    const bool has_failed = runs && !outcome && !is_excused;
    const std::string_view verdict = has_failed ? "FAILED" : "not shown";
    fmt::print("{:<10} {}\n", outcome ? "passed" : verdict, check.title);
    if (!outcome) fmt::print("{:<10}   {}\n", "", without_control_characters(outcome.error().message));
    std::ignore = std::fflush(stdout);
    failures_ += has_failed ? 1 : 0;
    co_return has_failed;
  }

  const TestSubject& subject_;
  const bool is_wine_;
  std::size_t failures_ = 0;
};

// The daemon ends only if it cannot start, or at Ctrl-C.
Async<Result<>> with_own_daemon(const TestSubject& subject, Async<Result<>> work) {
  struct Steps {
    static Async<Result<>> serve(DaemonOptions options) {
      const auto served = co_await run_daemon(std::move(options));
      co_return served ? fail(ErrorKind::conflict, "the test was interrupted") : served;
    }
    static Async<Result<>> once_serving(const TestSubject* subject, Async<Result<>> work) {
      auto waiting = eventually(std::bind_front(check_daemon_answers, subject));
      auto done = co_await waiting;
      if (done) done = co_await work;
      co_return done;
    }
  };
  return io::race(Steps::serve(subject.daemon), Steps::once_serving(&subject, std::move(work)));
}

}  // namespace

Async<Result<>> run_selftest(SelftestOptions options, DaemonOptions daemon) {
  const auto system = describe_windows();
  if (!system) co_return fail(ErrorKind::unsupported, "the self-test is for Windows; here, run `shoal doctor`");
  const auto subnet = relay_subnet_of(daemon);
  if (!subnet) co_return propagate(subnet);
  auto engine = own_engine_client(daemon);
  if (!engine) co_return propagate(engine);
  const std::string image{trim(options.image)};
  const DaemonOptions own{.data_dir = defaults().data_dir + "-selftest",
                          .socket = defaults().socket + "-selftest",
                          .engine = daemon.engine,
                          .relay_subnet = daemon.relay_subnet};
  const auto engine_version = co_await check_engine_is_free(*engine, image, own.data_dir);
  if (!engine_version) co_return propagate(engine_version);

  if (const auto removed = io::remove_all(own.data_dir); !removed) co_return removed;
  const TestSubject subject{{local_address(own.socket), image, options.port}, own, *subnet};
  log::set_level(log::Level::error);
  fmt::print("shoal {} on {}, with Docker Engine {} and the image {}\n\n", SHOAL_VERSION, *system, *engine_version,
             image);
  SelftestReport report{subject, system->starts_with("Wine")};
  auto testing = with_own_daemon(subject, report.run_all_but_last());
  const auto tested = co_await testing;
  // A daemon of its own, because Ctrl-C has ended the first.
  auto leaving = with_own_daemon(subject, report.run_last());
  auto done = co_await leaving;
  if (done) done = io::remove_all(own.data_dir);
  if (!tested || !done) co_return tested ? done : tested;
  fmt::print("\n{}", untried_items);
  if (report.failures() == 0) co_return {};
  co_return fail(ErrorKind::conflict, "{} failed; the report holds nothing secret, so please pass it on",
                 counted(report.failures(), "check"));
}

}  // namespace shoal::app
