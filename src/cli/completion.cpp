#include "cli/completion.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

namespace warpfit {
namespace {

// Where nothing is offered, the shell offers files.
std::string for_bash(const std::vector<CompletedCommand>& commands) {
  std::string names;
  std::string values;
  std::string options;
  for (const CompletedCommand& command : commands) {
    names += command.name + ' ';
    std::string own;
    for (const CompletedOption& option : command.options) {
      own += option.name + ' ';
      if (option.takes_value)
        values += fmt::format("    {}:{}:*) offers='{}' ;;\n", command.name, option.name,
                              fmt::join(option.values, " "));
    }
    options += fmt::format("    {}:*:-*) offers='{}' ;;\n", command.name, own);
    if (!command.words.empty())
      options += fmt::format("    {}:*) offers='{}' ;;\n", command.name, fmt::join(command.words, " "));
  }
  return fmt::format(R"(_warpfit() {{
  local offers= word=${{COMP_WORDS[COMP_CWORD]}}
  case ${{COMP_WORDS[1]}}:${{COMP_WORDS[COMP_CWORD-1]}}:$word in
{}{}  esac
  ((COMP_CWORD > 1)) || offers='{}--help --version --prefix'
  COMPREPLY=($(compgen -W "$offers" -- "$word"))
}}
complete -o default -F _warpfit warpfit
)",
                     values, options, names);
}

std::string for_fish(const std::vector<CompletedCommand>& commands) {
  const auto quoted = [](const std::string& text) {
    return "'" + boost::replace_all_copy(text, "'", "\\'") + "'";
  };
  std::string script;
  for (const CompletedCommand& command : commands) {
    script += fmt::format("complete -c warpfit -n __fish_use_subcommand -f -a {} -d {}\n", command.name,
                          quoted(command.description));
    const std::string within =
        fmt::format("complete -c warpfit -n '__fish_seen_subcommand_from {}'", command.name);
    if (!command.words.empty())
      script += fmt::format("{} -f -a '{}'\n", within, fmt::join(command.words, " "));
    for (const CompletedOption& option : command.options) {
      const std::string value = !option.values.empty()
                                    ? fmt::format(" -x -a '{}'", fmt::join(option.values, " "))
                                : option.takes_value ? " -r"
                                                     : "";
      script +=
          fmt::format("{} -l {}{} -d {}\n", within, option.name.substr(2), value, quoted(option.description));
    }
  }
  return script;
}

}  // namespace

std::string completion_script(const std::string& shell, const std::vector<CompletedCommand>& commands) {
  if (shell == "fish") return for_fish(commands);
  return (shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "") + for_bash(commands);
}

}  // namespace warpfit
