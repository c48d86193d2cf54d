cmake_minimum_required(VERSION 3.21)
project(consumer CXX)

if(HOW STREQUAL subdirectory)
  add_subdirectory(${FROM} lowdim)
elseif(HOW STREQUAL fetch)
  include(FetchContent)
  FetchContent_Declare(lowdim GIT_REPOSITORY ${FROM} GIT_TAG main)
  FetchContent_MakeAvailable(lowdim)
else()
  find_package(lowdim 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE lowdim::lowdim)

# Building this would repeat the longest step of the tests' own build, so `check` reads its commands instead.
add_executable(compiled_consumer EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(compiled_consumer PRIVATE lowdim::compiled)
