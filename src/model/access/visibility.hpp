// Which objects a client may see, and which of their values.
#pragma once

#include "base/error.hpp"
#include "model/state/snapshot.hpp"

namespace shoal {

// Whether the rights extend to a stack. "" stands for objects that are in none.
bool covers_stack(const Rights& rights, const std::string& stack);

bool may_see(const Rights& rights, const Service& service);
bool may_see(const Rights& rights, const Network& network);
bool may_see(const Rights& rights, const Blob& blob);
// A task goes with its service's current labels for as long as that exists.
bool may_see(const Rights& rights, const Task& task, const Snapshot& snapshot);

// The refusal for an object that the client may not see, or not change.
// The objects from outside its stacks that a grant may use, each as "network proxy".
std::vector<std::string> named_objects_of(const Rights& rights);

[[nodiscard]] Failure outside_grant(const Rights& rights, std::string_view kind, std::string_view name);
// For a network, secret, config or volume, which a grant of the role deploy can name.
[[nodiscard]] Failure needs_naming(std::string_view kind, std::string_view name);

// Whether it sees environment values, drivers' options and configs' data. A client that edits specs has to, because it
// sends back what it has read.
inline bool may_see_values(const Rights& rights) { return rights.role >= Role::deploy; }

inline constexpr std::string_view concealed_value = "********";

// Keeps the name of "NAME=VALUE".
std::string conceal_variable(std::string_view variable);
void conceal_options(std::optional<Driver>& driver);
void conceal_values(TaskSpec& spec);

}  // namespace shoal
