// Which content of a secret a service gets, what scaling leaves alone, and the history of contents.
#include "model/state/blob_history.hpp"
#include "plan/views/derive_view.hpp"
#include "plan/world.hpp"

namespace shoal::plan {
namespace {

struct SecretContent : testing::Test, World {
  SecretContent() : key{run(CreateBlob{.spec = {.name = "key", .data = {"good"}}})} {}

  void create_user(const std::string& name, const std::string& members = replicas(2)) {
    create(spec_of(name, members, "",
                   fmt::format(R"("Secrets":[{{"SecretName":"key","File":{{"Name":"k"}},"SecretID":"{}"}}])", key)));
  }

  void write(const std::string& data) {
    run(UpdateBlob{BlobKind::secret, "key", state.find(key)->meta.version, {.name = "key", .data = {data}}});
  }

  // Each of these returns the command's warnings.
  Strings submit(bool is_deploy, const std::function<void(ServiceSpec&)>& change) {
    UpdateService command{"web", service("web").meta.version, service("web").spec};
    command.is_deploy = is_deploy;
    change(command.spec);
    return attempt(command).value().warnings;
  }
  Strings scale_to(std::uint64_t count) {
    return submit(false, [count](ServiceSpec& spec) { spec.mode.replicated->replicas = count; });
  }
  Strings deploy(const std::string& data, const std::string& image = "app") {
    write(data);
    return submit(true, [&](ServiceSpec& spec) { spec.task.container.image = image; });
  }

  void roll_back_service() { run(UpdateService{"web", service("web").meta.version, service("web").spec, true}); }

  // Of the running tasks, once any update has had the time to finish.
  Strings contents(const std::string& name = "web") {
    wait(1min);
    Strings found;
    for (const Task& task : running(name)) {
      const BlobId id = pinned_id(state.task_template_of(task).pins, key);
      found.push_back(derive_view(state, task.node).blobs.at(id)->spec.data.data);
    }
    return found;
  }

  Strings kept() const {
    Strings found;
    for (const HistoryEntry& entry : history_of(state, *state.find(key)))
      found.push_back(find_edition(state, key, entry.edition)->spec.data.data);
    return found;
  }

