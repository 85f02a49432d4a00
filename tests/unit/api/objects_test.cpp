// What clients are shown of the cluster's objects.
#include <gtest/gtest.h>

#include "api/compat/network_name_rewrite.hpp"
#include "api/filters/network_filters.hpp"
#include "api/handlers/reads.hpp"
#include "api/render/networks.hpp"
#include "api/render/objects.hpp"
#include "model/view/backing_network.hpp"

namespace shoal::api {
namespace {

using Names = std::vector<std::string>;

Cidr cidr(std::string_view text) { return Cidr::parse(text).value(); }

Network back_network() {
  return {.id = {std::string(id_length, 'n')},
          .spec = {.name = "back", .labels = {{"tier", "back"}}, .driver = "overlay"},
          .ranges = {{.subnet = cidr("10.0.1.0/24"), .gateway = Ipv4::of(10, 0, 1, 1)}}};
}

class Objects : public testing::Test {
 protected:
  Objects() {
    put(Node{.id = {"node1"}, .description = {.hostname = "alpha"}, .status = {.state = NodeState::ready}});
    put(Node{.id = {"node2"}, .description = {.hostname = "beta"}, .status = {.state = NodeState::down}});
    put(back_network());
  }

  template <class T>
  void put(T object) {
    Batch batch;
    batch.put(std::move(object));
    snapshot_.apply(batch);
  }

  void put_service(const std::string& name, ServiceMode mode, std::optional<JobStatus> job = {}) {
    put(Service{.id = {name + "-id"}, .spec = {.name = name, .mode = mode}, .job_status = job});
    put(TaskTemplate{.id = {name}, .service = {name + "-id"}, .service_name = name, .service_labels = {{"of", name}}});
  }

  static Task task(const std::string& id, const std::string& service, const std::string& node, TaskState state) {
    return {.id = {id},
            .service = {service + "-id"},
            .task_template = {service},
            .slot = 1,
            .node = {node},
            .desired = is_terminal(state) ? TaskState::shutdown : TaskState::running,
            .status = {.state = state}};
  }

  static JsonReply whole_text(JsonReply reply) { return reply; }
  static JsonReply whole_text(ListReply list) {
    if (!list) return propagate(list);
    std::string text;
    while (!list->is_finished()) text += list->next_part();
    return text;
  }

  JsonReply try_query(auto answer, const std::string& query = "", std::string reference = "") const {
    const Request request{
        .target = io::Target::parse("/?" + query).value(), .reference = std::move(reference), .rights = {Role::admin}};
    return whole_text(answer({snapshot_, request}));
  }

  Json query_json(auto answer, const std::string& query = "", std::string reference = "") const {
    return Json::parse(try_query(answer, query, std::move(reference)).value()).value();
  }

  Names listed(ListReply (*answer)(const Query&), const std::string& filters) const {
    const Json list = query_json(answer, "filters=" + filters);
    Names ids;
    for (const Json& object : list.items()) ids.push_back(object["ID"].string());
    return ids;
  }

