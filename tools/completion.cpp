// The shells' scripts only pass the words on, so what is offered follows from the commands.

#include <cstdlib>
#include <sstream>

#include "tools/commands.hpp"
#include "tools/flags.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::string_view kBashScript = R"script(_pmgpu() {
  local word quoted current=${COMP_WORDS[COMP_CWORD]} answer
  [[ $current == = ]] && current=
  mapfile -t answer < <("$1" __complete --quoted "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$current" 2>/dev/null)
  COMPREPLY=()
  case ${answer[0]} in
    files) compopt -o default 2>/dev/null ;;
    folders) compopt -o dirnames 2>/dev/null ;;
  esac
  for word in "${answer[@]:1}"; do
    printf -v quoted %q "$word"
    COMPREPLY+=("$quoted")
  done
}
complete -F _pmgpu pmgpu
)script";

constexpr std::string_view kZshScript = R"script(#compdef pmgpu
_pmgpu() {
  local -a answer
  answer=("${(@f)$(${~words[1]} __complete --quoted "${(@)words[2,CURRENT]}" 2>/dev/null)}")
  case $answer[1] in
    files) _files ;;
    folders) _files -/ ;;
    *) compadd -- "${(@)answer[2,-1]}" ;;
  esac
}
if [[ $funcstack[1] == _pmgpu ]]; then _pmgpu; else compdef _pmgpu pmgpu; fi
)script";

constexpr std::string_view kFishScript = R"script(function __pmgpu_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l answer ($words[1] __complete --plain $words[2..] (string unescape -- "$current") 2>/dev/null)
    switch "$answer[1]"
        case files
            __fish_complete_path "$current"
        case folders
            __fish_complete_directories "$current"
        case '*'
            string join -- \n $answer[2..]
    end
end
complete -c pmgpu -f -a '(__pmgpu_complete)'
)script";

/// A word as it was typed, without its quotes. Nothing in it is run.
std::string unquoted(std::string_view typed) {
  std::string word;
  if (const char* const home = std::getenv("HOME"); home != nullptr && typed.starts_with("~/")) {
    word = home;
    typed.remove_prefix(1);
  }
  char open = 0;
  for (std::size_t at = 0; at < typed.size(); ++at) {
    const char letter = typed[at];
    if (letter == open || (open == 0 && (letter == '"' || letter == '\''))) {
      open = open == 0 ? letter : '\0';
    } else {
      word += letter == '\\' && open != '\'' && at + 1 < typed.size() ? typed[++at] : letter;
    }
  }
  return word;
}

/// How far the typing has come.
struct Typed {
  const CLI::App* command;
  const CLI::Option* awaits_value = nullptr;
  std::vector<std::string> positionals;

  void take(const std::string& word) {
    if (awaits_value != nullptr) {
      if (word != "=") awaits_value = nullptr;  // bash makes three words of --flag=value
    } else if (word.starts_with("--")) {
      const CLI::Option* const flag = command->get_option_no_throw(word);
      if (flag != nullptr && flag->get_items_expected_max() > 0) awaits_value = flag;
    } else if (const auto inner = command->get_subcommands(
                   [&](const CLI::App* each) { return each->get_name() == word; });
               !inner.empty()) {
      command = inner.front();
    } else {
      positionals.push_back(word);
    }
  }

  /// What the next word is a value of; null if none fits.
  [[nodiscard]] const CLI::Option* slot() const {
    if (awaits_value != nullptr) return awaits_value;
    const auto slots =
        command->get_options([](const CLI::Option* each) { return each->get_positional(); });
    if (positionals.size() < slots.size()) return slots[positionals.size()];
    return !slots.empty() && slots.back()->get_items_expected_max() > 1 ? slots.back() : nullptr;
  }
};

std::vector<std::string> values_for(const CLI::Option& slot, const Typed& typed) {
  std::vector<std::string> values;
  const std::string name = slot.get_name();
  if (name == "NAME" || name == "GRAPH" || name == "OLD") {
    for (const ObjectInfo& object : Namespace::open(typed.positionals.at(0)).list()) {
      if (name != "GRAPH" || object.kind == Graph::kKind) values.push_back(object.name);
    }
  } else if (name == "DEV") {
    for (const DeviceInfo& device : list_devices().devices)
      values.insert(values.end(), {device.dev, device.node()});
  } else if (name == "--region") {
    for (const RegionInfo& region : list_devices().regions) values.push_back(region.dev);
  } else {
    std::istringstream choices(slot.get_type_name());
    for (std::string choice; std::getline(choices, choice, '|');) {
      if (choice == to_lower(choice)) values.push_back(choice);
    }
  }
  return values;
}

std::string_view files_for(const CLI::Option& slot) {
  if (slot.get_type_name() == "DIR") return "folders";
  const std::string name = slot.get_name();
  const bool is_path =
      name == "NS" || name == "SRC" || name == "DST" || name == "PATH" || name == "FILE";
  return is_path || slot.get_type_name() == "FILE" ? "files" : "words";
}

std::vector<std::string> candidates_for(const Typed& typed, const CLI::Option* slot,
                                        bool wants_flag) {
  std::vector<std::string> candidates;
  try {
    if (slot != nullptr) return values_for(*slot, typed);
  } catch (const Error&) {
    return {};
  }
  for (const CLI::App* const inner : typed.command->get_subcommands(nullptr))
    candidates.push_back(inner->get_name());
  if (!candidates.empty() && !wants_flag) return candidates;
  for (const CLI::Option* const flag : typed.command->get_options()) {
    for (const std::string& name : flag->get_lnames()) candidates.push_back("--" + name);
  }
  return candidates;
}

}  // namespace

std::string complete_words(std::vector<std::string> words) {
  if (words.empty()) return {};
  if (words.front() == "--quoted")
    std::transform(words.begin(), words.end(), words.begin(), unquoted);
  if (words.size() == 1) words.emplace_back();
  Arguments unused;
  const auto app = define_commands(unused);
  Typed typed{app.get()};
  for (std::size_t at = 1; at + 1 < words.size(); ++at) typed.take(words[at]);

  const std::string& current = words.back();
  const bool wants_flag = typed.awaits_value == nullptr && current.starts_with('-');
  const CLI::Option* const slot = wants_flag ? nullptr : typed.slot();
  std::string answer = std::string(slot != nullptr ? files_for(*slot) : "words") + '\n';
  for (const std::string& candidate : candidates_for(typed, slot, wants_flag)) {
    // A name that could steer the terminal, or split the answer, is not offered.
    const bool is_plain = !candidate.empty() && escape(candidate).find("\\x") == std::string::npos;
    if (is_plain && candidate.starts_with(current)) answer += candidate + '\n';
  }
  return answer;
}

Report run_completion(const Arguments& args, const Console& /*console*/) {
  std::string script(kBashScript);
  if (args.shell != "bash") script = args.shell == "zsh" ? kZshScript : kFishScript;
  return {.json = {{"text", script}}, .text = script};
}

}  // namespace pmgpu::detail
