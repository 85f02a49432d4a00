#include "model/template/template_tokens.hpp"

#include <algorithm>

#include "model/validate/name.hpp"

namespace shoal {
namespace {

using Kind = TemplateToken::Kind;
constexpr std::string_view white_space = " \t\r\n";
constexpr std::size_t max_action_tokens = 65536;

bool consume(std::string_view& rest, std::string_view prefix) {
  if (!rest.starts_with(prefix)) return false;
  rest.remove_prefix(prefix.size());
  return true;
}

bool skip_space(std::string_view& rest) {
  const std::size_t count = std::min(rest.find_first_not_of(white_space), rest.size());
  rest.remove_prefix(count);
  return count > 0;
}

// Consumes white space, and then the end of the action if that is next.
bool consume_end(std::string_view& rest) {
  if (!skip_space(rest) || !consume(rest, "-}}")) return consume(rest, "}}");
  skip_space(rest);
  return true;
}

Result<TemplateToken> scan_string(std::string_view& rest, char quote) {
  constexpr std::string_view escapes = "nrt\\\"";
  constexpr std::string_view meanings = "\n\r\t\\\"";
  std::string text;
  for (std::size_t at = 0; at < rest.size(); ++at) {
    if (rest[at] == quote) {
      rest.remove_prefix(at + 1);
      return TemplateToken{Kind::string, std::move(text)};
    }
    if (rest[at] != '\\' || quote == '`') {
      text.push_back(rest[at]);
    } else if (at + 1 < rest.size() && escapes.contains(rest[at + 1])) {
      text.push_back(meanings[escapes.find(rest[++at])]);
    } else {
      return fail(ErrorKind::invalid, "unsupported escape in a quoted string; use a `raw string`");
    }
  }
  return fail(ErrorKind::invalid, "unterminated quoted string");
}

Result<TemplateToken> scan_token(std::string_view& rest) {
  if (rest.empty()) return fail(ErrorKind::invalid, "unclosed action; end it with }}}}");
  if (consume(rest, "\"")) return scan_string(rest, '"');
  if (consume(rest, "`")) return scan_string(rest, '`');
  if (consume(rest, "|")) return TemplateToken{Kind::pipe, "|"};
  if (consume(rest, "(")) return TemplateToken{Kind::open, "("};
  if (consume(rest, ")")) return TemplateToken{Kind::close, ")"};
  if (rest.starts_with('$')) return fail(ErrorKind::invalid, "variables are not supported; repeat the expression");
  std::size_t length = rest.starts_with('-') ? 1 : 0;
  while (length < rest.size() && consists_of(rest.substr(length, 1), "._")) ++length;
  if (length == 0) return fail(ErrorKind::invalid, "unexpected character in an action");
  TemplateToken word{Kind::word, std::string{rest.substr(0, length)}};
  rest.remove_prefix(length);
  return word;
}

// `rest` starts inside the action's braces, and ends up after them.
Result<std::vector<TemplateToken>> scan_action(std::string_view& rest) {
  std::vector<TemplateToken> tokens;
  if (consume(rest, "/*")) {
    rest.remove_prefix(std::min(rest.find("*/"), rest.size()));
    if (consume(rest, "*/") && consume_end(rest)) return tokens;
    return fail(ErrorKind::invalid, "unclosed comment");
  }
  while (!consume_end(rest)) {
    if (tokens.size() == max_action_tokens) return fail(ErrorKind::invalid, "an action is too long; split it");
    auto token = scan_token(rest);
    if (!token) return propagate(token);
    tokens.push_back(std::move(*token));
  }
  if (tokens.empty()) return fail(ErrorKind::invalid, "missing value for command");
  return tokens;
}

}  // namespace

Result<std::vector<TemplatePiece>> scan_template(std::string_view text) {
  std::vector<TemplatePiece> pieces;
  for (std::size_t at = text.find("{{"); at != std::string_view::npos; at = text.find("{{")) {
    std::string_view before = text.substr(0, at);
    text.remove_prefix(at + 2);
    if (text.size() > 1 && text[0] == '-' && white_space.contains(text[1])) {
      before = before.substr(0, before.find_last_not_of(white_space) + 1);
      text.remove_prefix(2);
    }
    auto action = scan_action(text);
    if (!action) return propagate(action);
    pieces.push_back({before, std::move(*action)});
  }
  pieces.push_back({text, {}});
  return pieces;
}

}  // namespace shoal
