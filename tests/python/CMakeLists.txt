# `./dev python` makes this environment. Without it the tests are skipped.
foreach(name commands kernels)
  add_test(NAME Python.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR} ${name})
  set_tests_properties(Python.${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77)
endforeach()
