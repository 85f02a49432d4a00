// The small languages inside a spec: references, image names, constraints and templates.
#include <gtest/gtest.h>

#include <random>

#include "model/state/lookup.hpp"
#include "model/template/template.hpp"
#include "model/validate/constraint.hpp"
#include "model/validate/name.hpp"

namespace shoal {
namespace {

std::string random_text(std::mt19937& random, std::initializer_list<const char*> pieces) {
  std::string text;
  for (auto count = random() % 12; count > 0; --count) text += pieces.begin()[random() % pieces.size()];
  return text;
}

TEST(Lookup, TriesTheIdThenTheNameThenAPrefix) {
  Batch batch;
  batch.put(Service{.id = {"abc"}, .spec = {.name = "web"}});
  batch.put(Service{.id = {"abd"}, .spec = {.name = "abc"}});
  batch.put(Service{.id = {"webx"}, .spec = {.name = "other"}});
  batch.put(TaskTemplate{.id = {"b"}, .service_name = "web"});
  batch.put(Task{.id = {"task"}, .task_template = {"b"}, .slot = 2});
  Snapshot snapshot;
  snapshot.apply(batch);
  const std::pair<const char*, const char*> cases[] = {{"abc", "abc"},
                                                       {"web", "abc"},
                                                       {"we", "webx"},
                                                       {"oth", "service oth not found"},
                                                       {"", "service  not found"},
                                                       {"ab", "service ab is ambiguous (2 matches found)"}};
  for (const auto& [reference, want] : cases) {
    const auto found = look_up_service(snapshot, reference);
    EXPECT_EQ(found ? to_string((*found)->id) : found.error().message, want);
  }
  for (const char* reference : {"task", "ta", "web.2.task"}) EXPECT_TRUE(look_up_task(snapshot, reference));
  EXPECT_FALSE(look_up_task(snapshot, "web.1.task"));
}

TEST(Names, OfImages) {
  for (const char* good : {"nginx", "nginx:1.25-Alpine", "localhost:5000/a/b_c:v1", "Host.example/a", "[::1]:5000/a",
                           "a:1@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"}) {
    EXPECT_TRUE(is_image_reference(good)) << good;
  }
  for (const char* bad : {"", "Nginx", "a:", ":1", "a//b", "a b", "a/../b", "a@sha256:12", "a?x=1", "[/a"}) {
    EXPECT_FALSE(is_image_reference(bad)) << bad;
  }
}

Node sample_node() {
  Node node{.id = {"id1"}, .spec = {.labels = {{"zone", "East"}}}, .status = {.address = "10.1.2.3"}};
  node.description = {.hostname = "box", .platform = {"x86_64", "linux"}, .engine = {.labels = {{"disk", "ssd"}}}};
  return node;
}

TEST(Constraints, MatchAsInSwarm) {
  const std::pair<const char*, bool> cases[] = {
      {"node.id==id1", true},
      {" Node.Role != manager ", true},
      {"node.hostname==b*", false},
      {"node.labels.zone==east", true},
      {"node.labels.Zone==east", false},
      {"node.labels.missing!=x", true},
      {"engine.labels.disk==ssd", true},
      {"node.platform.arch==amd64", false},
      {"node.platform.os==linux", true},
      {"node.ip==10.1.0.0/16", true},
      {"node.ip!=10.1.2.3", false},
      {"node.ip!=nonsense", false},
      {"unknown!=x", false},
  };
  for (const auto& [text, want] : cases) EXPECT_EQ(Constraint::parse(text).value().admits(sample_node()), want) << text;
  for (const char* bad : {"", "node.id", "node.id=x", "==x", "node.id==", "1a==x", "node.id=='x'", "node.id===x"}) {
    EXPECT_FALSE(Constraint::parse(bad)) << bad;
  }
}

TEST(Constraints, ReadBackWhatTheyParsed) {
  int parsed = 0;
  for (unsigned seed = 0; seed < 5000; ++seed) {
    std::mt19937 random{seed};
    const auto constraint =
        Constraint::parse(random_text(random, {"node.", "labels.", "id", "==", "!=", "=", " ", "/", "\xff"}));
    if (!constraint) continue;
    ++parsed;
    const auto& [key, equal, value] = *constraint;
    EXPECT_EQ(Constraint::parse(fmt::format("{}{}{}", key, equal ? "==" : "!=", value)), constraint) << "seed " << seed;
    EXPECT_FALSE(constraint->admits(sample_node()) && (Constraint{key, !equal, value}.admits(sample_node())))
        << "seed " << seed;
  }
  EXPECT_GT(parsed, 20);
}

struct Templates : testing::Test {
  Task task{.id = {"t1"}, .service = {"s1"}, .slot = 3, .node = {"n1"}};
  TaskTemplate task_template{.service_name = "web", .service_labels = {{"a.b", "dotted"}, {"tier", "front"}}};
  Platform platform{"x86_64", "linux"};
  TemplateScope scope{task, task_template, "box", platform};
};

TEST_F(Templates, Expand) {
  const std::pair<const char*, const char*> cases[] = {
      {"plain }} text", "plain }} text"},
      {"{{.Service.ID}} {{ .Task.Name }} {{.Node.Hostname}}/{{.Node.Platform.OS}}", "s1 web.3.t1 box/linux"},
      {"a {{- .Task.Slot -}} \n b{{/* }} */}}", "a3b"},
      {R"({{index .Service.Labels "a.b"}}{{index .Service.Labels "no"}} {{.Service.Labels.tier}})", "dotted front"},
      {"{{.Service.Labels}}", "map[a.b:dotted tier:front]"},
      {R"({{join "-" .Service.Name .Task.Slot}})", "web-3"},
      {R"({{.Task.Slot | printf "%s%%%v" `\`}}{{"{{\n"}})", "\\%3{{\n"},
      {R"({{if eq .Task.Slot "1"}}a{{else if and (ne .Node.ID "") (not false)}}b{{else}}{{.No}}{{end}})", "b"},
      {R"({{with .Node}}{{.ID}}{{end}}{{with ""}}x{{else}}{{len .Task.ID}}{{end}}{{or "" "z"}})", "n12z"},
  };
  for (const auto& [text, want] : cases) EXPECT_EQ(expand_template(text, scope), want) << text;
  task.slot = 0;
  EXPECT_EQ(expand_template("{{.Task.Slot}}", scope), "n1");
}

TEST_F(Templates, RefuseMistakesAndExcess) {
  std::string doubling;
  for (int i = 0; i < 30; ++i) doubling += "{{with print . .}}";
  const std::pair<std::string, const char*> cases[] = {
      {"{{.Task", "unclosed action"},
      {"{{.Task.Nope}}", "can't evaluate field Nope"},
      {"{{.Service.Labels.no}}", "no entry"},
      {R"({{env "A"}})", "\"env\" not defined"},
      {"{{if true}}", "missing"},
      {"{{end}}", "unexpected"},
      {"{{eq .Task.Slot 1}}", "incompatible types"},
      {"{{range .Service.Labels}}{{end}}", "`range` is not supported"},
      {"{{" + std::string(1000, '(') + "}}", "too deeply"},
      {"{{with .Task.Name}}" + doubling, "too much text"},
  };
  for (const auto& [text, want] : cases) {
    const auto result = expand_template(text, scope);
    ASSERT_FALSE(result) << want;
    EXPECT_TRUE(result.error().message.contains(want)) << result.error().message;
  }
}

TEST_F(Templates, ReachTheContainerAndItsFiles) {
  ContainerSpec& container = task_template.spec.container;
  container.env = {"{{KEY}}", "SLOT={{.Task.Slot}}"};
  container.mounts = {{.source = "data{{.Task.Slot}}", .volume = VolumeOptions{.labels = {{"on", "{{.Node.ID}}"}}}}};
  container.secrets = {{{{"id"}, "name", FileTarget{"target"}}}};
  const ContainerSpec expanded = expand_container(scope).value();
  EXPECT_EQ(expanded.env, (std::vector<std::string>{"{{KEY}}", "SLOT=3"}));
  EXPECT_EQ(expanded.mounts[0].source, "data3");
  EXPECT_EQ(expanded.mounts[0].volume->labels.at("on"), "n1");

  const Table<Blob> blobs{{BlobId{"id"}, share(Blob{.spec = {.data = {"hush"}}})}};
  Blob blob{.spec = {.data = {R"({{env "SLOT"}} {{secret "target"}})"}}};
  EXPECT_EQ(expand_blobs({&blob}, scope, blobs).value().at(0), blob.spec.data.data);
  blob.spec.templating = Driver{"golang"};
  EXPECT_EQ(expand_blobs({&blob}, scope, blobs).value().at(0), "3 hush");
  EXPECT_FALSE(expand_blobs({&blob}, scope, {}));
}

std::string refusal_of(const auto& result) { return result ? "none" : result.error().message; }

TEST_F(Templates, ShareOneLimitWithinAContainer) {
  task_template.service_labels["big"] = std::string(1 << 20, 'x');
  ContainerSpec& container = task_template.spec.container;
  container.env.assign(3, "A={{.Service.Labels.big}}");
  EXPECT_TRUE(expand_container(scope));
  container.mounts.assign(2, {.target = "/{{.Service.Labels.big}}"});
  EXPECT_TRUE(refusal_of(expand_container(scope)).contains("more than 4096 KiB in all"));

  container = {.env = std::vector<std::string>(2000, "A={{len .Service.Labels.big}}")};
  EXPECT_TRUE(refusal_of(expand_container(scope)).contains("too much text"));
  EXPECT_FALSE(expand_template("{{.Service.Labels.big}}", scope));
}

TEST_F(Templates, ShareOneLimitWithinATasksFiles) {
  task_template.service_labels["big"] = std::string(1 << 20, 'x');
  const Blob templated{.spec = {.data = {"{{.Service.Labels.big}}"}, .templating = Driver{"golang"}}};
  EXPECT_TRUE(expand_blobs(std::vector(8, &templated), scope, {}));
  EXPECT_TRUE(refusal_of(expand_blobs(std::vector(9, &templated), scope, {})).contains("8192 KiB in all"));
  const Blob plain{.spec = {.data = {std::string(1 << 20, 'x')}}};
  EXPECT_TRUE(refusal_of(expand_blobs(std::vector(65, &plain), scope, {})).contains("64 MiB in all"));
}

TEST_F(Templates, LeaveTheTextAroundAnyActionAlone) {
  int expanded = 0;
  for (unsigned seed = 0; seed < 5000; ++seed) {
    std::mt19937 random{seed};
    const std::string action = random_text(
        random, {"}}{{", ".Task.ID ", ".",       " ",      "\"",     "\\",     "(",   ")",  "|",  "-", "if ",
                 "else", "end",       "printf ", "\"%\" ", "print ", "index ", "eq ", "1 ", "/*", "*/"});
    const auto text = expand_template("<{{" + action + "}}>", scope);
    expanded += text ? 1 : 0;
    EXPECT_TRUE(text ? text->starts_with('<') && text->ends_with('>') : text.error().kind == ErrorKind::invalid)
        << "seed " << seed;
  }
  EXPECT_GT(expanded, 20);
}

}  // namespace
}  // namespace shoal
