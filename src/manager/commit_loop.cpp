#include "manager/commit_loop.hpp"

#include "base/log.hpp"
#include "plan/commands/execute.hpp"
#include "plan/nodes/clock_offset.hpp"

namespace shoal::manager {
namespace {

// Planning pauses after this long, so that clients and agents are served during a large change.
constexpr Duration planning_slice = 10ms;
constexpr Duration planning_pause = 1ms;  // A request takes several turns of the loop.
// After planning has run out of steps, it is tried again this much later, or as soon as something is staged.
constexpr Duration unsettled_retry_delay = 1s;

}  // namespace

CommitLoop::CommitLoop(store::Store store, Listener listener)
    : store_(std::move(store)), listener_(std::move(listener)), loop_(run()) {
  planner_.review_all(draft());
}

CommitLoop::~CommitLoop() {
  answer_waiters(fail(ErrorKind::unavailable,
                      "the manager stopped leading, and may not have stored the change; check, and retry"));
}

void CommitLoop::stage(const Batch& batch) {
  if (batch.empty()) return;
  planner_.notice(draft(), store_.stage(batch));
  keeps_budget_ = false;
  work_.wake();
}

Async<Result<>> CommitLoop::write(Batch batch) {
  stage(batch);
  if (durable().revision() == draft().revision()) co_return {};
  const io::Future<Result<>> stored;
  waiters_.push_back({draft().revision(), stored.promise()});
  auto outcome = co_await stored;
  co_return outcome;
}

Async<Result<CommandResult>> CommitLoop::submit(Submission submission, std::optional<store::Cipher> new_cipher) {
  auto edit = plan::execute(draft(), submission, live_context(draft()));
  if (!edit) co_return propagate(edit);
  if (const auto fits = store::check_record_sizes(edit->batch, draft()); !fits) co_return propagate(fits);
  if (const auto fits = storage_quota_.admit(edit->batch, draft()); !fits) co_return propagate(fits);
  if (new_cipher) store_.stage_cipher(std::move(*new_cipher));
  edit->receipt.revision = draft().revision() + (edit->batch.empty() ? 0 : 1);
  const auto written = co_await write(std::move(edit->batch));
  if (!written) co_return propagate(written);
  co_return std::move(edit->receipt);
}

Async<Result<>> CommitLoop::move_store(store::Store::Mover mover) {
  const auto permit = co_await committing_.acquire();
  auto moved = co_await store_.move(std::move(mover));
  co_return moved;
}

Async<> CommitLoop::run() {
  io::Backoff backoff{100ms, 5s};
  while (true) {
    auto permit = co_await committing_.acquire();
    co_await plan_round();
    check_wall_clock();
    const bool writes = draft().revision() != durable().revision();
    const Instant began = io::now();
    const auto diff = co_await store_.commit();
    permit.reset();
    if (writes) listener_.timed_commit(io::now() - began);
    if (diff) {
      backoff.reset();
      listener_.committed(*diff);
      answer_waiters({});
      co_await wait_for_work();
    } else {
      log::error("{}", diff.error().message);
      answer_waiters(propagate(diff));
      planner_.review_all(draft());
      listener_.lost_writes();
      co_await io::sleep_for(backoff.next());
    }
  }
}

Async<> CommitLoop::plan_round() {
  Instant pause_at = io::now() + planning_slice;
  if (!std::exchange(keeps_budget_, true)) budget_ = plan::StepBudget{draft()};
  is_over_budget_ = false;
  while (true) {
    plan::Context context = live_context(draft());
    context.awake_since = awake_since_;
    const auto batch = planner_.next(draft(), context);
    if (!batch) break;
    planner_.notice(draft(), store_.stage(*batch));
    if (!budget_.spend(planner_.last_controller(), draft())) {
      log::error("{}", budget_.describe_overrun());
      is_over_budget_ = true;
      break;
    }
    if (io::now() < pause_at) continue;
    co_await io::sleep_for(planning_pause);
    pause_at = io::now() + planning_slice;
  }
  if (is_over_budget_ || !planner_.has_backlog()) keeps_budget_ = false;
}

// This runs just before each commit, so that a timestamp is stored together with the offset by which it is shown.
void CommitLoop::check_wall_clock() {
  const plan::Context context = live_context(draft());
  const Batch batch = plan::record_clock_offset(draft(), std::exchange(clock_checked_at_, context.now), context);
  if (batch.empty()) return;
  const Duration step = context.wall_time() - to_wall_time(draft().cluster().clock_offsets, context.now);
  log::info("this manager's clock is {} {} the cluster's last record of it; no deadline moves",
            format_duration(std::chrono::round<std::chrono::seconds>(std::chrono::abs(step))),
            step > 0s ? "ahead of" : "behind");
  stage(batch);
}

Async<> CommitLoop::wait_for_work() {
  if (is_over_budget_) return work_.wait_until(io::now() + unsettled_retry_delay);
  // A round may write nothing, so its commit cannot be relied on to let others run.
  if (planner_.has_backlog()) return io::sleep_for(planning_pause);
  const auto due = planner_.next_due();
  const Instant now = io::now();
  const Duration until_checkpoint = store_.checkpoint_due() - now;
  return work_.wait_until(now +
                          (due ? std::min(*due - draft().clock()->time_at(now), until_checkpoint) : until_checkpoint));
}

void CommitLoop::answer_waiters(const Result<>& outcome) {
  std::erase_if(waiters_, [&](const Waiter& waiter) {
    const bool is_decided = !outcome || waiter.revision <= durable().revision();
    if (is_decided) waiter.promise.set(outcome);
    return is_decided;
  });
}

}  // namespace shoal::manager
