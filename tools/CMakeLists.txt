pmgpu_add_layer(tools
  SOURCES cli.cpp command_line.cpp graph_commands.cpp namespace_commands.cpp progress_bar.cpp
  USES formats
  LIBRARIES CLI11::CLI11)
target_link_libraries(pmgpu_tools PUBLIC nlohmann_json::nlohmann_json)
target_compile_definitions(pmgpu_tools PRIVATE PMGPU_VERSION="${PROJECT_VERSION}")

add_executable(pmgpu_cli main.cpp)
set_target_properties(pmgpu_cli PROPERTIES OUTPUT_NAME pmgpu)
target_link_libraries(pmgpu_cli PRIVATE pmgpu_tools)
pmgpu_set_flags(pmgpu_cli)
