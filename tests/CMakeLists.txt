find_package(Catch2 REQUIRED) # Version 2 or 3.

# The oracles are compiled here once for all the tests.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/examples ${PROJECT_SOURCE_DIR}/benchmarks)
target_link_libraries(test_support PUBLIC lowdim::compiled)
target_compile_definitions(test_support PUBLIC LOWDIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# The tests' own code compiles faster than it would run optimised. The linker keeps the first copy of an inline
# function, so the optimised objects go before a test's own.
add_compile_options(-O0)
if(LOWDIM_SANITIZE)
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fsanitize-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/sanitizer_exceptions>)
endif()
target_link_options(test_support INTERFACE
                    LINKER:--whole-archive,$<TARGET_FILE:lowdim_compiled>,$<TARGET_FILE:test_support>,--no-whole-archive)

# Each folder with *_test.cpp files is one program.
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
foreach(source IN LISTS test_sources)
  cmake_path(GET source PARENT_PATH folder)
  if(NOT TARGET test_${folder})
    add_executable(test_${folder})
    target_link_libraries(test_${folder} PRIVATE test_support Catch2::Catch2WithMain)
    add_test(NAME ${folder} COMMAND test_${folder})
  endif()
  target_sources(test_${folder} PRIVATE ${source})
endforeach()
target_link_options(test_allocation PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
target_link_options(test_stress PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free,--wrap=_Znwm)
target_compile_definitions(test_stress PRIVATE LOWDIM_WRAPPED_ALLOCATOR)

# Two header-only plugins that disagree on Eigen's allocator.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT LOWDIM_SANITIZE)
  foreach(instructions sse2 avx2)
    add_library(plugin_${instructions} MODULE process/plugin.cpp)
    target_link_libraries(plugin_${instructions} PRIVATE lowdim::lowdim)
    target_compile_options(plugin_${instructions} PRIVATE -m${instructions})
    add_dependencies(test_process plugin_${instructions})
  endforeach()
  set_target_properties(plugin_avx2 PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # clang-tidy need read the file only once.
  target_compile_definitions(test_process PRIVATE
                             LOWDIM_PLUGINS="$<TARGET_FILE:plugin_sse2>","$<TARGET_FILE:plugin_avx2>")
  target_link_libraries(test_process PRIVATE ${CMAKE_DL_LIBS})
endif()

find_package(nlohmann_json REQUIRED)
target_link_libraries(test_io PRIVATE nlohmann_json::nlohmann_json)
target_sources(test_io PRIVATE io/later_pca.cpp)
set_source_files_properties(io/later_pca.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # It includes definitions.
target_link_options(test_io PRIVATE LINKER:--wrap=fsync,--wrap=close,--wrap=write)

# tests/data/README.md builds this against a release. The target is for clang-tidy and editors.
add_executable(record_answers EXCLUDE_FROM_ALL io/record_answers.cpp)
target_link_libraries(record_answers PRIVATE test_support nlohmann_json::nlohmann_json)

option(LOWDIM_TEST_MPI "Test <lowdim/mpi.hpp> on one, two and three ranks of Open MPI" OFF)
if(LOWDIM_TEST_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
  add_executable(test_mpi mpi/main.cpp mpi/ranks.cpp)
  target_link_libraries(test_mpi PRIVATE test_support Catch2::Catch2 MPI::MPI_CXX)
  foreach(ranks 1 2 3)
    add_test(NAME mpi_${ranks} COMMAND ${MPIEXEC_EXECUTABLE} --oversubscribe --bind-to none --allow-run-as-root
                                       --mca btl self,vader -n ${ranks} $<TARGET_FILE:test_mpi>)
    # Open MPI leaks.
    set_tests_properties(mpi_${ranks} PROPERTIES TIMEOUT 300
                                                 ENVIRONMENT "OMP_WAIT_POLICY=passive;ASAN_OPTIONS=detect_leaks=0")
  endforeach()
endif()

# The product tests again on Eigen's product, which other compilers and EIGEN_USE_BLAS builds take.
add_executable(test_eigen_product compute/product_test.cpp)
target_include_directories(test_eigen_product PRIVATE .)
target_compile_definitions(test_eigen_product PRIVATE LOWDIM_EIGEN_PRODUCT)
target_link_libraries(test_eigen_product PRIVATE lowdim::lowdim Catch2::Catch2WithMain)
add_test(NAME eigen_product COMMAND test_eigen_product)

# These run for so long at -O0 that optimising repays.
foreach(folder compute eigen_product stress)
  target_compile_options(test_${folder} PRIVATE -O1)
endforeach()
if(LOWDIM_SANITIZE)
  set_tests_properties(stress PROPERTIES ENVIRONMENT LOWDIM_DRAWS=100)
endif()

# It builds with the flags of a user, so the sanitizers would only repeat it.
if(NOT LOWDIM_SANITIZE)
  add_test(NAME packaging COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packaging/check ${CMAKE_CXX_COMPILER}
                                  $<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>
                                  $<TARGET_FILE:lowdim_compiled>)
  set_tests_properties(packaging PROPERTIES COST 1000) # The longest starts first.
endif()

add_test(NAME misuse COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/misuse/check ${CMAKE_CXX_COMPILER}
                             $<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>)

# portability/run builds this with its own flags. The target is for clang-tidy and editors.
add_executable(test_portability EXCLUDE_FROM_ALL portability/main.cpp portability/cases.cpp portability/other_calls.cpp)
target_link_libraries(test_portability PRIVATE test_support nlohmann_json::nlohmann_json)

include(headers_alone.cmake)
