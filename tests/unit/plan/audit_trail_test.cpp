#include "plan/access/audit_trail.hpp"

#include <gmock/gmock.h>

#include "model/state/store_format.hpp"
#include "plan/world.hpp"

namespace shoal::plan {
namespace {

struct AuditTrail : testing::Test {
  World world{2};

  void SetUp() override {
    world.edit_node("n1", [](Node& manager) { manager.manager_address = HostPort{"n1", 2377}; });
  }
  void upgrade(const char* node) {
    world.edit_node(node, [](Node& edited) { edited.release = this_release(); });
  }
  Result<Edit> submit(Command command, Actor actor = {.via = Via::socket}) {
    auto edit = execute(world.state, Submission{std::move(command), std::move(actor)}, world.context);
    if (edit) world.apply(edit->batch);
    return edit;
  }
  std::size_t count(AuditKind kind) const {
    return std::ranges::count(world.state.all<AuditEntry>(), kind,
                              [](const auto& entry) { return entry.second->kind; });
  }
};

TEST_F(AuditTrail, BeginsOnceEveryManagerCanReadItAndThenKeepsOlderNodesFromManaging) {
  ASSERT_TRUE(submit(CreateService{spec_of("early")}));
  EXPECT_FALSE(needs_store_format_5(world.state));
  upgrade("n1");
  ASSERT_TRUE(submit(CreateService{spec_of("late")}));
  EXPECT_EQ(describe_action(*world.state.all<AuditEntry>().begin()->second), "service create late (image app)");

  const UpdateNode promotion{"n2", world.state.find(NodeId{"n2"})->meta.version, {.role = NodeRole::manager}};
  EXPECT_THAT(submit(promotion).error().message, testing::HasSubstr("upgrade it first"));
}

TEST_F(AuditTrail, IsBoundedWithoutLosingChangesToAFloodOfRefusals) {
  upgrade("n1");
  ASSERT_TRUE(submit(CreateService{spec_of("web")}));
  const std::vector flood(500, AuditEntry{.kind = AuditKind::refusal, .action = "GET\n/" + std::string(1000, 'x')});
  for (std::size_t sent = 0; sent <= max_audit_entries_per_kind; sent += flood.size())
    world.state.apply(append_to_audit_trail(world.state, flood));
  EXPECT_EQ(count(AuditKind::refusal), max_audit_entries_per_kind);
  EXPECT_EQ(count(AuditKind::change), 1);
  const std::string& action = world.state.all<AuditEntry>().rbegin()->second->action;
  EXPECT_TRUE(action.starts_with("GET /x") && action.size() < 300) << action;
}

TEST_F(AuditTrail, HasNoChangeByAGrantThatWasRevokedOnTheWayToTheLeader) {
  upgrade("n1");
  const Grant grant{{"ops"}, {.role = Role::admin}, "key", world.state.cluster().authority.tls.issuer_public_key};
  const Actor holder{.via = Via::grant, .name = "ops", .key_digest = "key"};
  ASSERT_TRUE(submit(CreateGrant{grant}));
  ASSERT_TRUE(submit(CreateService{spec_of("web")}, holder));
  ASSERT_TRUE(submit(RevokeGrant{"ops"}));
  EXPECT_TRUE(failed_with(submit(RemoveService{"web"}, holder), ErrorKind::unauthorized));
  EXPECT_EQ(count(AuditKind::change), 3);
}

}  // namespace
}  // namespace shoal::plan
