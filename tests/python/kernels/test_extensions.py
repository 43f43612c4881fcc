from pathlib import Path

import torch
from torch.utils.cpp_extension import load


def test_an_extension_is_checked_from_its_source(found):
    source = str(Path(__file__).with_name("extension.cu"))
    load(
        "extension",
        [source],
        extra_cuda_cflags=["-gencode", "arch=compute_80,code=sm_80"],
        is_python_module=False,
    )
    run = torch.ops.extension.doubled_and_counted
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.ones(100, device="cuda")
        result = run(x, 100)
        assert result.is_cuda and result.tolist() == [2] * 100 + [100]
        run(x, 101)
    found("out-of-bounds", "out[i] = 2 * in[i]", "thread 100 reads past the 100 floats of `in`")
