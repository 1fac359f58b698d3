import subprocess
import sys


def test_no_kernel_is_compiled_or_loaded_after_warming_up(tmp_path):
    # In a new process, where no other test has loaded a kernel that warming up forgot.
    command = [sys.executable, "-m", "tests.compiling.after_warm_up", str(tmp_path)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1] == "late: left_out"
