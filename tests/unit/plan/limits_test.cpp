// The limits on one spec and on the whole cluster, and what a cluster that is past them can still do.
#include "plan/commands/cluster_limits.hpp"
#include "plan/commands/storage_quota.hpp"
#include "plan/world.hpp"

namespace shoal::plan {
namespace {

// Runs commands without the planner, so that a service of many replicas costs nothing.
class ClusterLimits : public testing::Test {
 protected:
  // The refusal, or "" once the command is stored.
  std::string submit(const Command& command) {
    const auto edit = execute(world_.state, command, world_.context);
    if (!edit) return edit.error().message;
    if (const auto fits = quota_.admit(edit->batch, world_.state); !fits) return fits.error().message;
    world_.state.apply(edit->batch);
    return "";
  }

  std::string edit(const std::string& name, const std::function<void(ServiceSpec&)>& change) {
    UpdateService command{name, world_.service(name).meta.version, world_.service(name).spec};
    change(command.spec);
    return submit(command);
  }

  std::string scale(const std::string& name, std::uint64_t count) {
    return edit(name, [count](ServiceSpec& spec) { spec.mode.replicated->replicas = count; });
  }

  // Changes a stored service without any check, as a release without the limits could.
  void force(const std::string& name, const std::function<void(Service&)>& change) {
    Service service = world_.service(name);
    change(service);
    Batch batch;
    batch.put(std::move(service));
    world_.state.apply(batch);
    quota_ = StorageQuota{quota_size};
  }

  static ServiceSpec publishing(std::string name, int first, int count) {
    ServiceSpec spec = spec_of(std::move(name), replicas(0));
    spec.endpoint = EndpointSpec{};
    for (int port = first; port < first + count; ++port) {
      spec.endpoint->ports.push_back(
          {.target = 80, .published = static_cast<std::uint16_t>(port), .mode = PublishMode::host});
    }
    return spec;
  }

  static CreateBlob config_named(std::string name, std::size_t size) {
    return {.kind = BlobKind::config, .spec = {.name = std::move(name), .data = {std::string(size, 'x')}}};
  }

