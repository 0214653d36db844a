// The man page is made from the commands' own definitions, so the two cannot drift apart.

#include <sstream>

#include "tools/command_line/flags.hpp"
#include "tools/commands/commands.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::string_view kManualOpening = R"(.SH SYNOPSIS
.B pmgpu
.I COMMAND
.RI [ ARGUMENT ...]
.RB [ \-\-json ]
.SH DESCRIPTION
pmgpu keeps named arrays, graphs and tables in a crash-consistent, checksummed
.IR namespace ,
and hands them to CUDA kernels as plain memory.
A namespace lies in a file, on a DAX device or on a block device.
What ndctl calls a namespace is a
.I device
here.
.PP
Every command takes
.BR \-\-help ,
and
.BR \-\-json ,
which prints one object on standard output.
Warnings and progress go to standard error.
Sizes read as 4096, 64K, 1.5G or 2GiB, in powers of two.
.SH COMMANDS
)";

constexpr std::string_view kManualClosing = R"(.SH EXIT STATUS
0 when done, 1 on failure, 2 on wrong usage, and 3 where data is damaged.
.SH ENVIRONMENT
.TP
.B PMGPU_CUFILE
The libcufile to load.
.TP
.B PMGPU_DEVICES
Paths, one a line, as for
.BR \-\-device .
.TP
.B XDG_STATE_HOME
Where reads are counted for
.BR "place \-\-auto" ;
~/.local/state if it is unset.
.TP
.B PMGPU_SINGLE_HOST
With the value 1, the same as
.BR \-\-single\-host .
.TP
.B OMP_NUM_THREADS
How many threads work on the CPU.
.TP
.B TMPDIR
Where an import spills for a namespace on a device or in memory; /var/tmp if it is unset or memory too.
.TP
.BR NDCTL_LOG ", " DAXCTL_LOG
With the value debug, the device commands show what libndctl and libdaxctl do.
.SH SEE ALSO
.BR ndctl (1),
.BR daxctl (1),
.BR libpmem2 (7)
)";

std::string as_roff(std::string_view text) {
  std::string safe = "\\&";
  for (const char letter : text) {
    switch (letter) {
      case '-':
        safe += "\\-";
        break;
      case '\\':
        safe += "\\e";
        break;
      case '`':
        safe += "\\(ga";
        break;
      case '~':
        safe += "\\(ti";
        break;
      case '^':
        safe += "\\(ha";
        break;
      default:
        safe += letter;
    }
  }
  return safe;
}

std::string examples_of(const CLI::App& command) {
  std::istringstream lines(command.get_footer());
  std::string roff;
  for (std::string line; std::getline(lines, line);) roff += as_roff(line) + '\n';
  return ".PP\n.nf\n" + roff + ".fi\n";
}

std::string section_of(const CLI::App& command) {
  std::string usage = full_name(command);
  std::string details;
  for (const CLI::Option* const option : command.get_options()) {
    std::string form = option->get_name();
    if (form == "--help" || form == "--json") continue;
    const std::string type = option->get_type_name();
    if (option->get_positional()) {
      if (option->get_items_expected_max() > 1) form += "...";
      usage += option->get_required() ? ' ' + form : " [" + form + ']';
      if (type.find('|') != std::string::npos) form += " (" + type + ')';
    } else if (option->get_items_expected_max() > 0) {
      form += ' ' + type;
      if (option->get_required()) usage += ' ' + form;
    }
    details +=
        fmt::format(".TP\n\\fB{}\\fR\n{}.\n", as_roff(form), as_roff(option->get_description()));
  }
  return fmt::format(".SS \"{}\"\n{}.\n{}{}", as_roff(usage), as_roff(command.get_description()),
                     details, examples_of(command));
}

}  // namespace

Report run_manual(const Arguments& /*args*/, const Console& /*console*/) {
  Arguments unused;
  const auto app = define_commands(unused);
  std::string page =
      fmt::format(".TH PMGPU 1 \"\" \"pmgpu {}\" \"User Commands\"\n.SH NAME\npmgpu \\- {}\n{}",
                  PMGPU_VERSION, app->get_description(), kManualOpening);
  for (const CLI::App* const command : std::as_const(*app).get_subcommands(nullptr)) {
    const auto inner = command->get_subcommands(nullptr);
    if (inner.empty()) page += section_of(*command);
    for (const CLI::App* const each : inner) page += section_of(*each);
  }
  page += kManualClosing;
  return {.json = {{"text", page}}, .text = page};
}

}  // namespace pmgpu::detail
