pmgpu_add_layer(tools
  SOURCES *.cpp
  EXCEPT main.cpp
  USES formats devices
  LIBRARIES CLI11::CLI11)
target_link_libraries(pmgpu_tools PUBLIC nlohmann_json::nlohmann_json)
target_compile_definitions(pmgpu_tools PRIVATE PMGPU_VERSION="${PROJECT_VERSION}")

add_executable(pmgpu_cli main.cpp)
set_target_properties(pmgpu_cli PROPERTIES OUTPUT_NAME pmgpu)
target_link_libraries(pmgpu_cli PRIVATE pmgpu_tools)
pmgpu_set_flags(pmgpu_cli)

# The program writes its own man page and completion scripts, to where `man` and bash look for those
# of a program in bin/.
if(NOT CMAKE_CROSSCOMPILING AND NOT PMGPU_SANITIZE)
  set(share ${PROJECT_BINARY_DIR}/share)
  foreach(entry "man/man1/pmgpu.1;manual" "bash-completion/completions/pmgpu;completion;bash"
                "zsh/site-functions/_pmgpu;completion;zsh"
                "fish/vendor_completions.d/pmgpu.fish;completion;fish")
    list(POP_FRONT entry file)
    cmake_path(GET file PARENT_PATH folder)
    add_custom_command(TARGET pmgpu_cli POST_BUILD
      COMMAND ${CMAKE_COMMAND} -E make_directory ${share}/${folder}
      COMMAND pmgpu_cli ${entry} > ${share}/${file})
  endforeach()
endif()
