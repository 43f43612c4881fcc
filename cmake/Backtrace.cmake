# libbacktrace comes with GCC, which nvcc needs anyway. Its header is copied, since Clang must not see its neighbours.
foreach(file libbacktrace.a include/backtrace.h)
  execute_process(COMMAND g++ -print-file-name=${file} OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT IS_ABSOLUTE "${found}")
    message(FATAL_ERROR "warpfit needs GCC's ${file}: apt install g++")
  endif()
  configure_file(${found} ${PROJECT_BINARY_DIR}/backtrace/${file} COPYONLY)
endforeach()
add_library(backtrace STATIC IMPORTED GLOBAL)
set_target_properties(backtrace PROPERTIES IMPORTED_LOCATION ${PROJECT_BINARY_DIR}/backtrace/libbacktrace.a
                                           INTERFACE_INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/backtrace/include)
