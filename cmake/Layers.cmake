# Warnings and sanitizers for one of the project's own targets.
function(pmgpu_set_flags target)
  # The presets compile a target's C++ files as one, which takes a third of the time. A newer CMake
  # would join the CUDA files too.
  get_target_property(cuda_sources ${target} SOURCES)
  list(FILTER cuda_sources INCLUDE REGEX "\\.cu$")
  set_source_files_properties(${cuda_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wconversion;-Wno-sign-conversion>"
    "$<$<COMPILE_LANGUAGE:CXX>:-Wno-missing-field-initializers>"
    # Without it, position-independent code inlines no function that has external linkage.
    "$<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-lineinfo;-Xcompiler=-Wall>")
  if(PMGPU_WERROR)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:-Werror>" "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
  endif()
  if(PMGPU_SANITIZE)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${PMGPU_SANITIZE};-fno-sanitize-recover=all>")
    target_link_options(${target} PUBLIC -fsanitize=${PMGPU_SANITIZE})
  endif()
endfunction()

# The files at any depth of the current folder that match the patterns, less those after EXCEPT.
function(pmgpu_glob result)
  cmake_parse_arguments(PARSE_ARGV 1 glob "" "" EXCEPT)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${glob_UNPARSED_ARGUMENTS})
  if(glob_EXCEPT)
    file(GLOB_RECURSE excepted ${glob_EXCEPT})
    list(REMOVE_ITEM files ${excepted})
  endif()
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# A static library pmgpu_<name> from the current folder. Its headers are reached through a link to
# that folder alone, so `#include "store/..."` compiles only in targets that list store in USES.
function(pmgpu_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;EXCEPT;USES;LIBRARIES")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  set(headers ${PROJECT_BINARY_DIR}/layers/${folder})
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${headers}/${folder} SYMBOLIC)

  pmgpu_glob(sources ${layer_SOURCES} EXCEPT ${layer_EXCEPT})
  add_library(pmgpu_${name} STATIC ${sources})
  list(TRANSFORM layer_USES PREPEND pmgpu_)
  target_include_directories(pmgpu_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${headers})
  target_link_libraries(pmgpu_${name} PUBLIC ${layer_USES} PRIVATE ${layer_LIBRARIES})
  pmgpu_set_flags(pmgpu_${name})
endfunction()
