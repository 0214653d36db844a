find_package(nanobind CONFIG REQUIRED)

pmgpu_glob(sources native/*.cpp)
nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(_native PRIVATE .)
target_link_libraries(_native PRIVATE pmgpu_tools)
target_compile_definitions(_native PRIVATE PMGPU_VERSION="${PROJECT_VERSION}")
# The CUDA runtime is linked in, and must not meet the one that PyTorch or CuPy has loaded.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
pmgpu_set_flags(_native)

nanobind_add_stub(_native_stub MODULE _native OUTPUT _native.pyi
  PYTHON_PATH $<TARGET_FILE_DIR:_native> DEPENDS _native)

install(TARGETS _native LIBRARY DESTINATION pmgpu COMPONENT python)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_native.pyi DESTINATION pmgpu COMPONENT python)
