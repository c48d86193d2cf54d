find_package(benchmark REQUIRED)

option(LOWDIM_BENCHMARKS_UNTIMED "Only check that the benchmarks build: unoptimised, on the compiled library" OFF)
set(race_library lowdim::lowdim)
set(study_library lowdim::compiled)
if(LOWDIM_BENCHMARKS_UNTIMED)
  set(race_library lowdim::compiled)
  add_compile_options(-O0)
endif()

# race: lowdim's side of the rows that race/main.py runs against peers. study: lowdim against itself and Eigen.
foreach(name race study)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(benchmark_${name} ${sources})
  target_include_directories(benchmark_${name} PRIVATE .)
  target_link_libraries(benchmark_${name} PRIVATE ${${name}_library} benchmark::benchmark_main)
endforeach()

# The defaults on real data. It measures no time, so it can use the compiled library.
add_executable(benchmark_accuracy accuracy/main.cpp)
target_include_directories(benchmark_accuracy PRIVATE . ${PROJECT_SOURCE_DIR}/examples)
target_compile_definitions(benchmark_accuracy PRIVATE LOWDIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(benchmark_accuracy PRIVATE lowdim::compiled)
