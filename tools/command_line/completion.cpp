// The shells' scripts only pass the line on, so what is offered follows from the commands.

#include <sstream>

#include "tools/command_line/flags.hpp"
#include "tools/command_line/shell_words.hpp"
#include "tools/commands/commands.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::string_view kBashScript = R"script(_pmgpu() {
  local answer
  mapfile -t answer < <("${1/#\~/$HOME}" __complete "${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null)
  COMPREPLY=("${answer[@]:1}")
  case ${answer[0]} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
  esac
}
complete -F _pmgpu pmgpu
)script";

constexpr std::string_view kZshScript = R"script(#compdef pmgpu
_pmgpu() {
  local -a answer
  answer=("${(@f)$(${~words[1]} __complete "${(j: :)words[1,CURRENT]}" 2>/dev/null)}")
  case $answer[1] in
    files) _files ;;
    folders) _files -/ ;;
    *) compadd -- "${(@)answer[2,-1]}" ;;
  esac
}
if [[ $funcstack[1] == _pmgpu ]]; then _pmgpu; else compdef _pmgpu pmgpu; fi
)script";

constexpr std::string_view kFishScript = R"script(function __pmgpu_complete
    set -l program (string replace -r '^~' $HOME (commandline -opc)[1])
    set -l answer ($program __complete (commandline -cp | string collect) 2>/dev/null)
    switch "$answer[1]"
        case files
            __fish_complete_path (commandline -ct)
        case folders
            __fish_complete_directories (commandline -ct)
        case '*'
            string join -- \n $answer[2..]
    end
end
complete -c pmgpu -f -a '(__pmgpu_complete)'
)script";

/// How far the typing has come.
struct Typed {
  const CLI::App* command;
  const CLI::Option* awaits_value = nullptr;
  std::vector<std::string> positionals;

  void take(const std::string& word) {
    if (awaits_value != nullptr) {
      awaits_value = nullptr;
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

/// Those that fit the argument called `slot`.
std::vector<std::string> objects_in(const Namespace& ns, const std::string& slot) {
  std::vector<std::string> names;
  for (const ObjectInfo& object : ns.list()) {
    const bool has_rows = object.kind == Table::kKind || object.kind == "array";
    if ((slot != "GRAPH" || object.kind == Graph::kKind) && (slot != "TABLE" || has_rows))
      names.push_back(object.name);
  }
  return names;
}

std::vector<std::string> values_for(const CLI::Option& slot, const Typed& typed) {
  const std::string name = slot.get_name();
  if (name == "NAME" || name == "GRAPH" || name == "TABLE" || name == "OLD")
    return objects_in(Namespace::open(typed.positionals.at(0)), name);
  std::vector<std::string> values;
  if ((name == "SNAPSHOT" || name == "--snapshot") && !typed.positionals.empty()) {
    for (const SnapshotInfo& snapshot : Namespace::open(typed.positionals[0]).snapshots())
      values.push_back(snapshot.name);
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
  const bool is_path = name == "NS" || name == "SRC" || name == "DST" || name == "PATH" ||
                       name == "DEVICE" || name == "FILE";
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

std::string complete_line(std::string_view line, std::optional<std::string_view> tail) {
  const ShellWords shell(line);
  Arguments unused;
  const auto app = define_commands(unused);
  Typed typed{app.get()};
  for (std::size_t at = 1; at + 1 < shell.words.size(); ++at) typed.take(shell.words[at]);

  const std::string& current = shell.words.back();
  const std::string flag =
      current.starts_with("--") ? current.substr(0, current.find('=') + 1) : "";
  if (!flag.empty()) typed.take(flag.substr(0, flag.size() - 1));
  const bool wants_flag = typed.awaits_value == nullptr && current.starts_with('-');
  const CLI::Option* const slot = wants_flag ? nullptr : typed.slot();
  const std::size_t replaced = tail ? ShellWords(*tail, shell.open_quote).words.back().size() : 0;

  std::string answer = std::string(slot != nullptr ? files_for(*slot) : "words") + '\n';
  for (const std::string& value : candidates_for(typed, slot, wants_flag)) {
    const std::string word = flag + value;
    // A name that could steer the terminal, or split the answer, is not offered.
    if (value.empty() || escape(word).find("\\x") != std::string::npos ||
        !word.starts_with(current))
      continue;
    answer += (tail ? shell.quoted(word.substr(current.size() - std::min(replaced, current.size())))
                    : word) +
              '\n';
  }
  return answer;
}

Report run_completion(const Arguments& args, const Console& /*console*/) {
  std::string script(kBashScript);
  if (args.shell != "bash") script = args.shell == "zsh" ? kZshScript : kFishScript;
  return {.json = {{"text", script}}, .text = script};
}

}  // namespace pmgpu::detail
