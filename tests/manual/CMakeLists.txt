# Builds the C++ samples of an installed pmgpu's manual.
cmake_minimum_required(VERSION 3.25)
project(manual LANGUAGES CXX CUDA)
set(CMAKE_CUDA_STANDARD 20)

find_package(pmgpu REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter)
find_path(manual share/doc/pmgpu/README.md PATHS ${CMAKE_PREFIX_PATH} NO_DEFAULT_PATH REQUIRED)
execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/samples.py ${manual}/share/doc/pmgpu
                OUTPUT_FILE ${PROJECT_BINARY_DIR}/samples.cu COMMAND_ERROR_IS_FATAL ANY)

add_executable(samples ${PROJECT_BINARY_DIR}/samples.cu)
target_link_libraries(samples PRIVATE pmgpu::pmgpu)