  BlobId key;
};

TEST_F(SecretContent, ARollbackHoldsUntilADeployOrATemplateChange) {
  create_user("web");
  EXPECT_TRUE(deploy("bad").at(0).contains("content of secret key has changed"));
  EXPECT_EQ(contents(), Strings(2, "bad"));
  roll_back_service();
  EXPECT_EQ(contents(), Strings(2, "good"));

  const std::size_t made = tasks("web").size();
  EXPECT_EQ(scale_to(3), Strings{});
  scale_to(3);
  const Strings warnings = submit(false, [](ServiceSpec& spec) { spec.labels["team"] = "a"; });
  EXPECT_TRUE(warnings.at(0).contains("keeps earlier content of secret key"));
  restart_manager();
  EXPECT_EQ(contents(), Strings(3, "good"));
  EXPECT_EQ(tasks("web").size(), made + 1);

  submit(false, [](ServiceSpec& spec) { ++spec.task.force_update; });
  EXPECT_EQ(contents(), Strings(3, "bad"));
  roll_back_service();
  EXPECT_EQ(contents(), Strings(3, "good"));
  EXPECT_EQ(deploy("bad").size(), 1);
  EXPECT_EQ(contents(), Strings(3, "bad"));
  EXPECT_EQ(deploy("bad"), Strings{});
}

TEST_F(SecretContent, ANewOrderOfTheEnvironmentIsNoTemplateChange) {
  create_user("web");
  submit(false, [](ServiceSpec& spec) { spec.task.container.env = {"A=1", "B=2"}; });
  write("bad");
  submit(false, [](ServiceSpec& spec) { spec.task.container.env = {"B=2", "A=1"}; });
  EXPECT_EQ(contents(), Strings(2, "good"));
}

TEST_F(SecretContent, ScalingKeepsAnAutomaticRollbackAndItsCause) {
  create_user("web", replicas(2) + R"(,"UpdateConfig":{"Parallelism":1,"FailureAction":"rollback"})");
  deploy("bad", "bad");
  EXPECT_EQ(contents(), Strings(2, "good"));
  EXPECT_EQ(update_state("web"), "rollback_completed");

  scale_to(3);
  restart_manager();
  EXPECT_EQ(contents(), Strings(3, "good"));
  EXPECT_FALSE(service("web").update_status) << "clients would take it for the outcome of the scaling";
  EXPECT_TRUE(service("web").rollback_cause.contains("rolled back due to failure"));
  deploy("good");
  EXPECT_EQ(service("web").rollback_cause, "");
}

TEST_F(SecretContent, ScalingDoesNotResumeAPausedUpdate) {
  create_user("web", replicas(3));
  deploy("bad", "crash");
  EXPECT_EQ(contents(), Strings(2, "good"));
  scale_to(4);
  EXPECT_EQ(contents(), Strings(2, "good"));
  EXPECT_EQ(update_state("web"), "paused");
  roll_back_service();
  EXPECT_EQ(contents(), Strings(3, "good"));
}

TEST_F(SecretContent, AnUpdateThatChangesNothingResumesAPausedOne) {
  create_user("web");
  deploy("new");
  report(live("web").at(0), TaskState::failed);
  wait(1min);
  EXPECT_EQ(update_state("web"), "paused");
  submit(false, [](ServiceSpec& /*spec*/) {});
  EXPECT_EQ(contents(), Strings(2, "new"));
}

TEST_F(SecretContent, AnUpdateStillRollsBackIfItFailsAfterScaling) {
  create_user("web", replicas(1) + R"(,"UpdateConfig":{"Parallelism":1,"FailureAction":"rollback"})");
  deploy("bad");
  const Task watched = running("web").at(0);
  scale_to(2);
  scale_to(3);
  report(watched, TaskState::failed);
  EXPECT_EQ(contents(), Strings{"good"});
}

TEST_F(SecretContent, TheLastFiveAreKeptAndAnyThatAServiceNeeds) {
  create_user("web");
  for (const char* data : {"1", "2", "3", "4", "5", "6", "3"}) write(data);
  restart_manager();
  EXPECT_EQ(kept(), (Strings{"3", "6", "5", "4", "2", "good"}));
  EXPECT_EQ(history_of(state, *state.find(key)).back().services, Strings{"web"});
  run(RemoveService{"web"});
  EXPECT_EQ(kept(), (Strings{"3", "6", "5", "4", "2"}));
  run(RemoveBlob{.reference = "key"});
  EXPECT_TRUE(state.all<Blob>().empty());
}

TEST_F(SecretContent, RollingBackASecretRollsOnlyTheServicesThatHaveItsCurrentContent) {
  create_user("behind", replicas(1));
  write("better");
  create_user("web");
  deploy("bad");
  create_user("job", R"("Mode":{"ReplicatedJob":{}})");
  EXPECT_EQ(contents(), Strings(2, "bad"));

  run(RollBackBlob{.reference = "key"});
  EXPECT_EQ(contents(), Strings(2, "better"));
  EXPECT_EQ(contents("behind"), Strings{"good"});
  EXPECT_EQ(tasks("behind").size() + tasks("job").size(), 2);
  EXPECT_EQ(service("job").pins, service("web").pins);
  EXPECT_EQ(kept(), (Strings{"better", "bad", "good"}));

  run(RollBackBlob{.reference = "key", .edition = 0});
  EXPECT_EQ(contents(), Strings(2, "good"));
  EXPECT_EQ(service("web").pins, service("behind").pins);
  roll_back_service();
  EXPECT_EQ(contents(), Strings(2, "better"));
}

TEST_F(SecretContent, ARollbackNeedsEarlierContent) {
  const auto refusal = [this](const RollBackBlob& command) { return attempt(command).error().message; };
  EXPECT_TRUE(refusal({.reference = "key"}).contains("has no earlier content"));
  EXPECT_TRUE(refusal({.reference = "key", .edition = 0}).contains("at edition 0 already"));
  write("bad");
  EXPECT_TRUE(refusal({.reference = "key", .edition = 9999}).contains("has no edition 9999"));
  EXPECT_TRUE(refusal({BlobKind::config, "key"}).contains("config key not found"));
}

}  // namespace
}  // namespace shoal::plan
