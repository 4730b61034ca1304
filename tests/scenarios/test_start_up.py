import subprocess
import sys


def test_reading_questions_loads_no_heavy_library_and_no_backend():
    code = "import sys, swaylab.scenarios as s; s.load_questions(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "swaylab.scenarios" in loaded
    assert not loaded & {"numpy", "networkx", "pandas", "asyncio", "swaylab.agents.backends"}
