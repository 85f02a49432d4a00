// Runs real daemons over a fake clock, network, engine, kernel and etcd. See docs/testing.md.
#include <unistd.h>

#include <csignal>
#include <span>

#include "base/text.hpp"
#include "io/os/file.hpp"
#include "simulation/runtime.hpp"
#include "simulation/scenario.hpp"

namespace shoal::simulation {
namespace {

constexpr std::string_view usage =
    "usage: simulation [--first SEED] [--seeds COUNT]\n       simulation --replay SEED\n";

std::string replay_hint;

// A failed check and a failed assertion of the product's both end up here.
void print_replay_hint(int /*signal*/) { std::ignore = ::write(STDERR_FILENO, replay_hint.data(), replay_hint.size()); }

std::size_t run_seed(std::string_view program, std::uint64_t seed) {
  replay_hint = fmt::format("To see it happen: {} --replay {}\n", program, seed);
  // In memory, as tasks' secrets must be. What a failed run leaves there, the next run of its seed clears.
  const std::string scratch = fmt::format("/dev/shm/shoal-simulation-{}-{}", ::getuid(), seed);
  std::ignore = io::remove_all(scratch);
  reset(seed);
  io::run(seed % 3 == 0 ? run_failover_scenario(scratch) : run_single_manager_scenario(scratch));
  std::ignore = io::remove_all(scratch);
  return log_digest();
}

int run(std::span<char*> arguments) {
  std::map<std::string_view, std::uint64_t> options{{"--first", 1}, {"--seeds", 1}, {"--replay", 0}};
  for (std::size_t i = 1; i < arguments.size(); i += 2) {
    const auto value = parse_integer<std::uint64_t>(i + 1 < arguments.size() ? arguments[i + 1] : "");
    if (!options.contains(arguments[i]) || value.value_or(0) == 0) {
      fmt::print(stderr, "{}", usage);
      return 2;
    }
    options[arguments[i]] = *value;
  }
  std::signal(SIGABRT, print_replay_hint);

  if (const std::uint64_t seed = options["--replay"]) {
    log::set_level(log::Level::debug);
    run_seed(arguments[0], seed);
    return 0;
  }
  const std::uint64_t first = options["--first"];
  const std::size_t first_digest = run_seed(arguments[0], first);
  for (std::uint64_t seed = first + 1; seed < first + options["--seeds"]; ++seed) run_seed(arguments[0], seed);
  check(run_seed(arguments[0], first) == first_digest, "the seed took another course when it was run again");
  fmt::print("seeds {} to {} passed\n", first, first + options["--seeds"] - 1);
  return 0;
}

}  // namespace
}  // namespace shoal::simulation

int main(int argc, char** argv) { return shoal::simulation::run({argv, static_cast<std::size_t>(argc)}); }
