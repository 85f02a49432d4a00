#include "model/template/template_language.hpp"

#include <algorithm>
#include <memory>
#include <span>

#include "base/text.hpp"
#include "model/template/template_tokens.hpp"

namespace shoal {
namespace {

using Kind = TemplateToken::Kind;
using Tokens = std::span<const TemplateToken>;

constexpr int max_depth = 32;
constexpr std::size_t max_work_per_output_byte = 8;

struct Value {
  enum class Type { string, number, boolean, object };
  Type type = Type::object;
  std::string text;  // As printed, or an object's path.

  bool operator==(const Value&) const = default;
};
using Type = Value::Type;
using Values = std::vector<Value>;

Value string(std::string text) { return {Type::string, std::move(text)}; }
Value boolean(bool truth) { return {Type::boolean, truth ? "true" : "false"}; }

// Evaluates the pipelines of one template, and counts the bytes that they handle.
class Evaluator {
 public:
  Evaluator(const TemplateData& data, TemplateBudget& budget) : data_(data), budget_(budget) {}

  Result<Value> evaluate(Tokens tokens, const Value& dot) {
    rest_ = tokens;
    dot_ = &dot;
    auto value = pipeline(0);
    if (value && !rest_.empty()) return fail(ErrorKind::invalid, "unexpected right parenthesis");
    return value;
  }

  bool is_true(const Value& value) const {
    if (const auto* map = map_of(value)) return !map->empty();
    if (value.type == Type::string) return !value.text.empty();
    return value.text != "0" && value.text != "false";
  }

  Result<std::string> print(const Value& value) const {
    if (value.type != Type::object) return value.text;
    const auto* map = map_of(value);
    if (map == nullptr) return fail(ErrorKind::invalid, "name a single field, such as .Task.Slot");
    std::vector<std::string> entries;
    for (const auto& [key, entry] : *map) entries.push_back(fmt::format("{}:{}", key, entry));
    return fmt::format("map[{}]", join(entries, " "));
  }

 private:
  bool next_is(Kind kind) const { return !rest_.empty() && rest_.front().kind == kind; }
  const TemplateToken& take() { return std::exchange(rest_, rest_.subspan(1)).front(); }

  const std::map<std::string, std::string>* map_of(const Value& value) const {
    const auto found = value.type == Type::object ? data_.maps.find(value.text) : data_.maps.end();
    return found != data_.maps.end() ? found->second : nullptr;
  }

  Result<> spend(std::size_t bytes) {
    budget_.work += bytes;
    if (budget_.work <= max_work_per_output_byte * budget_.max_output) return {};
    return fail(ErrorKind::invalid, "the expansion handles too much text; use shorter values in templates");
  }

  Result<Value> pipeline(int depth) {
    if (depth > max_depth) return fail(ErrorKind::invalid, "parentheses are nested too deeply");
    auto value = command(depth, std::nullopt);
    while (value && next_is(Kind::pipe)) {
      take();
      value = command(depth, std::move(*value));
    }
    return value;
  }

  Result<Value> command(int depth, std::optional<Value> piped) {
    const bool is_call = next_is(Kind::word) && !literal(rest_.front().text) && !rest_.front().text.starts_with('.');
    const std::string function = is_call ? take().text : "";
    Values arguments;
    while (!rest_.empty() && !next_is(Kind::pipe) && !next_is(Kind::close)) {
      auto argument = operand(depth);
      if (!argument) return argument;
      if (const auto spent = spend(argument->text.size()); !spent) return propagate(spent);
      arguments.push_back(std::move(*argument));
    }
    if (!is_call) {
      if (arguments.empty()) return fail(ErrorKind::invalid, "missing value for command");
      if (arguments.size() > 1 || piped) return fail(ErrorKind::invalid, "can't give argument to non-function");
      return arguments.front();
    }
    if (piped) arguments.push_back(std::move(*piped));
    auto result = call(function, arguments);
    if (const auto spent = spend(result ? result->text.size() : 0); !spent) return propagate(spent);
    return result;
  }

  static std::optional<Value> literal(const std::string& word) {
    if (word == "true" || word == "false") return boolean(word == "true");
    if (const auto number = parse_integer<std::int64_t>(word)) return Value{Type::number, std::to_string(*number)};
    return std::nullopt;
  }

