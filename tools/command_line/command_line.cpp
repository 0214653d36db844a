#include "tools/command_line/command_line.hpp"

#include "base/age.hpp"
#include "tools/command_line/options.hpp"

namespace pmgpu::detail {
namespace {

void add_single_host(CLI::App& command, Arguments& args) {
  command.add_flag(
      "--single-host", args.single_host,
      "Write even where locks do not reach other hosts, since no other uses the namespace");
}

void add_namespace_commands(CLI::App& app, Arguments& args) {
  CLI::App& create =
      add_command(app, args, "create", run_create, "Format a namespace", "data.pm --size 2G");
  add_size(create, "--size", args.size,
           "Space to reserve; a file grows past it (default: little, or the whole device)");
  add_size(create, "--max-size", args.max_size,
           "A write that needs more fails, and nothing is lost (default: no limit)");
  create.add_flag("--no-parity", args.no_parity,
                  "Store no parity, so that damage is found and not mended");
  create.add_flag("--force", args.force,
                  "Overwrite whatever NS holds, unless it is mounted or open");

  add_command(app, args, "info", run_info, "Show a namespace's devices, durability and size",
              "data.pm");
  add_command(app, args, "ls", run_ls, "List what a namespace holds", "data.pm");
  add_command(app, args, "rm", run_rm, "Remove an array, graph or table", "data.pm votes")
      .add_option("NAME", args.name, "What to remove")
      ->required();

  CLI::App& mv = add_command(app, args, "mv", run_mv, "Rename an array, graph or table",
                             "data.pm votes votes-2008");
  mv.add_option("OLD", args.name, "Its name")->required();
  mv.add_option("NEW", args.new_name, "Its new name")->required();
  mv.add_flag("--replace", args.replace, "Replace an object of that name");
}

void add_snapshot_commands(CLI::App& app, Arguments& args) {
  CLI::App& snapshot = add_bare_command(app, args, "snapshot", nullptr,
                                        "Keep a namespace as it is now, and go back to that",
                                        "create data.pm monday");
  snapshot.require_subcommand(0, 1);
  const auto add = [&](const std::string& name, Action action, const std::string& summary) {
    CLI::App& command = add_command(snapshot, args, name, action, summary, "data.pm monday");
    command.add_option("SNAPSHOT", args.name, "The snapshot's name")->required();
    add_single_host(command, args);
  };
  add("create", run_snapshot_create, "Make a snapshot; it takes space only as objects change");
  add_command(snapshot, args, "ls", run_snapshot_ls, "List the snapshots, the oldest first",
              "data.pm");
  add("restore", run_snapshot_restore,
      "Make all objects those of a snapshot; what no snapshot has is lost");
  add("rm", run_snapshot_rm, "Remove a snapshot, and free what only it has");
}

void add_placing_commands(CLI::App& app, Arguments& args) {
  CLI::App& attach = add_command(app, args, "attach", run_attach, "Add a device to a namespace",
                                 "data.pm /dev/dax0.0");
  attach.add_option("DEVICE", args.file, "A file, /dev/daxX.Y or a block device")->required();
  add_size(attach, "--size", args.size,
           "What it takes and never grows past (default: the whole device, or a file that grows)");
  attach.add_flag("--force", args.force,
                  "Overwrite whatever DEVICE holds, unless it is mounted or open");

  add_command(app, args, "detach", run_detach, "Move the data off a device, and remove or blank it",
              "data.pm /dev/dax0.0")
      .add_option("DEVICE", args.file, "Its path, or the id that `info` shows")
      ->required();

  CLI::App& place =
      add_command(app, args, "place", run_place, "Move objects to devices, or give them copies",
                  "data.pm votes --on data.pm --on /dev/dax0.0");
  place.add_option("NAME", args.names,
                   "What to place (default: make all copies that objects have lost)");
  add_parsed(place, "--on", "A device that shall have a copy; may be repeated",
             [&args](const std::string& text) { args.on.emplace_back(text); })
      ->trigger_on_parse()
      ->type_name("FILE");
  place
      .add_flag("--auto", args.automatic,
                "Give the objects that are read most a copy on the fastest device")
      ->excludes("NAME")
      ->excludes("--on");
}

void add_device_flag(CLI::App& command, Arguments& args) {
  add_parsed(command, "--device", "Where one of the namespace's devices is now; may be repeated",
             [&args](const std::string& text) { args.devices.push_back(text); })
      ->trigger_on_parse()
      ->type_name("FILE");
}

void add_maintenance_commands(CLI::App& app, Arguments& args) {
  CLI::App& check = add_command(app, args, "check", run_check,
                                "Verify every checksum; the status is 3 on damage", "data.pm");
  check.add_flag("--repair", args.repair,
                 "Mend what has parity or a copy, and seal unsealed arrays; it removes nothing");
  add_parsed(check, "--older-than",
             "Only what has not passed for so long, such as 7d or 12h; it goes on after a stop",
             [&args](const std::string& text) { args.older_than = parse_age(text); })
      ->type_name("AGE");

  CLI::App& copy = add_bare_command(app, args, "copy", run_copy,
                                    "Copy objects between namespaces, or rescue the sound ones",
                                    "data.pm /dev/dax0.0 votes");
  copy.add_option("SRC", args.ns, "The namespace to read, which may be damaged")->required();
  copy.add_option("DST", args.file, "The namespace to add to; a missing file is created")
      ->required();
  copy.add_option("NAME", args.names, "What to copy (default: everything)");
  copy.add_flag("--replace", args.replace,
                "Replace objects of the same name; with --sync, also what is newer in DST");
  copy.add_flag("--sync", args.sync,
                "Make DST a backup of all of SRC, moving only what has changed")
      ->excludes("NAME");

  add_device_flag(copy, args);

  CLI::App& resize =
      add_command(app, args, "resize", run_resize,
                  "Grow or shrink a namespace's device, moving arrays as needed", "data.pm 8G");
  add_parsed(resize, "SIZE", "The new size; max is all of a device",
             [&args](const std::string& text) {
               args.size = text == "max" ? 0 : parse_positive_size(text);
             })
      ->required()
      ->type_name("SIZE|max");

  add_command(app, args, "compact", run_compact, "Join the free space; a file gives it back",
              "data.pm");
  add_command(app, args, "destroy", run_destroy,
              "Remove a namespace's files, and blank its devices", "data.pm --force")
      .add_flag("--force", args.force, "Do it; one that is open is still refused");
}

void add_machine_commands(CLI::App& app, Arguments& args) {
  CLI::App& doctor =
      add_bare_command(app, args, "doctor", run_doctor,
                       "Show what this machine can do, why not more, and the remedy", "data.pm");
  doctor.add_option("PATH", args.ns, "A namespace to try each path on, or a device or folder");
  add_device_flag(doctor, args);
  add_number(doctor, "--gpu", args.run.gpu, {0, 1023}, "Which GPU (default: 0)");

  CLI::App& device = add_bare_command(app, args, "device", nullptr,
                                      "List, create and destroy NVDIMM and CXL devices", "list");
  device.require_subcommand(0, 1);
  add_bare_command(device, args, "list", run_device_list,
                   "Show regions, their devices, and the modules' health", "");

  CLI::App& create = add_bare_command(device, args, "create", run_device_create,
                                      "Make a device in a region; it takes root", "--size 96G");
  add_choice(create, "--mode", args.device.mode,
             {{"devdax", DeviceMode::devdax}, {"fsdax", DeviceMode::fsdax}},
             "A GPU maps only devdax (the default); fsdax takes a file system");
  add_size(create, "--size", args.device.size, "Of the region's space (default: all that is left)");
  create
      .add_option("--region", args.device.region,
                  "Where (default: the first persistent one with room)")
      ->type_name("REGION");
  create.add_flag("--init-labels", args.device.init_labels,
                  "Give a region without labels empty ones, so that it can be split");
  create.add_flag("--force", args.device.force,
                  "Take a region without labels even if it holds data");

  CLI::App& destroy = add_bare_command(device, args, "destroy", run_device_destroy,
                                       "Give a device's space back to its region; it takes root",
                                       "/dev/dax0.0 --force");
  destroy.add_option("DEV", args.name, "Like namespace0.0, dax0.0 or /dev/pmem0")->required();
  destroy.add_flag("--force", args.force, "Do it; one that is mounted or open is still refused");
}

void add_help_commands(CLI::App& app, Arguments& args) {
  CLI::App& completion =
      add_bare_command(app, args, "completion", run_completion, "Print a shell's completion script",
                       "bash >~/.local/share/bash-completion/completions/pmgpu");
  add_choice<std::string>(completion, "SHELL", args.shell,
                          {{"bash", "bash"}, {"zsh", "zsh"}, {"fish", "fish"}}, "Which shell")
      ->required();
  add_bare_command(app, args, "manual", run_manual, "Print the man page", "| man -l -");
}

}  // namespace

CLI::App& add_bare_command(CLI::App& parent, Arguments& args, const std::string& name,
                           Action action, const std::string& summary, const std::string& example) {
  CLI::App& command = *parent.add_subcommand(name, summary);
  command.footer(
      fmt::format("Example:\n  {}{}{}", full_name(command), example.empty() ? "" : " ", example));
  command.add_flag("--json", args.json, "Print one JSON object");
  if (action != nullptr) command.callback([&args, action] { args.action = action; });
  return command;
}

CLI::App& add_command(CLI::App& app, Arguments& args, const std::string& name, Action action,
                      const std::string& summary, const std::string& example) {
  CLI::App& command = add_bare_command(app, args, name, action, summary, example);
  command.add_option("NS", args.ns, "The namespace: a file, /dev/daxX.Y or a block device")
      ->required();
  if (name != "create") add_device_flag(command, args);
  return command;
}

std::shared_ptr<CLI::App> define_commands(Arguments& args) {
  auto app = std::make_shared<CLI::App>(
      "Arrays, graphs and tables on persistent memory or disk, for CUDA kernels", "pmgpu");
  app->require_subcommand(0, 1);
  for (const auto add : {add_namespace_commands, add_snapshot_commands, add_placing_commands,
                         add_maintenance_commands, add_machine_commands, add_data_commands,
                         add_computing_commands, add_help_commands}) {
    add(*app, args);
  }
  for (const char* const writer :
       {"create", "rm", "mv", "attach", "detach", "place", "check", "copy", "resize", "compact",
        "destroy", "import", "generate", "bfs", "sssp", "pagerank", "components"}) {
    add_single_host(*app->get_subcommand(writer), args);
  }
  for (const char* const reader : {"info", "ls", "check", "copy", "export", "bfs", "sssp",
                                   "pagerank", "components", "query"}) {
    CLI::App& command = *app->get_subcommand(reader);
    CLI::Option* const snapshot =
        add_name(command, "--snapshot", args.snapshot, "Read this snapshot");
    for (const char* const live : {"--repair", "--older-than", "--save", "--checkpoint"}) {
      if (CLI::Option* const flag = command.get_option_no_throw(live)) snapshot->excludes(flag);
    }
  }
  app->set_version_flag("--version", "pmgpu " PMGPU_VERSION);
  app->add_flag("--json", args.json, "Print one JSON object");
  app->footer(
      "Example:\n  pmgpu import data.pm votes wiki-Vote.txt\n"
      "  pmgpu bfs data.pm votes --source 30");
  return app;
}

Arguments parse_command_line(const std::vector<std::string>& words) {
  Arguments args;
  const auto app = define_commands(args);
  args.help = parse_flags(*app, words);
  if (!args.help.empty()) return args;
  const CLI::App& chosen = chosen_command(*app);
  if (args.action == nullptr) {
    fail(Errc::invalid_argument, "no command was given; see `{} --help`", full_name(chosen));
  }
  if (args.json && args.uses_standard_output()) {
    fail(Errc::invalid_argument, "--json and an output file of - cannot share standard output");
  }
  if (args.run.on == On::cpu && args.run.gpu) {
    fail(Errc::invalid_argument, "--on cpu and --gpu contradict each other");
  }
  check_data_flags(chosen, args);
  args.command = full_name(chosen).substr(app->get_name().size() + 1);
  return args;
}

}  // namespace pmgpu::detail