  static constexpr std::size_t quota_size = std::size_t{32} << 20;
  World world_;
  StorageQuota quota_{quota_size};
};

TEST_F(ClusterLimits, CountReplicasCompletionsAndGlobalTasks) {
  EXPECT_EQ(submit(CreateService{spec_of("web", replicas(100'000))}), "");
  EXPECT_EQ(submit(CreateService{spec_of("job", R"("Mode":{"ReplicatedJob":{"TotalCompletions":49997}})")}), "");
  EXPECT_EQ(submit(CreateService{spec_of("agent", R"("Mode":{"Global":{}})")}), "");
  EXPECT_TRUE(
      submit(CreateService{spec_of("more")}).contains("at most 150000 tasks in all, and this would make 150001"));

  EXPECT_EQ(scale("web", 1), "");
  EXPECT_EQ(submit(CreateService{spec_of("more")}), "");
  const UpdateService rollback{.reference = "web",
                               .version = world_.service("web").meta.version,
                               .spec = world_.service("web").spec,
                               .rollback = true};
  EXPECT_TRUE(submit(rollback).contains("at most 150000 tasks"));
}

TEST_F(ClusterLimits, CountATaskWithManyHostPortsAsSeveral) {
  EXPECT_EQ(submit(CreateService{publishing("web", 1000, 1000)}), "");
  EXPECT_EQ(scale("web", 1000), "");
  EXPECT_TRUE(scale("web", 10'000).contains("counts as several"));
}

TEST_F(ClusterLimits, CountThePortsOfAReplacedServiceOnce) {
  EXPECT_EQ(submit(CreateService{publishing("web", 1000, 15'000)}), "");
  EXPECT_TRUE(submit(CreateService{publishing("more", 20'000, 5001)}).contains("at most 20000 ports"));
  EXPECT_EQ(submit(CreateService{.spec = publishing("web", 1000, 15'000), .replaces = true}), "");
  EXPECT_EQ(world_.state.service_totals().ports, 15'000U);
}

TEST_F(ClusterLimits, LetAClusterThatIsPastThemShrink) {
  for (const std::string name : {"one", "two"}) EXPECT_EQ(submit(CreateService{spec_of(name)}), "");
  for (const std::string name : {"one", "two"}) {
    force(name, [](Service& service) {
      service.spec.mode.replicated->replicas = 100'000;
      service.spec.labels["big"] = std::string(10 << 20, 'x');
      service.previous_spec = service.spec;
      service.spec.task.container.env.assign(100, "A={{.Service.Labels.big}}");
    });
  }
  EXPECT_EQ(scale("one", 99'999), "");
  EXPECT_FALSE(world_.service("one").previous_spec) << "its record would be too large to store";
  EXPECT_TRUE(scale("one", 100'000).contains("at most 150000 tasks"));
  EXPECT_EQ(submit(RemoveService{"two"}), "");
  EXPECT_EQ(scale("one", 100'000), "");
}

TEST_F(ClusterLimits, AFullStoreTakesNoMoreDataButCanBeOperated) {
  ServiceSpec large = spec_of("large", replicas(2));
  large.labels["big"] = std::string(100'000, 'x');
  for (const ServiceSpec& spec : {large, spec_of("small"), spec_of("filler")})
    EXPECT_EQ(submit(CreateService{spec}), "");
  force("filler", [](Service& service) { service.spec.labels["big"] = std::string(quota_size, 'x'); });

  const auto new_image = [](ServiceSpec& spec) { spec.task.container.image = "app:2"; };
  EXPECT_TRUE(submit(config_named("tiny", 1)).contains("more than 32 MiB"));
  EXPECT_TRUE(edit("large", new_image).contains("more than 32 MiB"));
  EXPECT_TRUE(scale("large", 3).contains("more than 32 MiB"));
  EXPECT_EQ(scale("large", 1), "");
  EXPECT_EQ(scale("small", 3), "");
  EXPECT_EQ(edit("small", new_image), "");
  EXPECT_EQ(submit(RemoveService{"filler"}), "");
  EXPECT_EQ(submit(config_named("tiny", 1)), "");
}

TEST_F(ClusterLimits, RefuseASpecThatGrowsWhenItIsUsed) {
  const auto refusal = [this](const std::function<void(ContainerSpec&)>& change) {
    ServiceSpec spec = spec_of("web");
    spec.labels["big"] = std::string(1 << 20, 'x');
    change(spec.task.container);
    return submit(CreateService{spec});
  };
  EXPECT_TRUE(refusal([](auto& container) {
                container.env.assign(2000, "A={{.Service.Labels.big}}");
              }).contains("4096 KiB in all"));
  EXPECT_TRUE(refusal([](auto& container) { container.hostname = "{{.Service.Labels.big}}"; }).contains("hostname"));
  EXPECT_TRUE(refusal([](auto& container) {
                for (int i = 0; i < 300; ++i)
                  container.mounts.push_back({.source = "/{{.Task.Slot}}", .target = fmt::format("/{}", i)});
              }).contains("256 KiB in all"));

  EXPECT_EQ(submit(config_named("file", 1'000'000)), "");
  const BlobId file = world_.state.all<Blob>().begin()->first;
  EXPECT_TRUE(refusal([&](auto& container) {
                for (int i = 0; i < 100; ++i)
                  container.configs.push_back({{file, "file", FileTarget{fmt::format("/{}", i)}}});
              }).contains("64 MiB in all"));
}

TEST(TaskHistory, IsShorterInAClusterOfManyTasks) {
  World world;
  world.create(spec_of("web"));
  const auto tasks_after_updates = [&world] {
    for (int i = 0; i < 6; ++i) {
      world.update("web", [](ServiceSpec& spec) { ++spec.task.force_update; });
      world.wait(1min);
    }
    return world.tasks("web").size();
  };
  EXPECT_EQ(tasks_after_updates(), 5U);
  world.create(spec_of("job", R"("Mode":{"ReplicatedJob":{"TotalCompletions":100000}})"));
  EXPECT_EQ(tasks_after_updates(), 2U);
}

}  // namespace
}  // namespace shoal::plan