  Result<Value> operand(int depth) {
    const TemplateToken& token = take();
    if (token.kind == Kind::string) return string(token.text);
    if (token.kind == Kind::open) {
      auto inner = pipeline(depth + 1);
      if (!inner) return inner;
      if (!next_is(Kind::close)) return fail(ErrorKind::invalid, "unclosed left parenthesis");
      take();
      return inner;
    }
    if (const auto value = literal(token.text)) return *value;
    if (!token.text.starts_with('.')) return fail(ErrorKind::invalid, "put the call of {} in parentheses", token.text);
    Result<Value> value = *dot_;
    if (token.text == ".") return value;
    for (const std::string_view name : split(std::string_view{token.text}.substr(1), '.')) {
      if (value) value = member(*value, std::string{name});
    }
    return value;
  }

  Result<Value> member(const Value& object, const std::string& name) const {
    if (const auto* map = map_of(object)) {
      const auto entry = map->find(name);
      if (entry == map->end()) return fail(ErrorKind::invalid, "map has no entry for key \"{}\"", name);
      return string(entry->second);
    }
    if (object.type == Type::object) {
      const std::string path = object.text + "." + name;
      const auto field = data_.fields.lower_bound(path);
      if (field != data_.fields.end() && field->first == path) return string(field->second);
      const bool has_fields = field != data_.fields.end() && field->first.starts_with(path + ".");
      if (has_fields || data_.maps.contains(path)) return Value{Type::object, path};
    }
    return fail(ErrorKind::invalid, "can't evaluate field {}", name);
  }

  Result<Value> call(const std::string& name, const Values& arguments) {
    const std::size_t count = arguments.size();
    if (const auto own = data_.functions.find(name); own != data_.functions.end() && count == 1) {
      auto text = own->second(arguments[0].text);
      if (!text) return propagate(text);
      return string(std::move(*text));
    }
    if ((name == "and" || name == "or") && count > 0) {
      const auto decides = [&](const Value& value) { return is_true(value) == (name == "or"); };
      return *std::find_if(arguments.begin(), arguments.end() - 1, decides);
    }
    if (name == "not" && count == 1) return boolean(!is_true(arguments[0]));
    if (name == "eq" && count > 1) return equals_any(arguments, true);
    if (name == "ne" && count == 2) return equals_any(arguments, false);
    if (name == "len" && count == 1) return length(arguments[0]);
    if (name == "index" && count == 2) return index(arguments[0], arguments[1].text);
    if (name == "join" && count > 0) return concatenate(std::span{arguments}.subspan(1), arguments[0].text);
    if (name == "print") return concatenate(arguments, "");
    if (name == "printf" && count > 0) return format(arguments[0].text, std::span{arguments}.subspan(1));
    return fail(ErrorKind::invalid, "function \"{}\" not defined for {} arguments", name, count);
  }

  static Result<Value> equals_any(const Values& values, bool wanted) {
    const auto differs_in_type = [&](const Value& value) { return value.type != values[0].type; };
    if (std::ranges::any_of(values, differs_in_type)) {
      return fail(ErrorKind::invalid, "incompatible types for comparison; every field is a string, so quote numbers");
    }
    return boolean((std::find(values.begin() + 1, values.end(), values[0]) != values.end()) == wanted);
  }

  Result<Value> length(const Value& value) const {
    const auto* map = map_of(value);
    if (map == nullptr && value.type != Type::string) return fail(ErrorKind::invalid, "len takes a string or a map");
    return Value{Type::number, std::to_string(map != nullptr ? map->size() : value.text.size())};
  }

  Result<Value> index(const Value& value, const std::string& key) const {
    const auto* map = map_of(value);
    if (map == nullptr) return fail(ErrorKind::invalid, "index takes a map, such as .Service.Labels");
    const auto entry = map->find(key);
    return string(entry != map->end() ? entry->second : "");
  }

  Result<> append(std::string& text, const Value& value) {
    const auto printed = print(value);
    if (!printed) return propagate(printed);
    text += *printed;
    return spend(printed->size());
  }

  Result<Value> concatenate(std::span<const Value> values, const std::string& separator) {
    std::string text;
    for (const Value& value : values) {
      Result<> appended = &value != values.data() ? append(text, string(separator)) : Result<>{};
      if (appended) appended = append(text, value);
      if (!appended) return propagate(appended);
    }
    return string(std::move(text));
  }