  Snapshot snapshot_;
};

TEST_F(Objects, NeverShowCredentialsKeysOrSecretData) {
  const std::string hidden = "hush";
  put(Service{.id = {"s"}, .spec = {.name = "web"}, .registry_auth = hidden, .previous_registry_auth = hidden});
  put(Blob{.id = {"b"}, .kind = BlobKind::secret, .spec = {.name = "key", .data = {hidden}}});
  put(Cluster{.id = {"c"},
              .spec = {.ca = {.signing_key = hidden}},
              .authority = {.key = hidden},
              .next_authority = Authority{.key = hidden},
              .unlock_key = hidden,
              .tokens = {"token", "token"}});
  for (const JsonReply& reply :
       {try_query(list_services), try_query(&list_blobs<BlobKind::secret>), try_query(inspect_swarm)}) {
    const std::string& text = reply.value();
    EXPECT_TRUE(text.contains("\"ID\""));
    EXPECT_FALSE(text.contains(hidden) || text.contains(to_base64(hidden))) << text;
  }
  JsonWriter info;
  render_swarm_info(info, {}, &snapshot_);
  EXPECT_FALSE(info.take().contains("token"));
}

TEST_F(Objects, ShowANodesReleaseAsAnEngineLabel) {
  Node upgraded{.id = {"node3"}};
  upgraded.description.engine.labels = {{"room", "lab"}};
  upgraded.release.version = "7.8.9";
  put(upgraded);
  EXPECT_EQ(query_json(inspect_node, "", "node3")["Description"]["Engine"]["Labels"].dump(),
            R"({"room":"lab","shoal.version":"7.8.9"})");
  EXPECT_TRUE(query_json(inspect_node, "", "node1")["Description"]["Engine"]["Labels"].is_null());
  EXPECT_EQ(listed(list_nodes, R"({"label":["shoal.version"]})"), Names{"node3"});
  EXPECT_EQ(listed(list_nodes, R"({"label":["shoal.version=0.1.0"]})"), Names{});
}

TEST_F(Objects, ListTasksInPartsAsTheyWereWhenAsked) {
  put_service("web", {.replicated = {{20}}});
  TaskTemplate large = *snapshot_.find(TaskTemplateId{"web"});
  large.spec.container.labels["big"] = std::string(JsonList::part_size, 'x');
  put(large);
  for (int i = 0; i < 20; ++i) put(task(fmt::format("t{}", i), "web", "node1", TaskState::running));

  ListReply list = list_tasks({snapshot_, Request{}});
  ASSERT_TRUE(list);
  snapshot_ = {};
  std::string text;
  while (!list->is_finished()) {
    const std::string part = list->next_part();
    EXPECT_LT(part.size(), 2 * JsonList::part_size);
    text += part;
  }
  EXPECT_EQ(Json::parse(text).value().items().size(), 20U);
}

TEST_F(Objects, ReplaceStoredBytesThatAreNotUtf8) {
  put(Service{.id = {"s"}, .spec = {.name = "web", .labels = {{"word", "caf\xE9"}}}});
  EXPECT_EQ(query_json(list_services).items().at(0)["Spec"]["Labels"]["word"].string(), "caf\uFFFD");
}

TEST_F(Objects, KeepSecretsAndConfigsApart) {
  put(Blob{.id = {"s"}, .kind = BlobKind::secret, .spec = {.name = "site"}});
  put(Blob{.id = {"c"}, .kind = BlobKind::config, .spec = {.name = "site", .data = {"text"}}});
  EXPECT_EQ(listed(list_blobs<BlobKind::secret>, R"({"name":["si"]})"), Names{"s"});
  EXPECT_EQ(listed(list_blobs<BlobKind::secret>, R"({"names":["si"]})"), Names{});
  EXPECT_EQ(query_json(inspect_blob<BlobKind::config>, "", "site")["Spec"]["Data"].string(), to_base64("text"));
}

TEST_F(Objects, ShowDefaultsOnlyWhenAsked) {
  put(Service{.id = {"s"}, .spec = {.name = "web", .update = UpdateConfig{}}});
  EXPECT_TRUE(query_json(inspect_service, "", "web")["Spec"]["RollbackConfig"].is_null());
  const Json spec = query_json(inspect_service, "insertDefaults=true", "web")["Spec"];
  EXPECT_EQ(spec["RollbackConfig"]["Parallelism"].integer(), 1);
  EXPECT_EQ(spec["UpdateConfig"]["Parallelism"].dump(), "0");
  EXPECT_EQ(Duration{spec["UpdateConfig"]["Monitor"].integer()}, 5s);
  EXPECT_EQ(spec["TaskTemplate"]["RestartPolicy"].dump(), R"({"Condition":"any","Delay":5000000000,"MaxAttempts":0})");
}

TEST_F(Objects, CountOnlyAJobsCurrentIteration) {
  put_service("job", {.replicated_job = ReplicatedJob{2, 5}}, JobStatus{.iteration = 1});
  for (const std::uint64_t iteration : {0, 1}) {
    Task done = task(std::to_string(iteration), "job", "node1", TaskState::complete);
    done.job_iteration = iteration;
    put(done);
  }
  EXPECT_EQ(query_json(list_services, "status=1").items().at(0)["ServiceStatus"].dump(),
            R"({"RunningTasks":0,"DesiredTasks":2,"CompletedTasks":1})");
  EXPECT_TRUE(query_json(list_services).items().at(0)["ServiceStatus"].is_null());
}

TEST_F(Objects, FilterTasks) {
  put_service("web", {.replicated = Replicated{}});
  put_service("agent", {.global = Flag{}});
  put(task("a1", "agent", "node1", TaskState::running));
  put(task("a2", "agent", "node2", TaskState::running));
  put(task("w1", "web", "node1", TaskState::failed));
  put(task("w2", "web", "node2", TaskState::running));
  const std::pair<const char*, Names> cases[] = {
      {R"({"service":["web"]})", {"w1", "w2"}},    {R"({"service":["web","web-id"],"node":["beta"]})", {"w2"}},
      {R"({"node":["alpha"]})", {"a1", "w1"}},     {R"({"desired-state":["shutdown"]})", {"w1"}},
      {R"({"label":["of=agent"]})", {"a1", "a2"}}, {R"({"name":["web.1.w2"]})", {"w2"}},
      {R"({"runtime":["plugin"]})", {}},           {R"({"_up-to-date":["true"]})", {"a1", "w1", "w2"}},
  };
  for (const auto& [filters, ids] : cases) EXPECT_EQ(listed(list_tasks, filters), ids) << filters;
  EXPECT_TRUE(failed_with(try_query(list_tasks, R"(filters={"service":["gone"]})"), ErrorKind::not_found));
  EXPECT_TRUE(failed_with(try_query(list_tasks, R"(filters={"desired-state":["happy"]})"), ErrorKind::invalid));
}

TEST_F(Objects, HideEndedTasksOfARemovedService) {
  put(TaskTemplate{.id = {"gone"}, .service = {"gone-id"}, .service_name = "gone"});
  put(task("stopping", "gone", "node1", TaskState::running));
  put(task("ended", "gone", "node1", TaskState::shutdown));
  EXPECT_EQ(listed(list_tasks, ""), Names{"stopping"});
  EXPECT_TRUE(failed_with(try_query(inspect_task, "", "ended"), ErrorKind::not_found));
}

TEST_F(Objects, ShowATasksAddressesEvenAfterItsNetworkHasGone) {
  put_service("web", {.replicated = Replicated{}});
  Task attached = task("t", "web", "node1", TaskState::running);
  attached.interfaces = {{back_network().id, cidr("10.0.1.7/24")}, {{"gone"}, cidr("10.0.2.7/24")}};
  put(attached);
  const Json::Array attachments = query_json(inspect_task, "", "t")["NetworksAttachments"].items();
  ASSERT_EQ(attachments.size(), 2U);
  EXPECT_EQ(attachments[0]["Addresses"].dump(), R"(["10.0.1.7/24"])");
  EXPECT_EQ(attachments[0]["Network"]["IPAMOptions"]["Configs"].dump(),
            R"([{"Subnet":"10.0.1.0/24","Gateway":"10.0.1.1"}])");
  EXPECT_EQ(attachments[1]["Network"].dump(), R"({"ID":"gone"})");
  EXPECT_EQ(describe_usage(back_network(), snapshot_).dump(),
            R"({"IPAM":{"Subnets":{"10.0.1.0/24":{"IPsInUse":4,"DynamicIPsAvailable":252}}}})");
}

TEST(Networks, PassFilters) {
  const std::pair<const char*, bool> cases[] = {
      {R"({"name":["ac"]})", true},       {R"({"name":["^ac"]})", false},
      {R"({"driver":["over"]})", false},  {R"({"scope":["swarm"],"label":["tier=back"]})", true},
      {R"({"scope":["local"]})", false},  {R"({"type":["builtin"]})", false},
      {R"({"dangling":["true"]})", true}, {R"({"dangling":["0"]})", false},
  };
  for (const auto& [filters, allowed] : cases) {
    EXPECT_EQ(NetworkFilter::parse(filters).value().allows(back_network(), false), allowed) << filters;
  }
}

TEST(Networks, ArePrunedByAgeAndLabel) {
  const Timestamp now{100h};
  const std::pair<const char*, bool> cases[] = {
      {R"({"until":["1h30m"]})", true},      {R"({"until":["3h"]})", false}, {R"({"until":["1970-01-02"]})", false},
      {R"({"until":["1970-01-06"]})", true}, {R"({"until":["60"]})", false}, {R"({"label":["keep"]})", true},
      {R"({"label!":["keep"]})", false},
  };
  for (const auto& [filters, allowed] : cases) {
    EXPECT_EQ(PruneFilter::parse(filters, now).value().allows({{"keep", ""}}, now - 2h), allowed) << filters;
  }
  EXPECT_FALSE(PruneFilter::parse(R"({"until":["soon"]})", now));
}

TEST(Networks, ReplaceBackingNamesInAContainer) {
  const Network network = back_network();
  Json container;
  container.edit("HostConfig").set("NetworkMode", backing_name(network));
  container.edit("NetworkSettings").edit("Networks").edit(backing_name(network)).set("NetworkID", "engine-id");
  container.edit("NetworkSettings").edit("Networks").edit("bridge").set("NetworkID", "bridge-id");
  rewrite_container_networks(container);
  EXPECT_EQ(container["HostConfig"]["NetworkMode"].string(), "back");
  EXPECT_EQ(container["NetworkSettings"]["Networks"].dump(),
            fmt::format(R"({{"back":{{"NetworkID":"{}"}},"bridge":{{"NetworkID":"bridge-id"}}}})", network.id));
}

}  // namespace
}  // namespace shoal::api
