"""`pytest --warpfit` runs again under `warpfit check`, where each test fails on its kernels' errors."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Generator
from typing import Any

import pytest

from .command import executable


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("warpfit")
    group.addoption(
        "--warpfit", action="store_true", help="run GPU code on the CPU, and fail a test on its errors"
    )
    group.addoption(
        "--warpfit-option",
        action="append",
        default=[],
        metavar="OPTION",
        help="an option of `warpfit check`, as in --warpfit-option=--device=a100",
    )


def is_under_warpfit() -> bool:
    return "warpfit_hooks" in sys.modules


# Before any conftest.py, which may already need the GPU.
@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    given = early_config.known_args_namespace
    if not given.warpfit or is_under_warpfit():
        return
    tests = [sys.executable, "-m", "pytest", *early_config.invocation_params.args]
    if capture := early_config.pluginmanager.get_plugin("capturemanager"):
        capture.suspend_global_capture(in_=True)
    exit_code = subprocess.call([executable(), "check", *given.warpfit_option, "--", *tests])
    sys.exit(
        {0: pytest.ExitCode.OK, 2: pytest.ExitCode.USAGE_ERROR}.get(exit_code, pytest.ExitCode.TESTS_FAILED)
    )


def take_news() -> str:
    return str(sys.modules["warpfit_hooks"].shim.library.warpfit_take_news().decode(errors="replace"))


def pytest_configure(config: pytest.Config) -> None:
    if config.option.warpfit and is_under_warpfit():
        take_news()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if not (item.config.option.warpfit and is_under_warpfit() and (news := take_news())):
        return
    if report.failed:
        report.sections.append(("warpfit", news))
    else:
        report.outcome, report.longrepr = "failed", news
