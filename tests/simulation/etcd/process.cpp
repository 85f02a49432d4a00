#include "simulation/etcd/process.hpp"

#include "base/text.hpp"
#include "io/os/child_process.hpp"
#include "simulation/etcd/client_api.hpp"
#include "simulation/stored_object.hpp"
#include "store/etcd_checks.hpp"

namespace shoal::simulation::etcd {
namespace {

constexpr Duration join_timeout = 10s;
constexpr Duration join_retry_interval = 500ms;

using KillSignals = std::map<std::string, io::Condition>;  // By the host's name.

class Flags {
 public:
  explicit Flags(const std::vector<std::string>& arguments) {
    for (const std::string& argument : arguments) {
      const auto [name, value] = cut(argument, '=');
      values_.emplace(name, value.value_or(""));
    }
  }

  const std::string& get(const std::string& name) const { return values_.at("--" + name); }
  Duration duration(const std::string& name) const { return std::chrono::milliseconds{std::stoi(get(name))}; }

  std::set<std::string> initial_members() const {
    std::set<std::string> names;
    for (const std::string_view member : split(get("initial-cluster"), ',')) names.emplace(cut(member, '=').before);
    return names;
  }

 private:
  std::map<std::string, std::string> values_;
};

Async<> keep_asking_for_members(Transport& transport, const Flags& flags) {
  const Member self{.name = flags.get("name")};
  while (true) {
    for (const std::string& name : flags.initial_members()) {
      if (name != self.name) transport.send({.kind = Message::Kind::ask_members, .from = self, .to = {.name = name}});
    }
    co_await io::sleep_for(join_retry_interval);
  }
}

// A member that joins learns its ID from another, whose list of members must be the one on the command line.
Async<Result<Member>> find_own_member(Transport& transport, const Flags& flags) {
  const io::Job asking{keep_asking_for_members(transport, flags)};
  Message answer;
  while (answer.kind != Message::Kind::members) answer = co_await transport.receive();
  const std::vector<Member>& members = answer.committed->membership->members;
  std::set<std::string> names;
  for (const Member& member : members) names.insert(member.name);
  if (names != flags.initial_members()) co_return fail(ErrorKind::invalid, "member count is unequal");
  co_return *std::ranges::find(members, flags.get("name"), &Member::name);
}

Async<Result<RaftState*>> open_data(Transport& transport, const Flags& flags) {
  const std::string wal_dir = flags.get("data-dir") + "/member/wal";
  const bool is_empty = !io::exists(wal_dir);
  const bool is_founder = is_empty && flags.get("initial-cluster-state") == "new";
  Result<Member> self = Member{std::to_string(1 + pick(SIZE_MAX / 2)), flags.get("name")};
  if (is_empty && !is_founder) {
    auto asking = io::with_timeout(join_timeout, "fetching the members", find_own_member(transport, flags));
    self = co_await asking;
    if (!self) co_return propagate(self);
  }
  must(io::make_dir(wal_dir));
  auto& state = open_stored_object<RaftState>(wal_dir + "/log");
  if (is_empty) state.self = {self->id, self->name};
  if (is_founder || flags.get("force-new-cluster") == "true")
    state.last = state.committed = &append_sole_member(*state.committed, state.term, state.self);
  co_return &state;
}

// Returns the last line of its log.
Async<std::string> run_member(Flags flags, std::string socket_dir) {
  co_await pause(20ms, 300ms);
  if (this_host().is_disk_full) co_return "no space left on device";
  Transport transport{socket_dir, flags.get("name")};
  const auto state = co_await open_data(transport, flags);
  if (!state) co_return state.error().message;
  Raft raft{**state, transport, {flags.duration("heartbeat-interval"), flags.duration("election-timeout")}};
  const std::string& url = flags.get("listen-client-urls");
  const io::Job serving{serve_clients(socket_dir + url.substr(url.rfind('/')), raft)};
  while (!raft.is_removed() && !this_host().is_disk_full) co_await raft.until_changed();
  co_return raft.is_removed() ? "the member has been permanently removed from the cluster" : "no space left on device";
}

Async<std::string> until_killed() {
  co_await seed_local<KillSignals>()[this_host().name].wait();
  co_return "killed";
}

// The program runs for as long as its output exists, which io::Child owns.
class Output final : public io::Stream {
 public:
  explicit Output(Async<std::string> program) : running_(run(std::move(program))) {}

  Async<Result<std::string>> read() override {
    while (!unread_) co_await exited_.wait();
    co_return std::exchange(*unread_, {});
  }
  Async<Result<>> write(std::string /*data*/) override { co_return fail(ErrorKind::invalid, "etcd reads no input"); }
  void finish_writing() override {}
  HostPort local_address() const override { return {}; }
  HostPort remote_address() const override { return {}; }

 private:
  Async<> run(Async<std::string> program) {
    const std::string last_line = co_await io::race(std::move(program), until_killed());
    unread_ = last_line + "\n";
    exited_.notify_all();
  }

  std::optional<std::string> unread_;
  io::Condition exited_;
  io::Job running_;
};

}  // namespace

void kill(Host& host) {
  const HostScope scope{host};
  seed_local<KillSignals>()[host.name].notify_all();
}

}  // namespace shoal::simulation::etcd

namespace shoal {

Result<std::unique_ptr<io::Child>> io::Child::start(std::vector<std::string> arguments, const std::string& dir,
                                                    std::vector<std::string> /*environment*/) {
  namespace etcd = simulation::etcd;
  simulation::check(arguments.front() == "etcd", "the daemon starts {}", arguments.front());
  return std::make_unique<Child>(0, std::make_unique<etcd::Output>(etcd::run_member(etcd::Flags{arguments}, dir)));
}

// There is no process to kill: the program ends with its output.
io::Child::~Child() { std::ignore = process_; }

Result<store::EtcdVersion> store::installed_etcd_version() { return EtcdVersion{3, 4, 23}; }

Result<> store::check_etcd_has_space(const std::string& /*data_dir*/) {
  if (simulation::this_host().is_disk_full) return fail(ErrorKind::unavailable, "the disk is full");
  return {};
}

}  // namespace shoal
