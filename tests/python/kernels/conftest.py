import linecache
import re

import pytest
from warpfit.pytest_plugin import take_news


@pytest.fixture(autouse=True)
def nothing_else_is_found():
    take_news()
    yield
    assert take_news() == ""


@pytest.fixture
def found():
    """Asserts that there is one new error, with this id, on a line that holds `code`."""

    def check(finding, code, *words):
        news = take_news()
        errors = re.findall(r"^(.*):(\d+): error: .* \[(.*)\]$", news, re.MULTILINE)
        assert [error[2] for error in errors] == [finding], news
        assert code in linecache.getline(errors[0][0], int(errors[0][1])), news
        assert all(word in news for word in words), news

    return check
