// The steps of `convert`. Each adds one kind of object to the state, and may refer to those of the steps before it.
#pragma once

#include <algorithm>

#include "base/codec.hpp"
#include "swarm/conversion/convert.hpp"
#include "swarm/conversion/lost_fields.hpp"

namespace shoal::swarm {

struct Converter {
  const Export& swarm;
  const NodeSurveys& surveys;
  const plan::Context& context;
  Conversion result;

  const Snapshot& state() const { return result.state; }
  void apply(const Batch& batch) { result.state.apply(batch, result.state.revision()); }
  template <class T>
  void put(T object) {
    Batch batch;
    batch.put(std::move(object));
    apply(batch);
  }

  // Records an obstacle. The message has the form "cause; remedy".
  void refuse(std::string subject, std::string_view message) {
    result.obstacles.push_back(to_finding(std::move(subject), message, "change that, or remove it"));
  }
  // Records the error, if there is one. Returns whether there is none.
  template <class T>
  bool require(const std::string& subject, const Result<T>& outcome) {
    if (!outcome) refuse(subject, outcome.error().message);
    return outcome.has_value();
  }
};

// Fails if Shoal's type has no place for a value that the spec has.
template <class Spec>
Result<Spec> decode_whole(const Json& json) {
  auto spec = from_json<Spec>(json);
  if (!spec) return spec;
  const std::vector<std::string> lost = lost_fields(json, to_json(*spec));
  if (lost.empty()) return spec;
  return fail(ErrorKind::unsupported, "Shoal does not support {}; remove that setting", join(lost, ", "));
}

// The version and the times of any of the API's objects.
Meta meta_of(const Json& object);

// Returns false if there is no cluster to add the rest to.
bool convert_cluster(Converter& converter);
void convert_nodes(Converter& converter);
void convert_networks(Converter& converter);
void convert_blobs(Converter& converter);
void convert_services(Converter& converter);
void convert_tasks(Converter& converter);
void convert_plain_containers(Converter& converter);

}  // namespace shoal::swarm
