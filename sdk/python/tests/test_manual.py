import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]


def examples_in(page):
    return re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def test_the_manual_runs(tmp_path):
    code = "".join(examples_in("docs/python.md"))
    assert code.count("assert") > 10
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_the_readme_runs(tmp_path):
    command = [sys.executable, "-c", examples_in("README.md")[0]]
    printed = subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True)
    assert printed.stdout == "{'id': 42, 'age': 58}\n"
