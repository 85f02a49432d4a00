#include "simulation/etcd/raft.hpp"

#include "base/id.hpp"
#include "simulation/runtime.hpp"

namespace shoal::simulation::etcd {
namespace {

// etcd allows a request this much for disks, and two election timeouts.
constexpr Duration request_timeout = 5s;

}  // namespace

Raft::Raft(RaftState& state, Transport& transport, RaftTiming timing)
    : state_(state), transport_(transport), timing_(timing), ticking_(keep_ticking()), receiving_(keep_receiving()) {
  become(Role::follower);
  if (membership().is_quorum({self().id})) elapsed_ = campaign_after_;
}

// Clients' requests

Async<Result<std::string>> Raft::propose(std::string method, std::string request) {
  auto proposal = std::make_shared<Proposal>(Proposal{random_id(), self().name, std::move(method), std::move(request)});
  return io::with_timeout(request_timeout + 2 * timing_.election_timeout, "the request",
                          await_commit(std::move(proposal)));
}

Async<Result<std::string>> Raft::await_commit(Ptr<Proposal> proposal) {
  while (leader_.id.empty()) co_await changed_.wait();
  const io::Future<Result<std::string>> response;
  waiters_.emplace(proposal->id, Waiter{response.promise(), proposal->method.empty()});
  if (role_ == Role::leader) {
    take_proposal(*proposal);
  } else {
    send(leader_, {.kind = Kind::propose, .proposal = proposal});
  }
  auto answer = co_await response;
  co_return answer;
}

Async<Result<std::string>> Raft::transfer_leadership(std::string target) {
  if (role_ != Role::leader) co_return fail(ErrorKind::invalid, "not leader");
  if (!membership().is_voter(target)) co_return fail(ErrorKind::invalid, "bad leader transferee");
  if (target != self().id) {
    transferee_ = target;
    elapsed_ = {};
    replicate();
  }
  while (leader_.id != target) co_await changed_.wait();
  co_return std::string{};
}

// Timers and messages

Async<> Raft::keep_ticking() {
  while (true) {
    co_await io::sleep_for(timing_.heartbeat_interval);
    tick();
  }
}

void Raft::tick() {
  elapsed_ += timing_.heartbeat_interval;
  if (role_ != Role::leader) {
    if (elapsed_ >= campaign_after_ && membership().is_voter(self().id)) campaign(Role::pre_candidate);
    return;
  }
  if (elapsed_ >= timing_.election_timeout) {
    if (!membership().is_quorum(supporters_)) return become(Role::follower);
    elapsed_ = {};
    supporters_ = {self().id};
    transferee_.clear();
  }
  replicate();
}

Async<> Raft::keep_receiving() {
  while (true) {
    const Message message = co_await transport_.receive();
    handle(message);
  }
}

void Raft::send(const Member& to, Message message, std::size_t size) {
  message.from = self();
  message.to = to;
  if (message.term == 0) message.term = state_.term;
  transport_.send(std::move(message), size);
}

void Raft::handle(const Message& message) {
  if (message.kind == Kind::ask_members) return send(message.from, {.kind = Kind::members, .committed = &committed()});
  if (message.to.id != self().id) return;  // It is for an earlier member of the same name.
  if (message.kind == Kind::removed) {
    is_removed_ = true;
    return changed_.notify_all();
  }
  if (membership().removed.contains(message.from.id)) return send(message.from, {.kind = Kind::removed});
  if (message.kind == Kind::propose) return take_proposal(*message.proposal);
  if (message.kind == Kind::pre_vote) return answer_pre_vote(message);
  if (message.kind == Kind::pre_vote_granted) {
    if (role_ == Role::pre_candidate && message.term == state_.term + 1) count_vote(message.from.id);
    return;
  }
  if (message.kind == Kind::vote && !message.is_transfer && hears_leader()) return;
  if (message.term > state_.term) {
    state_.term = message.term;
    state_.voted_for.clear();
    become(Role::follower);
  }
  if (message.term == state_.term) return handle_in_term(message);
  if (message.kind == Kind::append) send(message.from, {.kind = Kind::outdated});
}

void Raft::handle_in_term(const Message& message) {
  if (message.kind == Kind::vote) answer_vote(message);
  if (message.kind == Kind::vote_granted && role_ == Role::candidate) count_vote(message.from.id);
  if (message.kind == Kind::append) follow(message);
  if (message.kind == Kind::appended && role_ == Role::leader) note_progress(message);
  if (message.kind == Kind::campaign_now && membership().is_voter(self().id)) campaign(Role::candidate, true);
}

// Elections

void Raft::become(Role role, const Member& leader) {
  role_ = role;
  elapsed_ = {};
  campaign_after_ = between(timing_.election_timeout, 2 * timing_.election_timeout - timing_.heartbeat_interval);
  supporters_ = {self().id};
  progress_.clear();
  transferee_.clear();
  if (std::exchange(leader_, leader).id == leader.id) return;
  if (role == Role::leader) log::debug("etcd leads in term {}", state_.term);
  for (const auto& [id, waiter] : waiters_) {
    if (waiter.is_read) waiter.promise.set(fail(ErrorKind::unavailable, "leader changed"));
  }
  changed_.notify_all();
}

void Raft::campaign(Role role, bool is_transfer) {
  become(role);
  const Message request{.kind = role == Role::candidate ? Kind::vote : Kind::pre_vote,
                        .term = state_.term + 1,
                        .last = state_.last,
                        .is_transfer = is_transfer};
  if (role == Role::candidate) {
    ++state_.term;
    state_.voted_for = self().id;
  }
  for (const Member& member : membership().members) {
    if (member.id != self().id && !member.is_learner) send(member, request);
  }
  count_vote(self().id);
}

void Raft::answer_pre_vote(const Message& request) {
  if (request.term <= state_.term) return send(request.from, {.kind = Kind::outdated});
  if (!hears_leader() && !is_behind(*request.last, *state_.last))
    send(request.from, {.kind = Kind::pre_vote_granted, .term = request.term});
}

void Raft::answer_vote(const Message& request) {
  if (!state_.voted_for.empty() || is_behind(*request.last, *state_.last)) return;
  state_.voted_for = request.from.id;
  elapsed_ = {};
  send(request.from, {.kind = Kind::vote_granted});
}

void Raft::count_vote(const std::string& voter) {
  supporters_.insert(voter);
  if (!membership().is_quorum(supporters_)) return;
  if (role_ == Role::pre_candidate) return campaign(Role::candidate);
  become(Role::leader, self());
  take_proposal({});
}

// Replication

// A proposal that cannot be taken is dropped, and its client times out.
void Raft::take_proposal(const Proposal& proposal) {
  if (role_ != Role::leader || !transferee_.empty()) return;
  if (proposal.changes_members() && !may_change_members(proposal)) {
    if (const auto waiter = waiters_.extract(proposal.id))
      waiter.mapped().promise.set(fail(ErrorKind::invalid, "another change is pending, or the learner is not in sync"));
    return;
  }
  state_.last = &append(*state_.last, state_.term, proposal);
  replicate();
  commit_what_is_matched();
}

bool Raft::may_change_members(const Proposal& proposal) const {
  if (committed().term != state_.term || state_.last->membership != committed().membership) return false;
  if (proposal.method != rpc::MemberPromoteRequest::method) return true;
  const auto learner = progress_.find(proposal.subject());
  return learner != progress_.end() && 10 * learner->second.matched->index >= 9 * committed().index;
}

void Raft::replicate() {
  for (const Member& member : membership().members) {
    if (member.id == self().id) continue;
    const LogEntry* sent = std::exchange(progress_[member.id].sent, state_.last);
    send(member, {.kind = Kind::append, .last = state_.last, .committed = state_.committed},
         sent != nullptr ? state_.last->log_size - sent->log_size : 0);
  }
}

// The leader's log ends in its own term, so it is either ahead of this member's or a part of it.
void Raft::follow(const Message& request) {
  if (leader_.id != request.from.id) become(Role::follower, request.from);
  elapsed_ = {};
  if (is_behind(*state_.last, *request.last)) state_.last = request.last;
  commit(*request.committed);
  send(request.from, {.kind = Kind::appended, .last = request.last});
}

void Raft::note_progress(const Message& reply) {
  supporters_.insert(reply.from.id);
  const LogEntry*& matched = progress_[reply.from.id].matched;
  if (reply.last->index > matched->index) {
    matched = reply.last;
    commit_what_is_matched();
  }
  if (reply.from.id == transferee_ && reply.last == state_.last) send(reply.from, {.kind = Kind::campaign_now});
}

void Raft::commit_what_is_matched() {
  for (const LogEntry* entry = state_.last; entry != state_.committed && entry->term == state_.term;
       entry = entry->previous) {
    std::set<std::string> holders{self().id};
    for (const auto& [id, progress] : progress_) {
      if (progress.matched->index >= entry->index) holders.insert(id);
    }
    if (!membership().is_quorum(holders)) continue;
    commit(*entry);
    return replicate();
  }
}

void Raft::commit(const LogEntry& entry) {
  if (entry.index <= committed().index) return;
  const LogEntry* applied = &entry;
  for (; applied->index > committed().index; applied = applied->previous) {
    if (const auto waiter = waiters_.extract(applied->proposal)) waiter.mapped().promise.set(applied->response);
  }
  check(applied == state_.committed, "the members of etcd have committed different logs");
  state_.committed = &entry;
  is_removed_ = membership().removed.contains(self().id);
  changed_.notify_all();
}

}  // namespace shoal::simulation::etcd
