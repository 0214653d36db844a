#include <csignal>
#include <iostream>

#include "tools/cli.hpp"

int main(int argc, char** argv) {
  // A file size limit then shows as a full disk, rather than as a kill.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  return pmgpu::detail::run_cli({argv + 1, argv + argc}, std::cout, std::cerr);
}
