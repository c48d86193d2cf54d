find_package(benchmark REQUIRED)

# race: lowdim's side of the rows that race/main.py runs against peers. study: lowdim against itself and Eigen.
foreach(name race study)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(benchmark_${name} ${sources})
  target_include_directories(benchmark_${name} PRIVATE .)
  target_link_libraries(benchmark_${name} PRIVATE lowdim::lowdim benchmark::benchmark_main)
endforeach()
