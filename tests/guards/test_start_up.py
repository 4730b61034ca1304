import subprocess
import sys


def test_guards_load_neither_the_simulation_nor_the_analysis():
    code = "import sys, swaylab.guards; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "swaylab.guards" in loaded
    assert not loaded & {"mesa", "pandas", "scipy"}
