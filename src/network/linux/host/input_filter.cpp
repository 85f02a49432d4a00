#include "network/linux/host/input_filter.hpp"

#include <algorithm>
#include <span>

#include "base/text.hpp"

namespace shoal::network {
namespace {

using FilterRule = InputFilter::Rule;
using FilterAction = FilterRule::Action;

// In ascending order, so that the least certain of a rule's conditions decides.
enum class Match { never, maybe, always };

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

// `tcp dport { 22, 80 }` becomes "tcp", "dport" and "22,80". Quoted text stays one word, without its quotes.
std::vector<std::string> words_of_rule(std::string_view line) {
  std::string joined;
  bool is_in_list = false;
  bool is_quoted = false;
  for (const char letter : line) {
    if (letter == '"') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && (letter == '{' || letter == '}')) {
      is_in_list = letter == '{';
    } else if (letter != ' ' || !(is_in_list || is_quoted)) {
      joined += letter;
    }
  }
  const auto found = words(joined);
  return {found.begin(), found.end()};
}

Match match_ports(std::string_view list, std::uint16_t port) {
  Match best = Match::never;
  for (const std::string_view range : split(list, ',')) {
    const auto [from, to] = cut(range, range.contains(':') ? ':' : '-');
    const auto first = parse_integer<std::uint16_t>(from);
    const auto last = to ? parse_integer<std::uint16_t>(*to) : first;
    if (!first || !last) best = Match::maybe;  // A named set.
    if (first && last && *first <= port && port <= *last) return Match::always;
  }
  return best;
}

Match match_list(std::string_view list, std::string_view wanted) {
  if (list.starts_with('@')) return Match::maybe;
  return std::ranges::any_of(split(list, ','), [&](std::string_view item) { return equal_ignoring_case(item, wanted); })
             ? Match::always
             : Match::never;
}

bool is_local_link(std::string_view name) {
  return name == "lo" || name.starts_with("docker") || name.starts_with("br-");
}

// Nothing if `key` is not a word that a value follows.
std::optional<Match> match_value(std::string_view key, std::string_view value, Port port) {
  if (is_one_of(key, {"-p", "protocol", "l4proto"})) return match_list(value, to_string(port.protocol));
  if (is_one_of(key, {"--dport", "--dports", "dport"})) return match_ports(value, port.number);
  if (is_one_of(key, {"--state", "--ctstate", "state"})) return match_list(value, "new");
  if (is_one_of(key, {"-i", "iif", "iifname"}))
    return std::ranges::all_of(split(value, ','), is_local_link) ? Match::never : Match::maybe;
  if (is_one_of(key, {"-m", "--comment", "packets", "bytes"})) return Match::always;
  return std::nullopt;
}

Match match_word(std::string_view word, Port port) {
  if (word == "tcp" || word == "udp") return match_list(word, to_string(port.protocol));
  if (is_one_of(word, {"icmp", "icmpv6", "ip6", "--sport", "--sports", "sport", "dnat"})) return Match::never;
  return is_one_of(word, {"ip", "ct", "meta", "th", "counter"}) ? Match::always : Match::maybe;
}

Match match_rule(std::span<const std::string> conditions, Port port) {
  if (std::ranges::any_of(conditions, [](const std::string& word) { return is_one_of(word, {"!", "!=", "."}); }))
    return Match::maybe;
  Match all = Match::always;
  for (std::size_t at = 0; at < conditions.size(); ++at) {
    const auto pair = at + 1 < conditions.size() ? match_value(conditions[at], conditions[at + 1], port) : std::nullopt;
    all = std::min(all, pair.value_or(match_word(conditions[at], port)));
    if (pair) ++at;
  }
  return all;
}

// What may happen to a packet in a chain. If neither may, the chain drops it.
struct ChainOutcome {
  bool may_accept = false;
  bool may_return = false;
};

// Each chain is evaluated once, so the time is linear even if many rules jump to the same chains.
class FilterEvaluation {
 public:
  FilterEvaluation(const InputFilter& filter, Port port) : filter_(filter), port_(port) {}

  ChainOutcome outcome_of(const std::string& chain) {
    const auto [known, is_new] = outcomes_.try_emplace(chain, ChainOutcome{.may_return = true});
    // A target that is no chain, such as LOG, lets the packet go on.
    if (const auto rules = filter_.chains.find(chain); is_new && rules != filter_.chains.end())
      known->second = evaluate(rules->second);
    return known->second;
  }

