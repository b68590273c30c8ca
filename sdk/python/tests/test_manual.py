import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]


def examples_in(page, language="python"):
    text = (ROOT / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def printed_by(code, directory):
    return subprocess.check_output([sys.executable, "-c", code], cwd=directory, text=True)


def test_the_manual_runs(tmp_path):
    code = "".join(examples_in("docs/python.md"))
    assert code.count("assert") > 10
    printed_by(code, tmp_path)


def test_the_readme_runs(tmp_path):
    assert printed_by(examples_in("README.md")[0], tmp_path) == "{'id': 42, 'age': 58}\n"


def test_the_features_guide_runs(tmp_path):
    page = "docs/guides/features.md"
    assert printed_by("".join(examples_in(page)), tmp_path) == "".join(examples_in(page, "text"))
