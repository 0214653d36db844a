# A project that has pmgpu's source as a folder of its own.
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)

add_subdirectory(../.. pmgpu)
add_subdirectory(../../examples examples)
