#include <iostream>

#include "bench/program.hpp"

int main(int argc, char** argv) {
  return pmgpu::bench::run_program({argv + 1, argv + argc}, std::cout, std::cerr);
}
