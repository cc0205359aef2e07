"""A real Ollama with a tiny model, on a port and in a folder of its own."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

MODEL = "smol"
HOW_TO_INSTALL = (
    "needs `ollama` on PATH, and NUB_TEST_MODEL_DIR naming a download of "
    "HuggingFaceTB/SmolLM2-135M-Instruct (see docs/testing.md)"
)


def _example(path, word):
    return f"""\
<|im_start|>user
Read {path}<|im_end|>
<|im_start|>assistant
<tool_call>
{{"name": "read", "arguments": {{"path": "{path}"}}}}
</tool_call><|im_end|>
<|im_start|>user
<tool_response>
1\t{word}
</tool_response><|im_end|>
<|im_start|>assistant
The file says: {word}<|im_end|>
"""


# A model this small calls a tool only by imitation, so the template holds worked examples. It
# shows neither nub's system prompt nor more of a request than `Read hello.py`: the tests are
# about the wire, and must not turn on the wording of a prompt.
TEMPLATE = (
    """\
<|im_start|>system
Use tools.{{ range .Tools }}{{ if eq .Function.Name "read" }} You can read.{{ end }}{{ end }}\
<|im_end|>
"""
    + _example("a.py", "apple")
    + _example("notes.txt", "winter")
    + _example("main.py", "garden")
    + """\
{{ range .Messages }}{{ if eq .Role "user" }}<|im_start|>user
{{ printf "%.13s" .Content }}<|im_end|>
{{ else if eq .Role "assistant" }}<|im_start|>assistant
{{ .Content }}{{ if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}</tool_call>{{ end }}<|im_end|>
{{ else if eq .Role "tool" }}<|im_start|>user
<tool_response>
{{ .Content }}
</tool_response><|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""
)


@contextlib.contextmanager
def real_ollama(folder):
    """Gives the variables by which Ollama's clients find it."""
    weights = Path(os.environ.get("NUB_TEST_MODEL_DIR", "missing")).resolve()
    if not (shutil.which("ollama") and (weights / "model.safetensors").exists()):
        pytest.skip(HOW_TO_INSTALL)
    variables = {
        "OLLAMA_HOST": f"127.0.0.1:{free_port()}",
        "OLLAMA_MODELS": str(folder / "models"),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": "8192",
    }
    environ = variables | {"HOME": str(folder), "PATH": os.environ["PATH"]}
    (folder / "Modelfile").write_text(
        f'FROM {weights}\nTEMPLATE """{TEMPLATE}"""\n'
        "PARAMETER stop <|im_end|>\nPARAMETER top_k 1\nPARAMETER repeat_penalty 1\n"
        "PARAMETER num_predict 60\n"
        "PARAMETER num_thread 1\n"  # threads that spin for each other crawl on a busy machine
    )
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(
            ["ollama", "serve"], env=environ, stdout=log, stderr=log, process_group=0
        )
    try:
        while subprocess.run(["ollama", "list"], env=environ, capture_output=True).returncode:
            assert server.poll() is None, (folder / "log").read_text()
            time.sleep(0.1)
        subprocess.run(["ollama", "create", MODEL], cwd=folder, env=environ, check=True)
        yield variables
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()
        shutil.rmtree(folder / "models", ignore_errors=True)


def free_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return unused.getsockname()[1]
