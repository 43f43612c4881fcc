add_test(NAME Install.ByCmakeIntoATreeThatMoves
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/routes.py --nvcc ${CUDAToolkit_NVCC_EXECUTABLE} cmake ${PROJECT_BINARY_DIR})
set_tests_properties(Install.ByCmakeIntoATreeThatMoves PROPERTIES TIMEOUT 900)