 private:
  ChainOutcome evaluate(const std::vector<FilterRule>& rules) {
    bool may_return = false;
    for (const FilterRule& rule : rules) {
      const Match match = match_rule(rule.conditions, port_);
      if (match == Match::never) continue;
      const ChainOutcome outcome = rule.target.empty() ? ChainOutcome{rule.action == FilterAction::accept,
                                                                      rule.action == FilterAction::leave_chain}
                                                       : outcome_of(rule.target);
      if (outcome.may_accept) return outcome;
      if (rule.action == FilterAction::jump && outcome.may_return) continue;
      may_return = may_return || outcome.may_return;
      if (match == Match::always) return {.may_return = may_return};
    }
    return {.may_return = true};
  }

  const InputFilter& filter_;
  Port port_;
  std::map<std::string, ChainOutcome> outcomes_;
};

std::optional<FilterRule> parse_iptables_rule(std::span<const std::string> words) {
  const auto verdict =
      std::ranges::find_if(words, [](const std::string& word) { return word == "-j" || word == "-g"; });
  if (words.end() - verdict < 2) return std::nullopt;
  FilterRule rule{.conditions = {words.begin(), verdict}};
  const std::string& target = verdict[1];
  if (target == "DROP" || target == "REJECT") {
    rule.action = FilterAction::drop;
  } else if (target == "RETURN") {
    rule.action = FilterAction::leave_chain;
  } else if (target != "ACCEPT" && target != "NFQUEUE") {
    rule.action = *verdict == "-j" ? FilterAction::jump : FilterAction::go_to;
    rule.target = target;
  }
  return rule;
}

std::optional<FilterRule> parse_nft_rule(std::span<const std::string> words) {
  const std::map<std::string_view, FilterAction> verdicts{
      {"accept", FilterAction::accept}, {"queue", FilterAction::accept},      {"vmap", FilterAction::accept},
      {"drop", FilterAction::drop},     {"reject", FilterAction::drop},       {"jump", FilterAction::jump},
      {"goto", FilterAction::go_to},    {"return", FilterAction::leave_chain}};
  const auto verdict = std::ranges::find_if(words, [&](const std::string& word) { return verdicts.contains(word); });
  if (verdict == words.end()) return std::nullopt;
  FilterRule rule{.conditions = {words.begin(), verdict}, .action = verdicts.at(*verdict)};
  const std::string operand = verdict + 1 != words.end() ? verdict[1] : "";
  if (rule.action == FilterAction::jump || rule.action == FilterAction::go_to) rule.target = operand;
  // Any other verdict map counts as a rule that may accept.
  if (*verdict == "vmap" && verdict != words.begin() && verdict[-1] == "state" && !operand.contains("new"))
    return std::nullopt;
  return rule;
}

}  // namespace

InputFilter parse_iptables_input_filter(std::string_view listing) {
  InputFilter filter{.name = "iptables", .first_chain = "INPUT"};
  for (const std::string_view line : split(listing, '\n')) {
    const std::vector<std::string> words = words_of_rule(line);
    if (words.size() < 2 || !words[0].starts_with('-')) continue;
    auto& chain = filter.chains[words[1]];
    if (words[0] == "-P" && words[1] == "INPUT") filter.drops_by_default = words.back() == "DROP";
    if (auto rule = parse_iptables_rule(std::span{words}.subspan(2))) chain.push_back(std::move(*rule));
  }
  return filter;
}

std::vector<InputFilter> parse_nft_input_filters(std::string_view listing) {
  std::map<std::string, InputFilter> tables;
  std::vector<InputFilter> filters;
  std::string table;
  std::string chain;
  for (const std::string_view line : split(listing, '\n')) {
    const std::vector<std::string> words = words_of_rule(line);
    if (words.empty()) continue;
    if (!line.starts_with("\t\t")) {
      if (words[0] == "table" && words.size() >= 3) table = fmt::format("{} {}", words[1], words[2]);
      chain = words[0] == "chain" && words.size() >= 2 ? words[1] : "";
    } else if (chain.empty() || table == "ip filter" || !(table.starts_with("ip ") || table.starts_with("inet "))) {
      continue;
    } else if (line.contains("type filter hook input ")) {
      filters.push_back({.name = table, .first_chain = chain, .drops_by_default = line.contains("policy drop")});
    } else if (auto rule = parse_nft_rule(words)) {
      tables[table].chains[chain].push_back(std::move(*rule));
    }
  }
  for (InputFilter& filter : filters) filter.chains = tables[filter.name].chains;
  return filters;
}

bool is_closed(const InputFilter& filter, Port port) {
  const ChainOutcome outcome = FilterEvaluation{filter, port}.outcome_of(filter.first_chain);
  return !outcome.may_accept && (!outcome.may_return || filter.drops_by_default);
}

}  // namespace shoal::network
