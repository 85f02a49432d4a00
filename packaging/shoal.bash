# shellcheck shell=bash
# Completion for shoal(8). It offers what the program's own help lists, so it cannot fall behind.

_shoal() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=() help choices
  ((COMP_CWORD > 1)) && command=("${COMP_WORDS[1]}")
  help=$("${COMP_WORDS[0]}" "${command[@]}" --help 2>/dev/null)

  if [[ $word == -* ]]; then
    choices=$(grep -oE '^  (-[a-z],)?--[a-z-]+' <<<"$help" | grep -oE -- '--.*')
  elif [[ $previous == --* ]]; then
    choices=$(grep -F -- "  $previous " <<<"$help" | grep -oE '\{.*\}' | tr '{,}' ' ')
  else
    choices=$(sed -nE '/^Subcommands:/,$s/^  ([a-z-]+).*/\1/p; s/^  [A-Z]+ .*\{(.*)\}.*/\1/p' <<<"$help" | tr , ' ')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _shoal shoal