  Result<Value> format(std::string_view pattern, std::span<const Value> values) {
    const auto misused = [] { return fail(ErrorKind::invalid, "printf takes one argument for each %s, %v or %d"); };
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      const bool is_verb = pattern[at] == '%';
      if (is_verb) ++at;
      if (!is_verb || pattern.substr(at).starts_with('%')) {
        text.push_back(pattern[at]);
        continue;
      }
      if (values.empty() || at == pattern.size() || !std::string_view{"svd"}.contains(pattern[at])) return misused();
      if (const auto appended = append(text, values.front()); !appended) return propagate(appended);
      values = values.subspan(1);
    }
    if (!values.empty()) return misused();
    return string(std::move(text));
  }

  const TemplateData& data_;
  TemplateBudget& budget_;
  Tokens rest_;
  const Value* dot_ = nullptr;
};

// Walks the pieces once. A branch that is not taken is read only for its nesting.
class Renderer {
 public:
  Renderer(const TemplateData& data, TemplateBudget& budget) : evaluator_(data, budget), budget_(budget) {}

  Result<std::string> render(const std::vector<TemplatePiece>& pieces) {
    for (const TemplatePiece& piece : pieces) {
      if (blocks_.back().active) output_ += piece.text;
      if (const auto done = act(piece.action); !done) return propagate(done);
      if (budget_.output + output_.size() <= budget_.max_output) continue;
      return fail(ErrorKind::invalid, "the expansion takes more than {} KiB in all; use shorter values in templates",
                  budget_.max_output >> 10);
    }
    if (blocks_.size() > 1) return fail(ErrorKind::invalid, "unexpected EOF; an `end` is missing");
    budget_.output += output_.size();
    return std::move(output_);
  }

 private:
  struct Block {
    bool active = false;
    bool decided = false;  // No later branch may be taken.
    std::shared_ptr<const Value> dot;
  };

  static std::string_view keyword_of(const Tokens& tokens) {
    return !tokens.empty() && tokens.front().kind == Kind::word ? std::string_view{tokens.front().text} : "";
  }

  Result<> act(Tokens tokens) {
    const std::string_view keyword = keyword_of(tokens);
    if (keyword == "range" || keyword == "define" || keyword == "template" || keyword == "block") {
      return fail(ErrorKind::invalid, "`{}` is not supported; write the values out", keyword);
    }
    if (keyword == "if" || keyword == "with") {
      if (blocks_.size() > max_depth) return fail(ErrorKind::invalid, "blocks are nested too deeply");
      blocks_.push_back({.decided = !blocks_.back().active});
      return branch(tokens);
    }
    if (keyword == "else" || keyword == "end") {
      if (blocks_.size() == 1) return fail(ErrorKind::invalid, "unexpected `{}`", keyword);
      if (keyword == "else") return branch(tokens.subspan(1));
      blocks_.pop_back();
      return {};
    }
    if (tokens.empty() || !blocks_.back().active) return {};
    const auto value = evaluator_.evaluate(tokens, *blocks_.back().dot);
    if (!value) return propagate(value);
    const auto text = evaluator_.print(*value);
    if (!text) return propagate(text);
    output_ += *text;
    return {};
  }

  // `condition` is "if ...", "with ...", or empty after a plain `else`.
  Result<> branch(Tokens condition) {
    const std::string_view keyword = keyword_of(condition);
    if (!condition.empty() && keyword != "if" && keyword != "with") {
      return fail(ErrorKind::invalid, "`else` takes only `if` or `with`");
    }
    Block& block = blocks_.back();
    block.dot = blocks_[blocks_.size() - 2].dot;
    block.active = !block.decided;
    if (block.active && !condition.empty()) {
      auto value = evaluator_.evaluate(condition.subspan(1), *block.dot);
      if (!value) return propagate(value);
      block.active = evaluator_.is_true(*value);
      if (keyword == "with") block.dot = std::make_shared<const Value>(std::move(*value));
    }
    block.decided = block.decided || block.active;
    return {};
  }

  Evaluator evaluator_;
  TemplateBudget& budget_;
  std::vector<Block> blocks_{Block{.active = true, .dot = std::make_shared<const Value>()}};
  std::string output_;
};

}  // namespace

Result<std::string> render_template(std::string_view text, const TemplateData& data, TemplateBudget& budget) {
  const auto pieces = scan_template(text);
  if (!pieces) return propagate(pieces, "template");
  auto output = Renderer{data, budget}.render(*pieces);
  if (!output) return propagate(output, "template");
  return output;
}

}  // namespace shoal
