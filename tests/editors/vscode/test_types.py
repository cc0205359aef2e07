import json

from nub_lsp.model.connect import EFFORTS
from tests.editors.vscode.rig import EXTENSION, MARKS, npm

pytestmark = MARKS


def test_the_generated_types_are_current():
    stored = (EXTENSION / "src/generated.ts").read_text()
    assert npm("generate", "--", "--print") == stored, "run `npm run generate` in editors/vscode"


def test_the_effort_setting_offers_what_the_server_takes():
    manifest = json.loads((EXTENSION / "package.json").read_text())
    setting = manifest["contributes"]["configuration"]["properties"]["nub.effort"]
    assert setting["enum"] == ["", *EFFORTS]
